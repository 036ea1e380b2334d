"""A map as plain data, and saving it: as a table, a picture, or one offline HTML file."""

import base64
import hashlib
import html
from dataclasses import asdict, dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from gistdex._util.files import FilePath, replacing, suffix_among
from gistdex._util.spreadsheet import write_csv
from gistdex.tasks.map.word_index import WordIndex

SUFFIXES = (".html", ".png", ".csv")

_STYLE = """
:root { color-scheme: light dark; }
html, body, main { height: 100%; margin: 0; }
"""
_START = """
import { mount } from "view.js";

mount(
  document.querySelector("main"),
  JSON.parse(document.getElementById("data").textContent),
  { title: document.title },
);
"""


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
class Map:
    """The documents as points in two dimensions, in named regions."""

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

    def __repr__(self) -> str:
        return f"<Map of {len(self.ids):,} documents in {len(self.regions)} regions>"

    def save(self, path: FilePath, title: str | None = None) -> None:
        """Write the map as one offline ``.html`` file, as ``.png`` or as ``.csv``."""
        suffix = suffix_among(Path(path), SUFFIXES)
        title = self.name if title is None else title
        with replacing(Path(path)) as draft:
            if suffix == ".html":
                draft.write_bytes(_page(self, title).encode())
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


def _page(drawn: Map, title: str) -> str:
    viewer = files(__package__) / "viewer"
    modules = sorted((file for file in viewer.iterdir() if file.name.endswith(".js")), key=str)
    imports = {file.name: _data_url(file.read_text("utf-8")) for file in modules}
    import_map = orjson.dumps({"imports": imports}).decode()
    style = (viewer / "viewer.css").read_text("utf-8") + _STYLE
    search = {"search": drawn._word_index} if drawn._word_index else {}
    # With no "<" in it, no document can close the element that holds the data.
    data = orjson.dumps(drawn.to_dict() | search).decode().replace("<", "\\u003c")
    policy = (
        f"default-src 'none'; script-src {_hash_source(import_map)} {_hash_source(_START)} data:; "
        f"style-src {_hash_source(style)}; require-trusted-types-for 'script'"
    )
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{html.escape(title)}</title>
<style>{style}</style>
<main></main>
<script id="data" type="application/json">{data}</script>
<script type="importmap">{import_map}</script>
<script type="module">{_START}</script>
</html>
"""


def _data_url(module: str) -> str:
    """A module as a data URL. That has no folder, so it finds its siblings by the import map."""
    source = module.replace(' from "./', ' from "')
    return f"data:text/javascript;base64,{base64.b64encode(source.encode()).decode()}"


def _hash_source(content: str) -> str:
    """What a content security policy needs in order to allow this inline script or style."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"
