"""The deep semi-supervised encoder."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from gistdex.errors import GistdexError
from gistdex.models import DeepEncoder
from gistdex.models.comparison.deep import objective
from gistdex.models.comparison.deep.objective import Affine, Head, loss_and_gradients
from tests import planted

RECORDS, UNSEEN = planted.records(120), planted.records(40, seed=1)
TEXTS, TOPICS = ([record[key] for record in RECORDS] for key in ("text", "topic"))
NEW_TEXTS, NEW_TOPICS = ([record[key] for record in UNSEEN] for key in ("text", "topic"))
FEW = TOPICS[:8] + [None] * 112


def fitted(given, **settings):
    return DeepEncoder(**{"layers": (16, 8), "steps": 150} | settings).fit(TEXTS, given)


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize("depth", [1, 3])
@pytest.mark.parametrize("decoder", [objective.poisson, objective.gaussian])
@pytest.mark.parametrize("classifier", [objective.one_of_many, objective.any_of_many])
def test_gradients_agree_with_finite_differences(linear, depth, decoder, classifier):
    rng = np.random.default_rng(0)

    def layer(inputs, outputs):
        return Affine(rng.normal(0, 0.4, (inputs, outputs)), rng.normal(0, 0.4, outputs))

    counts = rng.poisson(1, (9, 7)).astype(float)
    encoders = [layer(7, 4), layer(4, 4), layer(4, 4)][:depth]
    heads = [Head(layer(4, 7), decoder), Head(layer(4, 3), classifier, weight=0.7)]
    targets = [
        counts[:5] / counts[:5].sum(axis=1, keepdims=True),
        np.eye(3, dtype=bool)[[0, 2, 1, 2]],
    ]
    arguments = encoders, heads, csr_array(np.log1p(counts)), targets, linear

    _, gradients = loss_and_gradients(*arguments)
    for part, gradient in zip([*encoders, *(head.layer for head in heads)], gradients, strict=True):
        for values, slopes in zip(part, gradient, strict=True):
            for place in np.ndindex(values.shape):
                losses = []
                for step in (1e-6, -1e-6):
                    values[place] += step
                    losses.append(loss_and_gradients(*arguments)[0])
                    values[place] -= step
                assert (losses[0] - losses[1]) / 2e-6 == pytest.approx(slopes[place], abs=1e-6)


@pytest.mark.parametrize(
    "settings",
    [{"labels": way} for way in ("stages", "bottleneck", "finetune", "alone")]
    + [{"linear": True}, {"input": "gist"}],
    ids=str,
)
def test_the_top_classifier_works_from_two_labels_a_class(settings):
    assert (fitted(FEW, **settings).predict(NEW_TEXTS) == NEW_TOPICS).mean() >= 0.9


def test_without_labels_codes_find_the_topics():
    encoder = fitted(None)
    nearest = (encoder.transform(NEW_TEXTS) @ encoder.transform(TEXTS).T).argmax(axis=1)
    assert [TOPICS[i] for i in nearest] == NEW_TOPICS
    with pytest.raises(GistdexError, match="train it with labels"):
        encoder.predict(NEW_TEXTS)


def test_training_is_greedy_unless_it_fine_tunes():
    def first_stage(layers, way):
        return fitted(FEW, layers=layers, labels=way, steps=20).encoder_.weights[0]

    assert np.array_equal(first_stage((16,), "stages"), first_stage((16, 8), "stages"))
    unsupervised = first_stage((16, 8), "ignored")
    assert np.array_equal(first_stage((16, 8), "bottleneck"), unsupervised)
    assert not np.allclose(first_stage((16, 8), "stages"), unsupervised)
    assert not np.allclose(first_stage((16, 8), "finetune"), unsupervised)


def test_several_labels_a_text():
    encoder = fitted([[topic, "wet"] if topic == "sailing" else [topic] for topic in TOPICS])
    accepted = encoder.classes_[encoder.predict_proba([NEW_TEXTS[2]])[0] > 0.5]
    assert accepted.tolist() == ["sailing", "wet"]


def test_labels_reach_the_codes_of_an_index(learned, topic_of):
    pairs = {"valves": "a", "music": "a", "recipes": "b", "sailing": "b"}
    learned.label({id: pairs[topic] for id, topic in topic_of.items()})
    learned.learn("deep", bits=16, settings={"layers": "8,4", "labels": "alone", "steps": 100})
    hits = learned.similar("d0", 119, mode="semantic")
    assert {topic_of[hit.id] for hit in hits} == {"valves", "music"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"labels": "alone"}, "two classes"), ({"layers": ()}, "at least one layer")],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(GistdexError, match=message):
        DeepEncoder(**settings).fit(TEXTS)
