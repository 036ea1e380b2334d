"""`gist` and `deep` as PyTorch modules."""

import numpy as np
import pytest

pytest.importorskip("torch")

from examples import torch_ranker
from gistdex.errors import UsageError
from gistdex.models import DeepEncoder, GistEncoder, PLSAEncoder
from gistdex.torch import as_module
from tests import planted

TEXTS = [record["text"] for record in planted.records(120)]
ASKED = [*TEXTS[:8], "", "zzqx", "valve " * 9 + "leak"]


@pytest.mark.parametrize(
    "estimator",
    [
        GistEncoder(steps=10, dimensions=16),
        GistEncoder(steps=10, dimensions=16, phrases=20),
        DeepEncoder(steps=10, layers=(12, 6)),
        DeepEncoder(steps=10, layers=(12, 2), linear=True),
        DeepEncoder(steps=10, layers=(6,), input="gist"),
    ],
    ids=repr,
)
def test_a_module_gives_the_encoders_vectors_and_every_parameter_a_gradient(estimator):
    module = as_module(estimator.fit(TEXTS))
    vectors = module(ASKED)
    np.testing.assert_allclose(vectors.detach(), estimator.transform(ASKED), atol=1e-4)
    (vectors[0] @ vectors[1]).backward()
    assert all(p.grad.isfinite().all() and p.grad.any() for p in module.parameters())


def test_an_indexs_module_is_a_copy(learned):
    module, words = as_module(learned), learned.words("valve")
    valve, gasket, violin = module(["valve", "gasket", "violin"])
    assert valve @ gasket > valve @ violin + 0.3
    module.table.data.zero_()
    assert learned.words("valve") == words


def test_other_models_are_refused(empty):
    for source in empty, GistEncoder(), PLSAEncoder().fit(TEXTS):
        with pytest.raises(UsageError, match="only gist and deep"):
            as_module(source)


def test_the_example_trains_the_encoder_inside_a_ranker(learned_path, files, monkeypatch):
    made = []

    def kept(index):
        made.extend([as_module(index), as_module(index)])
        return made[0]

    monkeypatch.setattr(torch_ranker, "as_module", kept)
    before, after = torch_ranker.main(learned_path, *files)
    assert after < before
    assert not made[0].table.equal(made[1].table)
