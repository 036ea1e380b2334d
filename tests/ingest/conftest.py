import pytest

from gistdex import Index


@pytest.fixture(params=[None, 2], ids=["plain", "sharded"])
def index(request, tmp_path):
    with Index.create(tmp_path / "index.gdx", shards=request.param) as made:
        yield made


@pytest.fixture
def sync(index):
    return lambda *sources, **options: index.index(*sources, learn=False, **options)


@pytest.fixture
def notes(write, tmp_path):
    for i in range(10):
        write(f"notes/{i}.txt", f"note number{i}")
    return tmp_path / "notes"
