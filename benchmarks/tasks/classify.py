"""The classifier beside an SVM on TF-IDF or on MiniLM. Test documents are never indexed.

python -m benchmarks.tasks.classify [20ng|reuters|ohsumed]... [--minilm] [--seeds N]

It calls the training that `classify` does, so that each text is analysed only once. MiniLM is slow,
so with it the labels come from a sample of the training documents, and a sample is tested.
"""

import argparse
from collections.abc import Iterator

import numpy as np

from benchmarks import labelled
from benchmarks.labelled import DRAWS, Split, at_random, micro_f1, per_class, split
from benchmarks.peers import minilm, svm
from benchmarks.report import table
from gistdex import Index
from gistdex.models.classifier.space import Features, Space
from gistdex.models.classifier.training import train as train_classifier
from gistdex.models.labelled import Labelled
from gistdex.tasks.classify import Estimate
from gistdex.text.corpus import Corpus

Draws = dict[str, list[np.ndarray]]
"""For each row of a table, the positions of the labelled documents in each draw."""

_BINS = 10


def give_labels(index: Index, train: Split, positions: np.ndarray) -> None:
    """These documents get their labels, and all others lose theirs."""
    given = {train.documents[i]["id"]: train.labels[i] for i in positions}
    index.label(dict.fromkeys(document["id"] for document in train.documents) | given)


def suggested(index: Index, train: Split, seed: int) -> np.ndarray:
    """A hundred documents. A random tenth is skipped, so that the draws differ."""
    places = {document["id"]: i for i, document in enumerate(train.documents)}
    skip = [train.documents[i]["id"] for i in at_random(train.labels, len(places) // 10, seed)]
    return np.array([places[document.id] for document in index.suggest(100, skip=skip)])


def draws(name: str, pool: np.ndarray) -> Draws:
    labels, rows = split(name, "train").select(pool).labels, {}
    for count in (1, 2, 5, 10) if name == "20ng" else ():
        rows[f"{count} a class"] = [pool[per_class(labels, count, seed)] for seed in DRAWS]
    rows["100 at random"] = [pool[at_random(labels, 100, seed)] for seed in DRAWS]
    return rows | {f"all {len(pool):,}": [pool]}


def measure(
    space: Space, corpus: Corpus, train: Split, positions: np.ndarray, asked: Features, test: Split
) -> tuple[float, float, float]:
    """Micro-F1, the classifier's own estimate of it, and the best label's calibration error."""
    given = Labelled.of(train.select(positions).labels)
    examples, at_once = space.features(corpus.select(positions)), 0 * positions
    classifier = train_classifier(examples, given, space, len(corpus), batches=at_once)
    classes, (probabilities, accepted) = np.array(given.classes), classifier.decide(asked)
    best, sure = classes[probabilities.argmax(axis=1)], probabilities.max(axis=1)
    right = np.array([label in own for label, own in zip(best, test.labels, strict=True)])
    gaps = np.bincount((sure * _BINS).astype(int), right - sure)
    estimate = Estimate.of(classifier)
    return (
        micro_f1([classes[row] for row in accepted], test.labels),
        estimate.value if estimate else np.nan,
        np.abs(gaps).sum() / len(sure),
    )


def rows(name: str, with_minilm: bool, seeds: int) -> Iterator[list[object]]:
    train, test = split(name, "train"), split(name, "test")
    pool = np.arange(len(train.labels))
    if with_minilm:
        pool, test = at_random(train.labels, 500, 0), test.sample(400)
    wanted = draws(name, pool)
    with labelled.indexed(train.documents) as index:
        if not with_minilm:
            wanted["100 suggested"] = [suggested(index, train, seed) for seed in DRAWS]
        with index._read() as whole:
            corpus = whole.reader.corpus(whole.reader.rows())
            unseen = Corpus.from_texts(test.texts, whole.reader.analyzer)
    spaces = [Space.learn(corpus.whole, corpus.passages, seed) for seed in range(seeds)]
    models = [(space, space.features(unseen)) for space in spaces]

    peers = [svm.tfidf(train.texts, test.texts)]
    if with_minilm:
        stored, asked = map(minilm.cached_vectors, (train.select(pool).texts, test.texts))
        peers.append((np.zeros((len(train.labels), stored.shape[1])), asked))
        peers[-1][0][pool] = stored
    for row, own in wanted.items():
        ours = [measure(s, corpus.whole, train, p, x, test) for s, x in models for p in own]
        theirs = [
            np.mean([svm.best_score(x[p], train.select(p).labels, y, test.labels) for p in own])
            for x, y in peers
        ]
        score, estimate, error = np.mean(ours, axis=0)
        yield [row, score, *theirs, "" if np.isnan(estimate) else estimate, error]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=labelled.COLLECTIONS)
    parser.add_argument("--minilm", action="store_true", help="on samples, with MiniLM")
    parser.add_argument("--seeds", type=int, default=1, help="how many models of topics to learn")
    arguments = parser.parse_args()
    systems = ["gistdex", "TF-IDF", *["MiniLM"] * arguments.minilm]
    for name in arguments.names:
        header = [f"{name}: labels", *systems, "Own estimate", "Calibration error"]
        table(header, rows(name, arguments.minilm, arguments.seeds))
