"""What a user may type after --model and --set, and the commands that show models."""

import pytest

from gistdex.errors import NotFoundError, UsageError
from gistdex.models import GistEncoder, NNTREncoder
from gistdex.models.registry import MODEL_NAMES, model_named
from gistdex.models.settings import parse_settings
from tests import planted


def parsed(model, /, **given):
    return parse_settings(model, model_named(model).settings, given)


def test_typed_values_and_presets():
    settings = parsed(
        "nntr", preset="filtering", outputs="32", adam="No", **{"word-hidden": "8, 4"}
    )
    assert (settings.hidden, settings.outputs) == ((10,), 32)
    assert (settings.adam, settings.word_hidden) == (False, (8, 4))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"output": 3}, "no setting 'output': choose from preset, outputs, "),
        ({"outputs": "3.5"}, "takes a whole number"),
        ({"outputs": 0}, "from 1 to 1024"),
        ({"hidden": "8,x"}, "takes whole numbers"),
        ({"hidden": (8, -1)}, "from 1 to 4096"),
        ({"rate": "nan"}, "at least 0"),
        ({"adam": "maybe"}, "true or false"),
        ({"activation": "gelu"}, "one of relu, tanh"),
        ({"preset": "paper"}, "one of retrieval, filtering, published"),
    ],
)
def test_a_wrong_setting_is_explained(given, message):
    with pytest.raises(UsageError, match=message):
        parsed("nntr", **given)


def test_an_unknown_model_gets_the_list(gistdex, learned_path):
    done = gistdex("learn", learned_path, "--model", "bert", status=2)
    assert ", ".join(MODEL_NAMES) in done.stderr


def test_an_estimator_refuses_what_is_no_list_of_texts():
    with pytest.raises(UsageError, match="not one string"):
        GistEncoder().fit("one text")
    with pytest.raises(UsageError, match="text 1 is None"):
        GistEncoder().fit(["a text", None])
    with pytest.raises(TypeError, match="output"):
        NNTREncoder(output=3)


def test_models_lists_defaults_that_set_takes_back(gistdex):
    listed = gistdex("models", "--json").json
    assert tuple(model["name"] for model in listed) == MODEL_NAMES
    for model in listed:
        defaults = {key: one["default"] for key, one in model["settings"].items()}
        assert parsed(model["name"], **defaults) == parsed(model["name"])
    explained = gistdex("models", "nntr").stdout
    assert "svd_start=true" in explained
    assert "start from an SVD" in explained


def test_topics_prints_words_as_the_collection_spells_them(gistdex, learned, learned_path):
    learned.learn("plsa", settings={"aspects": 4})
    printed = gistdex("topics", learned_path, "-k", 20, "--json").json
    assert [topic["topic"] for topic in printed] == [0, 1, 2, 3]
    expected = sorted(sorted(words.split()) for words in planted.TOPICS.values())
    assert sorted(sorted(topic["words"]) for topic in printed) == expected


def test_topics_needs_a_model(empty):
    with pytest.raises(NotFoundError, match="run gistdex learn"):
        empty.topics()
