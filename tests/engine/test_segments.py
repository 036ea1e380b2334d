"""However an index came about, it answers as one that was built at once."""

import pytest

from gistdex import Index
from tests import planted

pytestmark = pytest.mark.filterwarnings("ignore:the index has no model")

RECORDS = planted.records(900)
PHRASE = " ".join(RECORDS[5]["text"].split()[:2])
QUERIES = f'"{PHRASE}"', f'"{PHRASE}"~4', "title:valve", "viol* -cello", "keel report"


def answers(index):
    options = {"syntax": True, "facets": ["topic"], "where": "year >= 2005"}
    pages = [index.search(q, sort=s, **options) for q in QUERIES for s in (None, "year:desc")]
    assert all(pages)
    return [([(hit.id, hit.score) for hit in page], page.total, page.facets) for page in pages]


@pytest.mark.parametrize(("ratio", "segments"), [(0, range(18, 19)), (3, range(1, 5))])
def test_many_writes_answer_as_one_does(empty, monkeypatch, tmp_path, ratio, segments):
    empty.add([r for n, r in enumerate(RECORDS) if n % 11], language="english")
    monkeypatch.setattr("gistdex.store.segments._MERGE_RATIO", ratio)
    with Index.create(tmp_path / "many") as index:
        for start in range(0, len(RECORDS), 50):
            index.add(RECORDS[start : start + 50], language="english")
        index.delete(record["id"] for record in RECORDS[::11])
        assert answers(index) == answers(empty)
    assert len(list(tmp_path.glob("many/derived/*.segment"))) in segments
