"""What the server refuses."""

import tempfile

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from gistdex.cli.app import build_app
from gistdex.errors import UsageError
from gistdex.web import Access, create_app
from gistdex.web.guard import READING_POSTS
from tests.web.serving import TOKEN, answer, found, refusal, serving

DOCUMENT = [{"id": "new", "text": "quasar"}]


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "search.example"])
def test_any_address_but_loopback_needs_a_token(host, tmp_path, monkeypatch):
    monkeypatch.setattr("gistdex.web.server.listen", lambda *_: pytest.fail("it would listen"))
    with pytest.raises(UsageError, match="needs a token"):
        build_app("serve")(["serve", str(tmp_path / "new.gdx"), "--host", host])


def test_a_short_token_is_refused():
    with pytest.raises(UsageError, match="16 or more"):
        Access(token="secret")


def test_every_route_of_the_api_needs_the_token(learned):
    with serving(learned, token=TOKEN) as api:
        paths = answer(api.get("/openapi.json"))["paths"]
        routes = [
            (method, path)
            for path in paths.keys() - {"/healthz", "/readyz"}
            for method in paths[path]
        ]
        assert len(routes) > 15
        for method, path in routes:
            for headers in {}, {"authorization": f"Bearer {TOKEN}x"}, {"authorization": TOKEN}:
                assert "token" in refusal(api.request(method, path, headers=headers), 401)
        assert answer(api.get("/healthz")) == {"status": "ok"}
        api.headers["authorization"] = f"Bearer {TOKEN}"
        assert found(api, "valve")


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "other.example"},
        {"host": "127.0.0.1.other.example"},
        {"host": "localhost@other.example"},
        {"origin": "http://other.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
    ],
    ids=str,
)
def test_foreign_hosts_and_origins_are_refused(reading_api, headers):
    refusal(reading_api.get("/api/search?q=valve", headers=headers), 403)
    refusal(reading_api.post("/api/documents", json=DOCUMENT, headers=headers), 403)
    assert answer(reading_api.get("/api/info"))["documents"] == 240


@pytest.mark.parametrize("prefix", ["/papers", "/api"])
def test_the_token_holds_where_the_app_is_mounted(learned, prefix):
    site = FastAPI()
    site.mount(prefix, create_app(learned, Access(token=TOKEN)))
    with TestClient(site, base_url="http://127.0.0.1") as api:
        assert api.get(f"{prefix}/static/js/main.js").status_code == 200
        for route in "info", "search":
            refusal(api.get(f"{prefix}/api/{route}"), 401)
            answer(api.get(f"{prefix}/api/{route}", headers={"authorization": f"Bearer {TOKEN}"}))
            assert api.get(f"/api/{route}").status_code == 404


def test_the_token_holds_under_a_root_path_that_a_proxy_has_dropped(learned):
    app = create_app(learned, Access(token=TOKEN))
    with TestClient(app, base_url="http://127.0.0.1", root_path="/a") as api:
        refusal(api.get("/api/info"), 401)


def test_a_proxy_is_let_in_by_name(learned):
    with serving(learned, names=("search.example",)) as api:
        headers = {"host": "search.example", "origin": "https://search.example"}
        answer(api.post("/api/documents", json=DOCUMENT, headers=headers))


def test_read_only_refuses_every_change(learned):
    with serving(learned, read_only=True) as api:
        paths = answer(api.get("/openapi.json"))["paths"]
        changes = [(method, path) for path in paths for method in paths[path] if method != "get"]
        changes = [(method, path) for method, path in changes if path not in READING_POSTS]
        assert answer(api.post("/api/search", json={"q": "valve"}))["hits"]
        assert answer(api.post("/api/join", json={"rows": ["valve"]}))["pairs"]
        assert len(changes) > 5
        for method, path in changes:
            assert "read-only" in refusal(api.request(method, path), 403)
        assert found(api, "valve")


def test_a_large_request_is_refused_whether_or_not_it_states_its_length(learned):
    body = b'[{"text": "' + b"quasar " * 1000 + b'"}]'
    with serving(learned, largest_request=5000) as api:
        for content in body, iter([body[:4000], body[4000:]]):
            headers = {"content-type": "application/json"}
            response = api.post("/api/documents", content=content, headers=headers)
            assert "--max-request" in refusal(response, 413)
    assert len(learned) == 240


@pytest.mark.parametrize("path", ["/", "/static/js/main.js", "/api/info", "/nowhere"])
def test_every_answer_has_the_content_security_policy(reading_api, path):
    headers = reading_api.get(path).headers
    assert "default-src 'none'; script-src 'self';" in headers["content-security-policy"]
    assert headers["x-content-type-options"] == "nosniff"


def test_no_path_in_a_request_is_opened(api, tmp_path, monkeypatch):
    secret = tmp_path / "secret.txt"
    secret.write_text("quasar")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    refusal(api.get("/static/%2e%2e/app.py"), 404)
    refusal(api.get("/api/search", params={"q": "valve", "synonyms": str(secret)}), 422)
    for route, body in ("documents", str(secret)), ("labels", {"labels": str(secret)}):
        refusal(api.post(f"/api/{route}", json=body), 422)
    refusal(api.post("/api/files", data={"files": str(secret)}), 422)
    for name in "../../secret.txt", "..\\..\\secret.txt", str(secret):
        answer(api.post("/api/files", files={"files": (name, b"pulsar")}))

    assert secret.read_text() == "quasar"
    assert found(api, "quasar", alter=False) == []
    assert all(id.startswith("uploads/") and ".." not in id for id in found(api, "pulsar"))
    assert {path.name for path in tmp_path.iterdir()} == {"learned.gdx", "secret.txt"}


def test_pages_of_named_origins_may_call_the_api(learned):
    shop = {"origin": "https://shop.example", "sec-fetch-site": "cross-site"}
    asking = {"access-control-request-method": "GET"}
    asking |= {"access-control-request-headers": "authorization"}
    with serving(learned, origins=("https://Shop.example:443/",), token=TOKEN) as api:
        answers = [api.options("/api/search", headers=shop | asking)]
        answers.append(api.get("/api/search?q=valve", headers=shop))
        api.headers["authorization"] = f"Bearer {TOKEN}"
        answers.append(api.get("/api/search?q=valve", headers=shop))
        other = api.get("/api/search?q=valve", headers=shop | {"origin": "http://shop.example"})
    assert [response.status_code for response in answers] == [200, 401, 200]
    assert {r.headers["access-control-allow-origin"] for r in answers} == {shop["origin"]}
    assert "--allow-origin" in refusal(other, 403)
    assert "access-control-allow-origin" not in other.headers


@pytest.mark.parametrize("origin", ["*", "shop.example", "https://shop.example/search"])
def test_an_origin_is_a_scheme_and_a_host(origin):
    with pytest.raises(UsageError, match="such as https://"):
        Access(origins=(origin,))
