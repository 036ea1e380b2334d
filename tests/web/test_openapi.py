"""schemathesis makes requests from the OpenAPI description, valid and not."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.web.serving import answer


def test_no_request_is_a_server_error_and_answers_are_as_described(api, learned, tmp_path):
    pytest.importorskip("schemathesis")
    learned.label({f"d{i}": f"topic {i % 4}" for i in range(24)})
    learned.add_watch("boats", "mast rudder")
    routes = sum(map(len, answer(api.get("/openapi.json"))["paths"].values()))
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        str(api.base_url.join("openapi.json")),
        "--checks=not_a_server_error,response_schema_conformance",
        "--phases=examples,coverage,fuzzing",
        "--max-examples=10",
        "--seed=0",
        "--request-timeout=120",
        "--suppress-health-check=all",
        "--no-color",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(rf"Tested: {routes}\b", done.stdout), done.stdout
