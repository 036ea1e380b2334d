"""A real scheduler and real worker processes on loopback, some of which are killed."""

import asyncio
import gc
import logging
import multiprocessing
import os
import pkgutil
import signal
import socket
import sqlite3
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest

from gistdex import Index
from gistdex._util.deadline import Deadline, checkpoint
from gistdex.errors import DeadlineError, InputError, StorageError, UsageError
from tests import planted

distributed, psutil = pytest.importorskip("distributed"), pytest.importorskip("psutil")

hosts = pytest.importorskip("gistdex.cluster.client")
DaskExecutor, assign_workers = hosts.DaskExecutor, hosts.assign_workers

QUERIES = {str(i): word for i, word in enumerate(planted.TOPICS["sailing"].split()[:6])}
LOOPBACK = {"host": "127.0.0.1", "processes": True, "dashboard_address": None}
PRELOADED = ["pytest", "scipy.sparse", "gistdex.cluster.client", "gistdex.ingest.shards"]

pytestmark = pytest.mark.filterwarnings("ignore:Port .* is already in use")


@pytest.fixture(scope="module")
def running():
    with (
        distributed.LocalCluster(n_workers=0, silence_logs=logging.CRITICAL, **LOOPBACK) as cluster,
        distributed.Client(
            cluster, set_as_default=False
        ) as client,  # A user's process has no default client.
    ):
        yield client, (workers := [])
        for worker in workers:
            worker.kill()
            worker.join()


def work_for(address):
    async def until_closed():
        options = {"nthreads": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        async with distributed.Worker(address, silence_logs=logging.CRITICAL, **options) as worker:
            await worker.finished()

    asyncio.run(until_closed())


@pytest.fixture
def client(running):
    """Replaces the last test's victim, by a fork of a process that has done the slow imports."""
    client, workers = running
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload(PRELOADED)
    while sum(worker.is_alive() for worker in workers) < 2:
        workers.append(forks.Process(target=work_for, args=[client.scheduler.address], daemon=True))
        workers[-1].start()
    client.wait_for_workers(2, timeout=120)
    return client


def die_in(owner, method, calls, marker):
    """Runs in each worker. The first that makes so many calls of the method is killed there."""
    owner = pkgutil.resolve_name(owner)
    original, left = getattr(owner, method), iter(range(calls - 1, -1, -1))

    def fatal(*arguments, **options):
        if next(left, None) == 0:
            try:
                marker.mkdir()
            except FileExistsError:
                setattr(owner, method, original)
            else:
                os.kill(os.getpid(), signal.SIGKILL)
        return original(*arguments, **options)

    setattr(owner, method, fatal)


def outcome(index):
    documents = sorted((d.to_dict() for d in index.export()), key=lambda d: d["id"])
    return documents, index.run(QUERIES, 20)


@pytest.mark.parametrize(
    ("owner", "method", "calls"),
    [
        ("gistdex.store.layout:Layout", "number_of", 50),
        ("gistdex.store.segments:SegmentWriter", "finish", 1),
        ("gistdex.store.derived", "record_commit", 1),
        ("gistdex.store.model:TrainedModel", "encode", 1),
    ],
    ids=["reading", "in a batch", "just after the commit", "encoding"],
)
def test_a_worker_killed_in_a_build_loses_nothing(
    client, sharded, source, tmp_path, owner, method, calls
):
    client.run(die_in, owner, method, calls, died := tmp_path / "died")
    with Index.create(tmp_path / "new", shards=4, scheduler=client.scheduler.address) as index:
        changes = index.index(source, language="english", learn=False)
        index.learn(sources=[source], settings=sharded.info()["settings"])
        assert died.exists()
        assert (changes.added, changes.unchanged) == (604, 0)
        assert index.check() == []
        assert outcome(index) == outcome(sharded)


def write_slowly(path):
    with path.open("a") as file:
        file.write("written\n")
    time.sleep(1.2)  # Longer than the client waits at a time.
    return os.getpid()


def test_a_finished_write_is_not_repeated_when_its_worker_dies(
    client, sharded_path, tmp_path, request
):
    gc.disable()  # A collection would let go of the task by luck.
    request.addfinalizer(gc.enable)
    with Index.open(sharded_path, scheduler=client.scheduler.address) as index:
        executor = index._backend._executor
        (worker,) = executor.run([partial(write_slowly, log := tmp_path / "log")])
        executor.run([os.getpid])
        os.kill(worker, signal.SIGKILL)
        while len(client.nthreads()) > 1:
            time.sleep(0.05)
        executor.run([os.getpid])  # The one thread that is left would do a repeat first.
    assert log.read_text() == "written\n"


def _held_up(folder, task):
    """Stands for a worker that is paused between taking a task and running it."""
    (folder / "taken").touch()
    while not (folder / "go").exists():
        time.sleep(0.01)
    try:
        return task()
    finally:
        (folder / "ended").touch()


def test_a_cancelled_write_does_not_land_on_a_newer_one(
    client, sharded, sharded_path, tmp_path, monkeypatch
):
    submit = DaskExecutor._submit

    def interrupt(*_):
        while not (tmp_path / "taken").exists():
            time.sleep(0.01)
        raise KeyboardInterrupt

    with Index.open(sharded_path, scheduler=client.scheduler.address) as index:
        monkeypatch.setattr(
            DaskExecutor,
            "_submit",
            lambda s, t, **p: submit(s, partial(_held_up, tmp_path, t), **p),
        )
        monkeypatch.setattr(DaskExecutor, "_results", interrupt)
        with pytest.raises(KeyboardInterrupt):
            index.label({"d1": "cancelled"})
        sharded.label({"d1": "newer"})
        (tmp_path / "go").touch()
        while not (tmp_path / "ended").exists():
            time.sleep(0.01)
    assert sharded.get("d1").labels == ("newer",)


def test_a_worker_killed_in_a_search_changes_no_result(client, sharded, sharded_path, tmp_path):
    client.run(die_in, "gistdex.store.reader:Reader", "_scored", 5, died := tmp_path / "died")
    with Index.open(sharded_path, scheduler=client.scheduler.address) as index:
        assert index.run(QUERIES, 20) == sharded.run(QUERIES, 20)
    assert died.exists()


def test_workers_answer_and_see_changes_that_others_make(client, sharded, sharded_path):
    options = {"syntax": True, "where": "year > 2010", "boost": {"age": 0.1}, "facets": ["topic"]}
    with Index.open(sharded_path, scheduler=client.scheduler.address) as index:
        for _ in range(2):
            wanted, found = (i.search("gaskte le* -pump", **options) for i in (sharded, index))
            assert [hit.to_dict() for hit in found] == [hit.to_dict() for hit in wanted] != []
            assert found.facets == wanted.facets
            sharded.delete(wanted[0].id)
        assert index.delete("d1") == 1
        index.compact()
    assert len(sharded) == 601


def test_workers_that_the_client_cannot_reach_answer_through_the_scheduler(
    client, sharded, sharded_path, monkeypatch
):
    async def refuse(*_):
        raise ConnectionRefusedError

    with Index.open(sharded_path, scheduler=client.scheduler.address) as index:
        executor = index._backend._executor
        monkeypatch.setattr(executor._calls._pool, "connect", refuse)
        assert len(index) == 604
        monkeypatch.setattr(executor, "_submit", None)  # From now on it needs no slow task.
        assert index.run(QUERIES, 20) == sharded.run(QUERIES, 20)


def spin(_reader):
    for _ in range(2_000):
        time.sleep(0.01)
        checkpoint()
    raise AssertionError("the worker was not stopped")


def test_a_worker_stops_at_the_searchs_deadline(client, sharded_path):
    with (
        Index.open(sharded_path, scheduler=client.scheduler.address) as index,
        Deadline(0.3),
        pytest.raises(DeadlineError, match=r"0\.3 seconds"),
    ):
        index._backend._executor._ask(None, spin)


def test_a_search_ends_at_its_deadline_though_a_worker_is_paused(client, sharded_path):
    with Index.open(sharded_path, scheduler=client.scheduler.address) as index:
        wanted = index.run(QUERIES, 5)
        os.kill(worker := min(client.run(os.getpid).values()), signal.SIGSTOP)
        try:
            with Deadline(0.3), pytest.raises(DeadlineError, match=r"0\.3 seconds"):
                index.search("keel")
            with (
                Index.open(sharded_path, scheduler=client.scheduler.address) as newcomer,
                Deadline(0.3),
                pytest.raises(DeadlineError),
            ):
                newcomer.search("keel")
        finally:
            os.kill(worker, signal.SIGCONT)
        assert index.run(QUERIES, 5) == wanted


def test_threads_share_a_cluster_as_a_servers_do(client, sharded, sharded_path):
    with (
        Index.open(sharded_path, scheduler=client.scheduler.address) as index,
        ThreadPoolExecutor(4) as pool,
    ):
        found = [[hit.id for hit in hits] for hits in pool.map(index.search, QUERIES.values())]
    assert found == [[hit.id for hit in sharded.search(query)] for query in QUERIES.values()]


def test_workers_on_other_machines_never_meet_a_write_ahead_log(
    client, plain, sharded_path, monkeypatch
):
    """This machine is made to disown its addresses."""
    monkeypatch.setattr(hosts, "own_addresses", set)
    address = client.scheduler.address
    other = sqlite3.connect(sharded_path / "shards" / "0001" / "store.sqlite")
    with closing(other), Index.open(sharded_path, scheduler=address) as index:
        other.execute("SELECT 1 FROM documents").fetchall()
        with pytest.raises(StorageError, match="stop whatever has it open"):
            index.search("keel")
    with Index.open(sharded_path, scheduler=address) as index:
        for one in plain, index:
            one.add([{"id": "new", "text": "keel tiller"}])
            one.delete("d2")
            one.compact()
        assert index.run(QUERIES, 5, mode="keyword") == plain.run(QUERIES, 5, mode="keyword")
        assert index.learn() and index.check(repair=True) == []
        assert not list(sharded_path.rglob("*-shm"))


def test_the_client_opens_neither_sources_nor_shards(client, source, tmp_path, monkeypatch):
    def forbidden(*arguments):
        raise AssertionError("this is the workers' job")

    with Index.create(tmp_path / "new", shards=2, scheduler=client.scheduler.address) as index:
        monkeypatch.setattr("gistdex.formats.reader.open_input", forbidden)
        monkeypatch.setattr("gistdex.store.layout.Layout.open", forbidden)
        index.index(source, learn=False)
        index.learn(settings={"steps": 5, "dimensions": 8})
        assert index.search("torch")[0].id == "café"


def test_a_workers_errors_and_notices_reach_the_user(client, sharded_path, tmp_path, caplog):
    (bad := tmp_path / "bad.jsonl").write_text('{"id": "a", "text": "b"}\n{broken\n')
    (bare := tmp_path / "bare.csv").write_text("id,text\n")
    with Index.open(sharded_path, scheduler=client.scheduler.address) as index:
        with pytest.raises(InputError, match="line 2"):
            index.index(bad)
        index.index(bare)
        assert "bare.csv has no rows" in caplog.text
        (sharded_path / "shards" / "0002").rename(tmp_path / "elsewhere")
        assert "0002 is missing" in index.check()[0]


def test_a_local_cluster_listens_on_loopback_alone_and_ends_with_the_index(sharded_path):
    def listeners():
        processes = [me := psutil.Process(), *me.children(recursive=True)]
        sockets = [one for process in processes for one in process.net_connections()]
        return {one.laddr for one in sockets if one.status == psutil.CONN_LISTEN}

    before = listeners()
    with Index.open(sharded_path, scheduler="local") as index:
        assert len(index) == 604
        opened = listeners() - before
    assert {address.ip for address in opened} == {"127.0.0.1"}
    assert not opened & listeners()


def test_the_command_uses_a_running_cluster(client, gistdex, source, tmp_path):
    on_dask = "--scheduler", client.scheduler.address, "--json"
    built = gistdex("index", tmp_path / "new", source, "--shards", 2, "--no-learn", *on_dask)
    assert built.json[0]["added"] == 604 and "language: english" in built.stderr
    assert gistdex("search", tmp_path / "new", "torch", *on_dask).json[0]["id"] == "café"


def test_a_scheduler_that_is_absent(sharded_path, monkeypatch):
    monkeypatch.setattr("gistdex.cluster.client.CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(StorageError, match="no Dask scheduler answers"):
            Index.open(sharded_path, scheduler=f"127.0.0.1:{deaf.getsockname()[1]}")
    with pytest.raises(UsageError, match="not a scheduler's address"):
        Index.open(sharded_path, scheduler="127.0.0.1:port")


def test_a_cluster_that_has_no_workers_and_then_no_scheduler(sharded_path, monkeypatch):
    monkeypatch.setattr("gistdex.cluster.client.WORKER_WAIT_SECONDS", 0.2)
    with (
        distributed.LocalCluster(n_workers=0, **LOOPBACK) as cluster,
        Index.open(sharded_path, scheduler=cluster.scheduler_address) as index,
    ):
        with pytest.raises(StorageError, match="no worker"):
            index.search("keel")
        cluster.close()
        with pytest.raises(StorageError, match="check that the scheduler"):
            index.search("keel")


def test_assignments_are_even_and_mostly_outlast_the_loss_of_a_worker():
    workers = frozenset(f"worker {n}" for n in range(20))
    before, after = assign_workers(400, workers), assign_workers(400, workers - {"worker 7"})
    assert set(Counter(before).values()) == {20}
    assert sum(old != new for old, new in zip(before, after, strict=True)) < 80
