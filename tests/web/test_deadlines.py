"""Searches that take too long, clients that leave, and a server that is told to stop."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from gistdex._util.deadline import checkpoint
from gistdex.errors import DeadlineError
from tests.web.serving import refusal, serving

FOREVER = 3600


class EndlessSearch:
    def __init__(self):
        self.begun, self.ended = threading.Event(), threading.Event()

    def __call__(self, *arguments, **options):
        self.begun.set()
        try:
            while True:
                checkpoint()
                time.sleep(0.005)
        except DeadlineError:
            self.ended.set()
            raise


@pytest.fixture
def endless(learned, monkeypatch):
    monkeypatch.setattr(learned, "search", search := EndlessSearch())
    return search


def test_a_search_past_its_deadline_is_refused(learned, endless):
    with serving(learned, search_seconds=0.05) as api:
        assert "longer than 0.05 seconds" in refusal(api.get("/api/search?q=valve"), 400)


def test_a_search_ends_when_its_client_leaves(learned, endless):
    with serving(learned, search_seconds=FOREVER) as api:
        while not endless.begun.is_set():
            with pytest.raises(httpx.TimeoutException):
                api.get("/api/search?q=valve", timeout=0.2)
        assert endless.ended.wait(120)


def test_stopping_ends_a_search_with_an_answer(learned, endless, monkeypatch):
    monkeypatch.setattr("gistdex.web.server._SECONDS_TO_FINISH", 120)
    with ThreadPoolExecutor(1) as pool, serving(learned, search_seconds=FOREVER) as api:
        address = api.base_url.join("api/search?q=valve")
        response = pool.submit(httpx.get, address, timeout=120, trust_env=False)
        assert endless.begun.wait(120)
    assert "stopping" in refusal(response.result(), 400)
