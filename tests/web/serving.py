"""A real server on a free port of this machine."""

import threading
import time
from contextlib import contextmanager

import httpx

from gistdex.web import Access, create_app
from gistdex.web.server import address_of, listen, server_for

TOKEN = "a-token-of-the-tests"
SCRIPT = "<script>window.ran = true</script>"
FORMULA = "=1+1"


@contextmanager
def serving(index, log_clicks=True, **access):
    """Yields a client of it."""
    app = create_app(index, Access(**access), name="planted", log_clicks=log_clicks)
    server = server_for(app)
    with listen("127.0.0.1", 0) as listener:
        address = address_of(listener)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


def answer(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def refusal(response, status):
    return answer(response, status)["message"]


def found(api, q, **more):
    return [hit["id"] for hit in answer(api.get("/api/search", params={"q": q, **more}))["hits"]]


def finished(api, name):
    while (job := answer(api.get("/api/jobs"))[name])["running"]:
        time.sleep(0.05)
    return job
