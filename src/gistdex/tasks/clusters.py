"""Groups of documents on one subject, by k-means on the collection's broad topics."""

import warnings
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from gistdex._util.arrays import unit_rows
from gistdex._util.notebook import frame_of, html_table
from gistdex._util.progress import Progress, notices
from gistdex.errors import UsageError
from gistdex.limits import MOST_CLUSTERS
from gistdex.store.whole import WholeSnapshot
from gistdex.tasks.common.collection import Collection
from gistdex.tasks.common.naming import KeyWords, names_from, numbered_by_size, usual_group_count

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("id", "cluster", "name", "title")
_SAMPLE = 20_000
"""The centres and the names come from this many documents. The others join the nearest centre."""
_STARTS = 5


@dataclass(frozen=True)
class Cluster:
    """A group of documents on one subject."""

    number: int
    """Its place among the clusters, from 0."""
    name: str
    words: list[str]
    """Its distinctive words, best first."""
    ids: list[str] = field(repr=False)
    """Its documents, the most typical first."""
    titles: list[str] = field(repr=False)
    """Their titles, or else how their texts begin."""

    @property
    def size(self) -> int:
        return len(self.ids)

    def to_dict(self) -> dict[str, Any]:
        shown = "number", "name", "words", "size", "ids"
        return {key: getattr(self, key) for key in shown}


class Clusters(list[Cluster]):
    """A list of clusters, the largest first."""

    def rows(self) -> list[tuple[str, int, str, str]]:
        """Each document's id, its cluster's number and name, and its title."""
        return [
            (id, cluster.number, cluster.name, title)
            for cluster in self
            for id, title in zip(cluster.ids, cluster.titles, strict=True)
        ]

    def to_frame(self) -> "pd.DataFrame":
        """A pandas frame with a row for each document."""
        return frame_of((dict(zip(COLUMNS, row, strict=True)) for row in self.rows()), COLUMNS)

    def _repr_html_(self) -> str:
        rows = [(one.number, one.name, one.size, one.titles[0]) for one in self]
        return html_table(("cluster", "name", "size", "most typical"), rows)


def find_clusters(whole: WholeSnapshot, n: int | None, progress: Progress) -> Clusters:
    collection = Collection(whole, (), False, progress)
    if not len(collection):
        raise UsageError("the index has no documents to cluster: add some with gistdex index")
    most = min(len(collection), MOST_CLUSTERS)
    if n is not None and not (isinstance(n, int | np.integer) and 1 <= n <= most):
        raise UsageError(f"the number of clusters is from 1 to {most:,} here, not {n!r}")

    sample = collection.random_positions(_SAMPLE)
    features = collection.joined_features(sample)
    progress("Clustering", 0, None)
    centres = _centres(features.topics, n or max(usual_group_count(len(sample)), min(2, most)))
    everyone = np.arange(len(collection))
    parts = [features] if len(sample) == len(everyone) else collection.features(everyone)
    nearest = [_nearest(part.topics, centres) for part in parts]
    group, cosines = map(np.concatenate, zip(*nearest, strict=True))
    if n and (found := len(np.unique(group[group >= 0]))) < n:
        notices.warning("the documents differ enough for only %d of the %d clusters", found, n)

    readable, group = group[sample] >= 0, numbered_by_size(group)
    tfidf = features.words[np.flatnonzero(readable)]
    words = KeyWords(collection).of_groups(tfidf, group[sample][readable], group.max() + 1)
    order = np.lexsort((-cosines.round(5), group))
    members = np.split(order, np.bincount(group).cumsum()[:-1])
    return Clusters(
        Cluster(i, name, words[i], [collection.ids[p] for p in own], collection.headlines(own))
        for i, (name, own) in enumerate(zip(names_from(words), members, strict=True))
    )


def _centres(topics: np.ndarray, count: int) -> np.ndarray:
    from sklearn.cluster import KMeans

    if not len(readable := topics[topics.any(axis=1)]):
        return topics[:1]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Number of distinct clusters")
        found = KMeans(min(count, len(readable)), n_init=_STARTS, random_state=0).fit(readable)
    return unit_rows(found.cluster_centers_)


def _nearest(topics: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each document's centre, or -1 if it has no topic; and its cosine with that centre."""
    cosines = topics @ centres.T
    return np.where(topics.any(axis=1), cosines.argmax(axis=1), -1), cosines.max(axis=1)
