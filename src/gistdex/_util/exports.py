"""Public names whose modules are imported when they are first used."""

from collections.abc import Callable, Collection, Mapping
from importlib import import_module
from typing import Any


def lazy_exports(exporter: str, homes: Mapping[str, Collection[str]]) -> Callable[[str], Any]:
    """A module's ``__getattr__``. `homes` has the names, by their module within gistdex."""

    def find(name: str) -> Any:
        for home, names in homes.items():
            if name in names:
                return getattr(import_module(f"gistdex.{home}"), name)
        raise AttributeError(f"module {exporter!r} has no attribute {name!r}")

    return find
