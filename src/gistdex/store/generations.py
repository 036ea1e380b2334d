"""Derived files live in numbered folders. SQLite names the present ones; the rest are litter."""

import re
import shutil
from pathlib import Path

from gistdex.store.sqlite.database import State

_GENERATION = re.compile(r"(keywords|model)-\d+")


def keywords_folder(index: Path, number: int) -> Path:
    return index / f"keywords-{number}"


def model_folder(index: Path, number: int) -> Path:
    return index / f"model-{number}"


def cache_folder(index: Path) -> Path:
    """Where tasks keep what they can compute again."""
    return index / "cache"


def is_generation(path: Path) -> bool:
    return _GENERATION.fullmatch(path.name) is not None


def sweep(index: Path, state: State | None) -> None:
    """Remove all other generations. Only the holder of the write lock may call this.

    A reader that still has one open keeps its mapped files. Where the system refuses to remove
    those, a later sweep does.
    """
    present = state and (keywords_folder(index, state.keywords), model_folder(index, state.model))
    for path in index.iterdir():
        if is_generation(path) and path not in (present or ()):
            shutil.rmtree(path, ignore_errors=True)
