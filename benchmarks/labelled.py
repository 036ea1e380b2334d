"""The labelled collections, draws of a few of their labels, and measures of predictions."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from sklearn.neighbors import NearestNeighbors

from benchmarks.data import full_text, labelled_path, records
from gistdex import Index

COLLECTIONS = ("20ng", "reuters", "ohsumed")
DRAWS = range(5)

Labels = Sequence[Sequence[str]]


class Split(NamedTuple):
    documents: list[dict]
    """Without their labels."""
    texts: list[str]
    labels: list[tuple[str, ...]]

    def select(self, positions: np.ndarray) -> "Split":
        return Split(*([column[i] for i in positions] for column in self))

    def sample(self, size: int) -> "Split":
        return self.select(at_random(self.labels, size, 0))


@functools.cache
def split(name: str, part: str) -> Split:
    rows = records(labelled_path(name, part))
    documents = [
        {"id": f"{part}-{row['_id']}", "title": row["title"], "text": row["text"], "part": part}
        for row in rows
    ]
    return Split(documents, list(map(full_text, rows)), [tuple(row["labels"]) for row in rows])


@contextmanager
def indexed(documents: list[dict]) -> Iterator[Index]:
    """With no search model, which neither `classify` nor `map` reads."""
    with TemporaryDirectory() as folder, Index.create(Path(folder, "index")) as index:
        index.add(documents)
        yield index


def per_class(labels: Labels, count: int, seed: int) -> np.ndarray:
    """The positions of `count` documents of each class."""
    rng = np.random.default_rng(seed)
    members = memberships(labels, classes_of(labels)).T
    drawn = [rng.permutation(np.flatnonzero(own))[:count] for own in members]
    return np.unique(np.concatenate(drawn))


def at_random(labels: Labels, count: int, seed: int) -> np.ndarray:
    return np.sort(np.random.default_rng(seed).permutation(len(labels))[:count])


def classes_of(labels: Labels) -> list[str]:
    return sorted({label for own in labels for label in own})


def memberships(labels: Labels, classes: Sequence[str]) -> np.ndarray:
    """bool, (documents, classes)."""
    return np.array([[name in own for name in classes] for own in labels])


def micro_f1(predicted: Labels, truth: Labels) -> float:
    """With one label given and one predicted for each document, this is accuracy."""
    right = sum(len(set(some) & set(own)) for some, own in zip(predicted, truth, strict=True))
    return 2 * right / (sum(map(len, predicted)) + sum(map(len, truth)))


def neighbour_agreement(points: np.ndarray, group: np.ndarray) -> float:
    """The share of each point's ten nearest others that are in its group."""
    nearest = NearestNeighbors(n_neighbors=10).fit(points).kneighbors(return_distance=False)
    return float((group[nearest] == group[:, None]).mean())
