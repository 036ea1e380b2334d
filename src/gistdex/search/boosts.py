"""Weighing documents' features into a ranking, without any training."""

from collections.abc import Mapping, Sequence

import numpy as np

from gistdex.errors import UsageError
from gistdex.query.comparisons import equal
from gistdex.query.fields import Fields
from gistdex.retrieval.match_reader import Matching
from gistdex.retrieval.plan import Candidates
from gistdex.retrieval.reader import IndexReader
from gistdex.search.features import AGE, PAGERANK, affirmatives
from gistdex.text.values import DATE, TEXT

_NEEDS = {AGE: "a field of dates", PAGERANK: "a field `links`, or another as in pagerank:cites"}


class ScaledFeatures:
    """Features from 0 to 1. A missing value is 0, and a missing date is neither new nor old.

    Values that are all in that range among a query's first candidates stay as they are. Others
    become their rank there, so that neither their unit nor an outlier matters.
    """

    def __init__(self, reader: IndexReader, names: Sequence[str], head: Candidates) -> None:
        self._reader, self._names, self._head = reader, names, head
        self._missing = [0.5 * (name == AGE or DATE in reader.field_kinds(name)) for name in names]
        self._of_head = reader.features(names, head.keys)
        self._levels = [np.unique(column[~np.isnan(column)]) for column in self._of_head.T]

    def of(self, candidates: Candidates) -> np.ndarray:
        """(candidates, names)."""
        raw = self._of_head
        if candidates is not self._head:
            raw = self._reader.features(self._names, candidates.keys)
        scaled = np.zeros(raw.shape)
        for i, (name, levels) in enumerate(zip(self._names, self._levels, strict=True)):
            if not len(levels) or (name != AGE and levels[0] >= 0 and levels[-1] <= 1):
                scaled[:, i] = raw[:, i].clip(0, 1)
            else:
                ranks = np.linspace(0, 1, len(levels)) if len(levels) > 1 else np.array([0.5])
                scaled[:, i] = np.interp(raw[:, i], levels, ranks)
        return np.where(np.isnan(raw), self._missing, scaled)


def check_boosts(reader: IndexReader, boost: Mapping[str, float], fields: Fields) -> None:
    for name in boost:
        feature, _, links = name.partition(":")
        if feature == PAGERANK and links:
            fields.path(links)
        elif name in reader.feature_names():
            continue
        elif TEXT in reader.field_kinds(name):
            _check_text(reader, name)
        elif name in _NEEDS:
            raise UsageError(f"a boost by {name} needs {_NEEDS[name]}")
        else:
            raise fields.unknown("feature", name, reader.feature_names())


def _check_text(reader: IndexReader, path: str) -> None:
    spelt = [case(word) for word in affirmatives(path) for case in (str, str.title, str.upper)]
    if reader.counts([Matching(condition=equal(path, [*spelt]))])() == [0]:
        raise UsageError(
            f"{path} holds text that never says yes: boost by a number, a date or a yes/no field"
        )
