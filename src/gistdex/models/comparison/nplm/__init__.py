"""`nplm`: the neural probabilistic language model (Bengio, Ducharme, Vincent & Jauvin 2003).

    P(w | the words before it) = softmax(y)[w],    y = b + W x + U tanh(d + H x)

x joins the rows of C for those words. The model is of word order, not of documents: a text's vector
is the idf-weighted mean of its words' rows of C.
"""

from dataclasses import dataclass

import numpy as np

from gistdex._util.progress import Progress
from gistdex.models.contract import Model, import_torch_extra
from gistdex.models.gist import WordTable
from gistdex.models.settings import setting
from gistdex.text.corpus import Corpus


@dataclass(frozen=True)
class Settings:
    dimensions: int = setting(64, "width of a row of C", least=2, most=1024)
    context: int = setting(4, "words from which the next is predicted", least=1, most=32)
    hidden: int = setting(32, "hidden units", least=1, most=2048)
    words: int = setting(10_000, "most words in the vocabulary", least=2)
    samples: int = setting(128, "words drawn to estimate the softmax's sum; 0 sums over all")
    batch: int = setting(1024, "words in a step", least=1, most=16_384)
    steps: int = setting(0, "training steps; 0 chooses by the collection's size")
    rate: float = setting(0.01, "Adam's first learning rate, which falls linearly to 0")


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
