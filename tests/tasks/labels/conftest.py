import shutil

import pytest

from gistdex import Index
from tests import planted


@pytest.fixture(scope="session")
def labelled_path(planted_path, tmp_path_factory):
    """The planted index with two labels a topic, whose topics and map are cached."""
    path = shutil.copytree(planted_path, tmp_path_factory.mktemp("labels") / "papers.gdx")
    with Index.open(path) as index:
        index.label({record["id"]: record["topic"] for record in planted.records()[:8]})
        index.map()
    return path


@pytest.fixture
def path(labelled_path, tmp_path):
    return shutil.copytree(labelled_path, tmp_path / "papers.gdx")


@pytest.fixture
def index(path):
    with Index.open(path) as opened:
        yield opened


@pytest.fixture(scope="session")
def topic_of():
    return {record["id"]: record["topic"] for record in planted.records()}
