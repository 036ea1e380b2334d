"""Real text that every Python has: the docstrings of its own library."""

import ast
import sysconfig
from functools import cache
from pathlib import Path

_SHORTEST_BODY = 15


@cache
def summaries_and_bodies():
    """Each docstring's first paragraph, and the rest of it, where that has enough words."""
    library, found = Path(sysconfig.get_paths()["stdlib"]), {}
    packages = "asyncio", "email", "http", "importlib", "logging", "unittest", "urllib"
    paths = [path for name in ("", *packages) for path in (library / name).glob("*.py")]
    for path in sorted(paths):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                summary, _, body = (ast.get_docstring(node) or "").partition("\n\n")
                if len(body.split()) >= _SHORTEST_BODY:
                    found.setdefault(" ".join(summary.split()), body)
    return list(found.items())
