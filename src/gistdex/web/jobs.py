"""Long work that is under way, for a page to show as a progress bar."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from gistdex._util.progress import Progress
from gistdex.errors import GistdexError

STOPPING = "the server is stopping: try again when it is back"

Task = Callable[[Progress], object]


@dataclass
class Job:
    running: bool = True
    stage: str = ""
    done: int = 0
    total: int | None = None
    error: str | None = None


class Jobs:
    """The latest job of each name."""

    def __init__(self) -> None:
        self.latest: dict[str, Job] = {}
        self._threads: list[threading.Thread] = []
        self._locks: dict[str, threading.Lock] = {}
        self._starting = threading.RLock()
        self._stopping = False

    @contextmanager
    def track(self, name: str) -> Iterator[Progress]:
        """Jobs of one name take turns, so that the second finds what the first has cached."""
        with self._locks.setdefault(name, threading.Lock()), self._running(self._new(name)) as tell:
            yield tell

    def queue(self, name: str, task: Task) -> None:
        """Run a task in the background, after the others of this name."""
        self._spawn(self.track(name), task)

    def start(self, name: str, task: Task) -> Job:
        """Run a task in the background, unless one of this name is running."""
        with self._starting:
            if not self.is_running(name):
                self._spawn(self._running(self._new(name)), task)
            return self.latest[name]

    def is_running(self, name: str) -> bool:
        return bool((job := self.latest.get(name)) and job.running)

    def dismiss(self, name: str) -> None:
        with self._starting:
            if not self.is_running(name):
                self.latest.pop(name, None)

    def interrupt(self) -> None:
        """Each job ends when it next reports progress. What it has not committed is dropped."""
        self._stopping = True

    def unless_stopping(self, stage: str, done: int, total: int | None) -> None:
        """A `Progress` that only ends its work when the server stops."""
        if self._stopping:
            raise GistdexError(STOPPING)

    def stop(self) -> None:
        self.interrupt()
        for thread in self._threads:
            thread.join()

    def _new(self, name: str) -> Job:
        job = self.latest[name] = Job()
        return job

    def _spawn(self, tracking: AbstractContextManager[Progress], task: Task) -> None:
        def run() -> None:
            try:
                with tracking as progress:
                    task(progress)
            except GistdexError:
                pass  # The job holds its message.
            except Exception:
                logging.getLogger("uvicorn.error").exception("A job failed")

        with self._starting:
            thread = threading.Thread(target=run)
            thread.start()
            self._threads = [thread, *filter(threading.Thread.is_alive, self._threads)]

    @contextmanager
    def _running(self, job: Job) -> Iterator[Progress]:
        def report(stage: str, done: int, total: int | None) -> None:
            self.unless_stopping(stage, done, total)
            job.stage, job.done, job.total = stage, done, total

        try:
            yield report
        except Exception as error:
            job.error = str(error) if isinstance(error, GistdexError) else "see the server's log"
            raise
        finally:
            job.running = False
