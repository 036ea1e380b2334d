"""Following an index's path, where another index can take its place at any moment."""

import threading
import time
from collections.abc import Callable
from typing import Any

from gistdex._util.progress import notices
from gistdex.backend import Backend, open_backend
from gistdex.errors import GistdexError, ReplacedError
from gistdex.store.reader import Reader

_SWAP_SECONDS, _RETRY_SECONDS = 1.0, 0.01


class PathFollower:
    """Gives the backend of whichever index is at a path now.

    One that is replaced is not closed: it goes when its last search has finished.
    """

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._lock = threading.Lock()
        self._closed = False
        self._last_warning = ""

    def current(self) -> Backend:
        """The backend. While no index at the path opens, it is the last one, which cannot write."""
        if self._backend.root.is_replaced:
            with self._lock:
                if self._backend.root.is_replaced and not self._closed:
                    self._reopen()
        return self._backend

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._backend.close()

    def _reopen(self) -> None:
        root = self._backend.root
        try:
            backend = open_backend(root.path, root.opened_read_only, self._backend.scheduler)
            with Searching(lambda: backend):  # It may be a copy that is still being made.
                self._backend, self._last_warning = backend, ""
        except GistdexError as error:
            if root.path.exists() and str(error) != self._last_warning:
                self._last_warning = str(error)
                notices.warning("answering from the index that was opened earlier: %s", error)


class Searching:
    """``with Searching(follower.current) as reader``. It starts again if the folder is swapped."""

    def __init__(self, current: Callable[[], Backend]) -> None:
        self._current = current
        self._held: list[Any] = []

    def __enter__(self) -> Reader:
        deadline = None  # It runs from the first failure, which may itself have been slow.
        while True:
            backend = self._current()
            try:
                reader = backend.open_reader(self._held)
                # Shards are opened by name, and could be those of the next index.
                if len(self._held) == 1 or self._current() is backend:
                    return reader
                self.__exit__(None, None, None)
            except BaseException as error:
                self.__exit__(None, None, None)
                deadline = deadline or time.monotonic() + _SWAP_SECONDS
                is_swap = isinstance(error, ReplacedError) or backend.root.is_replaced
                if not (is_swap and isinstance(error, GistdexError)) or time.monotonic() > deadline:
                    raise
                time.sleep(_RETRY_SECONDS)

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        while self._held:
            self._held.pop().__exit__(kind, None if self._held else error, traceback)
