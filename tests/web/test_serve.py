"""`gistdex serve` in a process of its own, beside other commands."""

import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import httpx

from gistdex.web.server import listen
from tests import planted
from tests.web.serving import answer, found


@contextmanager
def served(path, *options, stop=signal.SIGINT):
    command = [sys.executable, "-m", "gistdex", "serve", path, "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            line = next(line for line in server.stderr if "serving" in line)
            address = re.search(r"http://127\.0\.0\.1:\d+/", line)[0]
            with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
                yield client
        finally:
            server.send_signal(stop)
        assert not server.stderr.read()
    assert server.returncode == 0


def test_the_command_line_searches_and_adds_while_it_runs(gistdex, learned_path, tmp_path):
    new = planted.write_jsonl(tmp_path / "new.jsonl", [{"id": "q", "text": "A quasar"}])
    with served(learned_path) as api:
        assert found(api, "quasar") == []
        gistdex("index", learned_path, new)
        assert found(api, "quasar") == ["q"]

        added = answer(api.post("/api/documents", json=[{"id": "p", "body": "A pulsar"}]))
        assert "text from body" in added["notices"][0]
        printed = gistdex("search", learned_path, "pulsar", "--json").json
        assert [hit["id"] for hit in printed] == ["p"]
        assert answer(api.get("/api/search?q=pulsar"))["hits"] == printed


def test_it_makes_an_index_that_is_not_there_and_stops_cleanly_on_sigterm(tmp_path):
    with served(tmp_path / "new.gdx", "--no-clicks", stop=signal.SIGTERM) as api:
        info = answer(api.get("/api/info"))
    assert (info["documents"], info["server"]["log_clicks"]) == (0, False)


def test_a_port_that_is_taken_gets_one_line(gistdex, planted_path):
    with listen("127.0.0.1", 0) as taken:
        port = taken.getsockname()[1]
        done = gistdex("serve", planted_path, "--read-only", "--port", port, status=1)
    assert "choose another --port" in done.stderr
