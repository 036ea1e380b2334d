"""The errors that gistdex raises on purpose. Each message names the place and the remedy."""

import importlib
from types import ModuleType


class GistdexError(Exception):
    """Something that the caller can put right."""


class InputError(GistdexError, ValueError):
    """A file or a record cannot be read as it stands."""


class UsageError(GistdexError, ValueError):
    """An argument or a setting is wrong."""


class NotFoundError(GistdexError, LookupError):
    """The index holds no such document, watch or word."""


class StorageError(GistdexError):
    """The index cannot be opened or written."""


class DamagedError(StorageError):
    """A file of the index is not as it was written."""

    @classmethod
    def of(cls, path: object) -> "DamagedError":
        return cls(f"{path} is damaged: run gistdex check --repair")


class LockedError(StorageError):
    """Another writer kept the index for too long."""


class DeadlineError(GistdexError):
    """A search was stopped, because its time was up or its caller had gone."""


class ReplacedError(StorageError):
    """The index's folder was moved, removed or replaced while it was in use."""


class OvertakenError(StorageError):
    """Documents changed between two steps of a search on a cluster."""


class TrainingError(GistdexError):
    """A model cannot be learned from these documents with these settings."""


class MissingExtraError(GistdexError, ImportError):
    """An optional part of gistdex is not installed."""


class InconsistentVersionWarning(UserWarning):
    """An estimator was pickled by another version of gistdex."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import a module that comes with an extra, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs the extra '{extra}': in the gistdex folder, "
            f"run pip install '.[{extra}]'"
        ) from error
