"""Where a query's terms stand in stored documents."""

from typing import NamedTuple, Self

import numpy as np

from gistdex.arrays import offsets_of
from gistdex.kernels import with_twin
from gistdex.store.sqlite.term_ids import FIELD_WORD, HEADING, MARK
from gistdex.store.sqlite.token_store import Analyses

IN_TEXT, IN_TITLE, IN_FIELD, IN_HEADING = range(4)
_SLOTS_FOR_AN_ID, _FEWEST_SLOTS = 8, 1 << 12


class Occurrences(NamedTuple):
    """In reading order. A document's fields and title belong to its first passage."""

    terms: np.ndarray
    """Each occurrence's term, as a position among the ids that were asked for."""
    places: np.ndarray
    """How many content words of its passage stand before it."""
    zones: np.ndarray
    offsets: np.ndarray
    """Where each passage's occurrences start, and where the last one's end."""
    lengths: np.ndarray
    """Each passage's number of content words."""

    @classmethod
    def of(cls, ids: np.ndarray, analyses: Analyses) -> Self:
        """`ids` ascend. They can be those of stems, of spellings, or of any other term."""
        bounds = analyses.stored_passage_offsets, analyses.stored_text_starts
        return cls._make(_find(ids, analyses.stored, analyses.roles, *bounds))


def _find_in_arrays(
    ids: np.ndarray, stored: np.ndarray, roles: np.ndarray, bounds: np.ndarray, texts: np.ndarray
) -> tuple[np.ndarray, ...]:
    is_heading = np.logical_xor.accumulate((roles == MARK) & (stored == HEADING))
    counted = offsets_of((roles > 0) & ~is_heading)
    # Each stored id is looked up as a stem, and then as itself.
    both = np.column_stack([roles, np.where((stored == roles) | (roles == MARK), MARK, stored)])
    at, column = np.isin(both, ids, kind="table").nonzero()
    passages = bounds.searchsorted(at, "right") - 1
    zones = np.select(
        [is_heading[at], roles[at] == FIELD_WORD, at < texts[passages]],
        [IN_HEADING, IN_FIELD, IN_TITLE],
        IN_TEXT,
    )
    places = counted[at] - counted[bounds[passages]]
    terms = ids.searchsorted(both[at, column])
    return terms, places, zones, at.searchsorted(bounds), np.diff(counted[bounds])


@with_twin(_find_in_arrays)
def _find(
    ids: np.ndarray, stored: np.ndarray, roles: np.ndarray, bounds: np.ndarray, texts: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Passage `p` is the stored ids from ``bounds[p]``, and its text starts at ``texts[p]``."""
    mask = _FEWEST_SLOTS - 1
    while mask < _SLOTS_FOR_AN_ID * len(ids):
        mask = 2 * mask + 1
    slots = np.full(mask + 1, -1, np.int32)  # A hash table of the ids, by their low bits.
    for term in range(len(ids)):
        slot = ids[term] & mask
        while slots[slot] >= 0:
            slot = (slot + 1) & mask
        slots[slot] = term
    found, count = np.empty((3, 2 * len(stored)), np.int64), 0
    offsets, lengths = np.zeros(len(bounds), np.int64), np.empty(len(texts), np.int64)
    for passage in range(len(texts)):
        place, is_heading = 0, False
        for at in range(bounds[passage], bounds[passage + 1]):
            own, role = stored[at], roles[at]
            if role == MARK:
                is_heading ^= own == HEADING
            elif slots[own & mask] & slots[role & mask] >= 0:
                zone = IN_TITLE if at < texts[passage] else IN_TEXT
                zone = IN_HEADING if is_heading else IN_FIELD if role == FIELD_WORD else zone
                for id in (role, own):
                    slot = id & mask
                    while slots[slot] >= 0 and ids[slots[slot]] != id:
                        slot = (slot + 1) & mask
                    if slots[slot] >= 0:
                        found[0, count], found[1, count], found[2, count] = slots[slot], place, zone
                        count += 1
                    if role == own:
                        break
            place += (role > 0) & (not is_heading)
        offsets[passage + 1], lengths[passage] = count, place
    return (
        found[0, :count].copy(),
        found[1, :count].copy(),
        found[2, :count].copy(),
        offsets,
        lengths,
    )
