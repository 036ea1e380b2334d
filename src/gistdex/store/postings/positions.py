"""The position of each of a document's terms, by which phrases are found.

Words, their variants and the words of fields are each counted on their own, since no phrase mixes
them. Those of the title end at the document's `title_end`. That position is left empty, so that no
phrase runs from the title into the text, and all else comes after it.
"""

from typing import NamedTuple, Self

import numpy as np

from gistdex.arrays import offsets_of
from gistdex.kernels import with_twin
from gistdex.store.sqlite.term_ids import FIELD_WORD, FUNCTION_WORD, GAP, HEADING, MARK, UNPLACED
from gistdex.store.sqlite.token_store import Analyses

_WORD, _VARIANT, _FIELD = range(3)


class Positioned(NamedTuple):
    """The terms of some documents, laid end to end."""

    terms: np.ndarray
    positions: np.ndarray
    counts: np.ndarray
    """By document, as are the rest: how many of the terms are its own."""
    lengths: np.ndarray
    """How many of those are content words of its title and its text."""
    title_ends: np.ndarray

    @classmethod
    def of(cls, analyses: Analyses, is_large: bool) -> Self:
        bounds = analyses.stored_offsets, analyses.stored_title_lengths
        kernel = positioned.compiled if is_large else positioned.twin
        return cls._make(kernel(analyses.stored, analyses.roles, *bounds))


def _positioned(
    stored: np.ndarray, roles: np.ndarray, offsets: np.ndarray, title_lengths: np.ndarray
) -> tuple[np.ndarray, ...]:
    is_heading = np.logical_xor.accumulate((roles == MARK) & (stored == HEADING))
    is_content, is_term = (roles > 0) & ~is_heading, (roles != MARK) & ~is_heading
    starts, texts, sizes = offsets[:-1], offsets[:-1] + title_lengths, np.diff(offsets)
    sequences = [is_content | (roles == FUNCTION_WORD), roles == UNPLACED]
    counted = list(map(offsets_of, sequences))
    title_ends = np.maximum(*(before[texts] - before[starts] for before in counted))

    in_fields = offsets_of((roles == FIELD_WORD) | ((roles == MARK) & (stored == GAP)))
    positions = in_fields[:-1] + (title_ends + 1 - in_fields[starts]).repeat(sizes)
    in_text = np.arange(len(stored)) >= texts.repeat(sizes)
    for is_member, before in zip(sequences, counted, strict=True):
        own = before[:-1] + (title_ends - before[texts]).repeat(sizes) + in_text
        np.copyto(positions, own, where=is_member)
    terms = np.where(roles > 0, roles, stored)[is_term]
    counts, lengths = (np.diff(offsets_of(mask)[offsets]) for mask in (is_term, is_content))
    return terms, positions[is_term].astype(np.uint32), counts, lengths, title_ends


@with_twin(_positioned)
def positioned(
    stored: np.ndarray, roles: np.ndarray, offsets: np.ndarray, title_lengths: np.ndarray
) -> tuple[np.ndarray, ...]:
    terms, positions = np.empty(len(stored), np.int32), np.empty(len(stored), np.uint32)
    counts, lengths, title_ends = np.zeros((3, len(title_lengths)), np.int64)
    following, done = np.zeros(3, np.int64), 0
    for document in range(len(title_lengths)):
        start, first, is_heading = offsets[document], done, False
        text, words, variants = start + title_lengths[document], 0, 0
        for at in range(start, text):
            words += (roles[at] > 0) | (roles[at] == FUNCTION_WORD)
            variants += roles[at] == UNPLACED
        title_ends[document] = end = max(words, variants)
        following[_WORD], following[_VARIANT], following[_FIELD] = (
            end - words,
            end - variants,
            end + 1,
        )
        for at in range(start, offsets[document + 1]):
            id, role = stored[at], roles[at]
            if role == MARK:
                is_heading ^= id == HEADING
                following[_FIELD] += id == GAP
            elif not is_heading:
                sequence = (role == UNPLACED) * _VARIANT + (role == FIELD_WORD) * _FIELD
                terms[done] = role if role > 0 else id
                positions[done] = following[sequence] + (at >= text)
                following[sequence] += 1
                lengths[document] += role > 0
                done += 1
        counts[document] = done - first
    return terms[:done], positions[:done], counts, lengths, title_ends
