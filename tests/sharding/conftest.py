"""The same documents and the same model, in one index and in four shards."""

import shutil

import pytest

from gistdex import Index
from tests import planted


def _records():
    rows = planted.records(600)
    for i, row in enumerate(rows):
        row |= {"owner": f"owner {i * i % 293}", "date": f"{2000 + i % 23}-0{1 + i % 9}-15"}
    long = [row["text"] + ".\n\n" for row in sorted(rows[:120], key=lambda row: row["topic"])]
    return [
        *rows,
        {"id": "long", "text": "".join(long) + "An albatross follows the halyard."},
        {"id": "defined", "text": "A support vector machine (SVM) separates classes"},
        {"id": "spelled", "text": "Kernels for support vector machines", "votes": 7},
        {"id": "café", "text": "Spare batteries for the torch", "links": ["d1"]},
    ]


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    return planted.write_jsonl(tmp_path_factory.mktemp("source") / "all.jsonl", _records())


@pytest.fixture(scope="session")
def twins(tmp_path_factory, source):
    """The folders of the plain index and of the sharded one. Do not write to them."""
    folder = tmp_path_factory.mktemp("twins")
    for name, shards in ("plain", None), ("sharded", 4):
        with Index.create(folder / name, shards=shards) as index:
            index.index(source, language="english", learn=False)
            index.learn(sources=[source], settings={"steps": 30, "dimensions": 32})
    return folder / "plain", folder / "sharded"


@pytest.fixture
def sharded_path(twins, tmp_path):
    return shutil.copytree(twins[1], tmp_path / "sharded")


@pytest.fixture
def sharded(sharded_path):
    with Index.open(sharded_path) as index:
        yield index


@pytest.fixture
def plain(twins, tmp_path):
    with Index.open(shutil.copytree(twins[0], tmp_path / "plain")) as index:
        yield index
