"""`lsa`: latent semantic analysis (Deerwester et al. 1990).

    X ~ U S V',    v(x) = x V

A row of X is a passage's log(1 + n(d, w)) idf(w), scaled to length 1 so that long passages do not
take over the axes.
"""

from dataclasses import dataclass

import numpy as np

from gistdex._util.progress import Progress
from gistdex.models.contract import Model, require_words
from gistdex.models.gist import WordTable
from gistdex.models.settings import setting
from gistdex.text.corpus import Corpus
from gistdex.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class Settings:
    dimensions: int = setting(100, "singular vectors kept", least=2, most=2048)
    words: int = setting(60_000, "most words in the vocabulary", least=2)


def _train(corpus: Corpus, settings: Settings, seed: int, progress: Progress) -> WordTable:
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    vocabulary = require_words(Vocabulary.of(corpus, settings.words))
    x = normalize(vocabulary.weights(corpus))
    progress("Learning", 0, None)
    _, s, vt = randomized_svd(x, settings.dimensions, n_iter=5, random_state=seed)
    v = vt[s > 1e-4 * s[0]].T  # Axes beyond the rank are arbitrary.
    # So is an axis's sign: choose the one that puts its strongest words first.
    return WordTable(vocabulary, np.ascontiguousarray(np.where((v**3).sum(axis=0) < 0, -v, v)))


MODEL = Model(Settings, WordTable, _train)
