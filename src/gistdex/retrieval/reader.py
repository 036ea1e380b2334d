"""The steps of a search that need the stored data. Fusing and cutting happen above them."""

from collections.abc import Collection
from typing import Protocol

import numpy as np

from gistdex.engine.conditions import Condition
from gistdex.retrieval.candidates import CandidateSource
from gistdex.retrieval.field_reader import FieldReader, LocalFields
from gistdex.retrieval.lexicon_reader import LexiconReader, LocalLexicon
from gistdex.retrieval.match_reader import LocalMatches, Matching, MatchReader
from gistdex.store.inverted.match_summary import MatchSummary
from gistdex.store.keys import row_of
from gistdex.store.settings import Settings
from gistdex.store.snapshot import Snapshot
from gistdex.store.sqlite.stored import Stored
from gistdex.text.analyzer import Analyzer


class IndexReader(CandidateSource, MatchReader, LexiconReader, FieldReader, Protocol):
    """One index, or several that answer as one. Keys mean something only to their reader."""

    analyzer: Analyzer
    settings: Settings

    def fetch(self, keys: np.ndarray) -> list[Stored]:
        """The document of each passage. Passages of one document share one copy of it."""

    def summary_and_documents(
        self,
        matching: Matching,
        filter: Condition | None,
        terms: Collection[str],
        keys: np.ndarray,
        shown: np.ndarray,
    ) -> tuple[MatchSummary, list[Stored]]:
        """`LocalMatches.summary` of the `keys`, and `fetch` of those `shown`, in one step."""


class LocalReader(LocalMatches, LocalLexicon, LocalFields):
    """The `IndexReader` of one snapshot."""

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot)
        self.analyzer = snapshot.analyzer
        self.settings = snapshot.settings

    def summary_and_documents(
        self,
        matching: Matching,
        filter: Condition | None,
        terms: Collection[str],
        keys: np.ndarray,
        shown: np.ndarray,
    ) -> tuple[MatchSummary, list[Stored]]:
        return self.summary(matching, filter, terms, keys), self.fetch(shown)

    def fetch(self, keys: np.ndarray) -> list[Stored]:
        rows = row_of(keys)
        distinct = list(dict.fromkeys(rows.tolist()))
        if len(distinct) == len(rows):
            return self.snapshot.rows.stored(rows)
        found = dict(zip(distinct, self.snapshot.rows.stored(np.array(distinct)), strict=False))
        return [found[row] for row in rows.tolist() if row in found]
