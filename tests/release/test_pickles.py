"""A pickled estimator belongs to the version that wrote it, and another version says so."""

import copy
import pickle
import subprocess
import sys
from importlib.metadata import version

import pytest

from gistdex.errors import InconsistentVersionWarning
from gistdex.models import GistClassifier, LSAEncoder, sklearn_base
from tests import planted
from tests.models.small import texts_of

RECORDS = planted.records(40)
TEXTS, TOPICS = texts_of(RECORDS), [record["topic"] for record in RECORDS]


@pytest.fixture(scope="module", params=[LSAEncoder, GistClassifier])
def fitted(request):
    return request.param().fit(TEXTS, TOPICS)


def pickled_by(other, estimator):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sklearn_base, "version", lambda _: other)
        return pickle.dumps(estimator)


@pytest.mark.filterwarnings("error")
def test_the_same_version_loads_it_in_silence(fitted):
    for same in pickle.loads(pickle.dumps(fitted)), copy.deepcopy(fitted), copy.copy(fitted):
        assert vars(same).keys() == vars(fitted).keys()


def test_another_version_names_both_and_the_remedy(fitted):
    with pytest.warns(InconsistentVersionWarning) as caught:
        pickle.loads(pickled_by("7.0", fitted))
    [message] = [str(warning.message) for warning in caught]
    assert f"{type(fitted).__name__} was pickled by gistdex 7.0" in message
    assert f"this is {version('gistdex')}" in message and "fit it again" in message


def test_it_says_so_even_if_the_rest_no_longer_loads(fitted):
    broken = pickled_by("7.0", fitted).replace(b"gistdex.text.", b"gistdex.gone.")
    with pytest.warns(InconsistentVersionWarning), pytest.raises(ModuleNotFoundError):
        pickle.loads(broken)


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("estimators", "GistEncoder"),
        ("deep.estimator", "DeepEncoder"),
        ("classifier.estimator", "GistClassifier"),
    ],
)
def test_a_pickle_of_the_first_release_is_refused_by_name(module, name):
    """Each begins by naming its class. The process has not imported gistdex yet."""
    start = f"cgistdex.models.{module}\n{name}\n.".encode()
    script = f"import pickle; pickle.loads({start!r})"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert f"UsageError: this {name} was pickled by gistdex 0.1" in done.stderr
