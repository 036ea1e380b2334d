"""Cutting a map into regions."""

import warnings

import numpy as np
from scipy.spatial import KDTree
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.neighbors import kneighbors_graph

from gistdex._util.arrays import unit_rows
from gistdex.tasks.common.naming import membership, usual_group_count

_CELLS_PER_REGION = 12
_ADJACENT_CELLS = 5


def divide(points: np.ndarray, topics: np.ndarray, everywhere: np.ndarray) -> np.ndarray:
    """The region of each of the points `everywhere`, going by a sample's points and topics.

    The map is cut into small cells, and adjacent cells are joined while their topics are alike.
    """
    wanted = usual_group_count(len(points))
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
        subjects = unit_rows(membership(cells.labels_, count) @ topics)
        joined = AgglomerativeClustering(wanted, connectivity=adjacent).fit_predict(
            np.column_stack([subjects, centres])
        )
    return joined[KDTree(centres).query(everywhere)[1]]


def anchor(points: np.ndarray) -> np.ndarray:
    """Where to write the name: the point nearest to the median, which may itself be in a gap."""
    return points[np.linalg.norm(points - np.median(points, axis=0), axis=1).argmin()]
