"""A map as one HTML file that needs no network."""

import base64
import hashlib
import html
import re
from importlib.resources import files

import orjson

from gistdex.tasks.map.map import Map

_LINKAGE = re.compile(r"^import .*\n|^export ", re.MULTILINE)
_STYLE = """
:root { color-scheme: light dark; }
html, body, main { height: 100%; margin: 0; }
"""
_START = """
mount(
  document.querySelector("main"),
  JSON.parse(document.getElementById("data").textContent),
  { title: document.title },
);
"""


def page(drawn: Map, title: str) -> str:
    viewer = files(__package__) / "viewer"
    modules = sorted((file for file in viewer.iterdir() if file.name.endswith(".js")), key=str)
    # A page in one file cannot import, so the modules share one scope.
    script = "".join(_LINKAGE.sub("", file.read_text("utf-8")) for file in modules) + _START
    style = (viewer / "viewer.css").read_text("utf-8") + _STYLE
    # With no "<" in it, no document can close the element that holds the data.
    data = orjson.dumps(drawn.to_dict()).decode().replace("<", "\\u003c")
    policy = f"default-src 'none'; script-src {_allowed(script)}; style-src {_allowed(style)}"
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{html.escape(title)}</title>
<style>{style}</style>
<main></main>
<script id="data" type="application/json">{data}</script>
<script type="module">{script}</script>
</html>
"""


def _allowed(content: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"
