"""The steps of a search that need the stored data. Fusing and cutting happen above them."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np

from gistdex.retrieval.candidates import CandidateSource, LocalCandidates
from gistdex.retrieval.plan import FacetCounts, Plan
from gistdex.retrieval.ranking import features
from gistdex.store.conditions import Phrase, all_of, any_of
from gistdex.store.inverted import field_stats
from gistdex.store.keys import PASSAGE_BITS
from gistdex.store.settings import Settings
from gistdex.store.snapshot import Snapshot
from gistdex.store.sqlite.documents import Stored
from gistdex.store.sqlite.lexicon import Spelling
from gistdex.text.analyzer import Analyzer

_REMEMBERED_TERMS = 100_000


class IndexReader(CandidateSource, Protocol):
    """One index, or several that answer as one. Keys mean something only to the shard."""

    analyzer: Analyzer
    settings: Settings

    def fetch(self, keys: np.ndarray) -> list[Stored]: ...

    def field_paths(self) -> Iterable[str]: ...

    def field_kinds(self, path: str) -> frozenset[str]:
        """The kinds of value that the field has had, as `fieldterms` names them."""

    def count(self, plan: Plan, paths: Sequence[str], limit: int) -> FacetCounts:
        """With at least the `limit` commonest values of each field."""

    def feature_names(self) -> frozenset[str]: ...

    def features(self, names: Sequence[str], keys: np.ndarray) -> np.ndarray:
        """(keys, names), unscaled, and NaN where missing."""

    def missing_words(self, words: Sequence[str]) -> list[str]: ...

    def spellings(self, words: Sequence[str]) -> list[Spelling]:
        """Those of the words that the collection uses."""

    def spellings_near(self, word: str, start: str) -> list[Spelling]:
        """The collection's words that start so, within two edits of this one."""

    def initials(self) -> str:
        """The characters that start the collection's words."""

    def terms_starting(self, start: str, limit: int) -> dict[str, int]:
        """The commonest terms of the words that start so, with their df."""

    def acronyms(self, keys: Sequence[str]) -> dict[str, dict[str, int]]:
        """For the terms of an acronym or a meaning, how often each other side is defined."""


class LocalReader(LocalCandidates):
    def __init__(self, snapshot: Snapshot, *, has_spare_core: bool = False) -> None:
        super().__init__(snapshot, has_spare_core=has_spare_core)
        self.analyzer = snapshot.analyzer
        self.settings = snapshot.settings

    def fetch(self, keys: np.ndarray) -> list[Stored]:
        return self.snapshot.rows.stored(keys >> PASSAGE_BITS)

    def field_paths(self) -> Iterable[str]:
        return field_stats.kinds_by_path(self.snapshot).keys()

    def field_kinds(self, path: str) -> frozenset[str]:
        return field_stats.kinds_at(self.snapshot, path)

    def count(self, plan: Plan, paths: Sequence[str], limit: int) -> FacetCounts:
        words = None if plan.listing else any_of(Phrase((term,)) for term in plan.weights)
        matching = all_of([words, plan.condition]) if words or plan.listing else None
        return FacetCounts(*field_stats.count_values(self.snapshot, matching, paths, limit))

    def feature_names(self) -> frozenset[str]:
        return features.feature_names(field_stats.kinds_by_path(self.snapshot))

    def features(self, names: Sequence[str], keys: np.ndarray) -> np.ndarray:
        kinds = field_stats.kinds_by_path(self.snapshot)
        return features.raw_features(self.snapshot, kinds, names, keys >> PASSAGE_BITS)

    def missing_words(self, words: Sequence[str]) -> list[str]:
        met: set[str] = self.snapshot.remember("words", set)
        if not (new := [word for word in words if word not in met]):
            return []
        missing = self.snapshot.lexicon.missing_words(new)
        if len(met) < _REMEMBERED_TERMS:
            met.update(set(new).difference(missing))
        return missing

    def spellings(self, words: Sequence[str]) -> list[Spelling]:
        return self.snapshot.lexicon.spellings(words)

    def spellings_near(self, word: str, start: str) -> list[Spelling]:
        from rapidfuzz.distance import OSA

        found = self.snapshot.lexicon.spellings_starting(start, len(word) - 2, len(word) + 2)
        return [spelling for spelling in found if OSA.distance(word, spelling.word) <= 2]

    def initials(self) -> str:
        return self.snapshot.remember("initials", self.snapshot.lexicon.initials)

    def terms_starting(self, start: str, limit: int) -> dict[str, int]:
        return self.snapshot.lexicon.commonest_starting(start, limit)

    def acronyms(self, keys: Sequence[str]) -> dict[str, dict[str, int]]:
        return self.snapshot.lexicon.acronyms(keys)
