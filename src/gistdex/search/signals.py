"""All that the learned ranker weighs, as a column each."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gistdex.retrieval.plan import Candidates
from gistdex.retrieval.ranking.fusion import DEFAULT_KEYWORD_WEIGHT
from gistdex.retrieval.ranking.idf import bm25_idf
from gistdex.retrieval.reader import LocalReader
from gistdex.search.boosts import ScaledFeatures
from gistdex.search.lexical import Matches, QueryTerms, Texts, lm_terms
from gistdex.search.paging import PagedRanking
from gistdex.search.query_log import NeighbourVotes, QueryLog
from gistdex.store.keys import row_of
from gistdex.text.terms import QUALIFIER

FEATURE = "feature "
"""Starts the name of a signal that `--boost` takes too."""
_WORDS = "language model", "words held", "words in title", "proximity", "length"


class Signals:
    """Of one query. Scores are scaled by their best in the head, so that queries compare."""

    def __init__(
        self,
        reader: LocalReader,
        paged: PagedRanking,
        query_log: QueryLog,
        votes: NeighbourVotes,
        shift: np.ndarray | None,
        features: Sequence[str],
    ) -> None:
        self._reader, self._plan, self._head = reader, paged.plan, paged.head
        self._query_log, self._votes, self._shift = query_log, votes, shift
        self._fusion = paged.fusion_at(DEFAULT_KEYWORD_WEIGHT)
        self._feature_names = features
        self._features = ScaledFeatures(reader, features, paged.head)
        self._words_of_head = self._words(paged.head)

    def of(self, candidates: Candidates) -> dict[str, np.ndarray]:
        fusion, head = self._fusion, self._head
        words = self._words_of_head if candidates is head else self._words(candidates)
        most, total = (_by_id(values, candidates) for values in self._votes)
        times = _by_id(self._query_log.times_relevant, candidates)
        features = zip(self._feature_names, self._features.of(candidates).T, strict=True)
        return {
            "hybrid": fusion.scores(candidates),
            "keyword": _scaled(candidates.keyword, head.keyword),
            "semantic": replace(fusion, keyword_weight=0, leaders=None, window_share=0).scores(
                candidates
            ),
            "tuned words": self._shifted(candidates),
            **words,
            "language model": _scaled(words[_WORDS[0]], self._words_of_head[_WORDS[0]]),
            "nearest query": most,
            "very near query": most**3,
            "near queries": np.log1p(total),
            "ever relevant": np.minimum(times, 1),
            "times relevant": np.log1p(times),
            **{FEATURE + name: column for name, column in features},
        }

    def _shifted(self, candidates: Candidates) -> np.ndarray:
        """The part of the semantic score that tuning added, which a weight can undo or stress."""
        learned = self._reader.learned
        if self._shift is None or not learned:
            return np.zeros(len(candidates))
        lifts = (candidates.vectors - learned.centre) @ self._shift
        return np.where(np.isnan(candidates.semantic), 0, lifts)

    def _words(self, candidates: Candidates) -> dict[str, np.ndarray]:
        reader, weights, totals = self._reader, self._plan.weights, self._plan.statistics
        held, stems = totals.terms, (term for term in weights if QUALIFIER not in term)
        known = sorted((held[t].id, weights[t], held[t].df, held[t].cf) for t in stems)
        if not (known and len(candidates)):
            return dict.fromkeys(_WORDS, np.zeros(len(candidates)))
        analyses = reader.snapshot.rows.analyses(row_of(candidates.keys))
        texts = Texts(
            analyses.tokens,
            analyses.offsets,
            totals.documents,
            totals.tokens,
            totals.tokens / totals.documents,
            reader.document_frequencies,
        )
        query = QueryTerms(*map(np.array, zip(*known, strict=True)))
        matches = Matches(query, texts)
        worth = query.weights * bm25_idf(query.df, totals.documents)
        worth /= worth.sum()

        def share_held(counted: np.ndarray) -> np.ndarray:
            pairs = np.unique(matches.owners[counted] * len(worth) + matches.terms[counted])
            return matches.by_text(pairs // len(worth), worth[pairs % len(worth)])

        owners, _, likelihoods = lm_terms(matches)
        places = matches.places - texts.offsets[matches.owners]
        columns = (
            matches.by_text(owners, likelihoods),
            share_held(places >= 0),
            share_held(places < analyses.title_lengths[matches.owners]),
            _proximity(matches, worth),
            np.log((1 + texts.lengths) / (1 + texts.mean_length)),
        )
        return dict(zip(_WORDS, columns, strict=True))


def _proximity(matches: Matches, worth: np.ndarray) -> np.ndarray:
    """Each two different query terms in succession add their worth over the squared distance."""
    owners, terms = matches.owners, matches.terms
    first = ((owners[:-1] == owners[1:]) & (terms[:-1] != terms[1:])).nonzero()[0]
    distances = matches.places[first + 1] - matches.places[first]
    closeness = (worth[terms[first]] + worth[terms[first + 1]]) / distances**2
    return np.log1p(matches.by_text(owners[first], closeness))


def _by_id(values: dict[str, float] | dict[str, int], candidates: Candidates) -> np.ndarray:
    return np.array([values.get(id, 0) for id in candidates.ids], float)


def _scaled(scores: np.ndarray, of_head: np.ndarray) -> np.ndarray:
    return scores / (of_head.max(initial=0) or 1)
