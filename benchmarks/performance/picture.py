"""Draws the README's table of wins and losses, so that the two cannot disagree.

python -m benchmarks.performance.picture
"""

import re
from pathlib import Path

import matplotlib.pyplot as plt

ROOT = Path(__file__).parents[2]
OURS, THEIRS, INK = "#2563eb", "#b8bfcc", "#1f2937"
SECONDS = {"s": 1, "h": 3600}


def readme_table() -> list[list[str]]:
    section = (ROOT / "README.md").read_text("utf-8").partition("## Where it wins")[2]
    lines = re.search(r"(?:^\|.*\n)+", section, re.MULTILINE)[0].splitlines()
    return [
        [cell.strip(" *") for cell in line.split("|")[1:-1]] for line in lines if "---" not in line
    ]


def amount(cell: str) -> float:
    number, _, unit = cell.replace(",", "").partition(" ")
    return float(number) * SECONDS.get(unit, 1)


def main() -> None:
    (_, *systems), *rows = readme_table()
    figure, panels = plt.subplots(2, 3, figsize=(11, 4.4), sharey=True, layout="constrained")
    for panel, (title, *cells) in zip(panels.flat, rows, strict=True):
        amounts = list(map(amount, cells))
        colours = [OURS if system == "gistdex" else THEIRS for system in systems]
        panel.bar_label(panel.barh(systems, amounts, 0.68, color=colours), cells, padding=4)
        better = "more" if "nDCG" in title else "less"
        panel.set_title(f"{title}\n({better} is better)", loc="left", size=10, color=INK)
        panel.set(xlim=(0, 1.3 * max(amounts)), xticks=[], ylim=(len(systems) - 0.5, -0.5))
        panel.tick_params(left=False)
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    figure.get_layout_engine().set(hspace=0.1)
    figure.savefig(ROOT / "docs/images/wins-and-losses.png", dpi=110)


if __name__ == "__main__":
    main()
