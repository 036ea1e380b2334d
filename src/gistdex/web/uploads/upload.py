"""An upload, which the server keeps until it is dismissed, so that it outlasts the page."""

import secrets
import shutil
import tempfile
import threading
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from fastapi import UploadFile

from gistdex._util.progress import Progress
from gistdex.errors import NotFoundError, UsageError
from gistdex.index import Index
from gistdex.web.uploads import schemas
from gistdex.web.uploads.files import safe_path, save
from gistdex.web.uploads.schemas import Choice, Item
from gistdex.web.uploads.storing import store

MOST_UPLOADS = 20
_SETTLED = ("stored", "skipped")


class Upload:
    """Files that arrive in any number of requests. Then each item is stored, or asks a question."""

    def __init__(self, names: Iterable[str], replaces: str | None) -> None:
        paths = Counter(map(safe_path, names))
        if twice := [path for path, times in paths.items() if times > 1]:
            raise UsageError(f"two files are named {twice[0]}: upload them one after the other")
        if replaces and len({path.parts[0] for path in paths}) > 1:
            raise UsageError(f"only one file or folder can take the place of {replaces}")
        self.id = secrets.token_hex(8)
        self.revision = 0
        """It grows with each change, so that a page knows when to ask again."""
        self._expected, self._missing = list(paths), set(paths)
        self._replaces = replaces
        self._items: list[Item] = []
        self._folder = Path(tempfile.mkdtemp(prefix="gistdex-")).resolve()
        self._lock = threading.Lock()

    @property
    def is_complete(self) -> bool:
        return not self._missing

    @property
    def is_finished(self) -> bool:
        return bool(self._items) and all(i.state not in ("waiting", "asking") for i in self._items)

    def describe(self) -> schemas.Upload:
        with self._lock:
            missing, files = sorted(map(str, self._missing)), len(self._expected)
            return schemas.Upload(id=self.id, files=files, missing=missing, items=[*self._items])

    def receive(self, files: Iterable[UploadFile]) -> None:
        """Save files. One that has arrived before is passed over, so a request can be repeated."""
        for file in files:
            with self._lock:
                if self._items:
                    raise UsageError("this upload is being stored: send more files in a new one")
                if (path := safe_path(unquote(file.filename or ""))) in self._missing:
                    save(file, self._folder / path, exist_ok=True)
                    self._missing.remove(path)
                    self.revision += 1

    def choose(self, choices: Mapping[str, Choice]) -> None:
        """Take the user's answers, and queue their items to be stored. No more files can come."""
        with self._lock:
            arrived = (path.parts[0] for path in self._expected if path not in self._missing)
            items = self._items or [self._new_item(name) for name in dict.fromkeys(arrived)]
            if not items:
                raise UsageError("no file of this upload has arrived: send them first")
            if unknown := choices.keys() - {item.name for item in items}:
                raise NotFoundError(f"this upload has no file or folder {min(unknown)!r}")
            self._items = [self._answered(item, choices.get(item.name)) for item in items]
            self.revision += 1

    def _new_item(self, name: str) -> Item:
        # Part of a folder must not replace the whole of it without a question.
        choice = Choice(if_name_taken="replace" if self._replaces and self.is_complete else "ask")
        return Item(name=name, source=self._replaces or name, choice=choice)

    def _answered(self, item: Item, choice: Choice | None) -> Item:
        if choice is None or item.state in _SETTLED or (self._items and item.state == "waiting"):
            return item
        state: Literal["skipped", "waiting"] = "skipped" if choice.skip else "waiting"
        return Item(name=item.name, source=item.source, choice=choice, state=state)

    def store(self, index: Index, progress: Progress) -> None:
        """Store each item that waits, and then learn if that is due."""
        try:
            for place, item in enumerate(self._items):
                if item.state == "waiting":
                    progress(f"Reading {item.name}", place, len(self._items))
                    self._settle(place, store(index, self._folder, item, progress))
        except Exception:
            for place, item in enumerate(self._items):
                if item.state == "waiting":
                    error = "storing was interrupted: try again"
                    self._settle(place, item.model_copy(update={"state": "failed", "error": error}))
            raise
        if all(item.state in _SETTLED for item in self._items):
            shutil.rmtree(self._folder, ignore_errors=True)
        if len(index):
            index.add([], learn=True, progress=progress)

    def _settle(self, place: int, item: Item) -> None:
        with self._lock:
            self._items[place] = item
            self.revision += 1

    def discard(self) -> None:
        with self._lock:
            # A folder that lost files while it was read would replace its source with a part.
            if any(item.state == "waiting" for item in self._items):
                raise UsageError("this upload is being stored: wait until it has finished")
            self._missing.clear()
            self._expected.clear()
            self._items = []
            shutil.rmtree(self._folder, ignore_errors=True)


class Uploads:
    """A server's uploads. The oldest finished one makes room for a new one."""

    def __init__(self) -> None:
        self._by_id: dict[str, Upload] = {}
        self._lock = threading.Lock()

    def all(self) -> list[Upload]:
        return list(self._by_id.values())

    def get(self, id: str) -> Upload:
        if upload := self._by_id.get(id):
            return upload
        raise NotFoundError("the server no longer has this upload: choose the files again")

    def begin(self, names: Iterable[str], replaces: str | None) -> Upload:
        with self._lock:
            if len(self._by_id) >= MOST_UPLOADS:
                if not (oldest := next((u for u in self.all() if u.is_finished), None)):
                    raise UsageError(f"{MOST_UPLOADS} uploads are unfinished: finish or cancel one")
                self.remove(oldest.id)
            upload = Upload(names, replaces)
            self._by_id[upload.id] = upload
            return upload

    def remove(self, id: str) -> None:
        self.get(id).discard()
        self._by_id.pop(id, None)
