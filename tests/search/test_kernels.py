"""Compiled kernels give what their slow twins give, so a command and a server agree."""

import shutil
import signal

import numpy as np
import pytest
from gistdex.models.codes.flat import as_words, nearest_codes, query_words
from gistdex.store.postings.lists import PostingLists, decoded, invert
from gistdex.store.postings.positions import positioned
from gistdex.store.postings.top_bm25 import top_bm25
from gistdex.store.sqlite.lexicon_writer import count_terms
from hypothesis import given
from hypothesis import strategies as st

from gistdex import Document, Index, kernels
from gistdex._util.arrays import appended, nearest_rows, offsets_of, ranges
from gistdex.document import Section
from gistdex.store.sqlite import term_ids
from tests import planted

SEEDS = st.integers(0, 2**32 - 1)
WORDS = " ".join([*planted.TOPICS.values(), planted.COMMON]).split()
WORDS += ["the", "of", "IT", "Wi-Fi", "wifi", "valves", "sealValve", "500mg", "d7", "東京"]
ROLES = np.arange(5_000_000, dtype=np.int32) % 7


def assert_twins_agree(kernel, *arguments):
    found = kernel.compiled(*arguments)
    np.testing.assert_equal(found, kernel.twin(*arguments))
    return found


@given(st.lists(st.lists(st.integers(0, len(ROLES) - 1) | st.integers(0, 300)), min_size=1))
def test_term_ids_come_back_as_they_were_packed(runs):
    ids = np.array([id for run in runs for id in run], np.int32)
    packed = term_ids.packed(ids, offsets := offsets_of(list(map(len, runs))))
    assert_twins_agree(term_ids._pack, ids | (ids & 127) << 24, offsets)
    arguments = np.frombuffer(b"".join(packed), np.uint8), np.array(list(map(len, packed)))
    found = assert_twins_agree(term_ids._unpack, *arguments, ROLES)
    np.testing.assert_equal(found, (ids, ids % 7, offsets))
    for kernel in (term_ids._unpack.compiled, term_ids._unpack.twin) if len(ids) else ():
        with pytest.raises(IndexError):
            kernel(*arguments, ROLES[: ids.max()])


@given(SEEDS, st.sampled_from([40, 9_000]), st.sampled_from([1, 5, 100]))
def test_postings_give_the_best_documents_by_bm25(seed, documents, depth):
    """Some gaps and some counts are too large for one posting."""
    rng = np.random.default_rng(seed)
    counts = (rng.random((documents, 4)) < [0.5, 0.1, 3 / documents, 3 / documents]).astype(int)
    counts *= rng.choice([1, 2, 14, 15, 28, 40], counts.shape)
    ids = np.tile(np.arange(4, dtype=np.int32), documents).repeat(counts.ravel())
    lengths = counts.sum(axis=1)[None]
    positions = ranges(np.zeros(documents, int), lengths[0]).astype(np.uint32) * 7
    postings = assert_twins_agree(invert, ids, positions, lengths[0])[:3]
    lists, wanted = PostingLists.of(ids, positions, lengths[0], False), rng.random(documents) < 0.9
    owners = np.arange(documents).repeat(lengths[0])
    for place, term in enumerate(lists.terms):
        expected = (owners << 32 | positions)[(ids == term) & wanted[owners]]
        np.testing.assert_equal(lists.occurrences(place, wanted), expected)
    places = lists.places([3, 9, 1])
    found, *_ = assert_twins_agree(decoded, lists.postings, lists.offsets, places, wanted)
    np.testing.assert_equal(np.unique(found), (counts[:, [1, 3]].any(axis=1) & wanted).nonzero()[0])

    # Term 3 is another form of term 0, and term 9 is in no document.
    query = [np.array([3, 0, 9, 1, 2], np.int32)]
    query += np.float32([[0.5, 1, 1, 1, 1], [0, 1, 5, 2, 3]]).tolist()
    query[1:] = map(np.float32, query[1:])
    allowed, saturation = rng.random(documents + 1) < 0.7, np.float32([0.4, 0.1])
    segment = 1, lengths[0].astype(np.uint16), *postings
    rows, _ = assert_twins_agree(top_bm25, *segment, *query, saturation, allowed, depth, 1)

    tf = np.column_stack([counts[:, 0] + 0.5 * counts[:, 3], counts[:, 1:3]])
    scores = tf / (tf + 0.4 + 0.1 * lengths.T) @ [1, 2, 3] * allowed[1:]
    best = np.sort(scores[scores > 0])[::-1][:depth]
    assert np.sort(scores[rows - 1])[::-1][:depth] == pytest.approx(best, rel=1e-5)


@given(SEEDS, st.sampled_from([2, 16, 24]), st.sampled_from([1, 50]))
def test_the_scan_of_codes(seed, code_bytes, size):
    rng = np.random.default_rng(seed)
    words = as_words(rng.integers(256, size=(3_000, code_bytes), dtype=np.uint8))
    query = assert_twins_agree(query_words, rng.standard_normal(8 * code_bytes))
    spans = np.array([[5, 2_500], [2_900, 3_000]])
    allowed = np.arange(3_000, dtype=np.int32) // 3, rng.random(1_000) < 0.5
    assert len(assert_twins_agree(nearest_codes, words, spans, *query, *allowed, size)) >= size


@pytest.fixture(scope="module")
def index(planted_path, tmp_path_factory):
    """With long documents, headings, fields, deletions and late arrivals."""
    rng = np.random.default_rng(0)
    sections = tuple(Section(700 * n, tuple(rng.choice(WORDS, 2).tolist())) for n in range(9))
    with Index.open(shutil.copytree(planted_path, tmp_path_factory.mktemp("twins") / "i")) as copy:
        copy.add(
            Document(
                f"long{n}",
                " ".join(rng.choice(WORDS, 2_500)),
                "The sealValve",
                (),
                {"by": "cello"},
                {},
                sections,
            )
            for n in range(25)
        )
        copy.delete(f"d{n}" for n in range(0, 240, 7))
        copy.add([{"id": "late", "text": "violin wifi"}])
        yield copy


@given(
    st.lists(st.sampled_from(WORDS), min_size=1, max_size=4).map(" ".join),
    st.sampled_from(["hybrid", "keyword", "semantic"]),
    st.booleans(),
    st.sampled_from([None, "not year > 2010"]),
)
def test_a_search_is_the_same_compiled_or_not(index, query, mode, passages, where):
    def hits(is_compiled):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(kernels, "is_compiled", is_compiled)
            patch.setattr(kernels, "_slow_seconds", -np.inf)
            found = index.search(query, 25, mode=mode, passages=passages, where=where)
        return [(h.id, h.score, h.keyword, h.semantic, h.passage.start) for h in found]

    assert hits(True) == hits(False)


def test_positions_and_counts_are_the_same_compiled_or_not(index):
    with index._store.read() as snapshot:
        found = snapshot.rows.analyses(snapshot.rows.live())
    bounds = found.stored_offsets, found.stored_title_lengths
    terms, *_ = assert_twins_agree(positioned, found.stored, found.roles, *bounds)
    np.testing.assert_equal(terms, found.indexed.ids)
    _, terms, counts = found.term_counts()
    for count in count_terms.compiled, count_terms.twin:
        changes = np.zeros((2, found.stored.max() + 1), np.int64)
        count(found.stored, found.roles, found.stored_offsets, -1, changes)
        expected = [np.bincount(terms, weights, changes.shape[1]) for weights in (None, counts)]
        np.testing.assert_equal(-changes, expected)


def test_many_small_writes_leave_few_segments_and_the_same_answers(empty, tmp_path):
    records = planted.records(3_000)
    for start in range(0, len(records), 100):
        empty.add(records[start : start + 100], language="english")
    files = list(tmp_path.glob("*/keywords-*/*.segment"))
    assert 0 < len(files) <= 4
    expected = empty.search("violin report", 40, mode="keyword")
    files[0].write_bytes(files[0].read_bytes()[:500])
    with Index.open(tmp_path / "empty.gdx", read_only=True) as again:
        assert again.search("violin report", 40, mode="keyword") == expected
    assert "is damaged" in empty.check()[0]
    assert empty.check(repair=True) == []


@given(SEEDS, st.sampled_from([1, 7, 300]), st.integers(1, 12))
def test_nearest_rows_are_those_of_a_full_sort(seed, count, k):
    rng = np.random.default_rng(seed)
    queries, rows = (rng.standard_normal((n, 8), np.float32) for n in (20, count))
    expected = -np.sort(-queries @ rows.T, axis=1)[:, :k]
    best, found = nearest_rows(queries, rows, k)
    np.testing.assert_allclose(best, expected, atol=1e-5)
    np.testing.assert_allclose(np.take_along_axis(queries @ rows.T, found, 1), best, atol=1e-5)


def test_appending_leaves_earlier_arrays_as_they_were():
    versions = [np.arange(0)]
    for start in range(0, 300, 3):
        versions.append(appended(versions[-1], [np.arange(start, start + 3)]))
    assert all(np.array_equal(one, np.arange(3 * n)) for n, one in enumerate(versions))
    assert versions[-1].base is versions[-2].base


def slow_arrays(steps):
    x = 0.0
    for step in range(steps):
        x = np.sin(x + step)
    return np.full(2, x), np.zeros(2), np.zeros(2, np.int32)


def test_ctrl_c_in_a_compiled_kernel_is_an_interrupt(request):
    compiled = kernels.Kernel(slow_arrays).compiled
    compiled(1)
    # This timer counts CPU time, so it fires inside the kernel on a busy machine too.
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGVTALRM, previous))
    with pytest.raises(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
        compiled(20_000_000)
