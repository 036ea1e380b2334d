"""Estimators that a release pickled still load, and give what they gave."""

import pickle
import zipfile

import numpy as np
import pytest

from tests.release.pickles import STORED, UNSEEN, output_of

PICKLES = [
    pytest.param(path, name, id=f"{path.stem}-{name}")
    for path in sorted(STORED.glob("estimators-*.zip"))
    for name in zipfile.ZipFile(path).namelist()
]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize(("path", "name"), PICKLES)
def test_it_gives_the_same_output(path, name):
    with zipfile.ZipFile(path) as archive:
        estimator, expected = pickle.loads(archive.read(name))
    assert np.any(expected)
    np.testing.assert_allclose(output_of(estimator)(UNSEEN), expected, rtol=1e-3, atol=1e-4)
