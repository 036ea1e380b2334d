"""Near-duplicates, against planted copies and against comparing every pair."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from gistdex import Index
from gistdex.errors import UsageError

SETTINGS = {"steps": 20, "dimensions": 32}


def text(rng, topic, words=60):
    return [f"{'abcd'[topic]}{n}x" for n in rng.integers(400, size=words)]


def changed(words, count, rng):
    copy = list(words)
    for place in rng.choice(len(words), count, replace=False):
        copy[place] = f"other{rng.integers(1000)}x"
    return copy


@pytest.fixture(scope="module")
def texts():
    rng = np.random.default_rng(0)
    made = {f"d{i}": text(rng, i % 4) for i in range(300)}
    made |= {f"near{i}": changed(made[f"d{i}"], 3, rng) for i in range(20)}
    made |= {f"far{i}": changed(made[f"d{i}"], 20, rng) for i in range(20, 30)}
    made["long"] = text(rng, 0, 3_000)
    made["long, edited"] = text(rng, 1, 150) + made["long"]
    made["excerpt"] = made["long"][:1_000]
    return made | {"empty": [], "void": ["the"]}


def by_brute_force(texts, overlap):
    bags = {id: Counter(words) for id, words in texts.items() if len(words) > 1}
    return {
        (a, b): share
        for a, b in combinations(sorted(bags), 2)
        if (share := (bags[a] & bags[b]).total() / max(len(texts[a]), len(texts[b]))) >= overlap
    }


@pytest.fixture(scope="module")
def wanted(texts):
    return by_brute_force(texts, 0.85)


@pytest.mark.parametrize(
    ("shards", "bits"), [(None, 128), (3, 128), (None, 16), (None, 512), (None, 0), (None, None)]
)
def test_copies_are_found_whatever_the_codes(texts, wanted, tmp_path, shards, bits):
    with Index.create(tmp_path / "index", shards=shards) as index:
        index.add(({"id": id, "text": " ".join(t)} for id, t in texts.items()), language="english")
        if bits is not None:
            index.learn(bits=bits, settings=SETTINGS)
        assert len(wanted) == 21
        assert {tuple(ids): share for ids, share in index.duplicates()} == pytest.approx(wanted)
        assert len(index.duplicates(overlap=0.6)) == 31
        assert index.duplicates(overlap=1) == []


def test_many_copies_make_one_group_and_deleted_ones_leave_it(empty):
    rng = np.random.default_rng(0)
    notice, other = text(rng, 0), text(rng, 1)
    texts = [*[notice] * 500, *(changed(notice, 2, rng) for _ in range(100)), other, other]
    empty.add({"id": f"{i:03}", "text": " ".join(words)} for i, words in enumerate(texts))
    assert [len(group.ids) for group in empty.duplicates()] == [600, 2]
    empty.delete("000", "601")
    assert [group.ids for group in empty.duplicates()] == [[f"{i:03}" for i in range(1, 600)]]


def test_nothing_to_compare(empty):
    assert empty.duplicates() == []
    empty.add([{"id": "a", "text": "the"}, {"id": "b", "text": "of"}], language="english")
    assert empty.duplicates() == []


@pytest.mark.parametrize("overlap", [0.1, 80, float("nan")])
def test_the_overlap_is_a_share(empty, overlap):
    with pytest.raises(UsageError, match=r"from 0\.5 to 1"):
        empty.duplicates(overlap=overlap)


def test_the_command(gistdex, learned, learned_path):
    learned.add([learned.get("d5").to_dict() | {"id": "copy\x1b[2J"}])
    found = gistdex("duplicates", learned_path, "--overlap", 1, "--json").json
    assert found == [{"ids": ["copy\x1b[2J", "d5"], "overlap": 1}]
    title = learned.get("d5").title
    assert gistdex("duplicates", learned_path, "--overlap", 1).stdout.splitlines() == [
        "2 documents, 100% in common",
        f"    copy [2J  {title}",
        f"    d5  {title}",
    ]


def test_rows_from_one_template_are_compared_with_a_few_others_each(empty):
    rows = [f"Your order {n} has been shipped to depot {n % 50} today" for n in range(1_000, 3_000)]
    rows += [f"{row} today" for row in rows[:20]]
    empty.add(({"id": str(i), "text": row} for i, row in enumerate(rows)), language="english")
    steps = {}
    groups = empty.duplicates(progress=lambda stage, done, total: steps.update({stage: total}))
    assert {frozenset(group.ids) for group in groups} == {
        frozenset([str(i), str(2_000 + i)]) for i in range(20)
    }
    assert steps["Comparing"] <= 8 * len(rows)
