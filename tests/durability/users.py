"""Being refused by file permissions, even when the tests run as root, and running in a fork."""

import ctypes
import multiprocessing
import os
import subprocess
import sys
import traceback
from contextlib import contextmanager

from gistdex import Index

IS_ROOT = os.geteuid() == 0
FORK = multiprocessing.get_context("fork")

_NOBODY = 65534
_DAC_OVERRIDE, _DAC_READ_SEARCH, _FOWNER = 1 << 1, 1 << 2, 1 << 3
_CAPABILITIES_VERSION = 0x20080522


def _change_capabilities(change):
    """Of this thread and those that it starts. Returns the effective ones that it had."""
    libc = ctypes.CDLL(None)
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITIES_VERSION, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, sets) == 0
    before, sets[0] = sets[0], change(sets[0])
    assert libc.capset(header, sets) == 0
    return before


@contextmanager
def unprivileged():
    """Inside it, root has only the rights that a file's mode gives its owner."""
    if not IS_ROOT:
        yield
        return
    before = _change_capabilities(lambda held: held & ~(_DAC_OVERRIDE | _DAC_READ_SEARCH | _FOWNER))
    try:
        yield
    finally:
        _change_capabilities(lambda held: before)


@contextmanager
def with_modes(folder, change):
    """Change the mode of the folder and of all that is in it, for a while."""
    modes = {path: path.stat().st_mode for path in [folder, *folder.rglob("*")]}
    try:
        for path in reversed(modes):
            path.chmod(change(modes[path]))
        with unprivileged():
            yield
    finally:
        for path, mode in modes.items():
            if path.exists():
                path.chmod(mode)


def read_only(folder):
    return with_modes(folder, lambda mode: mode & ~0o222)


def as_another_user(folder):
    """The owner gets the rights that others have."""
    return with_modes(folder, lambda mode: (mode & 0o7) * 0o111)


def visit(path):
    """Another process opens the SQLite file and closes it, as any search does."""
    code = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.execute('PRAGMA user_version')"
    subprocess.run([sys.executable, "-Sc", f"{code}; c.close()", path / "store.sqlite"], check=True)


def in_child(work):
    """Run it in a forked process that ends without closing anything. Returns a way to wait."""
    if pid := os.fork():
        return lambda: os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    try:
        work()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


class ReadOnlyReader:
    """Another process, which holds an index open without the right to write to it."""

    def __init__(self, path):
        self._pipe, theirs = FORK.Pipe()
        self._process = FORK.Process(target=self._serve, args=(path, theirs), daemon=True)
        with with_modes(path, lambda mode: mode if IS_ROOT else mode & ~0o222):
            self._process.start()
            theirs.close()
            self._pipe.recv()

    def ask(self, function, *arguments):
        """What `function(index, *arguments)` gives there."""
        self._pipe.send((function, arguments))
        answer = self._pipe.recv()
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self):
        self._pipe.send(None)
        self._process.join()

    @staticmethod
    def _serve(path, pipe):
        if IS_ROOT:  # Another user, who can still reach the test's folder and Python's.
            ctypes.CDLL(None).setfsuid(_NOBODY)
            _change_capabilities(lambda held: held | _DAC_READ_SEARCH)
        with Index.open(path) as index:
            pipe.send("open")
            while request := pipe.recv():
                try:
                    pipe.send(request[0](index, *request[1]))
                except Exception as error:
                    pipe.send(error)
