"""Cutting a map into regions, and finding the words that tell a region or a document apart."""

import warnings

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.neighbors import kneighbors_graph

from gistdex.arrays import unit_rows

MOST_REGIONS = 30
_CELLS_PER_REGION = 12
_ADJACENT_CELLS = 5


def divide(points: np.ndarray, topics: np.ndarray, everywhere: np.ndarray) -> np.ndarray:
    """The region of each of the points `everywhere`, going by a sample's points and topics.

    The map is cut into small cells, and adjacent cells are joined while their topics are alike.
    """
    wanted = min(round(np.sqrt(len(points) / 16)), MOST_REGIONS)
    count = min(_CELLS_PER_REGION * wanted, len(np.unique(points, axis=0)) // 2)
    if not 2 <= wanted <= count:
        return np.zeros(len(everywhere), int)
    with warnings.catch_warnings():
        # The library copes with islands, and with points that all but coincide, and says so.
        warnings.filterwarnings("ignore", "the number of connected components")
        warnings.filterwarnings("ignore", "Number of distinct clusters")
        cells = KMeans(count, n_init=1, max_iter=30, random_state=0).fit(points)
        centres = cells.cluster_centers_
        adjacent = kneighbors_graph(centres, min(_ADJACENT_CELLS, count - 1))
        subjects = unit_rows(_members(cells.labels_, count) @ topics)
        joined = AgglomerativeClustering(wanted, connectivity=adjacent).fit_predict(
            np.column_stack([subjects, centres])
        )
    return joined[KDTree(centres).query(everywhere)[1]]


def anchor(points: np.ndarray) -> np.ndarray:
    """Where to write the name: the point nearest to the median, which may itself be in a gap."""
    return points[np.linalg.norm(points - np.median(points, axis=0), axis=1).argmin()]


def region_words(words: csr_array, region: np.ndarray, count: int, most: int) -> list[np.ndarray]:
    """Each region's best columns of the documents' TF-IDF matrix.

    A word scores by its weight in the region, times the log of how much commoner it is there.
    """
    members = _members(region, count)
    sizes = np.maximum(members.sum(axis=1), 1)[:, None]
    inside = (members @ words).toarray() / sizes
    overall = words.mean(axis=0) + 1e-9
    scores = inside * np.log(inside / overall + (0.5 if count == 1 else 0) + 1e-9)
    return [best[row[best] > 0] for row in scores for best in [np.argsort(-row)[:most]]]


def document_words(words: csr_array, most: int) -> np.ndarray:
    """(documents, most): each one's heaviest columns, padded with -1."""
    owners = np.repeat(np.arange(words.shape[0]), np.diff(words.indptr))
    order = np.argsort(owners - words.data.astype(np.float64) / 2)  # Weights are at most 1.
    ranks = np.arange(words.nnz) - words.indptr[owners]
    kept = (ranks < most) & (words.data[order] > 0)
    best = np.full((words.shape[0], most), -1, np.int32)
    best[owners[kept], ranks[kept]] = words.indices[order[kept]]
    return best


def _members(group: np.ndarray, count: int) -> csr_array:
    ones = np.ones(len(group), np.float32)
    return csr_array((ones, (group, np.arange(len(group)))), shape=(count, len(group)))
