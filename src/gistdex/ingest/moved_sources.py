"""Recognising a source that has moved: the old path leads nowhere, and a new one has its files."""

# ruff: noqa: PTH110, PTH112, PTH119, PTH120, PTH208 (os.path raises no PermissionError)

import os
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np

from gistdex._util.log_capture import captured_notices
from gistdex.document import Document, storable_id
from gistdex.errors import GistdexError
from gistdex.formats.reader import Reader
from gistdex.ingest.plan import File
from gistdex.ingest.reading import entry_of
from gistdex.ingest.scanning import Scan
from gistdex.ingest.sources import SourceRecord
from gistdex.store.sqlite.documents import Rows
from gistdex.store.sqlite.ledger import GONE, HAS_ROWS, FileRecord
from gistdex.store.whole import WholeSnapshot

_SAMPLE = 20
"""So many of a file's documents are compared."""


class MissingSources:
    """The sources that are not where they were. Each can be found again once."""

    def __init__(self, whole: WholeSnapshot, known: Mapping[str, SourceRecord]) -> None:
        self._whole, self._known = whole, known
        self._found: set[str] = set()

    def folder_like(self, scan: Scan) -> tuple[SourceRecord | None, set[str]]:
        """The one that this folder was, and the paths at which it has other files than that had.

        An edited file is known by its path only if the folder was renamed. In what may be a copy,
        it could as well be another project's file among the same boilerplate.
        """
        for source in self._missing:
            if not source.is_folder or source.name in self._found:
                continue
            records = self._whole.root.ledger.files(source.name)
            records = {p: r for p, r in records.items() if r.documents and not r.flags & GONE}
            # The old source's options choose the files, and the new one has none yet.
            same = Scan(replace(source, name=scan.source.name), None, scan.location)
            common = {storable_id(p): same.file(p) for p in same.listing.files}
            common = {path: file for path, file in common.items() if path in records}
            # The records of a drop folder include the files that have gone from it.
            expected = len(common if source.keep else records)
            if 2 * len(common) < expected:
                continue
            is_renamed = any(file.is_file_of(records[p]) for p, file in common.items())
            if not (is_renamed or _may_be_copy_of(source, scan.location)):
                continue
            others = {p for p, f in common.items() if not self._is_like(f, source, p, records[p])}
            if 2 * (len(common) - len(others)) + is_renamed > expected:
                self._found.add(source.name)
                return source, set() if is_renamed else others
        return None, set()

    def file_like(self, file: File) -> SourceRecord | None:
        """The one that has this file's bytes, or alone has its name and mostly its documents."""
        if not (file.status and self._files):
            return None
        names = file.entry.id, os.path.basename(file.location)
        candidates = [own[0] for name in names if len(own := self._files.get(name, [])) == 1]
        if file.status.st_size in self._files:
            candidates = [*self._files.get(file.digest or b"", []), *candidates]
        for source, record in candidates:
            is_free = source.name not in self._found
            may_be = is_free and (file.is_file_of(record) or _may_be_copy_of(source, file.location))
            if may_be and self._is_like(file, source, "", record):
                self._found.add(source.name)
                return source
        return None

    @cached_property
    def _missing(self) -> list[SourceRecord]:
        """A drop folder that is empty is still there."""
        missing = (one for one in self._known.values() if one.path and _is_missing(one.path))
        return [one for one in missing if not (one.keep and os.path.exists(one.name))]

    @cached_property
    def _files(self) -> dict[int | bytes | str | None, list[tuple[SourceRecord, FileRecord]]]:
        """Those that are one file, by their sizes, digests, ids and names."""
        files = defaultdict(list)
        for source in self._missing:
            if not source.is_folder and (
                record := self._whole.root.ledger.files(source.name).get("")
            ):
                for key in {record.size, record.digest, source.id, source.name.rpartition("/")[2]}:
                    files[key].append((source, record))
        return files

    def _is_like(self, file: File, source: SourceRecord, path: str, record: FileRecord) -> bool:
        """Whether the file gives mostly the texts that the source's file at this path gave."""
        if file.is_file_of(record) or file.has_bytes_of(record):
            return True
        if not file.status or 2 * file.status.st_size < record.size:  # It may be an excerpt.
            return False
        # Earlier releases spaced some texts differently.
        pairs = _sample(self._whole, file, source, path)
        alike = sum(bool(old and old.text.split() == new.text.split()) for old, new in pairs)
        return 2 * alike > len(pairs)


def has_its_options(whole: WholeSnapshot, scan: Scan, records: Mapping[str, FileRecord]) -> bool:
    """Whether its options give any stored document again: a row, if the source has tables."""
    paths = [path for path in scan.listing.files if path in records]
    paths = [path for path in paths if records[path].flags & HAS_ROWS] or paths
    pairs = (pair for path in paths for pair in _sample(whole, scan.file(path), scan.source, path))
    return not paths or any(old == new for old, new in pairs)


def _sample(
    whole: WholeSnapshot, file: File, source: SourceRecord, path: str
) -> list[tuple[Document | None, Document]]:
    """The file's first documents as the source would read them, each after the stored one."""
    reader = Reader(source.reading, whole.root.settings.types)
    stream = reader.files([(file.location, entry_of(source, file.location, path))])
    with captured_notices(), suppress(GistdexError):
        documents = [one.document for one in islice(stream, _SAMPLE)]
        rows = np.array([row for one in documents if (row := whole.find(one.id))], np.int64)
        stored = {one.id: one for one in whole.read(Rows.as_given, rows)}
        return [(stored.get(one.id), one) for one in documents]
    return []


def _may_be_copy_of(source: SourceRecord, location: str) -> bool:
    """Under another name, it is not taken for a source whose drive may only be unplugged."""
    if os.path.basename(os.path.realpath(location)) == os.path.basename(path := source.name):
        return True
    return not (os.path.exists(path) or _is_missing(os.path.dirname(path)))


def _is_missing(path: str) -> bool:
    with suppress(OSError):
        return not os.listdir(path) if os.path.isdir(path) else not os.path.exists(path)
    return False
