"""How faithful a map is, how long a large one takes, and how smoothly Chromium draws it.

python -m benchmarks.tasks.map groups | scale FOLDER | frames PAGE
"""

import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.data import ABSTRACTS
from benchmarks.labelled import indexed, neighbour_agreement, split
from benchmarks.report import table
from gistdex import Index

_ALONE = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
# One wheel event a frame, first in and then out, so that every frame is drawn anew.
_ZOOMING = """async () => {
  const canvas = document.querySelector("canvas"), times = [];
  for (let frame = 0; frame <= 240; frame++) {
    const wheel = { deltaY: frame < 120 ? -12 : 12, clientX: 900, clientY: 450, bubbles: true };
    canvas.dispatchEvent(new WheelEvent("wheel", wheel));
    times.push(await new Promise(requestAnimationFrame));
  }
  return times;
}"""
_SEARCHING = """(query) => {
  const input = document.querySelector("input"), start = performance.now();
  input.value = query;
  input.dispatchEvent(new Event("input"));
  return performance.now() - start;
}"""


def groups() -> None:
    train = split("20ng", "train")
    truth = {d["id"]: own[0] for d, own in zip(train.documents, train.labels, strict=True)}
    with indexed(train.documents) as index:
        drawn = index.map()
    agreement = neighbour_agreement(drawn.points, np.array([truth[id] for id in drawn.ids]))
    table(["Without labels", "Ten nearest in the same group"], [["20ng", agreement]])


def scale(folder: str) -> None:
    """Leaves the index, the page and the picture in the folder."""
    path = Path(folder, "abstracts.gdx")
    with Index.create(path, exist_ok=True) as index:
        if not len(index):
            index.index(ABSTRACTS[0], learn=False)
    shutil.rmtree(path / "cache", ignore_errors=True)
    rows = []
    for step, name in (("first map", "map.html"), ("another, from its cache", "map.png")):
        output, start = Path(folder, name), time.perf_counter()
        command = "gistdex", "map", path, "-o", output, "--title", "arXiv", "--with-words"
        subprocess.run([sys.executable, "-m", *command], check=True)
        rows.append([step, f"{time.perf_counter() - start:.0f}", output.stat().st_size // 10**6])
    table(["100,000 abstracts", "Seconds", "File, MB"], rows)
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024} MB")


def frames(page_path: str) -> None:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_ALONE)
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        start = time.perf_counter()
        page.goto(Path(page_path).resolve().as_uri())
        page.wait_for_selector("canvas")
        opening = 1000 * (time.perf_counter() - start)
        gaps = np.diff(page.evaluate(_ZOOMING))
        first, later = (page.evaluate(_SEARCHING, query) for query in ("g", "galax"))
    milliseconds = {
        "opening": opening,
        "a frame while zooming, median": np.median(gaps),
        "a frame while zooming, 95th percentile": np.percentile(gaps, 95),
        "a search's first key": first,
        "a later key": later,
    }
    table(["Chromium", "ms"], ([step, f"{ms:.0f}"] for step, ms in milliseconds.items()))


if __name__ == "__main__":
    {"groups": groups, "scale": scale, "frames": frames}[sys.argv[1]](*sys.argv[2:])
