"""Writes each estimator, fitted and pickled, with its output, as ``stored/estimators-N.zip``.

Run ``python -m tests.release.pickles N`` at each release. Earlier archives stay as they are.
"""

import pickle
import sys
import zipfile
from pathlib import Path

import numpy as np

from gistdex import models
from tests import planted
from tests.models.small import SETTINGS, texts_of

STORED = Path(__file__).parent / "stored"
UNSEEN = [*texts_of(planted.records(8, seed=1)), "The VALVES of the pump are leaking", "unheard"]


def output_of(estimator):
    return getattr(estimator, "transform", None) or estimator.predict_proba


def fitted():
    """All but the pretrained encoder, whose pickle would need its transformer beside it."""
    records = planted.records(80)
    texts, labels = texts_of(records), [record["topic"] for record in records]
    yield models.GistClassifier().fit(texts, labels)
    for name in models.__all__:
        if name.endswith("Encoder") and name != "PretrainedEncoder":
            model = name.removesuffix("Encoder").lower()
            small = {"dimensions": 16, "steps": 20} if model == "gist" else SETTINGS[model]
            yield getattr(models, name)(**small).fit(texts)


if __name__ == "__main__":
    with zipfile.ZipFile(
        STORED / f"estimators-{sys.argv[1]}.zip", "w", zipfile.ZIP_LZMA
    ) as archive:
        for estimator in fitted():
            output = np.asarray(output_of(estimator)(UNSEEN)).tolist()
            archive.writestr(type(estimator).__name__, pickle.dumps((estimator, output)))
