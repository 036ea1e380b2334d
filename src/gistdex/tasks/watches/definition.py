"""Checking what a user asks a watch to look for."""

import math
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Literal

from gistdex._util.progress import notices
from gistdex.document import storable_id
from gistdex.errors import UsageError
from gistdex.limits import LONGEST_QUERY
from gistdex.query.fields import Fields
from gistdex.query.options import Ranking
from gistdex.query.where import parse_filter
from gistdex.store.reader import Reader
from gistdex.store.whole import WholeSnapshot
from gistdex.tasks.watches.compiled import compile_watch, top_tfidf_terms
from gistdex.tasks.watches.watch import Watch, stored_watches
from gistdex.text.values import LABELS

_LONGEST_NAME = 1_000
_LIKENESS_OF_A_MISSPELLING = 0.74
"""Two swapped letters in a name of four leave .75."""


def redefined(
    watch: Watch,
    whole: WholeSnapshot,
    like: Sequence[str] | None,
    where: str | None,
    threshold: float | Literal["default"] | None,
) -> Watch:
    """The watch with these examples, this filter and this threshold. None changes nothing."""
    if threshold == "default":
        watch = replace(watch, chosen_threshold=None)
    elif threshold is not None:
        if isinstance(threshold, str) or not 0 <= threshold < math.inf:
            raise UsageError(f"a threshold is 0 or more, and usually under 1, not {threshold!r}")
        watch = replace(watch, chosen_threshold=float(threshold))
    if where is not None:
        parse_filter(where, None, _ExpectedFields(whole.reader))
        watch = replace(watch, where=where or None)
    return watch if like is None else _with_examples(watch, like, whole)


def _with_examples(watch: Watch, like: Sequence[str], whole: WholeSnapshot) -> Watch:
    """The watch with these examples. One that a watch already has may have been deleted since."""
    given = [like] if isinstance(like, str) else like
    ids = tuple(dict.fromkeys(storable_id(str(id)) for id in given))
    if gone := {id for id in ids if not whole.find(id)}:
        for other in stored_watches(whole.root).values():
            if set(other.like) == set(ids):
                return replace(watch, like=ids, example_terms=other.example_terms)
            gone -= set(other.like)
        ids = tuple(id for id in ids if id in gone or whole.find(id))
    return replace(watch, like=ids, example_terms=top_tfidf_terms(whole.reader, ids))


def checked(watch: Watch, reader: Reader) -> Watch:
    """The watch as it can be stored. Raises UsageError if it could never match."""
    name, query = watch.name, watch.query
    if not name.strip() or len(name) > _LONGEST_NAME:
        raise UsageError(f"a watch needs a name, of at most {_LONGEST_NAME:,} characters")
    if len(query) > LONGEST_QUERY:
        raise UsageError(
            f"the watch {name!r} has {len(query):,} characters, and the limit is "
            f"{LONGEST_QUERY:,}: shorten it, or index it and use --like"
        )
    watch = replace(watch, name=storable_id(name), query=storable_id(query))
    compiled = compile_watch(watch, reader, Ranking(mode="keyword"))
    if not (compiled.terms or compiled.condition):
        raise UsageError(
            f"the watch {name!r} has nothing to look for: give it a word that is not a stop word, "
            "or --like or --where"
        )
    if watch.chosen_threshold and not compiled.terms:
        raise UsageError(f"the watch {name!r} has no word to score by: leave out --threshold")
    return watch


class _ExpectedFields(Fields):
    """Fields that include those yet to come, unless a name looks like a known one misspelled."""

    def path(self, name: str) -> str:
        try:
            return super().path(name)
        except UsageError as error:
            known = {*self.kinds_by_path(), *self._reader.settings.types, LABELS, "title"}
            folded = [other.casefold() for other in known]
            if get_close_matches(name.casefold(), folded, 1, _LIKENESS_OF_A_MISSPELLING):
                raise
            notices.warning("the watch is kept, but %s", error)
            return name
