"""The product away from the checkout: as a wheel, and through the demo."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import pytest

from tests import planted

ROOT = Path(__file__).parents[2]
BUILT = (".pyc", ".so", ".pyd")


def build(kind, source, target):
    """Calls the build's back end as pip does, but with the tools that are installed here."""
    script = f"from setuptools import build_meta; build_meta.build_{kind}({str(target)!r})"
    subprocess.run([sys.executable, "-c", script], cwd=source, check=True)
    [built] = target.iterdir()
    return built


def package_files():
    files = (path for path in (ROOT / "src/gistdex").rglob("*.*") if path.suffix not in BUILT)
    return {path.relative_to(ROOT / "src").as_posix() for path in files}


@pytest.fixture
def checkout(tmp_path):
    """A copy of all that the build reads, since it writes beside its sources."""
    copy = tmp_path / "checkout"
    shutil.copytree(ROOT / "src/gistdex", copy / "src/gistdex")
    for name in ("pyproject.toml", "setup.py", "MANIFEST.in", "README.md"):
        shutil.copy(ROOT / name, copy)
    return copy


def test_a_wheel_built_from_the_sdist_holds_every_file_and_works_alone(gistdex, checkout, tmp_path):
    with tarfile.open(build("sdist", checkout, tmp_path / "sdist")) as sdist:
        assert not [name for name in sdist.getnames() if name.endswith((*BUILT, ".cpp"))]
        sdist.extraction_filter = getattr(tarfile, "data_filter", None)
        sdist.extractall(tmp_path / "unpacked")
    [unpacked] = (tmp_path / "unpacked").iterdir()
    setup = unpacked / "setup.py"  # Optimising takes most of the time, and changes no result.
    setup.write_text(setup.read_text().replace('"-O3"', '"-O0"'))
    with zipfile.ZipFile(build("wheel", unpacked, tmp_path / "wheel")) as wheel:
        wheel.extractall(tmp_path / "site")
        held = {name for name in wheel.namelist() if name.startswith("gistdex/")}
    sources = package_files()
    compiled = {name.replace(".pyx", EXTENSION_SUFFIXES[0]) for name in sources}
    assert held == sources | compiled

    planted.write_jsonl(tmp_path / "few.jsonl", planted.records(60))
    there = {"cwd": tmp_path / "site"}  # Python looks in the working folder first.
    gistdex("index", "i.gdx", "../few.jsonl", **there)
    assert gistdex("search", "i.gdx", "report", "--mode", "semantic", "--json", **there).json


@pytest.mark.skipif(sys.platform == "win32", reason="MSVC is not found through CXX")
def test_the_build_asks_for_zig_where_there_is_no_compiler(checkout):
    script = (
        "import sys; from setuptools import build_meta; sys.modules['ziglang'] = None; "
        "print(build_meta.get_requires_for_build_wheel())"
    )
    env = os.environ | {"CC": "no-such-compiler", "CXX": "no-such-compiler"}
    asked = subprocess.check_output(
        [sys.executable, "-c", script], cwd=checkout, env=env, text=True
    )
    assert "ziglang" in asked.splitlines()[-1]


def test_the_demo_runs_on_a_folder(tmp_path):
    (tmp_path / "notes").mkdir()
    for record in planted.records(60):
        (tmp_path / "notes" / f"{record['id']}.txt").write_text(record["text"])
    demo = [sys.executable, ROOT / "examples/demo.py", "notes"]
    shown = subprocess.run(demo, cwd=tmp_path, check=True, capture_output=True, text=True).stdout
    assert "60 documents" in shown and "by meaning: " in shown
    assert shown.rstrip().endswith("serve demo.gdx --open")
