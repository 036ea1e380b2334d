"""The steps of a search that need the stored data. Fusing and cutting happen above them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from gistdex.codes.probe import Probe
from gistdex.retrieval import features
from gistdex.retrieval.closeness import CloseQuery, close_scores
from gistdex.retrieval.lexical import LEXICAL_SCORES, Matches, QueryTerms, Texts, bm25_idf
from gistdex.retrieval.plan import Candidates, Counts, Plan, Statistics
from gistdex.store import census
from gistdex.store.analyses import PASSAGE_BITS, Analyses
from gistdex.store.conditions import Phrase, all_of, any_of
from gistdex.store.learned import Learned
from gistdex.store.lexicon import Spelling, Term
from gistdex.store.rows import Stored
from gistdex.store.selection import select
from gistdex.store.snapshot import Snapshot
from gistdex.text.analyzer import Analyzer
from gistdex.text.corpus import offsets_of

_REMEMBERED_TERMS = 100_000
_SPARED_WORTH, _LONG_POSTINGS = 0.15, 300


class Shard(Protocol):
    """One index, or several that answer as one. Keys mean something only to the shard."""

    analyzer: Analyzer
    learned: Learned | None
    settings: Mapping[str, Any]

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

    def count(self, plan: Plan, paths: Sequence[str], limit: int) -> Counts:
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


class LocalShard:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.analyzer = snapshot.analyzer
        self.learned = snapshot.learned
        self.settings: Mapping[str, Any] = snapshot.settings
        self._terms: dict[str, Term | None] = snapshot.remember("terms", dict)

    def statistics(self, terms: Iterable[str]) -> Statistics:
        totals = self.snapshot.totals
        return Statistics(totals.documents, totals.passages, totals.tokens, self._own(terms))

    def candidates(self, plan: Plan, depth: int) -> Candidates:
        probe = self._probe(plan)
        by_keyword = by_code = np.empty(0, np.int64)
        snapshot = self.snapshot
        among = plan.condition and select(snapshot, plan.condition)
        if plan.by_keyword:
            top = among.top_by_keyword if among else snapshot.keywords.top
            by_keyword = top(self._nominating_weights(plan, depth), depth)
        if among and plan.listing and len(by_keyword) < depth and (plan.by_keyword or not probe):
            by_keyword = np.union1d(by_keyword, among.rows[:depth])
        if probe:
            forward = snapshot.forward
            keys = among.top_by_code(forward, probe, depth) if among else forward.top(probe, depth)
            by_code = keys >> PASSAGE_BITS
        complete = max(len(by_keyword), len(by_code)) < depth
        found = filter(None, map(snapshot.rows.find, plan.also))
        also = np.array([row for row in found if not among or among.mask[row]], np.int64)
        return self._scored(plan, probe, np.concatenate([by_keyword, by_code, also]), complete)

    def score(self, plan: Plan, keys: np.ndarray) -> Candidates:
        return self._scored(plan, self._probe(plan), keys >> PASSAGE_BITS, complete=True)

    def fetch(self, keys: np.ndarray) -> list[Stored]:
        return self.snapshot.rows.stored(keys >> PASSAGE_BITS)

    def example(self, document_id: str) -> tuple[list[str], np.ndarray | None]:
        rows = self.snapshot.rows.require([document_id])
        corpus = self.snapshot.rows.corpus(rows, whole=True)
        terms = [corpus.terms[token] for token in corpus.tokens.tolist()]
        forward = self.snapshot.forward
        positions, _ = forward.positions(rows)
        if not self.learned or not len(positions):
            return terms, None
        if len(positions) == 1:
            return terms, forward.codes[positions[0]]
        return terms, self.learned.coder.encode(forward.mean_vectors(rows, self.learned.coder))[0]

    def field_paths(self) -> Iterable[str]:
        return census.kinds_by_path(self.snapshot).keys()

    def field_kinds(self, path: str) -> frozenset[str]:
        return census.kinds_at(self.snapshot, path)

    def count(self, plan: Plan, paths: Sequence[str], limit: int) -> Counts:
        words = None if plan.listing else any_of(Phrase((term,)) for term in plan.weights)
        matching = all_of([words, plan.condition]) if words or plan.listing else None
        return Counts(*census.count_values(self.snapshot, matching, paths, limit))

    def feature_names(self) -> frozenset[str]:
        return features.feature_names(census.kinds_by_path(self.snapshot))

    def features(self, names: Sequence[str], keys: np.ndarray) -> np.ndarray:
        kinds = census.kinds_by_path(self.snapshot)
        return features.raw_features(self.snapshot, kinds, names, keys >> PASSAGE_BITS)

    def missing_words(self, words: Sequence[str]) -> list[str]:
        return self.snapshot.lexicon.missing_words(words)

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

    def _nominating_weights(self, plan: Plan, depth: int) -> dict[int, float]:
        """tantivy applies this shard's idf, so among several the weights put that right."""
        own, whole = self._own(plan.weights), plan.statistics
        if plan.near is not None and not plan.condition:
            own = _without_the_commonest(own, plan, depth)
        weights = {term.id: plan.weights[name] for name, term in own.items()}
        if whole.documents != (documents := self.snapshot.totals.documents):
            for name, term in own.items():
                wanted = bm25_idf(np.array(whole.terms[name].df), whole.documents)
                weights[term.id] *= float(wanted / bm25_idf(np.array(term.df), documents))
        return weights

    def _own(self, terms: Iterable[str]) -> dict[str, Term]:
        """Those that this shard holds. Searches of one revision share what they have looked up."""
        known, names = self._terms, list(terms)
        if unread := [name for name in names if name not in known]:
            if len(known) > _REMEMBERED_TERMS:
                known = {name: known[name] for name in names if name in known}
            known.update(dict.fromkeys(unread) | self.snapshot.lexicon.look_up(unread))
        return {name: term for name in names if (term := known[name])}

    def _probe(self, plan: Plan) -> Probe | None:
        if self.learned and plan.vector is not None:
            return self.learned.probe(plan.vector)
        if self.learned and plan.like is not None:
            return self.learned.likeness(plan.like)
        return None

    def _scored(
        self, plan: Plan, probe: Probe | None, rows: np.ndarray, complete: bool
    ) -> Candidates:
        wanted = set(rows.tolist())
        if plan.exclude is not None:
            wanted.discard(self.snapshot.rows.find(plan.exclude))
        analyses = self.snapshot.rows.analyses(np.array(sorted(wanted), np.int64))
        if plan.passages:
            keys, ids = analyses.passage_keys, [analyses.ids[i] for i in analyses.passage_owners]
        else:
            keys, ids = analyses.rows << PASSAGE_BITS, list(analyses.ids)
        keyword, lexical = self._keyword_scores(plan, analyses, len(keys))
        semantic, codes = self._semantic_scores(plan, probe, analyses.rows, keys)
        ordinary = self.learned.ordinary_score(probe) if probe and self.learned else 0.0
        return Candidates(keys, ids, keyword, lexical, semantic, codes, ordinary, complete)

    def _semantic_scores(
        self, plan: Plan, probe: Probe | None, rows: np.ndarray, keys: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each key, the score of its best code, and that code."""
        semantic = np.full(len(keys), np.nan)
        if not probe:
            return semantic, np.empty((len(keys), 0), np.uint8)
        forward = self.snapshot.forward
        positions, counts = forward.positions(rows)
        found = forward.codes[positions]
        scores = probe.score(found) if len(found) else np.empty(0)
        if plan.passages:
            coded = keys.searchsorted(forward.keys[positions])
        else:
            coded = counts.nonzero()[0]
            if len(coded) < len(found):
                order = np.lexsort((-scores, np.repeat(coded, counts[coded])))
                best = order[offsets_of(counts)[coded]]
                scores, found = scores[best], found[best]
        codes = np.zeros((len(keys), found.shape[1]), np.uint8)
        semantic[coded], codes[coded] = scores, found
        return semantic, codes

    def _keyword_scores(
        self, plan: Plan, analyses: Analyses, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The plain score, and the one to fuse."""
        near = [name for others in (plan.near or {}).values() for name, _ in others]
        totals, held = plan.statistics, self._own([*plan.weights, *near])
        if not (count and held):
            return np.zeros(count), np.zeros(count)
        texts = Texts(
            analyses.tokens,
            analyses.passage_offsets if plan.passages else analyses.offsets,
            totals.documents,
            totals.tokens,
            totals.tokens / (totals.passages if plan.passages else totals.documents),
            self.document_frequencies,
            analyses.passage_title_lengths if plan.passages else analyses.title_lengths,
        )
        if plan.near is not None:
            close = CloseQuery.of(
                plan.terms, plan.weights, plan.near, totals.terms, held, totals.documents
            )
            matches = Matches(close.words, texts)
            return LEXICAL_SCORES[plan.lexical](matches), close_scores(close, matches)
        known = sorted(
            (term.id, plan.weights[name], totals.terms[name].df, totals.terms[name].cf)
            for name, term in held.items()
        )
        query = QueryTerms(*map(np.array, zip(*known, strict=True)))
        scores = LEXICAL_SCORES[plan.lexical](Matches(query, texts))
        return scores, scores

    def document_frequencies(self, ids: np.ndarray) -> np.ndarray:
        lexicon = self.snapshot.lexicon
        df = self.snapshot.remember("df", lambda: np.full(lexicon.last_id() + 1, -1))
        unread = np.unique(ids[df[ids] < 0])
        df[unread] = lexicon.document_frequencies(unread)
        return df[ids]


def _without_the_commonest(own: dict[str, Term], plan: Plan, depth: int) -> dict[str, Term]:
    """Words with long postings and little worth take most of the time, and change few nominees.

    They still count when the nominees are scored.
    """
    documents, counted = plan.statistics.documents, plan.statistics.terms
    worth = {
        t: weight * math.log1p(documents / counted[t].df) for t, weight in plan.weights.items()
    }
    spare, kept = _SPARED_WORTH * sum(worth.values()), dict(own)
    for name in sorted(own, key=worth.__getitem__):
        spare -= worth[name]
        if spare < 0 or own[name].df < _LONG_POSTINGS * depth:
            break
        del kept[name]
    return kept if any(term.df > 2 * depth for term in kept.values()) else own
