"""Real indexes and the real command, for every test."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits
from xdist import is_xdist_worker

from gistdex import Index
from tests import planted

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--fail-on-skip", action="store_true", help="a skip fails, but for a GPU's")


def pytest_sessionfinish(session):
    if session.config.getoption("--fail-on-skip") and not is_xdist_worker(session):
        reporter = session.config.pluginmanager.get_plugin("terminalreporter")
        if any("GPU" not in report.longrepr[2] for report in reporter.stats.get("skipped", ())):
            reporter.write_line("\nA skipped test is a failure here.", red=True)
            session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def planted_path(tmp_path_factory):
    """The folder of an index of `planted.records()` with a model. Do not write to it."""
    path = tmp_path_factory.mktemp("planted") / "planted.gdx"
    with Index.create(path) as index:
        index.add(planted.records(), language="english")
        index.learn(settings={"steps": 60})
    return path


@pytest.fixture
def learned_path(planted_path, tmp_path):
    """A copy of that folder, for one test to change."""
    return shutil.copytree(planted_path, tmp_path / "learned.gdx")


@pytest.fixture
def learned(learned_path):
    with Index.open(learned_path) as index:
        yield index


@pytest.fixture
def empty(tmp_path):
    with Index.create(tmp_path / "empty.gdx") as index:
        yield index


@pytest.fixture
def write(tmp_path):
    """Saves text or bytes exactly as given, and returns the path."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(scope="session")
def gistdex():
    """Runs the command in a new process, and checks its exit status. `.json` is its output."""

    def run(*arguments, status=0, env=None, **options):
        done = subprocess.run(
            [sys.executable, "-m", "gistdex", *map(str, arguments)],
            capture_output=True,
            encoding="utf-8",
            env=os.environ | (env or {}),
            **options,
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        if "--json" in arguments or arguments[0] in ("get", "export"):
            done.json = [json.loads(line) for line in done.stdout.splitlines()]
        return done

    return run


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    """Test matrices are tiny, and idle BLAS threads spin."""
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(1):
        patch.setenv("OPENBLAS_NUM_THREADS", "1")
        patch.setenv("OMP_NUM_THREADS", "1")
        yield


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """The indexes of plain folders stay out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield
