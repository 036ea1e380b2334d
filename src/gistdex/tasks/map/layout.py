"""Where each document goes, and how the map is cut into regions.

t-SNE lays out a sample, the landmarks, and every other document joins its nearest ones. So the
costly part takes the same time however large the collection is.
"""

import warnings

import numpy as np
from scipy.spatial import KDTree
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.neighbors import kneighbors_graph

from gistdex._util.arrays import nearest_rows, unit_rows
from gistdex.tasks.common.naming import membership, usual_group_count

LANDMARKS = 15_000
_FEWEST_FOR_TSNE = 5
_NEIGHBOURS = 8
_SOFTNESS = 0.05
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))

_CELLS_PER_REGION = 12
_ADJACENT_CELLS = 5


def embed(topics: np.ndarray) -> np.ndarray:
    """Points in two dimensions that keep neighbours together."""
    from sklearn.manifold import TSNE

    if len(topics) < _FEWEST_FOR_TSNE:
        return disc(len(topics))
    # Identical documents would otherwise lie on one point, where only one of them can be seen.
    apart = topics + 1e-3 * np.random.default_rng(0).standard_normal(topics.shape, np.float32)
    perplexity = min(20, (len(topics) - 1) / 3)
    tsne = TSNE(perplexity=perplexity, max_iter=500, angle=0.8, init="pca", random_state=0)
    return tsne.fit_transform(apart)


def place(topics: np.ndarray, landmarks: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points for further documents, given the landmarks' topics and points."""
    cosines, nearest = nearest_rows(topics, landmarks, _NEIGHBOURS)
    around = points[nearest]
    weights = np.exp((cosines - cosines[:, :1]) / _SOFTNESS)
    # Neighbours may lie in several clusters. Their mean would fall in the gap between them, so
    # take the mean of those around the one with the most others near it.
    spacing = np.ptp(points, axis=0).max() / np.sqrt(len(points))
    gaps = np.linalg.norm(around[:, :, None] - around[:, None], axis=3) / (3 * spacing)
    density = weights[:, None] * np.exp(-(gaps**2))
    shares = density[np.arange(len(topics)), density.sum(axis=2).argmax(axis=1)]
    middle = np.einsum("nk,nkd->nd", shares / shares.sum(axis=1, keepdims=True), around)
    return middle + 0.2 * spacing * np.random.default_rng(0).standard_normal(middle.shape)


def disc(count: int) -> np.ndarray:
    """Evenly spread points within a radius of 1."""
    steps = np.arange(count)
    radii, angles = np.sqrt((steps + 0.5) / max(count, 1)), steps * _GOLDEN_ANGLE
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])


def framed(points: np.ndarray, blank: np.ndarray) -> np.ndarray:
    """The points, turned to lie flat and scaled to the unit square. `blank` ones get an island."""
    points = points.astype(np.float64)
    if not blank.all():
        centred = points[~blank] - points[~blank].mean(axis=0)
        points[~blank] = _in_unit_square(centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1])
    radius = 0.4 * np.sqrt(blank.mean())
    points[blank] = radius * (disc(blank.sum()) + np.array([-1, 1])) - np.array([0.03, 0])
    return _in_unit_square(points).astype(np.float32)


def _in_unit_square(points: np.ndarray) -> np.ndarray:
    return (points - points.min(axis=0)) / max(np.ptp(points, axis=0).max(), 1e-12)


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
