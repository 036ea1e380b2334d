"""A map that can be saved."""

import os
from pathlib import Path

import numpy as np

from gistdex._util.files import replacing, suffix_among
from gistdex._util.spreadsheet import write_csv
from gistdex.tasks.map.data import MapData

SUFFIXES = (".html", ".png", ".csv")


class Map(MapData):
    """The documents as points in two dimensions, in named regions."""

    def __repr__(self) -> str:
        return f"<Map of {len(self.ids):,} documents in {len(self.regions)} regions>"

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
