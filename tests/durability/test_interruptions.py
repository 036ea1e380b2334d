import resource
import shutil
import signal
import subprocess
import sys
from functools import partial

import pytest

from benchmarks.store.interruptions import Trials
from benchmarks.store.writes import WRITES, Write
from gistdex import Index

LEFT_TO_THE_BENCHMARK = {
    "first index",
    "migrate format-2",
    "migrate sharded-1",
    "migrate sharded-2",
}

pytestmark = pytest.mark.filterwarnings("ignore:the index has no model")


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    return Trials(tmp_path_factory.mktemp("trials"), seed=1, size=100, steps=2, dimensions=32)


@pytest.mark.parametrize("name", sorted(WRITES.keys() - LEFT_TO_THE_BENCHMARK))
def test_an_interrupted_writer_loses_nothing(trials, name):
    """`Trials.run` asserts that the index opens, passes its check, and holds whole batches."""
    assert len(list(trials.run(WRITES[name], ["ctrl-c", "kill", "full-disk"]))) == 3


def test_the_trials_notice_a_write_that_is_half_there(trials):
    def in_two_batches(index):
        index.delete("2")
        if resource.getrlimit(resource.RLIMIT_FSIZE)[0] == resource.RLIM_INFINITY:
            index.delete("3")

    with pytest.raises(AssertionError, match="lost, or half there"):
        list(trials.run(Write(lambda material: in_two_batches), ["full-disk"] * 20))


def test_a_power_cut_that_takes_the_newest_derived_files_loses_nothing(learned_path, tmp_path):
    earlier = shutil.copytree(files := learned_path / "derived", tmp_path / "earlier")
    with Index.open(learned_path) as index:
        index.add({"id": f"new{n}", "text": f"otter cub{n} " * 20, "n": n} for n in range(900))
    shutil.rmtree(files)
    earlier.rename(files)
    with Index.open(learned_path, read_only=True) as index:
        assert index.matching('"otter cub7"', syntax=True, where="n < 9") == ["new7"]
    with Index.open(learned_path) as index:
        assert index.delete("d1") == 1
        assert (len(index), index.check()) == (1_139, [])


def test_ctrl_c_ends_the_command_quietly_and_keeps_earlier_batches(learned_path):
    command = [sys.executable, "-m", "gistdex", "index", learned_path, "-"]
    # A shell starts its background jobs with Ctrl-C ignored, and their children inherit that.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, preexec_fn=heed, **pipes) as process:
        process.stdin.write(b'{"id": "new", "text": "otter"}\n')
        process.stdin.flush()
        assert b"text from text" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        # Python sees a signal that comes just before a read only once that read has returned.
        assert b"Traceback" not in process.communicate(timeout=60)[1]
        assert process.wait() != 0
    with Index.open(learned_path) as index:
        assert (len(index), index.check()) == (240, [])
