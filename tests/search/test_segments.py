"""The parts of a segment against plain Python, and many segments against one."""

from collections import Counter

import numpy as np
import pytest
from gistdex.store.postings import inversion
from gistdex.store.postings.field_values import FieldValues
from gistdex.store.postings.frames import Frames
from hypothesis import given
from hypothesis import strategies as st

from gistdex import Index
from tests import planted

SEEDS = st.integers(0, 2**32 - 1)


@given(SEEDS, st.sampled_from([0, 1, 16_384, 40_000]), st.sampled_from([8, 16, 32]))
def test_numbers_come_back_from_their_frames(seed, size, bits):
    rng = np.random.default_rng(seed)
    numbers = rng.integers(2**bits, size=size, dtype=np.uint32)
    frames, places = Frames.of_numbers(numbers), (rng.random(size) < 0.01).nonzero()[0]
    np.testing.assert_equal(frames.numbers(places), numbers[places])
    start, end = sorted(rng.integers(size + 1, size=2).tolist())
    np.testing.assert_equal(frames.between(start, end), numbers[start:end])
    np.testing.assert_equal(frames.between(0, size), numbers)


@given(SEEDS, st.sampled_from([0, 3, 700]))
def test_field_values_are_found_and_counted(seed, size):
    rng = np.random.default_rng(seed)
    terms = [{f"{n:x}" for n in rng.integers(600, size=rng.integers(3))} for _ in range(size)]
    values, wanted = FieldValues.of(np.arange(size), terms), rng.random(size) < 0.5
    low, high = sorted(f"{n:x}" for n in rng.integers(700, size=2))

    def having(test):
        return sorted(row for row, own in enumerate(terms) for term in own if test(term))

    assert sorted(values.between(low, high)) == having(lambda term: low <= term < high)
    assert sorted(values.with_any(sorted({low, high}))) == having({low, high}.__contains__)
    counts = Counter(t for own, kept in zip(terms, wanted, strict=True) for t in own if kept)
    expected = sorted(pair for pair in counts.items() if pair[0].startswith(low[0]))
    assert list(values.counted(low[0], wanted, descending=True)) == expected[::-1]


@pytest.mark.filterwarnings("ignore:the index has no model")
@pytest.mark.parametrize("words_to_compile", [0, 10**9], ids=["compiled", "not compiled"])
def test_many_segments_answer_as_one_does(monkeypatch, tmp_path, words_to_compile):
    records = planted.records(900)
    phrase = " ".join(records[5]["text"].split()[:2])
    queries = f'"{phrase}"', f'"{phrase}"~4', "title:valve", "viol* -cello", "keel report"

    def answers(name):
        with Index.create(tmp_path / name) as index:
            index.add(records, language="english")
            index.delete(f"d{n}" for n in range(0, 900, 7))
            options = {"syntax": True, "facets": ["topic"], "where": "year >= 2005"}
            pages = [
                index.search(q, sort=s, **options) for q in queries for s in (None, "year:desc")
            ]
            assert all(pages)
            return [([(h.id, h.score) for h in page], page.total, page.facets) for page in pages]

    expected = answers("one")
    monkeypatch.setattr(inversion, "_ROWS_AT_ONCE", 50)
    monkeypatch.setattr(inversion, "MOST_ROWS", 150)
    monkeypatch.setattr(inversion, "_WORTH_COMPILING", words_to_compile)
    monkeypatch.setattr("gistdex.store.postings.merging.MOST_ROWS", 150)
    assert answers("many") == expected
    assert len(list(tmp_path.glob("many/keywords-*/*.segment"))) > 4
