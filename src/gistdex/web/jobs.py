"""Long work in the background, which a page shows as progress bars, and learning when it is due."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass

from gistdex._util.progress import Progress, captured_notices
from gistdex.errors import GistdexError, LockedError
from gistdex.index import Index

STOPPING = "the server is stopping: try again when it is back"

MODEL_JOBS = {"learn": "the model is being learned", "language": "the language is being changed"}
"""The jobs that replace the model, of which only one runs at a time."""
_PAUSE_SECONDS, _LONGEST_WAIT_SECONDS = 1.0, 30.0
_MOST_JOBS = 64  # More than there can be uploads, each of which holds a thread as it waits.

Task = Callable[..., object]
"""A function that takes the keyword `progress`, as the long methods of `Index` do."""


@dataclass
class Job:
    running: bool = True
    stage: str = ""
    done: int = 0
    total: int | None = None
    error: str | None = None
    automatic: bool = False
    """Whether the server began it unasked."""


class _Superseded(Exception):
    """Ends automatic learning, because someone has asked for a model or has made one."""


class Jobs:
    """The latest job of each name."""

    def __init__(self) -> None:
        self.latest: dict[str, Job] = {}
        self._threads = ThreadPoolExecutor(_MOST_JOBS, "job")
        self._locks: dict[str, threading.Lock] = {}
        self._starting = threading.Lock()
        self._model_lock = threading.Lock()
        self._model_job: Job | None = None
        self.is_stopping = False

    @contextmanager
    def track(self, name: str) -> Iterator[Progress]:
        """Run a job in this thread. Jobs of one name take turns, and so share what is cached."""
        with self._locks.setdefault(name, threading.Lock()):
            job = self.latest[name] = Job()
            with self._running(job) as progress:
                yield progress

    def queue(self, name: str, task: Task) -> None:
        """Run a task in the background, after the others of this name."""
        self._spawn(self.track(name), task)

    def change_model(self, name: str, task: Task, *, automatic: bool = False) -> Job:
        """Run one of the `MODEL_JOBS` in the background. An automatic one gives way to it."""
        with self._starting:
            for other, reason in MODEL_JOBS.items():
                if self.is_running(other) and (automatic or not self.latest[other].automatic):
                    raise LockedError(f"{reason}: wait until that has finished")
            job = self.latest[name] = Job(automatic=automatic)
            self._model_job = job

            def in_turn(progress: Progress) -> None:
                with self._model_lock:
                    task(progress=progress)

            self._spawn(self._running(job), in_turn)
            return job

    def is_running(self, name: str) -> bool:
        return bool((job := self.latest.get(name)) and job.running)

    def dismiss(self, name: str) -> None:
        with self._starting:
            if not self.is_running(name):
                self.latest.pop(name, None)

    def interrupt(self) -> None:
        """End each job at its next report of progress. What it has not committed is dropped."""
        self.is_stopping = True

    def unless_stopping(self, stage: str, done: int, total: int | None) -> None:
        """A `Progress` that only ends its work when the server stops."""
        if self.is_stopping:
            raise GistdexError(STOPPING)

    def stop(self) -> None:
        self.interrupt()
        self._threads.shutdown()

    def _spawn(self, tracking: AbstractContextManager[Progress], task: Task) -> None:
        def run() -> None:
            try:
                with tracking as progress:
                    task(progress=progress)
            except GistdexError:
                pass  # The job holds its message.
            except Exception:
                logging.getLogger("uvicorn.error").exception("A job failed")

        self._threads.submit(run)

    @contextmanager
    def _running(self, job: Job) -> Iterator[Progress]:
        def report(stage: str, done: int, total: int | None) -> None:
            self.unless_stopping(stage, done, total)
            if job.automatic and job is not self._model_job:
                raise _Superseded
            job.stage, job.done, job.total = stage, done, total

        try:
            yield report
        except _Superseded:
            pass
        except Exception as error:
            job.error = str(error) if isinstance(error, GistdexError) else "see the server's log"
            raise
        finally:
            job.running = False


class Learner:
    """Learns in the background when that is due, whichever process has changed the index.

    Requests wake it, since an app that is mounted in another is not told when it starts.
    """

    def __init__(self, index: Index, jobs: Jobs) -> None:
        self._index, self._jobs = index, jobs
        self._thread = threading.Thread()
        self._starting, self._stopped = threading.Lock(), threading.Event()
        self._last_tried = ""

    def wake(self) -> None:
        with self._starting:
            if not self._thread.is_alive():
                self._thread = threading.Thread(target=self._watch, daemon=True)
                self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        if self._thread.is_alive():
            self._thread.join()

    def _watch(self) -> None:
        """Start learning at a pause in the writes, so that many batches are learned once."""
        seen, latest_start = "", time.monotonic() + _LONGEST_WAIT_SECONDS
        with suppress(GistdexError):  # Requests report an index that cannot be read.
            while not self._stopped.wait(_PAUSE_SECONDS):
                version = self._index.version()
                if version == self._last_tried or not self._index.needs_learning():
                    return
                has_paused = version == seen or time.monotonic() > latest_start
                if has_paused and not any(map(self._jobs.is_running, [*MODEL_JOBS, "upload"])):
                    self._last_tried = version
                    latest_start = time.monotonic() + _LONGEST_WAIT_SECONDS
                    self._jobs.change_model("learn", self._learn, automatic=True)
                seen = version

    def _learn(self, progress: Progress) -> None:
        def while_due(stage: str, done: int, total: int | None) -> None:
            if not self._index.needs_learning():  # Another process has learned meanwhile.
                raise _Superseded
            progress(stage, done, total)

        with captured_notices():  # Too little text is no news to anyone.
            self._index.learn(progress=while_due)
