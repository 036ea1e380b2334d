"""Following a path, so that an open index answers from whichever index is there now."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from gistdex.backend import Backend, open_backend
from gistdex.errors import GistdexError, ReplacedError
from gistdex.progress import notices
from gistdex.retrieval.reader import IndexReader

# Between the two renames of a swap, the path names nothing.
_SWAP_SECONDS = 1.0
_RETRY_SECONDS = 0.01


class PathFollower:
    """A backend that is replaced is not closed: it goes when its last search has finished."""

    def __init__(self, backend: Backend, scheduler: str | None) -> None:
        self._backend, self._scheduler = backend, scheduler
        self._lock = threading.Lock()
        self._closed = False
        self._last_warning = ""

    def current(self) -> Backend:
        """While the path holds no index that opens, the last one, which refuses to write."""
        if self._backend.root.is_replaced:
            with self._lock:
                if self._backend.root.is_replaced and not self._closed:
                    self._reopen()
        return self._backend

    @contextmanager
    def reader(self) -> Iterator[IndexReader]:
        """Starts again if the folder is swapped while the reader is being opened."""
        deadline = time.monotonic() + _SWAP_SECONDS
        with ExitStack() as stack:
            while True:
                backend = self.current()
                try:
                    reader = stack.enter_context(backend.reader())
                    if self.current() is backend:
                        break
                except GistdexError as error:
                    is_swap = isinstance(error, ReplacedError) or backend.root.is_replaced
                    if not is_swap or time.monotonic() > deadline:
                        raise
                    time.sleep(_RETRY_SECONDS)
                stack.close()
            yield reader

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._backend.close()

    def _reopen(self) -> None:
        root = self._backend.root
        try:
            backend = open_backend(root.path, root.opened_read_only, self._scheduler)
            with backend.reader():  # It may be a copy that is still being made.
                self._backend, self._last_warning = backend, ""
        except GistdexError as error:
            if root.path.exists() and str(error) != self._last_warning:
                self._last_warning = str(error)
                notices.warning("answering from the index that was opened earlier: %s", error)
