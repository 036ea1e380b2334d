"""The model's vectors, as other tools get them."""

import numpy as np
import pytest

from gistdex import Index
from gistdex.errors import NotFoundError
from tests import planted


@pytest.fixture(scope="module", params=[None, 3], ids=["plain", "sharded"])
def index(request):
    long = {"id": "long", "text": " ".join(r["text"] for r in planted.records(400)[::4])}
    with Index.create(shards=request.param) as index:
        index.add([*planted.records(80), long], language="english")
        index.learn(settings={"steps": 30, "dimensions": 16})
        index.add([{"id": "unknown", "text": "qqqq"}])
        yield index


def test_all_vectors_come_in_the_order_of_iteration(index):
    ids, vectors = [document.id for document in index], index.vectors()
    assert (vectors.shape, vectors.dtype) == ((82, 16), np.float32)
    some = [ids[50], ids[3], ids[50], ids[-1]]
    np.testing.assert_allclose(index.vectors(some), vectors[[50, 3, 50, -1]], atol=1e-6)
    assert index.vectors([]).shape == (0, 16)


def test_documents_of_a_topic_lie_together(index):
    ids = [f"d{i}" for i in range(80)]
    closest = np.argsort(-index.vectors(["long"])[0] @ index.vectors(ids).T)[:20]
    assert set(closest % 4) == {0}
    assert not index.vectors(["unknown"]).any()


def test_an_unknown_id_and_a_missing_model_are_named(index, empty):
    with pytest.raises(NotFoundError, match="nowhere"):
        index.vectors(["d1", "nowhere"])
    with pytest.raises(NotFoundError, match="no model"):
        empty.vectors()
