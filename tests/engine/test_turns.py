"""Threads take turns at Python, but no search depends on getting one."""

import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from gistdex.engine import Turn, leave_turn
from gistdex.errors import UsageError


def gets_a_turn():
    with Turn():
        return leave_turn()


@pytest.fixture
def held_elsewhere():
    has_it, is_done = threading.Event(), threading.Event()

    def hold():
        with Turn():
            has_it.set()
            is_done.wait()

    (thread := threading.Thread(target=hold)).start()
    has_it.wait()
    yield
    is_done.set()
    thread.join()


def test_a_thread_that_keeps_the_turn_stops_no_search(learned, held_elsewhere):
    assert not gets_a_turn()
    assert len(learned.search("valve")) == 10


def test_a_search_gives_its_turn_back_even_when_it_fails(learned):
    with pytest.raises(UsageError):
        learned.search("valve", where="(")
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(gets_a_turn).result()


def test_a_search_within_a_turn_leaves_that_turn_held(learned):
    with Turn():
        learned.search("valve")
        assert leave_turn()


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
def test_a_forked_child_does_not_wait_for_a_thread_of_its_parent(held_elsewhere):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(gets_a_turn)
