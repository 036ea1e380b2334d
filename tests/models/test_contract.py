"""What holds for every model."""

import pickle
from contextlib import suppress
from dataclasses import fields

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from gistdex import models
from gistdex._util.arrays import unit_rows
from gistdex.models.contract import TooLittleTextError
from gistdex.models.registry import model_named
from gistdex.text.analyzer import Analyzer
from gistdex.text.corpus import Corpus
from tests import planted
from tests.models.small import SETTINGS, texts_of, trained

ENGLISH = Analyzer("english")
UNSEEN = planted.records(80, seed=1)
TOPIC_OF = np.arange(80) % 4


@pytest.fixture(scope="session")
def encoder(name, small, corpus):
    return trained(name, corpus, **small)


def encoded(encoder, texts):
    return encoder.encode(Corpus.from_texts(texts, ENGLISH))


def test_unseen_documents_lie_beside_others_of_their_topic(encoder):
    vectors = unit_rows(encoded(encoder, texts_of(UNSEEN)))
    nearest = np.argsort(-vectors @ vectors.T, axis=1)[:, 1:11]
    assert vectors.dtype == np.float32
    assert (TOPIC_OF[nearest] == TOPIC_OF[:, None]).mean() > 0.95


def share_found_without_its_words(encoder):
    right = []
    for topic, words in enumerate(planted.TOPICS.values()):
        query = words.split()[:3]
        texts = [" ".join(w for w in text.split() if w not in query) for text in texts_of(UNSEEN)]
        text = " ".join(query)
        scores = encoder.score(
            encoder.encode_query(ENGLISH.terms(text), text), encoded(encoder, texts)
        )
        right.append(TOPIC_OF[np.argsort(-scores)[:20]] == topic)
    return np.mean(right)


def test_a_query_finds_its_topic_even_without_its_words(encoder):
    assert share_found_without_its_words(encoder) > 0.9


@pytest.mark.parametrize("model", ["gist", "nntr", "deep", "harmonium", "rap", "dbn", "nplm"])
def test_at_a_learning_rate_of_zero_it_does_not(model, corpus):
    assert (
        share_found_without_its_words(trained(model, corpus, **SETTINGS[model] | {"rate": 0})) < 0.8
    )


def test_a_vector_does_not_depend_on_its_batch(encoder):
    texts = texts_of(UNSEEN[:12])
    alone = np.vstack([encoded(encoder, [text]) for text in texts])
    np.testing.assert_allclose(alone, encoded(encoder, texts), atol=1e-5)


def test_what_has_no_words_has_no_vector(encoder):
    vectors = encoded(encoder, ["", "the of", "?!", "valve"])
    assert vectors.any(axis=1).tolist() == [False, False, False, True]
    assert encoded(encoder, []).shape == (0, vectors.shape[1])
    assert encoder.encode_query([], "the of") is None


def test_a_very_long_text_has_a_finite_vector(encoder):
    vector = encoded(encoder, [" ".join([planted.TOPICS["music"], "cello " * 50] * 200)])
    assert np.isfinite(vector).all()
    assert vector.any()


def test_the_claim_of_a_dot_product_is_true(encoder):
    query, vectors = encoder.encode_query(["mast"], "mast"), encoded(encoder, texts_of(UNSEEN))
    linear = np.allclose(encoder.score(query, -2 * vectors), -2 * encoder.score(query, vectors))
    assert linear == encoder.dot_product


def test_the_same_seed_gives_the_same_model(name, small, corpus, encoder):
    again = trained(name, corpus, **small)
    np.testing.assert_array_equal(again.encode(corpus), encoder.encode(corpus))


@pytest.mark.parametrize(
    "texts",
    [["red kite"] * 12, ["", "the", "otter"] * 4, ["mast keel", "mast keel hull", "", "hull"] * 3],
    ids=["identical", "one word", "three words"],
)
def test_next_to_no_text_gives_a_model_or_a_refusal(name, small, texts):
    tiny = Corpus.from_texts(texts, ENGLISH)
    quick = small | ({"steps": 5} if "steps" in small else {})
    with suppress(TooLittleTextError):
        assert np.isfinite(trained(name, tiny, **quick).encode(tiny)).all()


def test_it_is_a_scikit_learn_transformer(name, small):
    (kind,) = (getattr(models, n) for n in models.__all__ if n.lower() == f"{name}encoder")
    estimator = clone(kind(**small))
    declared = {field.name for field in fields(model_named(name).settings)}
    assert estimator.get_params().keys() == declared | {"language", "random_state"}
    with pytest.raises(NotFittedError):
        estimator.transform(["valve"])

    pipeline = make_pipeline(estimator, KNeighborsClassifier())
    pipeline.fit(texts_of(planted.records()), np.arange(240) % 4)
    restored = pickle.loads(pickle.dumps(pipeline))
    assert restored.score(texts_of(UNSEEN), TOPIC_OF) > 0.95
    assert len(estimator.get_feature_names_out()) == estimator.transform(["valve"]).shape[1]
