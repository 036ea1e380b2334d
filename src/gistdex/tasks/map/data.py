"""A map as plain data."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from gistdex.tasks.map.word_index import WordIndex


@dataclass(frozen=True)
class Region:
    """A named part of a map."""

    name: str
    words: list[str]
    """Its distinctive words, best first."""
    x: float
    y: float
    """With `x`, where its name is written."""
    size: int
    """How many documents it has."""


@dataclass(frozen=True, eq=False, repr=False)
class MapData:
    name: str
    """The index's."""
    ids: list[str]
    titles: list[str]
    words: list[str]
    """Each document's top TF-IDF words, separated by spaces."""
    points: np.ndarray
    """(documents, 2), from 0 to 1 along the longer side. y grows downwards."""
    region: np.ndarray
    """Each document's place in `regions`."""
    regions: list[Region]
    """The largest first, as they were when the map was laid out."""
    label: np.ndarray
    """The place in `labels` of each document's first label, or -1."""
    predicted: np.ndarray
    """Whether that label is the classifier's."""
    labels: list[str]
    """The commonest first."""
    colour: str
    """What the colours stand for: ``label`` or ``region``."""
    colours: list[str]
    """Those of the first labels or regions. The rest are grey."""
    _word_index: WordIndex | None = None
    """For the search of a saved page."""

    def to_dict(self) -> dict[str, Any]:
        """The map as JSON values, with the points as the lists `x` and `y`."""
        x, y = self.points.astype(float).round(5).T.tolist()
        return {
            "ids": self.ids,
            "titles": self.titles,
            "words": self.words,
            "x": x,
            "y": y,
            "region": self.region.tolist(),
            "regions": [asdict(region) for region in self.regions],
            "label": self.label.tolist(),
            "predicted": self.predicted.astype(int).tolist(),
            "labels": self.labels,
            "colour": self.colour,
            "colours": self.colours,
        }
