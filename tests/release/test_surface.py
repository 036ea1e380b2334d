"""Programs written against a release keep working. `surface.py` lists what they can rely on."""

import inspect
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import gistdex.types
from gistdex import Index
from tests.release import surface

RELEASES = sorted((Path(__file__).parent / "stored").glob("surface-*.txt"))
EXTRAS = {".langchain": "langchain_core", ".torch": "torch"}
LACKING = [suffix for suffix, module in EXTRAS.items() if not find_spec(module)]


@pytest.fixture(scope="module")
def present(tmp_path_factory):
    modules = [suffix for suffix in surface.MODULES if suffix not in LACKING]
    return {
        *surface.names(modules),
        *surface.flags(),
        *surface.in_use(tmp_path_factory.mktemp("i")),
    }


@pytest.fixture(params=RELEASES, ids=lambda path: path.stem)
def released(request):
    facts = request.param.read_text("utf-8").splitlines()
    return {fact for fact in facts if not any(f" gistdex{suffix}." in fact for suffix in LACKING)}


def test_nothing_that_was_released_has_gone(released, present):
    assert sorted(f for f in released - present if not f.startswith("required ")) == []


def test_nothing_that_was_released_asks_for_more(released, present):
    demands = (fact for fact in present - released if fact.startswith("required "))
    assert sorted(fact for fact in demands if f"name {fact.split()[1]}" in released) == []


def test_types_has_what_it_lists_and_imports_it_only_when_asked():
    assert all(getattr(gistdex.types, name) for name in gistdex.types.__all__)
    script = "import sys, gistdex.types; assert not {'scipy', 'sklearn'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_plain_index_imports_nothing_of_sharding(tmp_path):
    script = f"""
import sys
from gistdex import Index
with Index.create({str(tmp_path / "i.gdx")!r}) as index:
    index.add([{{"id": "1", "text": "valve"}}])
    assert index.search("valve", mode="keyword") and index.delete("1") and not index.check()
    index.compact()
assert not sys.modules.keys() & {{"gistdex.cluster", "gistdex.ingest.shards", "distributed"}}
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("name", [name for name in vars(Index) if not name.startswith("_")])
def test_a_public_method_describes_its_parameters(name):
    """Each is named in its prose or listed, by it or, if many methods share it, by the class."""
    method = getattr(Index, name)
    listed = re.findall(r"(?m)^ +([\w*, ]+): ", method.__doc__ + Index.__doc__)
    described = re.findall(r"\w+", " ".join(listed)) + re.findall(r"`(\w+)`", method.__doc__)
    assert inspect.signature(method).parameters.keys() - described <= {"self"}
