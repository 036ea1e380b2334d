"""`classify` after one whole cluster has been given each class, as "Label all" on the map does.

A class gets the largest of the clusters in which it is commonest, strays included. The comparison
labels four random documents of each of those clusters, with the cluster's class or with their own.
Only documents with one label count, and accuracy is that on the documents outside those clusters.

python -m benchmarks.tasks.regions [CLUSTERS ...]
"""

import sys
from collections import Counter
from collections.abc import Iterator

import numpy as np

from benchmarks.labelled import indexed, micro_f1, split
from benchmarks.report import table

FEW, SEEDS = 4, range(3)


def rows(name: str, counts: list[int]) -> Iterator[list]:
    train = split(name, "train")
    truth = {d["id"]: own for d, own in zip(train.documents, train.labels, strict=True)}
    truth = {id: own for id, own in truth.items() if len(own) == 1}
    with indexed([d for d in train.documents if d["id"] in truth]) as index:

        def measure(batches: list[dict], rest: list[str]) -> tuple[float, float]:
            for labels in batches:
                index.label(labels)
            result = index.classify(ids=rest)
            index.label({id: None for labels in batches for id in labels})
            accuracy = micro_f1([one.labels for one in result], [truth[id] for id in rest])
            return accuracy, result.estimate.value if result.estimate else np.nan

        for count in counts:
            chosen: dict[tuple, list[str]] = {}
            for cluster in index.clusters(count):
                [(label, _)] = Counter(map(truth.get, cluster.ids)).most_common(1)
                chosen.setdefault(label, cluster.ids)
            given = {id: label for label, ids in chosen.items() for id in ids}
            rest = [id for id in truth if id not in given]
            whole, estimate = measure([dict.fromkeys(ids, c) for c, ids in chosen.items()], rest)
            draws = [
                [id for ids in chosen.values() for id in rng.permutation(ids)[:FEW].tolist()]
                for rng in map(np.random.default_rng, SEEDS)
            ]
            few = [
                np.mean([measure([{id: labels[id] for id in ids}], rest)[0] for ids in draws])
                for labels in (given, truth)
            ]
            shown = "none" if np.isnan(estimate) else estimate
            yield [f"{name}, {len(chosen)} of {count} clusters", whole, shown, *few]


if __name__ == "__main__":
    sizes = list(map(int, sys.argv[1:])) or [30, 60]
    header = [
        "labelled",
        "whole clusters",
        "estimate",
        "four of each",
        "four, with their own labels",
    ]
    table(header, (row for name in ("20ng", "ohsumed") for row in rows(name, sizes)))
