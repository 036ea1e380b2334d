"""A map as one HTML file that needs no network."""

import base64
import hashlib
import html
from importlib.resources import files

import orjson

from gistdex.tasks.map.data import MapData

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


def page(drawn: MapData, title: str) -> str:
    viewer = files(__package__) / "viewer"
    modules = sorted((file for file in viewer.iterdir() if file.name.endswith(".js")), key=str)
    imports = {file.name: _data_url(file.read_text("utf-8")) for file in modules}
    import_map = orjson.dumps({"imports": imports}).decode()
    style = (viewer / "viewer.css").read_text("utf-8") + _STYLE
    search = {"search": drawn._word_index.to_dict()} if drawn._word_index else {}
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
    """A data URL has no folder, so the module asks the import map for its siblings by name."""
    source = module.replace(' from "./', ' from "')
    return f"data:text/javascript;base64,{base64.b64encode(source.encode()).decode()}"


def _hash_source(content: str) -> str:
    """What a content security policy needs in order to allow this inline script or style."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"
