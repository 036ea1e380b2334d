"""Training with torch, against the compiled trainer."""

import numpy as np
import pytest

from gistdex._util.arrays import unit_rows
from gistdex.errors import UsageError
from gistdex.models.gist import MODEL, Settings
from gistdex.text.analyzer import Analyzer
from gistdex.text.corpus import Corpus
from tests import planted

torch = pytest.importorskip("torch")

NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NO_GPU)])
def test_both_trainers_take_the_same_steps(device):
    """Some texts are so short that dropout hides every word."""
    rows = [*planted.records(100), *planted.records(40, words=2)]
    texts = (row["text"] if i < 100 else row["title"] for i, row in enumerate(rows))
    corpus = Corpus.from_texts(texts, Analyzer("english"))
    start = MODEL.train(corpus, Settings(dimensions=16, steps=1, rate=0))
    settings = Settings(dimensions=16, steps=40, batch=32)
    compiled = MODEL.train(corpus, settings)
    on_device = MODEL.trainer(corpus, settings, 0, lambda *_: None, device)
    moved = np.abs(compiled.table - start.table).mean()
    assert np.abs(on_device.table - compiled.table).mean() < moved / 100
    assert (unit_rows(on_device.table) * unit_rows(compiled.table)).sum(axis=1).min() > 0.999


def test_the_model_is_an_ordinary_one(learned):
    learned.learn(device="cpu", settings={"steps": 20})
    hits = learned.search("keel tiller", mode="semantic")
    assert {hit.fields["topic"] for hit in hits} == {"sailing"}
    assert learned.check() == []
    with learned._store.read() as snapshot:
        assert not snapshot.settings.recipe["device"]


@pytest.mark.parametrize("device", ["cuda:99", "abacus", "meta"])
def test_a_device_that_is_not_there(learned, device):
    with pytest.raises(UsageError, match=f"cannot use the device '{device}'.*leave out --device"):
        learned.learn(device=device)
    assert learned.search("keel")[0].semantic is not None
