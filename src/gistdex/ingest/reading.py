"""Reading files and folders that are not to be indexed, with an index's options and field types."""

# ruff: noqa: PTH110 (os.path raises no PermissionError)

import os
from collections.abc import Iterator
from typing import Any

from gistdex.document import Document, storable_id
from gistdex.errors import InputError
from gistdex.formats.files import Entry
from gistdex.formats.opening import STANDARD_INPUT
from gistdex.formats.options import Reading, Sources
from gistdex.formats.reader import FilePath, Reader, Unreadable
from gistdex.ingest.folders import Folder
from gistdex.ingest.sources import SourceRecord
from gistdex.store.origins import origin_of
from gistdex.store.settings import Settings


def stored_reader(settings: Settings, given: Reading) -> Reader:
    """A reader whose defaults are the options and field types of earlier runs."""
    return Reader(given.over(Reading.from_dict(settings.reading)), settings.types)


def read_sources(reader: Reader, sources: Sources) -> Iterator[Document]:
    """The documents that `index` would take from them."""
    paths = [require_path(path) for path in sources]
    files = (file for path in paths for file in _files(path, reader))
    return (sourced.document for sourced in reader.files(files))


def read_given(reader: Reader, records: Any, sources: Sources) -> Iterator[Document]:
    """The documents of the sources, or if there are none, of the records."""
    if sources:
        return read_sources(reader, sources)
    return (sourced.document for sourced in reader.records(records))


def require_path(path: FilePath) -> str:
    if path != STANDARD_INPUT and not os.path.exists(path):
        raise InputError(f"there is no file or folder {str(path)!r}: check the path")
    return os.fspath(path)


def entry_of(source: SourceRecord, location: str, path: str = "") -> Entry:
    """For the file at `location`, whose path within the source is `path`."""
    name = "standard input" if location == STANDARD_INPUT else location
    id, origin = source.file_id(path), origin_of(source.name, path)
    return Entry(name, id, origin, "found" if source.is_folder else "named", source.prefix)


def _files(path: str, reader: Reader) -> Iterator[tuple[str, Entry]]:
    if not (source := SourceRecord.at(path)).is_folder:
        yield path, entry_of(source, path)
        return
    folder = Folder(path, source)
    listing = folder.listing()
    reader.unreadable += [Unreadable("", message) for message in listing.unreadable.values()]
    for file in listing.files:
        yield folder.root + file, entry_of(source, folder.root + file, storable_id(file))
