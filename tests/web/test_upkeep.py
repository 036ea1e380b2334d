"""A server that looks after itself: learning when that is due, metrics, readiness and its log."""

import logging
import threading
import time

import pytest
from prometheus_client.parser import text_string_to_metric_families

from gistdex.errors import StorageError
from gistdex.web.routes.search import BY_KEYWORDS
from tests import planted
from tests.web.serving import answer, finished, refusal, serving

pytestmark = pytest.mark.filterwarnings("ignore:the index has no model")

STARS = ["quasar", "pulsar", "magnetar", "nebula", "comet", "galaxy", "orbit", "nova", "meteor"]
SKY = [{"id": f"s{i}", "text": " ".join(STARS[i % 7 :][:4])} for i in range(200)]


def by_meaning(api, q):
    return answer(api.post("/api/search", json={"q": q, "mode": "semantic"}))


def once_learned(api, q):
    end = time.monotonic() + 120
    while (results := by_meaning(api, q))["notices"]:
        assert time.monotonic() < end
        time.sleep(0.05)
    return results["hits"]


@pytest.fixture(autouse=True)
def short_pause(monkeypatch):
    """The learner takes so short a time without writes for a pause in them."""
    monkeypatch.setattr("gistdex.web.jobs._PAUSE_SECONDS", 0.1)


@pytest.fixture
def held_back(monkeypatch):
    """Learning waits at its first step until this event is set."""
    from gistdex.ingest import learn

    released, train = threading.Event(), learn.train
    monkeypatch.setattr(learn, "train", lambda *a, **k: released.wait(120) and train(*a, **k))
    yield released
    released.set()


def test_posted_documents_are_learned_and_until_then_answers_say_so(empty, held_back):
    with serving(empty) as api:
        answer(api.post("/api/documents", json=planted.records(100)))
        assert by_meaning(api, "violin")["notices"] == [BY_KEYWORDS]
        assert answer(api.get("/api/similar?id=d0"))["notices"] == [BY_KEYWORDS]
        assert answer(api.get("/api/search?q=violin&mode=keyword"))["notices"] == []
        held_back.set()
        assert all(hit["semantic"] for hit in once_learned(api, "violin"))
        assert finished(api, "learn")["automatic"]


def test_a_collection_that_takes_anothers_place_is_learned(api, learned):
    learned.delete([f"d{i}" for i in range(120)])
    assert not learned.needs_learning()
    answer(api.delete("/api/documents", params={"where": "year > 0"}))
    answer(api.post("/api/documents", json=SKY))
    assert all(hit["semantic"] for hit in once_learned(api, "quasar"))
    assert not learned.needs_learning()


def test_the_model_that_is_asked_for_takes_over_and_changes_take_turns(empty, held_back):
    empty.add(planted.records(60))
    with serving(empty) as api:
        while "learn" not in answer(api.get("/api/jobs")):
            time.sleep(0.05)
        assert "lsa" in refusal(api.post("/api/learn", json={"model": "lsb"}), 400)
        assert "body.modle" in refusal(api.post("/api/learn", json={"modle": "lsa"}), 422)
        answer(api.post("/api/learn", json={"model": "lsa"}), 202)
        for route, body in ("learn", {"model": "gist"}), ("language", {"language": "german"}):
            assert "being learned" in refusal(api.post(f"/api/{route}", json=body), 409)
        held_back.set()
        assert finished(api, "learn")["error"] is None
        assert answer(api.get("/api/info"))["model"] == "lsa"


def test_metrics_and_the_log_count_requests_and_hold_no_query(api, learned, monkeypatch, caplog):
    monkeypatch.setattr(logging.getLogger("uvicorn.error"), "handlers", [caplog.handler])
    answer(api.get("/api/search?q=quasar"))
    assert "quasar" in refusal(api.get("/api/search?where=quasar>1"), 400)
    refusal(api.get("/api/quasar"), 404)
    monkeypatch.setattr(learned, "complete", lambda text, *_, **__: {}[text])
    assert "see its log" in refusal(api.get("/api/complete?q=quasar"), 500)

    text = api.get("/metrics").text
    samples = (s for family in text_string_to_metric_families(text) for s in family.samples)
    values = {(sample.name, *sample.labels.values()): sample.value for sample in samples}
    assert values["gistdex_documents",] == 240
    assert values["gistdex_requests_total", "search", "400"] == 1
    assert values["gistdex_request_seconds_count", "search"] == 2
    assert "GET search: 400" in caplog.text
    assert "KeyError" in caplog.text
    assert "quasar" not in text + caplog.text


def test_it_is_ready_only_while_it_can_search(api, learned, monkeypatch):
    assert answer(api.get("/readyz")) == {"status": "ready"}

    def failing(*_, **__):
        raise StorageError("a shard is away")

    monkeypatch.setattr(learned, "search", failing)
    refusal(api.get("/readyz"), 503)
