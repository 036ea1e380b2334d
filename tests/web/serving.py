"""A real server on a free port of this machine."""

import threading
import time
from contextlib import contextmanager

import httpx
import uvicorn

from gistdex.web import Access, create_app
from gistdex.web.server import listen, server_for

TOKEN = "a-token-of-the-tests-that-is-long-enough-to-sign-with"
SCRIPT = "<script>window.ran = true</script>"
FORMULA = "=1+1"


@contextmanager
def serving(index, log_clicks=True, **access):
    """Yields a client of it."""
    access.setdefault("search_seconds", 120)
    app = create_app(index, Access(**access), name="planted", log_clicks=log_clicks)
    with (
        _in_a_thread(server_for(app)) as port,
        httpx.Client(base_url=f"http://127.0.0.1:{port}/", timeout=120, trust_env=False) as client,
    ):
        yield client


def running(app, **config):
    """Serves any ASGI app, and yields its port."""
    config |= {"log_level": "warning", "timeout_graceful_shutdown": 1}
    return _in_a_thread(uvicorn.Server(uvicorn.Config(app, **config)))


@contextmanager
def _in_a_thread(server):
    server.config.timeout_keep_alive = 3600  # It must not hang up just as a client sends again.
    with listen("127.0.0.1", 0) as listener:
        port = listener.getsockname()[1]
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield port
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
