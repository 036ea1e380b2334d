"""`classify` with six labels of each class, and then with 300 more of one class.

The extra labels are true, and lie close together, as those of a region of the map do. Only
documents with one label count, and accuracy is that on the unlabelled documents of the index.

python -m benchmarks.tasks.lopsided
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from benchmarks.labelled import indexed, micro_f1, per_class, split
from benchmarks.report import table
from benchmarks.tasks.classify import give_labels

EACH, EXTRA, SEEDS = 6, 300, range(3)


def rows(name: str) -> Iterator[list]:
    train = split(name, "train")
    train = train.select(np.flatnonzero([len(own) == 1 for own in train.labels]))
    ids = np.array([document["id"] for document in train.documents])
    large = [label for label, count in Counter(train.labels).most_common() if count > EXTRA + EACH]
    with indexed(train.documents) as index:
        index.learn()
        vectors, found = index.vectors(ids), []
        for seed in SEEDS:
            few = per_class(train.labels, EACH, seed)
            members = np.flatnonzero([own == large[seed % len(large)] for own in train.labels])
            centre = vectors[np.random.default_rng(seed).choice(members)]
            many = np.union1d(few, members[np.argsort(-vectors[members] @ centre)[:EXTRA]])
            rest = np.setdiff1d(np.arange(len(ids)), many)
            for labelled in few, many:
                give_labels(index, train, labelled)
                result = index.classify(ids=ids[rest].tolist())
                accuracy = micro_f1([one.labels for one in result], train.select(rest).labels)
                found.append((accuracy, result.estimate.value if result.estimate else np.nan))
    for first, labels in enumerate([f"{EACH} of each", f"and {EXTRA} of one"]):
        accuracies, estimates = np.transpose(found[first::2])
        worst = np.abs(estimates - accuracies).max()
        yield [f"{name}, {labels}", accuracies.mean(), estimates.mean(), worst]


if __name__ == "__main__":
    header = ["labels", "accuracy", "estimate", "greatest error of the estimate"]
    table(header, (row for name in ("20ng", "ohsumed") for row in rows(name)))
