"""Precision@100 of `similar --mode semantic` with short codes.

The model learns from the training documents. Then test documents are added, and each finds its
neighbours among the training ones. A hit is right if it shares a label.

python -m benchmarks.models.hashing [20ng|reuters|ohsumed]...
"""

import sys

import numpy as np

from benchmarks.labelled import COLLECTIONS, indexed, split
from benchmarks.report import table

BROAD = {"dimensions": 32, "words": 30_000, "temperature": 0.5, "dropout": 0.6}
BROAD |= {"shortest": 16, "longest": 64, "openings": 0, "batch": 512, "steps": 1500}
LABELLED = {"layers": "32", "words": 20_000, "labels": "alone", "dropout": 0.5}
SYSTEMS = {
    "no labels, 16 bits": ("gist", 16, BROAD),
    "no labels, 32 bits": ("gist", 32, BROAD),
    "no labels, 64 bits": ("gist", 64, BROAD),
    "all labels, 32 bits": ("deep", 32, LABELLED),
}
_QUERIES = 2_000


def precisions(name: str) -> list[float]:
    train, test = split(name, "train"), split(name, "test").sample(_QUERIES)
    labels = {d["id"]: own for d, own in zip(train.documents, train.labels, strict=True)}
    queries = {d["id"]: set(own) for d, own in zip(test.documents, test.labels, strict=True)}
    found = []
    with indexed(train.documents) as index:
        index.label(labels)
        for model, bits, settings in SYSTEMS.values():
            index.learn(model, bits=bits, settings=settings)
            index.add(test.documents)
            right = [
                sum(not own.isdisjoint(labels[hit.id]) for hit in hits)
                for id, own in queries.items()
                for hits in [index.similar(id, 100, mode="semantic", where="part = 'train'")]
            ]
            found.append(np.mean(right) / 100)
            index.delete(queries)
    return found


if __name__ == "__main__":
    rows = ([name, *precisions(name)] for name in sys.argv[1:] or COLLECTIONS)
    table(["Precision@100", *SYSTEMS], rows)
