"""The example search box, on a site of another origin."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from gistdex.web import Access
from tests.web.page.browsing import expect
from tests.web.serving import TOKEN

EXAMPLE = Path(__file__).parents[3] / "examples" / "search-box.html"


def test_it_finds_hits_as_the_user_types(learned, serve, browser, tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site, browser.new_page() as page:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        origin = f"http://127.0.0.1:{site.server_port}"
        server = str(serve(learned, origins=(origin,), token=TOKEN).base_url).rstrip("/")
        token = Access(token=TOKEN).sign(where := "year < 2010")
        (tmp_path / "index.html").write_text(
            EXAMPLE.read_text().replace("http://127.0.0.1:8000", server).replace('"TOKEN"', token)
        )
        page.goto(origin)
        page.get_by_role("searchbox").press_sequentially("viol")
        expect(page.get_by_role("status")).to_have_text(
            f"{len(learned.matching('violin', where=where))} matches"
        )
        expect(page.locator("li mark").first).to_have_text("violin")
        page.get_by_role("searchbox").fill("kubernetes")
        expect(page.get_by_role("status")).to_have_text("Nothing relevant")
        site.shutdown()
