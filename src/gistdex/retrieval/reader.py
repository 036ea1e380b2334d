"""The steps of a search that need the stored data. Fusing and cutting happen above them."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np

from gistdex.retrieval.candidates import candidate_query_weights, side_by_side
from gistdex.retrieval.plan import Candidates, FacetCounts, Plan, Statistics
from gistdex.retrieval.ranking import features
from gistdex.retrieval.ranking.scoring import Scoring
from gistdex.store.conditions import Phrase, all_of, any_of
from gistdex.store.inverted import field_stats
from gistdex.store.inverted.filter import filter_bitmap
from gistdex.store.keys import PASSAGE_BITS
from gistdex.store.settings import Settings
from gistdex.store.snapshot import Snapshot
from gistdex.store.sqlite.documents import Stored
from gistdex.store.sqlite.lexicon import Spelling, Term
from gistdex.store.vectors.model import TrainedModel
from gistdex.text.analyzer import Analyzer

_REMEMBERED_TERMS = 100_000
_WORTH_A_THREAD = 100_000


class IndexReader(Protocol):
    """One index, or several that answer as one. Keys mean something only to the shard."""

    analyzer: Analyzer
    learned: TrainedModel | None
    settings: Settings

    def statistics(self, terms: Iterable[str]) -> Statistics: ...

    def candidates(self, plan: Plan, depth: int) -> Candidates:
        """The union of the `depth` best by keyword and by code, each scored in both ways."""

    def score(self, plan: Plan, keys: np.ndarray) -> Candidates:
        """The documents that hold these passages, or with `plan.passages` all their passages."""

    def fetch(self, keys: np.ndarray) -> list[Stored]: ...

    def example(self, document_id: str) -> tuple[list[str], np.ndarray | None]:
        """A document's terms, and the code of its passages' mean if it has one."""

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


class LocalReader:
    def __init__(self, snapshot: Snapshot, *, has_spare_core: bool = False) -> None:
        self.snapshot, self.has_spare_core = snapshot, has_spare_core
        self.analyzer = snapshot.analyzer
        self.learned = snapshot.learned
        self.settings = snapshot.settings
        self._terms: dict[str, Term | None] = snapshot.remember("terms", dict)

    def statistics(self, terms: Iterable[str]) -> Statistics:
        totals = self.snapshot.totals
        return Statistics(totals.documents, totals.passages, totals.tokens, self._own(terms))

    def candidates(self, plan: Plan, depth: int) -> Candidates:
        snapshot, none = self.snapshot, np.empty(0, np.int64)
        among = plan.condition and filter_bitmap(snapshot, plan.condition)
        own, documents = self._own(plan.weights), snapshot.totals.documents

        def from_postings() -> np.ndarray:
            top = among.top_by_keyword if among else snapshot.keywords.top
            return top(candidate_query_weights(plan, own, documents, depth), depth)

        def from_codes() -> tuple[Scoring, np.ndarray]:
            scoring = self._scoring(plan)
            if not (scorer := scoring.scorer):
                return scoring, none
            code_store = snapshot.code_store
            keys = (
                among.top_by_code(code_store, scorer, depth)
                if among
                else code_store.top(scorer, depth)
            )
            return scoring, keys >> PASSAGE_BITS

        is_hybrid = plan.by_keyword and (plan.vector is not None or plan.like is not None)
        if is_hybrid and self.has_spare_core and documents > _WORTH_A_THREAD:
            by_keyword, scanned = side_by_side(from_postings, from_codes)
        else:
            by_keyword = from_postings() if plan.by_keyword else none
            scanned = from_codes()
        scoring, by_code = scanned
        lists = plan.listing and (plan.by_keyword or not scoring.scorer)
        if among and lists and len(by_keyword) < depth:
            by_keyword = np.union1d(by_keyword, among.rows[:depth])
        complete = max(len(by_keyword), len(by_code)) < depth
        found = filter(None, map(snapshot.rows.find, plan.also))
        also = np.array([row for row in found if not among or among.mask[row]], np.int64)
        return scoring.candidates(np.concatenate([by_keyword, by_code, also]), complete)

    def score(self, plan: Plan, keys: np.ndarray) -> Candidates:
        return self._scoring(plan).candidates(keys >> PASSAGE_BITS, complete=True)

    def fetch(self, keys: np.ndarray) -> list[Stored]:
        return self.snapshot.rows.stored(keys >> PASSAGE_BITS)

    def example(self, document_id: str) -> tuple[list[str], np.ndarray | None]:
        rows = self.snapshot.rows.require([document_id])
        corpus = self.snapshot.rows.corpus(rows, whole=True)
        terms = [corpus.terms[token] for token in corpus.tokens.tolist()]
        code_store = self.snapshot.code_store
        positions, _ = code_store.positions(rows)
        if not self.learned or not len(positions):
            return terms, None
        if len(positions) == 1:
            return terms, code_store.codes[positions[0]]
        return terms, self.learned.codec.encode(code_store.mean_vectors(rows, self.learned.codec))[
            0
        ]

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

    def _own(self, terms: Iterable[str]) -> dict[str, Term]:
        """Those that this shard holds. Searches of one revision share what they have looked up."""
        known, names = self._terms, list(terms)
        if unread := [name for name in names if name not in known]:
            if len(known) > _REMEMBERED_TERMS:
                known = {name: known[name] for name in names if name in known}
            known.update(dict.fromkeys(unread) | self.snapshot.lexicon.look_up(unread))
        return {name: term for name in names if (term := known[name])}

    def _scoring(self, plan: Plan) -> Scoring:
        near = [name for others in (plan.near or {}).values() for name, _ in others]
        held = self._own([*plan.weights, *near])
        return Scoring(plan, self.snapshot, self.learned, held, self.document_frequencies)

    def document_frequencies(self, ids: np.ndarray) -> np.ndarray:
        lexicon = self.snapshot.lexicon
        df = self.snapshot.remember("df", lambda: np.full(lexicon.last_id() + 1, -1))
        unread = np.unique(ids[df[ids] < 0])
        df[unread] = lexicon.document_frequencies(unread)
        return df[ids]
