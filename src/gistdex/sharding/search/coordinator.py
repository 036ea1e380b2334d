"""Many shards that answer as one: each step of a search is scattered, and the answers are merged.

A key here is a shard's own key with its row r replaced by r x shards + the shard's number.
"""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from operator import methodcaller
from typing import Any

import numpy as np

from gistdex.deadline import checkpoint
from gistdex.engine.conditions import Condition
from gistdex.errors import StorageError, UsageError
from gistdex.retrieval.lexicon_reader import Lookups
from gistdex.retrieval.match_reader import LazyCounts, Matching
from gistdex.retrieval.plan import Candidates, Plan, Statistics
from gistdex.search.features import PAGERANK, feature_names
from gistdex.search.usages import Count, Usage
from gistdex.sharding.layout import Layout
from gistdex.sharding.search.known_terms import KnownTerms
from gistdex.sharding.search.merge import (
    MergedSummary,
    commonest,
    merged_candidates,
    merged_statistics,
    merged_usages,
    summed,
    summed_counts,
)
from gistdex.sharding.search.shard_reader import Ask
from gistdex.store.inverted.field_order import Column, Order, Placed, first_in_order
from gistdex.store.inverted.match_summary import MatchSummary
from gistdex.store.keys import Integers, passage_key, place_of, row_of
from gistdex.store.model import TrainedModel
from gistdex.store.settings import Settings
from gistdex.store.sqlite.lexicon import Spelling, Term
from gistdex.store.sqlite.stored import Stored
from gistdex.text.analyzer import Analyzer

_LEAST_SAMPLE = 25
_CANDIDATES_PER_PLACE = 10
"""For the collection's k commonest of something, each shard names this many times k."""


class MultiShardReader:
    """The `IndexReader` of all the shards of an index."""

    def __init__(
        self,
        layout: Layout,
        ask: Ask,
        analyzer: Analyzer,
        learned: TrainedModel | None,
        settings: Settings,
    ) -> None:
        self._layout, self._ask = layout, ask
        self.analyzer, self.learned, self.settings = analyzer, learned, settings
        self._kinds: dict[str, frozenset[str]] = {}
        self._terms = KnownTerms()
        self._expected = Lookups()
        self._is_missing: dict[str, bool] = {}
        self._acronyms: dict[Condition | None, dict[str, dict[str, int]]] = {}
        self._memos: dict[str, dict[Any, Any]] = {}

    # Ranking

    def statistics(self, terms: Iterable[str]) -> Statistics:
        names = list(terms)
        if (unknown := self._terms.unknown(names)) or not self._terms.totals:
            self._terms.note(unknown, merged_statistics(self._ask_all("statistics", unknown)))
        return self._terms.statistics(names)

    def candidates(self, plan: Plan, depth: int) -> Candidates:
        parts = self._ask_all("candidates", plan, self._share(depth, plan.statistics))
        return self._merged(dict(enumerate(parts)))

    def score(self, plan: Plan, keys: np.ndarray) -> Candidates:
        return self._merged(self._ask_holders(keys, "score", plan))

    def fetch(self, keys: np.ndarray) -> list[Stored]:
        return self._by_key(keys, "fetch")

    def example(self, document_id: str) -> tuple[list[str], np.ndarray | None]:
        home = self._layout.number_of(document_id)
        return self._ask({home: methodcaller("example", document_id)})[0]

    # Matches

    def counts(self, asked: Sequence[Matching]) -> LazyCounts:
        return partial(summed_counts, self._ask_all("counts", asked))

    def count_values(
        self, matching: Matching, paths: Sequence[str], limit: int
    ) -> Mapping[str, Mapping[str, int]]:
        """The leading values are counted again where a shard's list may have cut them off."""
        candidates = _CANDIDATES_PER_PLACE * limit
        parts = self._ask_all("count_values", matching, paths, candidates)
        values = {p: commonest(summed(part[p] for part in parts), limit) for p in paths}
        recounts = {}
        for number, part in enumerate(parts):
            cut = [path for path in paths if len(part[path]) >= candidates]
            if unseen := [t for p in cut for t in values[p] if t not in part[p]]:
                recounts[number] = methodcaller("count_terms", matching, unseen)
        more = summed(self._ask(recounts) if recounts else ())
        return {p: {term: n + more[term] for term, n in values[p].items()} for p in paths}

    def matching_ids(self, matching: Matching) -> list[str]:
        return list(chain.from_iterable(self._ask_all("matching_ids", matching)))

    def sorted_matches(self, matching: Matching, order: Order, limit: int) -> list[Placed]:
        placed = [
            one._replace(key=self._common_key(one.key, number))
            for number, part in enumerate(self._ask_all("sorted_matches", matching, order, limit))
            for one in part
        ]
        return first_in_order(placed, order, limit)

    def column_values(self, column: Column, keys: np.ndarray) -> list[list[str]]:
        return self._by_key(keys, "column_values", column)

    def summary_and_documents(
        self,
        matching: Matching,
        filter: Condition | None,
        terms: Collection[str],
        keys: np.ndarray,
        shown: np.ndarray,
    ) -> tuple[MatchSummary, list[Stored]]:
        (homes, own), (shown_homes, own_shown) = self._homes(keys), self._homes(shown)
        query = matching, filter, terms
        asked = {
            n: methodcaller(
                "summary_and_documents", *query, own[homes == n], own_shown[shown_homes == n]
            )
            for n in self._layout.numbers
        }
        summaries, documents = zip(*self._ask(asked), strict=True)
        found = self._in_order(shown, dict(enumerate(documents)))
        return MergedSummary(summaries, homes.tolist()), found

    def extreme_terms(self, matching: Matching, path: str) -> list[str]:
        return list(chain.from_iterable(self._ask_all("extreme_terms", matching, path)))

    def usages(self, matching: Matching, sample: int, after: str = "") -> dict[Usage, Count]:
        share = max(math.ceil(sample / self._layout.count), min(sample, _LEAST_SAMPLE))
        return merged_usages(self._ask_all("usages", matching, share, after))

    # Fields

    def field_paths(self) -> Iterable[str]:
        return self._kinds_by_path.keys()

    def field_kinds(self, path: str) -> frozenset[str]:
        if path not in self._kinds:
            self._kinds[path] = frozenset().union(*self._ask_all("field_kinds", path))
        return self._kinds[path]

    def feature_names(self) -> frozenset[str]:
        return feature_names(self._kinds_by_path)

    def features(self, names: Sequence[str], keys: np.ndarray) -> np.ndarray:
        kinds = self._kinds_by_path
        if any(name.partition(":")[0] == PAGERANK and name not in kinds for name in names):
            raise UsageError(
                f"a boost by {PAGERANK} does not work on a sharded index, whose links cross "
                "shards: store each document's rank in a field, and boost by that"
            )
        rows = self._by_key(keys, "features_among", self._layout.root, kinds, names)
        return np.array(rows, float).reshape(len(keys), len(names))

    # Words

    def memo(self, name: str) -> dict[Any, Any]:
        return self._memos.setdefault(name, {})

    def expect(self, lookups: Callable[[], Lookups]) -> None:
        self._expected = lookups()

    def families(self, stems: Sequence[str]) -> Mapping[str, Mapping[str, int]]:
        """What a search asks next comes along: the terms' statistics, and what is expected."""
        expected, self._expected = self._expected, Lookups()
        answers = self._ask_all("families_and_more", stems, expected)
        parts, statistics, missing, acronyms = zip(*answers, strict=True)
        self._terms.note(stems, merged := merged_statistics(statistics))
        self._note_missing(expected.words, missing)
        self._note_acronyms(expected.acronyms, expected.among, acronyms)
        df = {name: term.df for name, term in merged.terms.items()}
        return {stem: {name: df[name] for part in parts for name in part[stem]} for stem in stems}

    def terms_containing(self, part: str) -> Mapping[str, Term]:
        parts = self._ask_all("terms_containing", part)
        return merged_statistics([Statistics(0, 0, 0, terms) for terms in parts]).terms

    def missing_words(self, words: Sequence[str]) -> list[str]:
        if new := [word for word in words if word not in self._is_missing]:
            self._note_missing(new, self._ask_all("missing_words", new))
        return [word for word in words if self._is_missing[word]]

    def spellings(self, words: Sequence[str]) -> list[Spelling]:
        return self._recounted(self._ask_all("spellings", words))

    def spellings_near(self, word: str, start: str) -> list[Spelling]:
        return self._recounted(self._ask_all("spellings_near", word, start))

    def initials(self) -> str:
        return self._initials

    def terms_starting(self, start: str, limit: int) -> dict[str, int]:
        candidates = self._ask_all("terms_starting", start, _CANDIDATES_PER_PLACE * limit)
        terms = self.statistics(commonest(summed(candidates), 2 * limit)).terms
        return commonest({name: term.df for name, term in terms.items()}, limit)

    def acronyms(
        self, keys: Sequence[str], among: Condition | None = None
    ) -> dict[str, dict[str, int]]:
        known = self._acronyms.setdefault(among, {})
        if new := [key for key in keys if key not in known]:
            self._note_acronyms(new, among, self._ask_all("acronyms", new, among))
        return {key: known[key] for key in keys if known[key]}

    def _note_missing(self, words: Sequence[str], parts: Sequence[list[str]]) -> None:
        missing = set.intersection(*map(set, parts))
        self._is_missing |= {word: word in missing for word in words}

    def _note_acronyms(
        self, keys: Sequence[str], among: Condition | None, parts: Sequence[Mapping[str, Any]]
    ) -> None:
        known = self._acronyms.setdefault(among, {})
        known |= {key: {} for key in keys}
        for key in set().union(*parts):
            known[key] = summed(part.get(key, {}) for part in parts)

    @cached_property
    def _initials(self) -> str:
        return "".join(sorted(set(chain.from_iterable(self._ask_all("initials")))))

    @cached_property
    def _kinds_by_path(self) -> dict[str, frozenset[str]]:
        kinds: dict[str, frozenset[str]] = {}
        for part in self._ask_all("kinds_by_path"):
            kinds |= {path: own | kinds.get(path, own) for path, own in part.items()}
        return kinds

    def _recounted(self, parts: Sequence[Sequence[Spelling]]) -> list[Spelling]:
        """A term's df includes the shards that have it only in other spellings."""
        found = sorted({(word, term) for word, term, _ in chain.from_iterable(parts)})
        terms = self.statistics({term for _, term in found}).terms if found else {}
        return [Spelling(word, term, terms[term].df) for word, term in found if term in terms]

    # Scattering

    def _ask_all(self, method: str, *arguments: Any) -> list[Any]:
        checkpoint()
        return self._ask(self._layout.each(methodcaller(method, *arguments)))

    def _ask_holders(self, keys: np.ndarray, method: str, *arguments: Any) -> dict[int, Any]:
        """Each shard that has some of the keys is given its own, as the last argument."""
        numbers, own = self._homes(keys)
        holders = np.unique(numbers).tolist() or [0]
        asked = {n: methodcaller(method, *arguments, own[numbers == n]) for n in holders}
        return dict(zip(asked, self._ask(asked), strict=True))

    def _by_key(self, keys: np.ndarray, method: str, *arguments: Any) -> list[Any]:
        """For a method that gives one item for each key."""
        return self._in_order(keys, self._ask_holders(keys, method, *arguments))

    def _homes(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The number of each key's shard, and that shard's own key."""
        rows, numbers = np.divmod(row_of(keys), self._layout.count)
        return numbers, passage_key(rows, place_of(keys))

    def _in_order(self, keys: np.ndarray, answers: Mapping[int, list[Any]]) -> list[Any]:
        if sum(map(len, answers.values())) < len(keys):
            raise StorageError(f"{self._layout.root} was compacted during the search: try again")
        streams = {number: iter(answer) for number, answer in answers.items()}
        return [next(streams[n]) for n in (row_of(keys) % self._layout.count).tolist()]

    def _merged(self, answers: Mapping[int, Candidates]) -> Candidates:
        return merged_candidates(
            [replace(part, keys=self._common_key(part.keys, n)) for n, part in answers.items()]
        )

    def _common_key(self, key: Integers, shard: int) -> Integers:
        return passage_key(row_of(key) * self._layout.count + shard, place_of(key))

    def _share(self, depth: int, totals: Statistics) -> int:
        """How deep a shard must look to find its part of the collection's `depth` best.

        Ids are hashed, so that part is binomial, and this is four deviations above its mean. A
        long document's passages are all in one shard, which calls for more.
        """
        mean = depth / self._layout.count
        length = totals.passages / totals.documents if totals.documents else 1
        return min(depth, math.ceil((mean + 4 * math.sqrt(mean) + 4) * length))
