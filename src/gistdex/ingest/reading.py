"""Reading files and folders with an index's options and field types."""

# ruff: noqa: PTH110 (os.path raises no PermissionError)

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from gistdex._util.files import FilePath
from gistdex._util.progress import notices
from gistdex.document import Document, storable_id
from gistdex.errors import InputError
from gistdex.formats.files import Entry, Omitted
from gistdex.formats.opening import STANDARD_INPUT
from gistdex.formats.options import Reading, Sources
from gistdex.formats.reader import Reader, Sourced, Unreadable
from gistdex.ingest.folders import Folder
from gistdex.ingest.plan import Split
from gistdex.ingest.sources import SourceRecord, qualified
from gistdex.ingest.stamps import digest_of_file, has_changed
from gistdex.store.settings import Settings
from gistdex.store.sqlite.ledger import origin_of, source_of


def stored_reader(settings: Settings, given: Reading) -> Reader:
    """A reader whose defaults are the options and field types of earlier runs."""
    return Reader(given.over(Reading.from_dict(settings.reading)), settings.types)


def read_sources(reader: Reader, sources: Sources) -> Iterator[Document]:
    """The documents that `index` would take from them."""
    paths = [require_path(path) for path in sources]
    files = (file for path in paths for file in _files(path, reader))
    return (sourced.document for sourced in reader.files(files))


def read_given(
    settings: Settings, given: Reading, records: Any, sources: Sources
) -> Iterator[Document]:
    """The documents of the sources, or else of the records. Skipped files are reported last."""
    reader = stored_reader(settings, given)
    if sources:
        documents = read_sources(reader, sources)
    else:
        documents = (sourced.document for sourced in reader.records(records))

    def reporting() -> Iterator[Document]:
        yield from documents
        for file in reader.unreadable:
            notices.warning("skipped %s", file.message)

    return reporting()  # So that a missing path is refused by the call, and not by the first read.


def require_path(path: FilePath) -> str:
    if path != STANDARD_INPUT and not os.path.exists(path):
        raise InputError(f"there is no file or folder {str(path)!r}: check the path")
    return os.fspath(path)


def entry_of(source: SourceRecord, location: str, path: str = "") -> Entry:
    """The entry of the file at `location`, whose path within the source is `path`."""
    name = "standard input" if location == STANDARD_INPUT else location
    id, origin = source.file_id(path), origin_of(source.name, path)
    return Entry(name, id, origin, "found" if source.is_folder else "named", source.prefix, path)


def _files(path: str, reader: Reader) -> Iterator[tuple[str, Entry]]:
    if not (source := SourceRecord.at(path)).is_folder:
        yield path, entry_of(source, path)
        return
    folder = Folder(path, source)
    listing = folder.listing()
    reader.unreadable += [Unreadable("", message) for message in listing.unreadable.values()]
    for file in listing.files:
        yield folder.root + file, entry_of(source, folder.root + file, storable_id(file))


# Reading the splits of a plan, and noting what shows about their files.


@dataclass
class Findings:
    """What reading shows besides the documents. Files go by their origins."""

    types: dict[str, str]
    unreadable: list[Unreadable] = field(default_factory=list)
    omitted: list[Omitted] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    """How many documents each file gave."""
    digests: dict[str, bytes] = field(default_factory=dict)
    tables: set[str] = field(default_factory=set)
    sharing_ids: set[str] = field(default_factory=set)
    unsteady: set[str] = field(default_factory=set)
    """The files that changed while they were read."""

    @property
    def in_doubt(self) -> set[str]:
        """The files that may have more documents than they gave."""
        return self.unsteady.union(file.origin for file in self.unreadable)

    @cached_property
    def excluded(self) -> set[str]:
        """The files that were left out whole and on purpose. Ask only once all have been read."""
        omitted = (one.entry for one in self.omitted if one.cause == "excluded")
        return {entry.origin for entry in omitted if not entry.container}

    def extend(self, other: Self) -> None:
        """Take in the findings of a later split, apart from its types."""
        self.unreadable += other.unreadable
        self.omitted += other.omitted
        self.counts += other.counts
        self.digests |= other.digests
        self.tables |= other.tables
        self.sharing_ids |= other.sharing_ids
        self.unsteady |= other.unsteady

    def read(
        self, split: Split, shared_ids: Mapping[str, set[str]] | None, told: set[str] | None = None
    ) -> Iterator[Sourced]:
        """The documents under their final ids. The findings are whole once they have all come."""
        reader = Reader(split.reading, self.types, told)
        self.types = reader.types
        if split.records:
            yield from reader.records(*split.records)
        for sourced in reader.files((file.location, file.entry) for file in split.files):
            document, origin, _, table = sourced
            self.counts[origin] += 1
            if table:
                self.tables.add(origin)
            if shared_ids and table and document.id in shared_ids.get(source_of(origin), ()):
                self.sharing_ids.add(origin)
                id = qualified(table, document.id)
                sourced = sourced._replace(document=replace(document, id=id))
            yield sourced
        self.unreadable += reader.unreadable
        self.omitted += reader.omitted
        self._examine(split)

    def _examine(self, split: Split) -> None:
        """Note which files changed meanwhile. Hash those with documents; others may be videos."""
        explained = {one.origin for one in self.unreadable}
        explained |= {one.entry.origin for one in self.omitted}
        for file in split.files:
            origin, had_documents = file.entry.origin, file.record and file.record.documents
            if file.status is None:
                continue
            if (self.counts[origin] or had_documents) and (digest := digest_of_file(file.location)):
                self.digests[origin] = digest
            if has_changed(file.location, file.status):
                self.unsteady.add(origin)
            is_empty = not self.counts[origin] and origin not in explained
            if is_empty and had_documents and file.entry.role == "named":
                message = (
                    f"{file.location} is empty, so its documents stay as they are: "
                    "fill it again, or drop them with delete --source"
                )
                self.unreadable.append(Unreadable(origin, message))
