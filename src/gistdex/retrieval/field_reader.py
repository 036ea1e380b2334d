"""What filters and boosts ask about the documents' fields."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np

from gistdex.search import features
from gistdex.store.inverted import field_stats
from gistdex.store.keys import row_of
from gistdex.store.snapshot import Snapshot


class FieldReader(Protocol):
    def field_paths(self) -> Iterable[str]: ...

    def field_kinds(self, path: str) -> frozenset[str]:
        """The kinds of value that the field has had, as `field_terms` names them."""

    def feature_names(self) -> frozenset[str]: ...

    def features(self, names: Sequence[str], keys: np.ndarray) -> np.ndarray:
        """(keys, names), unscaled, and NaN where missing."""


class LocalFields:
    """The `FieldReader` of one snapshot."""

    snapshot: Snapshot

    def field_paths(self) -> Iterable[str]:
        return field_stats.kinds_by_path(self.snapshot).keys()

    def field_kinds(self, path: str) -> frozenset[str]:
        return field_stats.kinds_at(self.snapshot, path)

    def feature_names(self) -> frozenset[str]:
        return features.feature_names(field_stats.kinds_by_path(self.snapshot))

    def features(self, names: Sequence[str], keys: np.ndarray) -> np.ndarray:
        kinds = field_stats.kinds_by_path(self.snapshot)
        return features.raw_features(self.snapshot, kinds, names, row_of(keys))
