"""What is known of a document apart from any query, as numbers for a ranking to weigh."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gistdex.arrays import chunks
from gistdex.engine.conditions import OneOf
from gistdex.store.inverted.filter import filter_bitmap
from gistdex.store.snapshot import Snapshot
from gistdex.store.sqlite.clicks import click_counts
from gistdex.text.values import (
    DATE,
    NUMBER,
    OBJECT,
    PRESENT,
    TEXT,
    path_key,
    seconds_of,
)

AGE, CLICKS, PAGERANK = "age", "clicks", "pagerank"
_LINKS = "links"
_USUAL_DATES = ("date", "modified", "updated", "published", "created")
_CLICKS_FOR_HALF = 10
_DAY = 86_400


def feature_names(kinds: Mapping[str, frozenset[str]]) -> frozenset[str]:
    """Those worth weighing, given each field's kinds. Any other field can be asked for too."""
    names = {path for path, held in kinds.items() if held - {TEXT, OBJECT} or path == "spam"}
    if any(DATE in held for held in kinds.values()):
        names.add(AGE)
    if _LINKS in kinds:
        names.add(PAGERANK)
    return frozenset({*names, CLICKS})


def raw_features(
    snapshot: Snapshot,
    kinds: Mapping[str, frozenset[str]],
    names: Sequence[str],
    rows: np.ndarray,
    clicks_in: Path | None = None,
) -> np.ndarray:
    """(rows, names), with NaN where a document has no value. A field of that name comes first."""
    described: list[dict[str, Any]] = []

    def field(path: str) -> list[float]:
        if not described:
            described.extend(fields for _, fields in snapshot.rows.labels_and_fields(rows))
        return [max(_numbers(_at(fields, path), path), default=np.nan) for fields in described]

    def column(name: str) -> Any:
        if name in kinds:
            return field(name)
        if name == CLICKS:
            counts = click_counts(clicks_in or snapshot.folder, snapshot.rows.ids(rows))
            return counts / (counts + _CLICKS_FOR_HALF)
        if name == AGE and (dates := [path for path in sorted(kinds) if DATE in kinds[path]]):
            usual = (path for word in _USUAL_DATES for path in dates if word in path.lower())
            return time.time() // _DAY - np.array(field(next(usual, dates[0]))) / _DAY
        if name.partition(":")[0] == PAGERANK:
            return _page_ranks(snapshot, name.partition(":")[2] or _LINKS)[rows]
        return np.full(len(rows), np.nan)

    return np.array([column(name) for name in names], float).reshape(len(names), len(rows)).T


def affirmatives(path: str) -> tuple[str, ...]:
    """A text counts as 1 if it says yes or repeats the field's name, as a label `spam` does."""
    return "yes", "y", "true", "1", path.casefold()


def _at(value: Any, path: str) -> list[Any]:
    """The values at a dotted path, through any lists."""
    if isinstance(value, list):
        return [found for item in value for found in _at(item, path)]
    if not path:
        return [value]
    return [
        found
        for name, item in (value.items() if isinstance(value, dict) else ())
        if path == name or path.startswith(f"{name}.")
        for found in _at(item, path[len(name) + 1 :])
    ]


def _numbers(values: list[Any], path: str) -> list[float]:
    def of_text(text: str) -> float:
        if (seconds := seconds_of(text)) is not None:
            return seconds
        return text.casefold() in affirmatives(path)

    scalars = [value for value in values if isinstance(value, str | int | float)]
    return [of_text(value) if isinstance(value, str) else value for value in scalars]


def _page_ranks(snapshot: Snapshot, path: str) -> np.ndarray:
    """By row, with a mean of 1. A link to an id that the index lacks is passed over."""

    def compute() -> np.ndarray:
        from gistdex.search.pagerank import pagerank

        live = snapshot.rows.live()
        places = {id: place for place, id in enumerate(snapshot.rows.ids(live))}
        linking = OneOf(frozenset(PRESENT + path_key(path) + k for k in (TEXT, NUMBER, DATE)))
        edges = [
            (source, target)
            for rows in chunks(filter_bitmap(snapshot, linking).rows)
            for source, (_, fields) in zip(
                live.searchsorted(rows).tolist(), snapshot.rows.labels_and_fields(rows), strict=True
            )
            for target in {places.get(str(link)) for link in _at(fields, path)} - {None}
        ]
        ranks = np.zeros(snapshot.totals.last_row + 1)
        ranks[live] = len(live) * pagerank(len(live), np.array(edges, np.int64).reshape(-1, 2))
        return ranks

    return snapshot.remember((PAGERANK, path), compute)
