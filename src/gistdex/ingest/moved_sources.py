"""Recognising a source that has moved: the old path leads nowhere, and a new one has its files."""

# ruff: noqa: PTH110, PTH112, PTH119, PTH208 (os.path raises no PermissionError)

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np

from gistdex.document import storable_id
from gistdex.errors import GistdexError
from gistdex.formats.reader import Reader
from gistdex.ingest.plan import File
from gistdex.ingest.reading import entry_of
from gistdex.ingest.scanning import Scan
from gistdex.ingest.sources import SourceRecord
from gistdex.log_capture import captured_notices
from gistdex.store.sqlite.documents import Rows
from gistdex.store.sqlite.ledger import GONE, FileRecord
from gistdex.store.whole import WholeSnapshot

_SAMPLE = 20
"""So many of a folder's files, and of a file's documents, are compared."""


class MissingSources:
    """The sources that are not where they were. Each can be found again once."""

    def __init__(self, whole: WholeSnapshot, known: Mapping[str, SourceRecord]) -> None:
        self._whole, self._known = whole, known
        self._found: set[str] = set()

    def folder_like(self, scan: Scan) -> SourceRecord | None:
        """The one of which this folder has at least half of the files, mostly as they were."""
        for source in self._missing:
            if source.is_folder and source.name not in self._found:
                records = self._whole.root.ledger.files(source.name)
                records = {p: r for p, r in records.items() if r.documents and not r.flags & GONE}
                # The old source's options choose the files, and the new one has none yet.
                same = Scan(replace(source, name=scan.source.name), None, scan.location)
                common = [path for path in same.listing.files if storable_id(path) in records]
                sample = common[:: len(common) // _SAMPLE + 1]
                alike = (
                    self._is_like(same.file(p), source, p, records[storable_id(p)]) for p in sample
                )
                if 2 * len(common) >= len(records) and _most(alike):
                    self._found.add(source.name)
                    return source
        return None

    def file_like(self, file: File) -> SourceRecord | None:
        """The one that has this file's bytes, or its name and mostly its documents."""
        if not (file.status and self._files):
            return None
        keys = file.status.st_size, os.path.basename(file.location)
        for key in keys:
            for source, record in self._files.get(key, ()):
                is_like = (
                    file.has_bytes_of(record)
                    if key is keys[0]
                    else self._is_like(file, source, "", record)
                )
                if is_like and source.name not in self._found:
                    self._found.add(source.name)
                    return source
        return None

    @cached_property
    def _missing(self) -> list[SourceRecord]:
        return [one for one in self._known.values() if one.path and _is_missing(one.path)]

    @cached_property
    def _files(self) -> dict[int | str, list[tuple[SourceRecord, FileRecord]]]:
        """Those that are one file, by their sizes and by their names."""
        files = defaultdict(list)
        for source in self._missing:
            if not source.is_folder and (
                record := self._whole.root.ledger.files(source.name).get("")
            ):
                for key in record.size, source.name.rpartition("/")[2]:
                    files[key].append((source, record))
        return files

    def _is_like(self, file: File, source: SourceRecord, path: str, record: FileRecord) -> bool:
        """Whether the file gives mostly the texts that the source's file at this path gave."""
        if file.has_bytes_of(record):
            return True
        if not file.status or 2 * file.status.st_size < record.size:  # It may be an excerpt.
            return False
        reader = Reader(source.reading, self._whole.root.settings.types)
        stream = reader.files([(file.location, entry_of(source, file.location, storable_id(path)))])
        with captured_notices(), suppress(GistdexError):
            texts = {one.document.id: one.document.text for one in islice(stream, _SAMPLE)}
            rows = np.array([row for row in map(self._whole.find, texts) if row], np.int64)
            stored = {one.id: one.text for one in self._whole.read(Rows.as_given, rows)}
            return _most(stored.get(id) == text for id, text in texts.items())
        return False


def _most(answers: Iterable[bool]) -> bool:
    """Whether there are any, and at least half of them are true."""
    given = list(answers)
    return 2 * sum(given) >= len(given) > 0


def _is_missing(path: str) -> bool:
    with suppress(OSError):
        return not os.listdir(path) if os.path.isdir(path) else not os.path.exists(path)
    return False
