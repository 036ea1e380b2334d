"""All that the learned ranker weighs, as a column each."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gistdex.engine import Candidates, Fusion
from gistdex.engine.plan import DEFAULTS
from gistdex.search.features import ScaledFeatures
from gistdex.search.lexical import scores_of
from gistdex.search.paging import PagedRanking
from gistdex.search.query_log import NeighbourVotes, QueryLog
from gistdex.store.reader import Reader
from gistdex.text.terms import QUALIFIER

FEATURE = "feature "
"""Starts the name of a signal that `--boost` takes too."""
_WORDS = "language model", "words held", "words in title", "proximity", "length"


class Signals:
    """The signals of one query. Scores are scaled by their best, so that queries compare."""

    def __init__(
        self,
        reader: Reader,
        paged: PagedRanking,
        query_log: QueryLog,
        votes: NeighbourVotes,
        shift: np.ndarray | None,
        features: Sequence[str],
    ) -> None:
        self._reader, self._plan, self._head = reader, paged.plan, paged.head
        self._query_log, self._votes, self._shift = query_log, votes, shift
        self._hybrid = Fusion(paged.head, paged.plan, DEFAULTS.keyword_weight).scores
        if paged.structure:
            self._hybrid = paged.structure.around(self._hybrid, paged.head)
        self._by_meaning = Fusion(paged.head, replace(paged.plan, extended=False), 0)
        self._feature_names = features
        self._features = ScaledFeatures(reader, features, paged.head)
        self._words_of_head = self._words(paged.head)

    def of(self, candidates: Candidates) -> dict[str, np.ndarray]:
        head = self._head
        words = self._words_of_head if candidates is head else self._words(candidates)
        most, total = (_by_id(values, candidates) for values in self._votes)
        times = _by_id(self._query_log.times_relevant, candidates)
        features = zip(self._feature_names, self._features.of(candidates).T, strict=True)
        return {
            "hybrid": np.asarray(self._hybrid(candidates)),
            "keyword": _scaled(np.asarray(candidates.keyword), np.asarray(head.keyword)),
            "semantic": self._plan.understood * np.asarray(self._by_meaning.scores(candidates)),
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
        if self._shift is None or not candidates.dimensions:
            return np.zeros(len(candidates))
        return np.reshape(candidates.vectors(), (-1, candidates.dimensions)) @ self._shift

    def _words(self, candidates: Candidates) -> dict[str, np.ndarray]:
        weights, totals = self._plan.weights, self._plan.statistics
        stems = {term: place for place, term in enumerate(t for t in weights if QUALIFIER not in t)}
        if not (stems and len(candidates)):
            return dict.fromkeys(_WORDS, np.zeros(len(candidates)))
        found = self._reader.corpus(candidates.rows)
        texts, df = found.whole, np.array([totals.terms[term].df for term in stems])
        idf = np.log1p((totals.documents - df + 0.5) / (df + 0.5)) * [
            weights[term] for term in stems
        ]
        idf /= idf.sum()
        # For each occurrence of a query's term: which that is, its text, and its place in that.
        terms = np.array([stems.get(term, -1) for term in texts.terms], int)[texts.tokens]
        at = np.flatnonzero(terms >= 0)
        terms, owners = terms[at], texts.offsets.searchsorted(at, "right") - 1
        places = at - texts.offsets[owners]

        def share_held(counted: np.ndarray) -> np.ndarray:
            holders, held = np.divmod(
                np.unique(owners[counted] * len(idf) + terms[counted]), len(idf)
            )
            return np.bincount(holders, idf[held], len(texts))

        # Each two different terms in succession add their idf over the squared distance.
        first = np.flatnonzero((owners[:-1] == owners[1:]) & (terms[:-1] != terms[1:]))
        closeness = (idf[terms[first]] + idf[terms[first + 1]]) / (at[first + 1] - at[first]) ** 2
        columns = (
            scores_of(self._reader, texts, weights, "lm"),
            share_held(places >= 0),
            share_held(places < found.title_lengths[owners]),
            np.log1p(np.bincount(owners[first], closeness, len(texts))),
            np.log((1 + texts.lengths) / (1 + totals.length / totals.documents)),
        )
        return dict(zip(_WORDS, columns, strict=True))


def _by_id(values: dict[str, float] | dict[str, int], candidates: Candidates) -> np.ndarray:
    return np.array([values.get(id, 0) for id in candidates.ids], float)


def _scaled(scores: np.ndarray, of_head: np.ndarray) -> np.ndarray:
    return scores / (of_head.max(initial=0) or 1)
