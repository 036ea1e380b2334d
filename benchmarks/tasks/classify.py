"""`classify` beside TF-IDF and MiniLM, each with an SVM. Test documents are never indexed.

python -m benchmarks.tasks.classify [20ng|reuters|ohsumed]... [--minilm|--seeds]
"""

import argparse
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.labelled import (
    COLLECTIONS,
    DRAWS,
    Split,
    at_random,
    indexed,
    micro_f1,
    per_class,
    split,
)
from benchmarks.peers import minilm, svm
from benchmarks.report import table
from gistdex import Index
from gistdex.models.classifier.space import Features, Space
from gistdex.models.classifier.training import train as train_classifier
from gistdex.models.labelled import Labelled
from gistdex.store.reader import Reader
from gistdex.text.corpus import Corpus

Draws = dict[str, list[np.ndarray]]
"""For each row of a table, the positions of the labelled documents in each draw."""

_BINS = 10


def give_labels(index: Index, train: Split, positions: np.ndarray) -> None:
    """These documents get their labels, and all others lose theirs."""
    given = {train.documents[i]["id"]: train.labels[i] for i in positions}
    index.label(dict.fromkeys(document["id"] for document in train.documents) | given)


def measure(index: Index, test: Split) -> tuple[float, float, float]:
    """Micro-F1, the classifier's own estimate of it, and the best label's calibration error."""
    result = index.classify(test.documents)
    predictions = list(result)
    best = [next(iter(prediction.scores.items())) for prediction in predictions]
    sure = np.array([probability for _, probability in best])
    right = np.array([label in own for (label, _), own in zip(best, test.labels, strict=True)])
    gaps = np.bincount((sure * _BINS).astype(int), right - sure)
    return (
        micro_f1([prediction.labels for prediction in predictions], test.labels),
        result.estimate.value if result.estimate else np.nan,
        np.abs(gaps).sum() / len(sure),
    )


def draws(name: str, train: Split) -> Draws:
    if name == "20ng":
        ways = {f"{k} a class": partial(per_class, train.labels, k) for k in (1, 2, 5, 10, 50)}
    else:
        ways = {"100 at random": partial(at_random, train.labels, 100)}
    rows = {row: [draw(seed) for seed in DRAWS] for row, draw in ways.items()}
    some = {row: own for row, own in rows.items() if len(own[0]) < len(train.labels)}
    return some | {f"all {len(train.labels):,}": [np.arange(len(train.labels))]}


def suggested(index: Index, train: Split, rounds: int, seed: int) -> np.ndarray:
    """A hundred documents. A random tenth is skipped, so that the draws differ."""
    places = {document["id"]: i for i, document in enumerate(train.documents)}
    skip = [train.documents[i]["id"] for i in at_random(train.labels, len(places) // 10, seed)]
    chosen: list[int] = []
    for _ in range(rounds):
        give_labels(index, train, np.array(chosen))
        chosen += [places[document.id] for document in index.suggest(100 // rounds, skip=skip)]
    return np.array(chosen)


def compared(
    index: Index, train: Split, test: Split, rows: Draws, peers: list[tuple]
) -> Iterator[list[object]]:
    for row, own in rows.items():
        figures = []
        for positions in own:
            give_labels(index, train, positions)
            given = train.select(positions).labels
            ours, estimate, error = measure(index, test)
            theirs = [svm.best_score(x[positions], given, y, test.labels) for x, y in peers]
            figures.append([ours, *theirs, estimate, error])
        yield [row, *("-" if np.isnan(mean) else mean for mean in np.mean(figures, axis=0))]


def whole(name: str, index: Index) -> None:
    train, test = split(name, "train"), split(name, "test")
    rows = draws(name, train)
    if name == "20ng":
        rows["100 at random"] = [at_random(train.labels, 100, seed) for seed in DRAWS]
    for row, rounds in (("100 suggested at once", 1), ("100 suggested, 20 at a time", 5)):
        rows[row] = [suggested(index, train, rounds, seed) for seed in DRAWS]
    table(
        [f"{name}: labels", "gistdex", "TF-IDF", "Own estimate", "Calibration error"],
        compared(index, train, test, rows, [svm.tfidf(train.texts, test.texts)]),
    )


def by_seed(name: str, index: Index) -> None:
    """The rows with few labels, with topics from three seeds. Each text is analysed only once."""
    train, test = split(name, "train"), split(name, "test")
    with index._store.read() as snapshot:
        reader = Reader.of(snapshot, [snapshot], None)
        corpus, asked = reader.corpus(reader.rows()), Corpus.from_texts(test.texts, reader.analyzer)
    rows = {row: own for row, own in draws(name, train).items() if len(own[0]) <= 200}
    rows["100 at random"] = [at_random(train.labels, 100, seed) for seed in DRAWS]

    def score(space: Space, features: Features, positions: np.ndarray) -> float:
        labelled = Labelled.of(train.select(positions).labels)
        examples, at_once = space.features(corpus.whole.select(positions)), 0 * positions
        classifier = train_classifier(examples, labelled, space, len(train.labels), batches=at_once)
        classes, accepted = np.array(labelled.classes), classifier.decide(features).accepted
        return micro_f1([classes[row] for row in accepted], test.labels)

    found = {row: [] for row in rows}
    for seed in range(3):
        space = Space.learn(corpus.whole, corpus.passages, seed)
        features = space.features(asked)
        for row, own in rows.items():
            found[row].append(np.mean([score(space, features, positions) for positions in own]))
    header = [f"{name}: labels", "seed 0", "seed 1", "seed 2", "mean"]
    table(header, ([row, *own, np.mean(own)] for row, own in found.items()))


def samples(name: str) -> tuple[np.ndarray, Split]:
    """MiniLM is slow, so it gets samples: training documents to draw labels from, and test ones."""
    labels, test = split(name, "train").labels, split(name, "test")
    if name == "20ng":
        return per_class(labels, 50, 0), test.sample(600)
    return at_random(labels, 500, 0), test.sample(400)


def beside_minilm(name: str, index: Index) -> None:
    everything, (pool, test) = split(name, "train"), samples(name)
    train = everything.select(pool)
    words, test_words = svm.tfidf(everything.texts, test.texts)
    vectors = minilm.cached_vectors(train.texts), minilm.cached_vectors(test.texts)
    rows = compared(index, train, test, draws(name, train), [(words[pool], test_words), vectors])
    table([f"{name} sample: labels", "gistdex", "TF-IDF", "MiniLM"], (row[:4] for row in rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=COLLECTIONS)
    parser.add_argument("--minilm", action="store_true", help="on samples, with MiniLM")
    parser.add_argument("--seeds", action="store_true", help="few labels, with three seeds")
    arguments = parser.parse_args()
    part = beside_minilm if arguments.minilm else by_seed if arguments.seeds else whole
    for name in arguments.names:
        with indexed(split(name, "train").documents) as index:
            part(name, index)
