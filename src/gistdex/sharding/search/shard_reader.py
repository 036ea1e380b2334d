"""One shard's side of a search."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from gistdex.errors import StorageError
from gistdex.retrieval.lexicon_reader import Lookups
from gistdex.retrieval.match_reader import Matching
from gistdex.retrieval.reader import LocalReader
from gistdex.search.features import raw_features
from gistdex.store.inverted import field_stats
from gistdex.store.keys import row_of
from gistdex.store.snapshot import Snapshot
from gistdex.store.store import Store

Question = Callable[["ShardReader"], Any]
Ask = Callable[[Mapping[int, Question]], list[Any]]
"""Puts a question to each of some shards, by number. The answers come in the same order."""


class ShardReader(LocalReader):
    def __init__(
        self, snapshot: Snapshot, model: int | None, siblings: Callable[[], Sequence[Store]]
    ) -> None:
        """`model` is the generation that encodes the queries, and None if they are keywords."""
        super().__init__(snapshot)
        self._siblings = siblings
        if model is None:
            self.learned = None
        else:
            require_model(snapshot, model)

    def kinds_by_path(self) -> dict[str, frozenset[str]]:
        return field_stats.kinds_by_path(self.snapshot)

    def families_and_more(self, stems: Sequence[str], lookups: Lookups) -> tuple[Any, ...]:
        families, keys = self.families(stems), lookups.acronyms
        return (
            families,
            self.statistics(term for family in families.values() for term in family),
            self.missing_words(lookups.words),
            self.acronyms(keys, lookups.among) if keys else {},
        )

    def count_terms(self, matching: Matching, terms: Sequence[str]) -> dict[str, int]:
        """How many keyword matches have each of these field terms."""
        matches = self._match_set(matching)
        return {term: len(matches.rows([term])) for term in terms}

    def features_among(
        self,
        root: Path,
        kinds: Mapping[str, frozenset[str]],
        names: Sequence[str],
        keys: np.ndarray,
    ) -> np.ndarray:
        """As `features`, given the whole collection's fields and its log of clicks."""
        return raw_features(self.snapshot, kinds, names, row_of(keys), root)

    def document_frequencies(self, ids: np.ndarray) -> np.ndarray:
        """Those of the whole collection. TF-IDF needs them for every word of every candidate."""
        lexicon = self.snapshot.lexicon
        with ExitStack() as stack:
            shards = [stack.enter_context(store.read()) for store in self._siblings()]
            key = "collection df", *(shard.totals.commit for shard in shards)
            df = self.snapshot.remember(key, lambda: np.full(lexicon.last_id() + 1, -1))
            unread = np.unique(ids[df[ids] < 0])
            terms = lexicon.terms(unread)
            df[unread] = np.sum([_frequencies(shard, terms) for shard in shards], axis=0)
        return df[ids]


def has_model(snapshot: Snapshot, generation: int) -> bool:
    """Whether a shard's codes come from the root's model of this generation."""
    return bool(snapshot.learned) and snapshot.settings.root_model == generation


def require_model(snapshot: Snapshot, generation: int) -> None:
    if not has_model(snapshot, generation):
        raise StorageError(
            f"the shard {snapshot.folder} has another model than its index: try again, "
            "and if no learn was running, run gistdex check --repair"
        )


def _frequencies(shard: Snapshot, terms: Sequence[str]) -> list[int]:
    return [term.df if term else 0 for term in map(shard.lexicon.get, terms)]
