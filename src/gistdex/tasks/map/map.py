"""A map as plain data."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gistdex.files import replacing, suffix_among
from gistdex.spreadsheet import write_csv

SUFFIXES = (".html", ".png", ".csv")


@dataclass(frozen=True)
class Region:
    name: str
    words: list[str]
    """Its distinctive words, best first."""
    x: float
    y: float
    size: int


@dataclass(frozen=True, eq=False, repr=False)
class Map:
    name: str
    ids: list[str]
    titles: list[str]
    words: list[str]
    """Each document's top TF-IDF words, separated by spaces."""
    points: np.ndarray
    """(documents, 2), from 0 to 1 along the longer side. y grows downwards."""
    region: np.ndarray
    """Each document's place in `regions`."""
    regions: list[Region]
    """The largest first."""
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

    def __repr__(self) -> str:
        return f"<Map of {len(self.ids):,} documents in {len(self.regions)} regions>"

    def to_dict(self) -> dict[str, Any]:
        """What ``viewer/view.js`` takes, as JSON values."""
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

    def save(self, path: str | os.PathLike[str], title: str | None = None) -> None:
        """As one offline ``.html`` file, as ``.png`` or as ``.csv``."""
        suffix = suffix_among(Path(path), SUFFIXES)
        title = self.name if title is None else title
        with replacing(Path(path)) as draft:
            if suffix == ".html":
                from gistdex.tasks.map.page import page

                draft.write_bytes(page(self, title).encode())
            elif suffix == ".png":
                from gistdex.tasks.map.picture import picture

                picture(self, title).save(draft)
            else:
                self._write_table(draft)

    def _write_table(self, path: Path) -> None:
        x, y = self.points.astype(float).round(5).T.tolist()
        names = [self.labels[label] if label >= 0 else "" for label in self.label.tolist()]
        columns = {
            "id": self.ids,
            "x": x,
            "y": y,
            "region": [self.regions[region].name for region in self.region.tolist()],
            "label": np.where(self.predicted, "", np.array(names, object)),
            "predicted": np.where(self.predicted, np.array(names, object), ""),
            "title": self.titles,
        }
        with path.open("w", encoding="utf-8", newline="") as file:
            write_csv(file, list(columns), zip(*columns.values(), strict=True))
