"""The exact vectors of a few passages, computed from their stored term ids.

A code is enough to find a passage, and loses too much to rank it. The sums are of integers, so
they are the same in any order.
"""

from functools import partial
from typing import NamedTuple, Self

import numpy as np

from gistdex import kernels
from gistdex.arrays import distinct, offsets_of, pair_counts, ranges, unit_rows
from gistdex.kernels import prefetch, with_twin
from gistdex.models.gist import WordTable
from gistdex.store.snapshot import Snapshot
from gistdex.store.sqlite.token_store import Analyses

_CACHE_LINE, _WORDS_AHEAD = 64, 12
_LOG_COUNTS = np.log1p(np.arange(1_024))
_GREATEST_WEIGHT = 4_096
"""With it, the sums of the longest passage fit 32 bits."""


class _Columns(NamedTuple):
    """By term id, the row of the word table, or -1."""

    room: np.ndarray
    known: int
    """Later ids are yet to be looked up."""

    @classmethod
    def updated(cls, snapshot: Snapshot, model: WordTable, earlier: Self | None, _: int) -> Self:
        lexicon, vocabulary = snapshot.lexicon, model.vocabulary
        count = lexicon.last_id() + 1
        if earlier:
            room = earlier.room
            if len(room) < count:
                room = np.append(room, np.full(count * 5 // 4 - len(room), -1, np.int32))
            ids, terms = lexicon.terms_from(earlier.known)
        else:
            room = np.full(count * 5 // 4, -1, np.int32)
            ids, terms = lexicon.terms_among(vocabulary.terms)
        room[ids] = vocabulary.columns(terms)
        return cls(room, count)


def exact_vectors(
    snapshot: Snapshot, model: WordTable, analyses: Analyses, passages: np.ndarray | None
) -> np.ndarray:
    """What `model.encode` gives for the passages at these positions, or for all of them."""
    spans = analyses.spans_in_context if passages is None else analyses.spans_in_context[passages]
    if kernels.is_compiled:
        columns = snapshot.carry(_Columns, partial(_Columns.updated, snapshot, model)).room
    else:  # A process that may search only once looks up only the words that it meets.
        ids = distinct(analyses.roles[ranges(*_starts_and_lengths(spans))].clip(0))
        columns = np.full(analyses.roles.max(initial=0) + 1, -1, np.int32)
        columns[ids[ids > 0]] = model.vocabulary.columns(snapshot.lexicon.terms(ids[ids > 0]))
    weights = snapshot.remember("word weights", partial(_word_weights, model))
    return unit_rows(_summed(analyses.roles, spans, columns, weights, model.table, _LOG_COUNTS))


def _word_weights(model: WordTable) -> np.ndarray:
    weights = model.vocabulary.idf * model.scales
    return (weights * (_GREATEST_WEIGHT / weights.max())).astype(float)


def _starts_and_lengths(spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return spans[:, ::2].ravel(), (spans[:, 1::2] - spans[:, ::2]).ravel()


def _summed_in_arrays(
    roles: np.ndarray,
    spans: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    table: np.ndarray,
    log_counts: np.ndarray,
) -> np.ndarray:
    starts, lengths = _starts_and_lengths(spans)
    words = columns[roles[ranges(starts, lengths)].clip(0)]
    owners = (np.arange(len(starts)) // 2).repeat(lengths)
    owners, words, counts = pair_counts((owners << 32 | words)[words >= 0])
    factors = np.floor(log_counts.take(counts, mode="clip") * weights[words] + 0.5)
    offsets = offsets_of(np.bincount(owners, minlength=len(spans))).tolist()
    sums = np.zeros((len(spans), table.shape[1]), np.float32)
    for passage, own in enumerate(map(slice, offsets, offsets[1:])):
        sums[passage] = factors[own] @ table[words[own]]  # Doubles hold these integers exactly.
    return sums


@with_twin(_summed_in_arrays)
def _summed(
    roles: np.ndarray,
    spans: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    table: np.ndarray,
    log_counts: np.ndarray,
) -> np.ndarray:
    """For each pair of spans, the sum of its distinct words' rows, each by its count and weight."""
    width, flat, count = table.shape[1], table.ravel(), 0
    # Most of the time is spent waiting for memory. So no loop waits for one load to start the next.
    words = np.empty((spans[:, 1::2] - spans[:, ::2]).sum() + _WORDS_AHEAD, np.int32)
    ends = np.zeros(len(spans) + 1, np.int64)
    for passage in range(len(spans)):
        for part in (0, 2):
            for at in range(spans[passage, part], spans[passage, part + 1]):
                words[count] = roles[at]
                count += roles[at] > 0
        ends[passage + 1] = count
    for k in range(count):
        words[k] = columns[words[k]] + 1  # Now 0 is a word that the model lacks.

    factors, counts = np.empty(len(words), np.int32), np.zeros(len(table) + 1, np.uint16)
    start = count = 0
    for passage in range(len(spans)):
        for k in range(start, ends[passage + 1]):
            word = words[count] = words[k]
            count += (counts[word] == 0) & (word > 0)
            counts[word] = min(counts[word] + 1, len(log_counts) - 1)
        for k in range(ends[passage], count):
            factors[k] = np.int32(log_counts[counts[words[k]]] * weights[words[k] - 1] + 0.5)
            counts[words[k]] = 0
        start, ends[passage + 1] = ends[passage + 1], count

    vectors, sums = np.empty((len(spans), width), np.float32), np.zeros(width, np.int32)
    for passage in range(len(spans)):
        for k in range(ends[passage], ends[passage + 1]):
            for i in range(0, width, _CACHE_LINE):
                prefetch(flat, (words[k + _WORDS_AHEAD] - 1) * width + i)
            factor, row = factors[k], np.uint64((words[k] - 1) * width)
            for i in range(width):
                sums[i] = np.int32(sums[i] + np.int32(factor * np.int32(flat[row + np.uint64(i)])))
        for i in range(width):
            vectors[passage, i], sums[i] = sums[i], 0
    return vectors
