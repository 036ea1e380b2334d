"""The forms in which scikit-learn's users pass texts and labels."""

import numpy as np
import pandas as pd
import pytest

from gistdex import models
from gistdex.errors import UsageError
from gistdex.models import DeepEncoder, GistClassifier, LSAEncoder
from tests import planted

TEXTS = [record["text"] for record in planted.records(40)]
TOPICS = np.arange(40) % 4


@pytest.mark.parametrize(
    "form", [iter, pd.Series, lambda t: pd.DataFrame({"body": t}), lambda t: np.array(t)[:, None]]
)
def test_texts_in_any_form_give_the_same_vectors(form):
    expected = LSAEncoder(dimensions=4).fit(TEXTS).transform(TEXTS)
    np.testing.assert_array_equal(LSAEncoder(dimensions=4).fit_transform(form(TEXTS)), expected)


def test_a_frame_of_several_columns_is_refused():
    with pytest.raises(UsageError, match="one column of texts, not 2"):
        LSAEncoder().fit(pd.DataFrame({"title": TEXTS, "body": TEXTS}))


def test_pandas_output_keeps_the_index():
    frame = pd.DataFrame({"body": TEXTS}, index=range(100, 140))
    vectors = LSAEncoder(dimensions=4).set_output(transform="pandas").fit_transform(frame)
    assert vectors.index.equals(frame.index)


def test_arguments_go_by_either_name():
    labels = pd.DataFrame({"topic": pd.array([*TOPICS[:8], *[pd.NA] * 32], "Int64")})
    deep = DeepEncoder(layers=(8,), steps=2)
    assert deep.fit(X=TEXTS, y=labels).classes_.tolist() == list("0123")
    assert deep.fit(texts=TEXTS, labels=labels).transform(X=TEXTS).shape == (40, 8)
    assert GistClassifier().fit(TEXTS, y=labels).score(X=TEXTS, y=TOPICS) == 1
    with pytest.raises(TypeError, match="multiple values"):
        deep.fit(TEXTS, labels=labels, y=labels)


def test_minus_one_is_dropped_with_a_warning_or_kept_on_request():
    labels = TOPICS - 1
    with pytest.warns(UserWarning, match="10 texts with the label -1 .* unlabelled=None"):
        dropped = GistClassifier().fit(TEXTS, labels)
    with pytest.warns(UserWarning, match="label -1"):
        dropped.score(TEXTS, labels)
    assert dropped.classes_.tolist() == [0, 1, 2]
    assert (GistClassifier(unlabelled=None).fit(TEXTS, labels).predict(TEXTS) == labels).all()


def test_minus_one_stays_a_class_in_scoring_if_it_was_one_in_fitting():
    fitted = GistClassifier().fit(TEXTS, np.where(TOPICS, 1, -1))
    assert fitted.score(TEXTS[:4], [-1, 1, 1, 7]) == 0.75


@pytest.mark.parametrize("kind", models.__all__)
def test_every_parameter_is_documented(kind):
    estimator = getattr(models, kind)()
    assert [name for name in estimator.get_params() if f"{name} : " not in estimator.__doc__] == []
