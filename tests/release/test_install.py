"""The product away from the checkout: as a wheel, and through the demo."""

import subprocess
import sys
import zipfile
from pathlib import Path

from tests import planted

ROOT = Path(__file__).parents[2]


def test_the_wheel_holds_every_file_and_works_alone(gistdex, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        sources = (path for path in (ROOT / "src").rglob("*.*") if "__pycache__" not in path.parts)
        assert {path.relative_to(ROOT / "src").as_posix() for path in sources} <= {
            *wheel.namelist()
        }
    planted.write_jsonl(tmp_path / "few.jsonl", planted.records(8))
    there = {"cwd": tmp_path / "site"}  # Python looks in the working folder first.
    gistdex("index", "i.gdx", "../few.jsonl", "--no-learn", **there)
    assert gistdex("search", "i.gdx", "report", "--json", **there).json


def test_the_demo_runs_on_a_folder(tmp_path):
    (tmp_path / "notes").mkdir()
    for record in planted.records(60):
        (tmp_path / "notes" / f"{record['id']}.txt").write_text(record["text"])
    demo = [sys.executable, ROOT / "examples/demo.py", "notes"]
    shown = subprocess.run(demo, cwd=tmp_path, check=True, capture_output=True, text=True).stdout
    assert "60 documents" in shown and "by meaning: " in shown
    assert shown.rstrip().endswith("serve demo.gdx --open")
