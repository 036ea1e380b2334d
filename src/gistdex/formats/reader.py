"""One run over files, folders, standard input or Python records."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple, Protocol

from gistdex.document import Document
from gistdex.errors import GistdexError, InputError, MissingExtraError
from gistdex.formats import detection
from gistdex.formats.charsets import codec_named
from gistdex.formats.documents import trec
from gistdex.formats.files import Entry, Failure, Opened, Parsed, contained, parse, unpack
from gistdex.formats.opening import STANDARD_INPUT, InputFile, open_input, read_errors
from gistdex.formats.options import Reading
from gistdex.formats.parallel import parsed
from gistdex.formats.records.fieldtypes import FieldTypes
from gistdex.formats.records.frames import is_at_hand, rows_of
from gistdex.formats.records.labels import labels_in
from gistdex.formats.records.mapping import NoSuchField, NoTextField, header_for, holds_records
from gistdex.formats.records.patches import Patch, patches_in
from gistdex.formats.records.rows import RowReader, storable
from gistdex.formats.tables.formats import read_tables
from gistdex.formats.tables.table import Table, column_key
from gistdex.ingest.folders import Folder, PassedOver, Unreadable
from gistdex.ingest.origins import Input, origin_of, prefixed
from gistdex.limits import LARGEST_TABLE_AS_DOCUMENT
from gistdex.progress import notices


class Sourced(NamedTuple):
    document: Document
    origin: str
    """Its source and file, as `origin_of` joins them. Empty if it has no source."""
    place: str
    """Where a user can find it, such as ``notes.csv, line 7``."""


Read = Callable[["Reader"], Iterable[Sourced]]
"""Has a reader read some sources or records."""


class ParseMemo(Protocol):
    """Keeps what files were parsed to."""

    def recall(self, id: str, stamp: str) -> Document | None: ...

    def note(self, document: Document, stamp: str) -> None: ...


class Reader:
    """Streams documents that can be stored, and notes field types and bad files as it goes."""

    def __init__(self, reading: Reading, known_types: Mapping[str, str] | None = None) -> None:
        if reading.encoding:
            codec_named(reading.encoding)
        self.reading = reading
        self.unreadable: list[Unreadable] = []
        self.passed_over: list[PassedOver] = []
        self.parse_cache: ParseMemo | None = None
        self._told: set[str] = set()
        self._field_types = FieldTypes(reading.types, known_types or {}, self._notify)
        self.types = self._field_types.types

    def read(self, sources: Sequence[str | os.PathLike[str] | Input]) -> Iterator[Sourced]:
        """Bad files and rows in a folder, an archive or a mailbox are noted in `unreadable`.

        A file that was named, or a row of one, is an error unless the reading skips bad ones.
        """
        inputs = existing(sources)
        files = (item for source in inputs for item in self._files(source))
        for item in parsed(map(self._recalled, files), self.reading):
            yield from self._documents(item)

    def records(
        self, records: Any, source: str = "", prefix: str | None = None
    ) -> Iterator[Sourced]:
        """Dictionaries, strings, `Document` objects, or a data frame."""
        table = self._table_of(records)
        entry = Entry(table.name, "", origin_of(source), "named", prefix)
        return self._table(table, entry, is_at_hand(records))

    def patches(self, records: Any, sources: Sequence[str | os.PathLike[str]]) -> Iterator[Patch]:
        """Rows of an id and the fields to change, from the records or from files."""
        if records is not None:
            yield from patches_in(self._table_of(records), self.reading, self._field_types)
        for source in existing(sources):
            with open_input(source.path, self.reading.encoding) as file:
                for table in read_tables(file, header_for(self.reading)):
                    yield from patches_in(table, self.reading, self._field_types)

    def note(self, item: PassedOver | Unreadable) -> None:
        if isinstance(item, PassedOver):
            self.passed_over.append(item)
        else:
            self.unreadable.append(item)

    def _table_of(self, records: Any) -> Table:
        return Table("the records", "record", enumerate(rows_of(records, self.reading.rules), 1))

    def _files(self, source: Input) -> Iterator[Opened | Failure | PassedOver | Unreadable]:
        reading, prefix = self.reading, source.prefix
        if not source.is_folder:
            name = "standard input" if source.path == STANDARD_INPUT else os.fspath(source.path)
            entry = Entry(
                name, prefixed(prefix, source.id), origin_of(source.name), "named", prefix
            )
            yield from unpack(open_input(source.path, reading.encoding), entry, reading)
            return
        folder = Folder(source, reading.rules)
        for found in folder.files():
            if isinstance(found, str):
                path, id = folder.path(found), prefixed(prefix, f"{source.id}/{found}".lstrip("/"))
                entry = Entry(path, id, origin_of(source.name, found), "found", prefix)
                yield from unpack(open_input(path, reading.encoding), entry, reading)
            else:
                yield found

    def _recalled(self, item: Any) -> Any:
        """The stored document in place of a file that has not changed since it was parsed."""
        if not (self.parse_cache and isinstance(item, Opened) and item.kind in detection.SLOW):
            return item
        try:
            stamp = self._stamp(item.file)
        except InputError as error:
            return Failure(item.entry, error)
        if document := self.parse_cache.recall(item.entry.id, stamp):
            return Sourced(document, item.entry.origin, item.entry.name)
        return item._replace(stamp=stamp)

    def _stamp(self, file: InputFile) -> str:
        """Changes with the file's bytes, the options, and the version that would parse it."""
        # The first edition's documents stay as its parsers left them, until their files change.
        version = "0.1.0" if self.reading.rules == 1 else _version()
        with read_errors(file.name):
            how = version, self.reading.to_dict(), file.digest()
        return hashlib.blake2b(repr(how).encode(), digest_size=16).hexdigest()

    def _documents(self, item: Any) -> Iterable[Sourced]:
        if isinstance(item, Sourced):
            yield item
        elif isinstance(item, PassedOver | Unreadable):
            self.note(item)
        elif isinstance(item, Failure):
            self._refuse(*item)
        else:
            try:
                yield from [self._finished(item)] if isinstance(item, Parsed) else self._rows(item)
            except (InputError, MissingExtraError) as error:
                self._refuse(item.entry, error)

    def _finished(self, item: Parsed) -> Sourced:
        entry, document, stamp = item
        document = self._labelled(storable(document, self._field_types, entry.name))
        if self.parse_cache and stamp:
            self.parse_cache.note(document, stamp)
        return Sourced(document, entry.origin, entry.name)

    def _rows(self, opened: Opened) -> Iterator[Sourced]:
        """A table's rows. One that holds no documents may be a document itself."""
        entry, file, kind, _ = opened
        with read_errors(file.name):
            if kind == detection.TREC:
                for document, place in trec.documents(file):
                    document = storable(document, self._field_types, place)
                    yield _from_row(document, entry, place)
                return
            may_be_whole = self._may_be_whole(opened)
            try:
                if not (may_be_whole and file.suffix == ".json") or holds_records(
                    file, self.reading
                ):
                    yield from self._tables(file, entry)
                    return
            except NoTextField as error:
                if not may_be_whole or entry.role == "named":
                    raise
                self._notify("mapping of whole tables", f"{error}. Such a file is one document")
            file.seekable()
        for outcome in parse(opened, self.reading):
            yield from self._documents(outcome)

    def _may_be_whole(self, opened: Opened) -> bool:
        """If so, the file is made ready to be read twice."""
        size, suffix = opened.file.size, opened.file.suffix
        if self.reading.rules == 1 or not size or suffix == ".parquet":
            return False
        return size <= LARGEST_TABLE_AS_DOCUMENT and bool(opened.file.seekable())

    def _tables(self, file: InputFile, entry: Entry) -> Iterator[Sourced]:
        """A workbook may have sheets of notes or totals beside its documents."""
        misfits = []
        last: Sourced | None = None
        for table in read_tables(file, header_for(self.reading)):
            before = last
            try:
                for last in self._table(table, entry, not file.live):
                    yield last
            except InputError as error:
                if isinstance(error, NoSuchField) and last is before:
                    misfits.append(error)
                elif last and (entry.role != "named" or self.reading.skip_bad):
                    raise InputError(f"{error}. Reading stopped after {last.place}") from error
                else:
                    raise
        if misfits and not last:
            raise misfits[0]
        if not last:
            notices.warning("%s has no rows", file.name)
        for misfit in misfits:
            notices.warning("passed over %s", misfit)

    def _table(self, table: Table, entry: Entry, look_ahead: bool) -> Iterator[Sourced]:
        rows = RowReader(table, self.reading, self._field_types, self._notify)
        is_plain = not (entry.prefix or entry.container)
        for document, place in rows.documents(look_ahead, partial(self._refuse, entry)):
            yield (
                Sourced(document, entry.origin, place)
                if is_plain
                else _from_row(document, entry, place)
            )

    def _refuse(self, entry: Entry, error: GistdexError) -> None:
        if entry.role == "named" and not (self.reading.skip_bad and isinstance(error, InputError)):
            raise error from None
        self.unreadable.append(Unreadable(entry.origin, str(error)))

    def _labelled(self, document: Document) -> Document:
        for name, value in document.fields.items() if self.reading.label else ():
            if column_key(name) == column_key(self.reading.label):
                return replace(document, labels=labels_in(value, self.reading.label_separator))
        return document

    def _notify(self, topic: str, message: str) -> None:
        if topic not in self._told:
            self._told.add(topic)
            tell = notices.info if topic.startswith("mapping") else notices.warning
            tell("%s", message, extra={"topic": topic})


def existing(sources: Sequence[str | os.PathLike[str] | Input]) -> list[Input]:
    inputs = [Input.of(source) for source in sources]
    for path in (source.path for source in inputs):
        if path != STANDARD_INPUT and not os.path.exists(path):  # noqa: PTH110
            raise InputError(f"there is no file or folder {str(path)!r}: check the path")
    return inputs


def _from_row(document: Document, entry: Entry, place: str) -> Sourced:
    document = replace(document, id=prefixed(entry.prefix, document.id))
    return Sourced(contained(document, entry), entry.origin, place)


@cache
def _version() -> str:
    from importlib.metadata import version

    return version("gistdex")
