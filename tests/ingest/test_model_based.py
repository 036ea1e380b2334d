"""After any history of real changes, search equals the model, and no work is lost."""

import os
import time
from contextlib import suppress

import pytest

from gistdex import Index
from gistdex.errors import InputError
from gistdex.ingest import follow
from gistdex.store.store import Store
from tests.ingest.helpers import eventually, following
from tests.ingest.world import World

SEEDS = range(int(os.environ.get("GISTDEX_SEEDS", "3")))
CHANGES = [
    "create",
    "create",
    "create_table",
    "create_table",
    "edit",
    "edit_table",
    "edit_table",
    "edit_table",
    "touch",
    "rename",
    "rename",
    "swap",
    "rename_folder",
    "take_away",
    "bring_back",
]
PASSING = "copy_and_remove", "unmount", "half_write"


def clash(world, index):
    """A third source whose ids are taken is refused."""
    (sheet := world.root / "third.csv").write_text(f"id,text\nnew,a\n{next(iter(index)).id},b\n")
    with pytest.raises(InputError, match=r"--prefix.*--replace"):
        index.index(sheet, learn=False)


def step(world, index, sync):
    """`sync` lets the index see the files as they are in the middle of a step."""
    draw = world.random.random()
    if draw < 0.25:
        world.work(index)
    elif draw < 0.37:
        getattr(world, name := world.random.choice(PASSING))(sync)
        return name
    elif draw < 0.4:
        clash(world, index)
    else:
        while not getattr(world, name := world.random.choice(CHANGES))():
            pass
        return name
    return None


@pytest.mark.parametrize("shards", [None, 3])
@pytest.mark.parametrize("seed", SEEDS)
def test_plain_syncs(tmp_path, seed, shards):
    world, history = World(tmp_path, seed), []
    with Index.create(tmp_path / "index", shards=shards) as index:
        index.index(*world.folders, learn=False, language="english")
        for _ in range(70):
            history.append(step(world, index, lambda: index.index(learn=False)))
            assert not index.index(learn=False).problems, history
            if world.random.random() < 0.1:
                world.prune()
                index.index(learn=False, prune=True, yes=True)
            assert world.actual(index) == world.expected(), history
            version = index.version()
            index.index(learn=False)
            assert index.version() == version, history
        for text, *_ in world.expected():
            assert [index.get(id).text for id in index.matching(f'"{text}"', syntax=True)] == [text]
        assert index.check() == []


@pytest.mark.parametrize("seed", SEEDS)
def test_a_sync_of_shards_that_is_cut_short_is_finished_by_the_next(tmp_path, seed, monkeypatch):
    world, history, commit = World(tmp_path, seed), [], Store.commit

    def interrupted_sync():
        left = [world.random.randrange(8)]

        def commit_or_die(store, connection):
            left[0] -= 1
            if left[0] < 0:
                raise KeyboardInterrupt
            commit(store, connection)

        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(Store, "commit", commit_or_die)
            index.index(learn=False)

    with Index.create(tmp_path / "index", shards=3) as index:
        index.index(*world.folders, learn=False, language="english")
        for _ in range(60):
            history.append(step(world, index, lambda: index.index(learn=False)))
            interrupted_sync()
            interrupted_sync()
            assert not index.index(learn=False).problems, history
            assert world.actual(index) == world.expected(), history


@pytest.fixture
def catch_up(monkeypatch):
    """Touches a followed file, and waits for the end of a sync that has begun since."""
    starts, sync_paths = [0.0], follow.sync_paths

    def noted(*arguments):
        start = time.monotonic()
        changes = sync_paths(*arguments)
        starts.append(start)
        return changes

    def wait(file):
        now = time.monotonic()
        file.touch()
        eventually(lambda: starts[-1] >= now, True)

    monkeypatch.setattr(follow, "sync_paths", noted)
    return wait


@pytest.mark.parametrize("shards", [None, 2])
@pytest.mark.parametrize("seed", SEEDS[::3])
def test_following(tmp_path, seed, shards, catch_up):
    world = World(tmp_path, seed)
    with (
        Index.create(tmp_path / "index", shards=shards) as index,
        following(index, *world.folders, language="english"),
    ):
        for _ in range(35):
            step(world, index, lambda: time.sleep(0.3))
            eventually(lambda: world.actual(index), world.expected())
            catch_up(world.folders[0] / "anchor.txt")  # Some steps leave the texts as they are.
