"""Writing a file so that it appears whole or not at all."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from gistdex.errors import UsageError

FilePath = str | os.PathLike[str]

_DRAFT = ".gistdex-draft-"


def may(path: Path, access: int) -> bool:
    """Whether this process may read the path, given `os.R_OK`, or write it, given `os.W_OK`."""
    return os.access(path, access, effective_ids=os.access in os.supports_effective_ids)


def suffix_among(path: Path, suffixes: Sequence[str]) -> str:
    """The suffix of a file to write. Call it before long work, to refuse a wrong name at once."""
    if path.suffix.lower() not in suffixes:
        raise UsageError(f"cannot tell what to write to {path}: end it in {', '.join(suffixes)}")
    if not path.parent.is_dir():
        raise UsageError(f"there is no folder {path.parent} to write {path.name} in: create it")
    return path.suffix.lower()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` only if the block succeeds."""
    draft = draft_in(path.parent, path.suffix)
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def draft_in(folder: Path, suffix: str = "") -> Path:
    """A hidden name that nothing else has."""
    return folder / f"{_DRAFT}{os.urandom(8).hex()}{suffix}"


def is_draft(path: Path) -> bool:
    """Whether `draft_in` named it. A process that is killed leaves its draft behind."""
    return path.name.startswith(_DRAFT)
