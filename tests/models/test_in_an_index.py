"""Every model works wherever an index uses one."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

from gistdex import Index
from gistdex.errors import TrainingError
from gistdex.models.registry import MODEL_NAMES
from tests import planted
from tests.models.small import SETTINGS, skip_without_its_extra

SAILING = set(planted.TOPICS["sailing"].split())


@pytest.fixture(scope="session")
def unlearned_path(tmp_path_factory):
    """With the classifier and the map made once, as they do not depend on the index's model."""
    path = tmp_path_factory.mktemp("models") / "unlearned.gdx"
    with Index.create(path) as index:
        index.add(planted.records(), language="english")
        index.label({record["id"]: record["topic"] for record in planted.records(12)})
        index.classify(ids=["d100"])
        index.map()
    return path


@pytest.fixture(scope="session")
def path(name, small, unlearned_path):
    """Moved after learning, so that each test reads the model from the disk."""
    first = shutil.copytree(unlearned_path, unlearned_path.with_name("learning"))
    with Index.open(first) as index:
        assert index.learn(name, settings=small)
    return first.rename(first.with_name(f"{name}.gdx"))


@pytest.fixture
def index(path):
    with Index.open(path) as opened:
        yield opened


def share_about_sailing(hits):
    return np.mean([hit.fields["topic"] == "sailing" for hit in hits])


def test_search_and_similar(index):
    for mode in ("semantic", "hybrid"):
        assert share_about_sailing(index.search("mast keel tide", 50, mode=mode)) > 0.9
        assert share_about_sailing(index.similar("d2", 20, mode=mode)) > 0.9


def test_the_stored_codes_are_those_of_the_stored_model(index, name):
    assert index.info()["model"] == name
    assert index.check() == []


def test_words(index):
    assert sum(word in SAILING for word, _ in index.words("rudder", 10)) >= 9


def test_topics(index):
    """Some topic or unit shows one planted topic and nothing else."""
    topics = index.topics(5)
    themes = [set(words.split()) for words in planted.TOPICS.values()]
    assert any(len(words) == 5 and set(words) <= theme for words in topics for theme in themes)


def test_classify_and_map(index):
    (prediction,) = index.classify(["halyard and spinnaker by the buoy"])
    assert prediction.labels == ("sailing",)
    assert len(index.map().points) == 240


def test_filter_and_late_documents(path, tmp_path):
    new = [record | {"id": f"new{n}"} for n, record in enumerate(planted.records(40, seed=2))]
    sailing = {record["id"] for record in new if record["topic"] == "sailing"}
    with Index.open(shutil.copytree(path, tmp_path / "copy.gdx")) as index:
        index.add_watch("boats", "mast keel tide")
        scored = sorted(index.filter(new, all=True, mode="semantic"), key=lambda m: -m.score)
        assert len({match.id for match in scored[:10]} & sailing) >= 9

        index.add(new)
        found = index.search("mast keel tide", 75, mode="semantic")
        assert len({hit.id for hit in found} & sailing) >= 9


@pytest.mark.parametrize("model", ["nntr", "harmonium", "rap", "dbn", "nplm"])
def test_training_that_diverges_leaves_the_old_model(learned, model, recwarn):
    skip_without_its_extra(model)
    before = [(hit.id, hit.score) for hit in learned.search("mast")]
    with pytest.raises(TrainingError, match=f"training {model} diverged.*rate"):
        learned.learn(model, settings=SETTINGS[model] | {"rate": 1e30, "steps": 10})
    assert not [warning for warning in recwarn if warning.category is RuntimeWarning]
    assert learned.info()["model"] == "gist"
    assert [(hit.id, hit.score) for hit in learned.search("mast")] == before


def test_no_search_but_one_with_pretrained_imports_a_heavy_library(unlearned_path, tmp_path):
    pytest.importorskip("torch")
    paths = []
    for name in set(MODEL_NAMES) - {"onnx", "pretrained"}:
        paths.append(shutil.copytree(unlearned_path, tmp_path / name))
        with Index.open(paths[-1]) as index:
            index.learn(
                name, settings={k: 2 if k == "steps" else v for k, v in SETTINGS[name].items()}
            )
    script = """
import sys, gistdex
for path in sys.argv[1:]:
    assert gistdex.Index.open(path).search("mast keel")[0].snippet
print(*{"onnxruntime", "scipy", "sklearn", "torch"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, text=True)
    assert (done.stdout.strip(), done.stderr) == ("", "")
