"""`lsa`, `lda` and `plsa` beside gensim, on 20ng.

python -m benchmarks.models.beside_gensim
"""

import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from benchmarks.labelled import Split, classes_of, memberships, split
from benchmarks.report import table
from gistdex._util.arrays import unit_rows
from gistdex.models.registry import model_named
from gistdex.text.analyzer import Analyzer
from gistdex.text.corpus import Corpus
from gistdex.text.vocabulary import Vocabulary

Encode = Callable[[Corpus], np.ndarray]
_QUERIES = 1_000


def ours(model: str, corpus: Corpus) -> Encode:
    return model_named(model).train(corpus).encode


def gensim_lsi(corpus: Corpus) -> Encode:
    """With the vocabulary, the weights and the size of `lsa`."""
    from gensim.models import LsiModel
    from sklearn.preprocessing import normalize

    settings = model_named("lsa").settings()
    vocabulary = Vocabulary.of(corpus, settings.words)
    x = _streamed(normalize(vocabulary.weights(corpus)))
    names = dict(enumerate(vocabulary.terms))
    axes = LsiModel(x, settings.dimensions, names, dtype=np.float32, random_seed=0).projection.u
    return lambda texts: vocabulary.weights(texts) @ axes[:, : settings.dimensions]


def gensim_lda(passes: int, corpus: Corpus) -> Encode:
    """With the vocabulary and the size of `lda`, and its square roots of topic shares."""
    from gensim.models import LdaModel

    settings = model_named("lda").settings()
    vocabulary = Vocabulary.of(corpus, settings.words)
    x, names = _streamed(vocabulary.counts(corpus)), dict(enumerate(vocabulary.terms))
    lda = LdaModel(x, settings.topics, names, passes=passes, eval_every=None, random_state=0)
    return lambda texts: np.sqrt(lda.inference(list(_streamed(vocabulary.counts(texts))))[0])


def _streamed(matrix: object) -> object:
    from gensim.matutils import Sparse2Corpus

    return Sparse2Corpus(matrix, documents_columns=False)


def share_of_likes(asked: np.ndarray, stored: np.ndarray, test: Split, train: Split) -> float:
    """How many of the 100 stored vectors with the highest cosine share a label with the query."""
    nearest = np.argpartition(-asked @ unit_rows(stored).T, 100, axis=1)[:, :100]
    classes = classes_of(train.labels)
    own, others = memberships(test.labels, classes), memberships(train.labels, classes)
    return float((others[nearest] & own[:, None]).any(axis=2).mean())


def beside_gensim() -> Iterator[list]:
    train, test = split("20ng", "train"), split("20ng", "test").sample(_QUERIES)
    stored, asked = (Corpus.from_texts(part.texts, Analyzer("english")) for part in (train, test))
    systems = {
        "`lsa`": partial(ours, "lsa"),
        "gensim's LSI": gensim_lsi,
        "`lda`": partial(ours, "lda"),
        "gensim's LDA, 1 pass (its default)": partial(gensim_lda, 1),
        "gensim's LDA, 3 passes": partial(gensim_lda, 3),
        "`plsa`": partial(ours, "plsa"),
    }
    for name, fit in systems.items():
        fit(stored.select(np.arange(20)))  # Its imports are not timed.
        started = time.process_time()
        encode = fit(stored)
        seconds = time.process_time() - started
        yield [name, f"{seconds:.1f}", share_of_likes(encode(asked), encode(stored), test, train)]


if __name__ == "__main__":
    table(["20ng", "CPU seconds to train", "P@100"], beside_gensim())
