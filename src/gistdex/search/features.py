"""What is known of a document apart from any query, as numbers for a ranking to weigh."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from gistdex.engine import Candidates
from gistdex.errors import UsageError
from gistdex.query.fields import FieldComparisons, Fields, equal
from gistdex.search.structure import BOOSTS, has_structure
from gistdex.store.reader import Reader
from gistdex.store.sqlite.clicks import click_counts
from gistdex.text.values import DATE, OBJECT, TEXT, seconds_of, values_at

AGE, CLICKS, PAGERANK = "age", "clicks", "pagerank"
_LINKS = "links"
_USUAL_DATES = ("date", "modified", "updated", "published", "created")
_CLICKS_FOR_HALF = 10
_DAY = 86_400
_DAMPING, _TOLERANCE = 0.85, 1e-10
_NEEDS = {AGE: "a field of dates", PAGERANK: "a field `links`, or another as in pagerank:cites"}


def feature_names(kinds: Mapping[str, frozenset[str]]) -> frozenset[str]:
    """The features to offer, given each field's kinds. Any other field can be asked for too."""
    names = {path for path, held in kinds.items() if held - {TEXT, OBJECT} or path == "spam"}
    if any(DATE in held for held in kinds.values()):
        names.add(AGE)
    if _LINKS in kinds:
        names.add(PAGERANK)
    return frozenset({*names, CLICKS})


def check_boosts(reader: Reader, boost: Mapping[str, float], fields: Fields) -> None:
    names = feature_names(fields.kinds_by_path()).union(BOOSTS if has_structure(reader) else ())
    for name in boost:
        feature, _, links = name.partition(":")
        if feature == PAGERANK and links:
            fields.path(links)
        elif name in names:
            continue
        elif TEXT in fields.kinds(name):
            _check_text(reader, name)
        elif name in _NEEDS:
            raise UsageError(f"a boost by {name} needs {_NEEDS[name]}")
        else:
            raise fields.unknown("feature", name, names)


def boosted(
    score: Callable[[Candidates], Any], reader: Reader, boost: Mapping[str, float], head: Candidates
) -> Callable[[Candidates], np.ndarray]:
    features = ScaledFeatures(reader, list(boost), head)
    weights = np.array([*boost.values()], float)
    return lambda candidates: np.asarray(score(candidates)) + features.of(candidates) @ weights


class ScaledFeatures:
    """Features from 0 to 1. A missing value is 0, and a missing date is neither new nor old.

    Values that are all in that range among a query's first candidates stay as they are. Others
    become their rank there, so that neither their unit nor an outlier matters.
    """

    def __init__(self, reader: Reader, names: Sequence[str], head: Candidates) -> None:
        self._reader, self._names, self._head = reader, names, head
        self._missing = [
            0.5 * (name == AGE or DATE in Fields(reader).kinds(name)) for name in names
        ]
        self._of_head = _raw_features(reader, names, head)
        self._levels = [np.unique(column[~np.isnan(column)]) for column in self._of_head.T]

    def of(self, candidates: Candidates) -> np.ndarray:
        """(candidates, names)."""
        raw = self._of_head
        if candidates is not self._head:
            raw = _raw_features(self._reader, self._names, candidates)
        scaled = np.zeros(raw.shape)
        for i, (name, levels) in enumerate(zip(self._names, self._levels, strict=True)):
            if not len(levels) or (name != AGE and levels[0] >= 0 and levels[-1] <= 1):
                scaled[:, i] = raw[:, i].clip(0, 1)
            else:
                ranks = np.linspace(0, 1, len(levels)) if len(levels) > 1 else np.array([0.5])
                scaled[:, i] = np.interp(raw[:, i], levels, ranks)
        return np.where(np.isnan(raw), self._missing, scaled)


def _raw_features(reader: Reader, names: Sequence[str], candidates: Candidates) -> np.ndarray:
    """(candidates, names), with NaN where there is no value. A field of that name comes first."""
    kinds, rows = Fields(reader).kinds_by_path(), candidates.rows.tolist()
    described: list[dict[str, Any]] = []

    def field(path: str) -> list[float]:
        if not described:
            described.extend(one.description[1] for one in reader.fetch(rows, texts=False))
        return [max(_numbers(fields, path), default=np.nan) for fields in described]

    def column(name: str) -> Any:
        if name in kinds:
            return field(name)
        if name == CLICKS:
            counts = np.array(click_counts(reader.root.folder, candidates.ids))
            return counts / (counts + _CLICKS_FOR_HALF)
        if name == AGE and (dates := [path for path in sorted(kinds) if DATE in kinds[path]]):
            usual = (path for word in _USUAL_DATES for path in dates if word in path.lower())
            return time.time() // _DAY - np.array(field(next(usual, dates[0]))) / _DAY
        if name.partition(":")[0] == PAGERANK:
            ranks = _page_ranks(reader, name.partition(":")[2] or _LINKS)
            return [ranks.get(id, np.nan) for id in candidates.ids]
        return np.full(len(rows), np.nan)

    return np.array([column(name) for name in names], float).reshape(len(names), len(rows)).T


def _affirmatives(path: str) -> tuple[str, ...]:
    """A text counts as 1 if it says yes or repeats the field's name, as a label `spam` does."""
    return "yes", "y", "true", "1", path.casefold()


def _check_text(reader: Reader, path: str) -> None:
    spelt = [case(word) for word in _affirmatives(path) for case in (str, str.title, str.upper)]
    if reader.count([equal(path, [*spelt])]) == [0]:
        raise UsageError(
            f"{path} holds text that never says yes: boost by a number, a date or a yes/no field"
        )


def _numbers(fields: Mapping[str, Any], path: str) -> list[float]:
    def of_text(text: str) -> float:
        if (seconds := seconds_of(text)) is not None:
            return seconds
        return text.casefold() in _affirmatives(path)

    return [of_text(v) if isinstance(v, str) else v for v in values_at((), fields, path)]


def _page_ranks(reader: Reader, path: str) -> dict[str, float]:
    """Each document's PageRank, by id, with a mean of 1. Links to unknown ids are passed over."""
    if path not in (known := reader.memo(PAGERANK)):
        places = {one.id: place for place, one in enumerate(reader.select(None))}
        linking, edges = reader.select(FieldComparisons(path).present()), []
        for start in range(0, len(linking), 5_000):
            part = linking[start : start + 5_000]
            fetched = reader.fetch([one.row for one in part], texts=False)
            for one, stored in zip(part, fetched, strict=True):
                links = values_at((), stored.description[1], path)
                targets = {places.get(str(link)) for link in links}
                edges += [(places[one.id], target) for target in targets - {None}]
        ranks = len(places) * pagerank(len(places), np.array(edges, np.int64).reshape(-1, 2))
        known[path] = dict(zip(places, ranks.tolist(), strict=True))
    return known[path]


def pagerank(nodes: int, edges: np.ndarray) -> np.ndarray:
    """PageRank by power iteration. `edges` is (n, 2): distinct sources and targets. The sum is 1.

    A reader who meets a page with no links goes on to any page.
    """
    sources, targets = edges.T
    shares = _DAMPING / np.bincount(sources, minlength=nodes)[sources]
    ranks, change = np.ones(nodes) / max(nodes, 1), np.inf
    while nodes and change > _TOLERANCE:
        followed = np.bincount(targets, ranks[sources] * shares, nodes)
        last, ranks = ranks, followed + (1 - followed.sum()) / nodes
        change = np.abs(ranks - last).sum()
    return ranks
