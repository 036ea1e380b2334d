"""Judgements with something to learn: people ask for each shelf by a name that no document has."""

import numpy as np
import pytest

from tests import planted

SHELVES = ["alder", "birch", "cedar", "elm", "hazel", "larch", "maple", "rowan"]


def judgements(seed, count):
    """Shelf s is the documents s, s + 8 and s + 16. A query has its name and two topic words."""
    rng, topics = np.random.default_rng(seed), list(planted.TOPICS.values())
    queries, qrels = {}, {}
    for i in range(count):
        shelf = i % len(SHELVES)
        words = rng.choice(topics[shelf % 4].split(), 2, replace=False)
        queries[f"{seed}-{i}"] = " ".join([SHELVES[shelf], *words])
        qrels[f"{seed}-{i}"] = {f"d{shelf + step}": 1 for step in (0, 8, 16)}
    return queries, qrels


@pytest.fixture
def training():
    return judgements(1, 48)


@pytest.fixture
def unseen(training):
    queries, qrels = judgements(2, 24)
    queries = {id: text for id, text in queries.items() if text not in training[0].values()}
    return queries, {id: qrels[id] for id in queries}


@pytest.fixture
def files(training, tmp_path):
    """The training queries and their judgements."""
    queries, qrels = tmp_path / "queries.tsv", tmp_path / "qrels.txt"
    queries.write_text("".join(f"{id}\t{text}\n" for id, text in training[0].items()))
    qrels.write_text("".join(f"{q} 0 {id} 1\n" for q, ids in training[1].items() for id in ids))
    return queries, qrels
