"""The main flows in Firefox: mounted under a path of another app, and behind a proxy with TLS."""

import shutil
import subprocess
from contextlib import contextmanager

import httpx
import pytest
from fastapi import FastAPI, Request, Response

from gistdex.web import Access, create_app
from tests.ingest.helpers import eventually
from tests.web.firefox import ENTER, ESCAPE, firefox
from tests.web.serving import TOKEN, running, serving


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("this test needs firefox on PATH")
    with firefox(program, tmp_path_factory.mktemp("firefox")) as started:
        yield started


@contextmanager
def mounted(index, folder):
    site = FastAPI()
    site.mount("/team/papers", create_app(index, Access(token=TOKEN)))
    with running(site) as port:
        yield f"http://127.0.0.1:{port}/team/papers"


@contextmanager
def behind_a_proxy(index, folder):
    """Like nginx by default, it drops its prefix and sends the server's own name as the host."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=127.0.0.1"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    proxy = FastAPI()
    with serving(index, token=TOKEN, names=("127.0.0.1",)) as server:
        client = httpx.AsyncClient(base_url=server.base_url, timeout=120, trust_env=False)

        @proxy.api_route("/search/{path:path}", methods=["GET", "POST", "PATCH", "DELETE"])
        async def forward(request: Request, path: str) -> Response:
            headers = dict(request.headers) | {"accept-encoding": "identity"}
            del headers["host"]
            address, body = f"/{path}?{request.url.query}", await request.body()
            answer = await client.request(request.method, address, headers=headers, content=body)
            return Response(answer.content, answer.status_code, answer.headers)

        with running(proxy, ssl_keyfile=key, ssl_certfile=certificate) as port:
            yield f"https://127.0.0.1:{port}/search/"


def showing(text, within="*"):
    return f"//{within}[contains(normalize-space(), '{text}')]"


def named(text):
    return f"//*[self::a or self::button][normalize-space() = '{text}']"


def labelled(text):
    return f"//*[@aria-label = '{text}']"


@pytest.mark.parametrize("deployed", [mounted, behind_a_proxy])
def test_the_main_flows(browser, deployed, learned, tmp_path):
    (sheet := tmp_path / "boats.csv").write_text("Headline,Story\nA new boat,mast rudder keel x\n")
    with deployed(learned, tmp_path) as address:
        browser.visit(address)
        browser.type(labelled("Token"), TOKEN + ENTER)
        browser.type(labelled("Search"), "mast rudder keel" + ENTER)
        browser.find(showing(f"{learned.search('mast rudder keel').total} keyword matches", "p"))
        browser.click("//li[@class = 'hit']//a")
        browser.find("//mark[contains(@class, 'current')]")
        browser.reload()
        browser.find("//mark[contains(@class, 'current')]")
        browser.type(labelled("Close"), ESCAPE)
        # Closing goes back in the history, which the browser does in its own time.
        eventually(lambda: "doc=" in browser.evaluate("return location.search"), False)
        browser.click(named("Watch"))
        browser.find(showing("so far would match"))
        browser.click(named("Add watch"))
        browser.find(showing("Nothing yet"))

        browser.click(named("Index"))
        browser.type("//input[@type = 'file']", str(sheet))
        browser.click(named("Add these rows"))
        browser.find(showing("1 document added"))
        browser.click(labelled("Dismiss"))
        browser.click(named("Watches"))
        browser.find(labelled("Matches") + named("A new boat"))

        browser.click(named("Map"))
        browser.click("//button[@class = 'region']")
        browser.type(labelled("Label for the selection"), "mine" + ENTER)
        browser.find(showing("as “mine”"))
        in_region = learned.labels()["mine"]
        browser.click(named("Label"))
        browser.find("//article//div[@class = 'prose']")
        browser.type(labelled("Document to label"), "1")
        browser.find(showing("as mine"))
        assert learned.labels() == {"mine": in_region + 1}
        assert browser.evaluate("return document.querySelector('[role=alert]')") is None
        browser.visit("about:blank")
