"""`nplm`: the neural probabilistic language model (Bengio, Ducharme, Vincent & Jauvin 2003).

    P(w | the words before it) = softmax(y)[w],    y = b + W x + U tanh(d + H x)

x joins the rows of C for those words. The model is of word order, not of documents: a text's vector
is the idf-weighted mean of its words' rows of C.
"""

import numpy as np

from gistdex.models.comparison.nplm.settings import Settings
from gistdex.models.contract import Model
from gistdex.models.gist import WordTable
from gistdex.models.openmp import import_torch_extra
from gistdex.progress import Progress
from gistdex.text.corpus import Corpus


def _train(corpus: Corpus, settings: Settings, seed: int, progress: Progress) -> WordTable:
    import_torch_extra("torch", "torch", "training nplm")
    from gistdex.models.comparison.nplm.training import train

    vocabulary, network = train(corpus, settings, seed, progress)
    table = network.c.detach().numpy()[:-1]
    # Without its mean, which every text would share.
    mean = np.average(table, axis=0, weights=vocabulary.weights(corpus).sum(axis=0))
    return WordTable(vocabulary, table - mean)


MODEL = Model(
    name="nplm",
    summary="word vectors that predict the next word (Bengio et al. 2003); weak at retrieval",
    settings=Settings,
    encoder=WordTable,
    trainer=_train,
)
