"""Each route answers as the method behind it does."""

import csv
import io
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from fastapi.testclient import TestClient

from gistdex import Index
from gistdex.store.sqlite.clicks import clicks_by_query
from gistdex.web import create_app
from tests import planted
from tests.web.serving import answer, finished, found, refusal, serving

LABELS = {f"d{i}": [list(planted.TOPICS)[i % 4]] for i in range(24)}


@pytest.mark.parametrize("mode", ["hybrid", "keyword", "semantic"])
def test_hits_are_those_of_the_library(api, learned, mode):
    asked = {"k": 7, "offset": 3, "mode": mode, "where": "year >= 2003"}
    hits = answer(api.get("/api/search", params={"q": "valve -pump", **asked}))["hits"]
    expected = [hit.to_dict() for hit in learned.search("valve -pump", syntax=True, **asked)]
    assert len(expected) == 7
    assert [{key: hit[key] for key in expected[0]} for hit in hits] == expected
    ids = answer(api.get("/api/search/ids", params={"q": "valve -pump", **asked}))["ids"]
    assert ids == [hit["id"] for hit in hits]


def test_a_post_takes_one_search_or_a_list_of_any_length_within_the_limits(api, learned):
    asked = {"q": "valve", "facet": ["topic"], "where": "year < :y", "params": {"y": 2010}}
    expected = answer(api.get("/api/search", params=asked | {"params": '{"y": 2010}'}))
    assert answer(api.post("/api/search", json=asked)) == expected

    pasted = "the gasket has a leak, 漏 " * 4000
    first, second = answer(api.post("/api/search", json=[asked, {"q": pasted, "plain": True}]))
    assert first == expected
    assert [hit["id"] for hit in second["hits"]] == [hit.id for hit in learned.search(pasted)]

    too_long = [asked, {"q": pasted * 2}]
    assert "search 2 of the list" in refusal(api.post("/api/search", json=too_long), 400)
    assert "1.query" in refusal(api.post("/api/search", json=[asked, {"query": "a"}]), 422)
    assert "100" in refusal(api.post("/api/search", json=[asked] * 101), 422)


def test_every_route_refuses_what_it_does_not_understand(api, learned):
    paths = answer(api.get("/openapi.json"))["paths"]
    version = learned.version()
    for path in (path for path in paths if path.startswith("/api/")):
        for method in paths[path]:
            assert "query.typo" in refusal(api.request(method, f"{path}?typo=1"), 422)
            refusal(api.request(method, path, json={"typo": 1}), 422)
    assert "one value" in refusal(api.get("/api/search?where=year>1&where=year>2"), 422)
    assert learned.version() == version


def test_the_shortcut_to_searches_answers_as_the_router_does(learned):
    apps = create_app(learned), create_app(learned, before_answer=lambda: None)
    short, routed = (TestClient(app, base_url="http://127.0.0.1") for app in apps)
    for query in "q=é+valve%26&facet=topic&facet=year", "k=x", "k=1&k=2", "where=x", "id=d0", "":
        for path in "search", "search/ids", "similar", "complete":
            one, other = (client.get(f"/api/{path}?{query}") for client in (short, routed))
            assert (one.status_code, one.headers, one.text) == (
                other.status_code,
                other.headers,
                other.text,
            )
    assert short.get("/api/search?q=valve").headers["content-encoding"] == "gzip"


def test_a_search_of_a_folder_that_is_still_being_read_says_so(learned):
    app = create_app(learned, before_answer=lambda: "files are missing")
    client = TestClient(app, base_url="http://127.0.0.1")
    assert answer(client.get("/api/search?q=valve"))["notices"] == ["files are missing"]


def test_an_empty_mode_or_filter_is_the_default(reading_api):
    assert found(reading_api, "valve", mode="", where="") == found(reading_api, "valve") != []


def test_a_hit_found_by_meaning_has_the_words_that_led_to_it(reading_api):
    hits = answer(reading_api.get("/api/search", params={"q": "violin", "k": 50}))["hits"]
    hit = next(hit for hit in hits if "violin" not in f"{hit['title']} {hit['snippet']}")
    assert hit["related"]
    assert set(hit["related"]) <= set(planted.TOPICS["music"].split())
    assert {hit["snippet"][a:b] for a, b in hit["related_highlights"]} <= set(hit["related"])


def test_spelling_facets_and_parameters(reading_api):
    asked = {"q": "spinaker", "facet": "topic", "where": "year < :y", "params": '{"y": 2010}'}
    results = answer(reading_api.get("/api/search", params=asked))
    count = sum(
        "spinnaker" in r["title"] + r["text"] and r["year"] < 2010 for r in planted.records()
    )
    assert results["corrected"] == "spinnaker"
    assert results["facets"] == {"topic": [{"value": "sailing", "count": count}]}


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("search?q=a&k=-1", 422, "query.k"),
        ("search?q=a&k=1001", 422, "1000"),
        ("search?q=a&mode=magic", 422, "hybrid"),
        ("search?query=a", 422, "query.query"),
        ("search?q=a&where=yaer>1", 400, "did you mean 'year'"),
        ("search?q=a&params=[1]", 400, "JSON object"),
        ("similar?id=nobody", 404, "nobody"),
        ("documents?id=nobody", 404, "nobody"),
        ("predictions", 400, "label"),
        ("matches?name=nothing", 404, "nothing"),
        ("nowhere", 404, "Not Found"),
    ],
)
def test_a_wrong_request_gets_a_message(reading_api, path, status, said):
    assert said in refusal(reading_api.get(f"/api/{path}"), status)


def test_documents_are_added_read_and_deleted(api):
    document = {"id": "a/b Łódź 🦦?", "text": "A quasar", "year": 1999}
    assert answer(api.post("/api/documents", json=[document]))["added"] == 1
    assert found(api, "quasar") == [document["id"]]
    [stored] = answer(api.get("/api/documents", params={"id": document["id"]}))["documents"]
    assert (stored["text"], stored["fields"]) == ("A quasar", {"year": 1999})
    assert answer(api.delete("/api/documents", params={"id": document["id"]})) == {"deleted": 1}
    assert found(api, "quasar") == []


def test_a_bad_document_refuses_its_whole_batch(api, learned):
    twins = [{"id": "x", "text": "quasar"}, {"id": "x", "text": "pulsar"}]
    assert "'x'" in refusal(api.post("/api/documents", json=twins), 400)
    assert len(learned) == 240


@pytest.mark.parametrize("route", ["documents", "labels", "watches", "clicks"])
@pytest.mark.parametrize(
    "body", [b"", b"{", b"\xff", b"[" * 100_000, b'{"labels": {"\\ud800": []}, "name": "\\ud800"}']
)
def test_a_body_that_is_not_json_is_refused(reading_api, route, body):
    response = reading_api.post(
        f"/api/{route}", content=body, headers={"content-type": "application/json"}
    )
    assert response.status_code in (400, 422)
    assert response.json()["message"]


def test_a_body_without_its_type_is_told_so(reading_api):
    assert "Content-Type" in refusal(
        reading_api.post("/api/documents", data={"text": "quasar"}), 415
    )


def test_uploads_are_read_like_files(api):
    files = [
        ("files", ("notes/sky.md", b"# Sky\n\nA quasar.")),
        ("files", ("rows.csv", "id;text\nr1;Un pulsar à côté\n".encode("utf-8-sig"))),
    ]
    assert answer(api.post("/api/files", files=files))["added"] == 2
    assert found(api, "quasar") == ["uploads/notes/sky.md"]
    assert found(api, "côté") == ["r1"]
    assert answer(api.post("/api/files", files=files))["unchanged"] == 2


def test_posted_files_and_named_records_do_not_take_each_others_ids(api):
    def post(name, **form):
        return api.post("/api/files", files=[("files", (name, b"id,text\n1,quasar\n"))], data=form)

    assert answer(post("a.csv"))["added"] == 1
    assert "--prefix" in post("copy.csv").text
    assert answer(post("copy.csv", prefix="copy"))["added"] == 1
    assert answer(api.delete("/api/documents?source=uploads/copy.csv"))["deleted"] == 1
    assert found(api, "quasar") == ["1"]
    record = [{"id": 1, "text": "x"}]
    assert api.post("/api/documents?source=feed", json=record).is_client_error
    assert answer(api.post("/api/documents?source=feed&replace=true", json=record))["replaced"] == 1


def test_labels_are_set_predicted_and_taken_back(api):
    before = answer(api.post("/api/labels", json={"labels": LABELS}))["before"]
    assert answer(api.get("/api/labels"))["labels"] == dict.fromkeys(planted.TOPICS, 6)

    result = answer(api.get("/api/predictions", params={"k": 5, "offset": 2}))
    assert (result["total"], len(result["predictions"])) == (216, 5)
    assert result["predicted"] == dict.fromkeys(planted.TOPICS, 54)
    assert answer(api.get("/api/estimate"))["estimate"]["value"] > 0.9
    rows = list(csv.DictReader(io.StringIO(api.get("/api/predictions.csv").text)))
    assert len(rows) == 216
    assert all(row["label"] == list(planted.TOPICS)[int(row["id"][1:]) % 4] for row in rows)

    [first] = answer(api.get("/api/suggestions", params={"n": 1}))["suggestions"]
    [second] = answer(api.get(f"/api/suggestions?n=1&skip={first['id']}"))["suggestions"]
    assert len({first["id"], second["id"]} - LABELS.keys()) == 2

    answer(api.post("/api/labels", json={"labels": before}))
    assert answer(api.get("/api/labels"))["labels"] == {}


def test_a_watch_lists_new_documents_that_match(api):
    answer(api.post("/api/watches", json={"name": "boats", "query": "mast rudder keel"}))
    new = [{"id": "boat", "text": "mast rudder keel hull"}, {"id": "cake", "text": "flour sugar"}]
    answer(api.post("/api/documents", json=new))
    assert [match["id"] for match in answer(api.get("/api/matches"))["matches"]] == ["boat"]
    answer(api.delete("/api/watches", params={"name": "boats"}))
    assert answer(api.get("/api/watches")) == {"watches": []}


@pytest.mark.parametrize("wanted", [True, False])
def test_clicks_are_logged_unless_turned_off(learned, learned_path, wanted):
    with serving(learned, log_clicks=wanted) as api:
        click = {"query": "valve", "id": "d0", "position": 2}
        assert answer(api.post("/api/clicks", json=click)) == {"logged": wanted}
    assert [row[:3] for row in clicks_by_query(learned_path)] == [("valve", "d0", 1)] * wanted


def test_searches_and_writes_go_on_while_it_learns(api, learned):
    def add_and_find(n):
        answer(api.post("/api/documents", json=[{"id": f"n{n}", "text": f"valve unique{n}x"}]))
        return found(api, f"unique{n}x", alter=False)[0]

    words = learned.info()["vocabulary"]
    answer(api.post("/api/documents", json=[{"text": f"quasar pulsar {n}"} for n in range(30)]))
    assert answer(api.post("/api/learn"), 202)["running"]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(add_and_find, range(12))) == [f"n{n}" for n in range(12)]
    assert finished(api, "learn")["error"] is None
    assert answer(api.get("/api/info"))["vocabulary"] > words
    assert learned.check() == []


def test_stopping_ends_long_work_with_an_answer(learned, monkeypatch):
    begun = threading.Event()

    def endless(progress, **_):
        begun.set()
        while True:
            progress("Laying out", 0, None)
            time.sleep(0.01)

    monkeypatch.setattr(learned, "map", endless)
    monkeypatch.setattr("gistdex.web.server._SECONDS_TO_FINISH", 120)
    with ThreadPoolExecutor(1) as pool, serving(learned) as api:
        address = api.base_url.join("api/map")
        response = pool.submit(httpx.get, address, timeout=120, trust_env=False)
        assert begun.wait(120)
    assert "stopping" in refusal(response.result(), 400)


def test_learning_from_nothing_says_so(empty, monkeypatch):
    # The server's own attempt would take this one's place as the latest job.
    monkeypatch.setattr("gistdex.web.jobs._PAUSE_SECONDS", 3600)
    with serving(empty) as api:
        answer(api.post("/api/learn"), 202)
        assert "add more documents" in finished(api, "learn")["error"]


def test_a_sharded_index_serves_every_view(tmp_path):
    with Index.create(tmp_path / "sharded.gdx", shards=2) as index, serving(index) as api:
        answer(api.post("/api/documents", json=planted.records(40)))
        assert found(api, "valve", mode="keyword")
        assert len(answer(api.get("/api/map"))["ids"]) == 40
        for path in "labels", "suggestions", "watches", "matches":
            answer(api.get(f"/api/{path}"))


def test_a_file_of_the_page_is_sent_only_when_it_has_changed(reading_api):
    tag = reading_api.get("/static/js/main.js").headers["etag"]
    assert reading_api.get("/static/js/main.js", headers={"if-none-match": tag}).status_code == 304
    assert reading_api.get("/static/js/api.js", headers={"if-none-match": tag}).status_code == 200
