"""Indexes written by earlier versions open whole. `stored_index.py` says what is in them."""

import shutil

import pytest

from gistdex import Document, Index
from gistdex.store.sqlite.database import FORMAT
from tests.durability.stored_index import STORED

ODD_ID = "Łódź 🦦"


@pytest.fixture(params=range(1, FORMAT + 1))
def stored(request, tmp_path):
    shutil.unpack_archive(STORED / f"format-{request.param}.zip", tmp_path)
    with Index.open(tmp_path) as index:
        yield index


def ids(hits):
    return [hit.id for hit in hits]


def test_its_documents_are_whole(stored):
    assert stored.check() == []
    assert {d.id for d in stored.export()} == {ODD_ID, "long", *(f"d{i}" for i in range(119))}
    text = "valve gasket leak, pressure relief valve (PRV)"
    assert stored.get(ODD_ID) == Document(ODD_ID, text, fields={"year": 2024, "tags": ["a", "b"]})
    assert stored.info()["types"]["day"] == "date"


def test_its_keywords_fields_and_codes_answer(stored):
    (hit,) = stored.search("otter", mode="keyword")
    assert hit.id == "long"
    assert hit.passage.start > 0
    assert ids(stored.search('"relief valve"', syntax=True)) == [ODD_ID]
    assert ids(stored.search("valve", where="tags = 'b'")) == [ODD_ID]
    assert {hit.fields["topic"] for hit in stored.search("cello", mode="semantic")} == {"music"}


def test_its_labels_watches_synonyms_and_tuning_hold(stored):
    assert stored.labels() == {"valves": 4, "recipes": 4, "sailing": 4, "music": 4}
    assert [(match.watch, match.id) for match in stored.watch_matches()] == [("leaks", ODD_ID)]
    assert {hit.fields["topic"] for hit in stored.search("yacht", 3)} == {"sailing"}
    tuned = sum(hit.fields["year"] for hit in stored.search("violin", 5))
    assert stored.reset_tuning()
    assert tuned > sum(hit.fields["year"] for hit in stored.search("violin", 5))


def test_it_can_be_changed_and_compacted(stored):
    assert stored.add([stored.get("d50"), {"id": "d1", "text": "cello sonata"}]).unchanged == 1
    stored.compact()
    assert stored.check() == []
    hit = stored.search("cello sonata", mode="semantic", where="labels = 'recipes'")[0]
    assert hit.id == "d1"
