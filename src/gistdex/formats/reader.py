"""From files, standard input or Python records to a stream of documents."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from gistdex._util.files import FilePath
from gistdex._util.progress import notices
from gistdex.document import Document
from gistdex.errors import GistdexError, InputError, MissingExtraError
from gistdex.formats import detection, roles
from gistdex.formats.documents.pictures import require_tesseract
from gistdex.formats.documents.table import sheet_documents
from gistdex.formats.documents.trec import read_trec
from gistdex.formats.files import (
    Entry,
    Failure,
    Omitted,
    Opened,
    Parsed,
    contained,
    parse,
    unpack,
)
from gistdex.formats.opening import STANDARD_INPUT, InputFile, codec_named, open_input, read_errors
from gistdex.formats.options import Reading
from gistdex.formats.parallel import parsed
from gistdex.formats.records.fieldtypes import FieldTypes
from gistdex.formats.records.labels import labels_in
from gistdex.formats.records.mapping import NoSuchField, NoTextField, header_for, holds_records
from gistdex.formats.records.rows import Patch, RowReader, patches_in, storable
from gistdex.formats.records.values import is_at_hand, rows_of
from gistdex.formats.secrets import without_secrets
from gistdex.formats.tables.columns import read_tables
from gistdex.formats.tables.table import Table, column_key
from gistdex.limits import LARGEST_TABLE_AS_DOCUMENT


class Sourced(NamedTuple):
    document: Document
    origin: str
    """Its source and file. Empty if it has no source."""
    place: str
    """Where a user can find it, such as ``notes.csv, line 7``."""
    table: str = ""
    """For a row of a file, the id of that file, or of its sheet."""


class Unreadable(NamedTuple):
    origin: str
    """The origin of the file that could not be read, or not in full."""
    message: str


class Reader:
    """Streams documents that can be stored, and notes field types and bad files as it goes.

    `told` holds the topics of the notices that have been given, and can be shared between readers.
    """

    def __init__(
        self,
        reading: Reading,
        known_types: Mapping[str, str] | None = None,
        told: set[str] | None = None,
    ) -> None:
        if reading.encoding:
            codec_named(reading.encoding)
        if reading.ocr and "ocr" not in reading.remembered:
            require_tesseract()
        self.reading = reading
        self.unreadable: list[Unreadable] = []
        self.omitted: list[Omitted] = []
        self._told = set() if told is None else told
        self._field_types = FieldTypes(reading.types, known_types or {}, self._notify)
        self.types = self._field_types.types

    def files(self, files: Iterable[tuple[FilePath, Entry]]) -> Iterator[Sourced]:
        """The files' documents. Bad files and rows are noted in `unreadable`.

        A bad file that was named, or a bad row of one, is an error unless the reading skips those.
        """
        for item in parsed(self._unpacked(files), self.reading):
            for sourced in self._documents(item):
                safe = without_secrets(sourced.document, is_row=bool(sourced.table))
                yield sourced if safe is sourced.document else sourced._replace(document=safe)

    def records(
        self, records: Any, origin: str = "", prefix: str | None = None
    ) -> Iterator[Sourced]:
        """The documents of dictionaries, strings, `Document` objects, or a data frame."""
        table = self._table_of(records)
        entry = Entry(table.name, "", origin, "named", prefix)
        return self._table(table, entry, is_at_hand(records))

    def patches(self, records: Any, paths: Iterable[FilePath]) -> Iterator[Patch]:
        """Rows of an id and the fields to change, from the records or from files."""
        if records is not None:
            yield from patches_in(self._table_of(records), self.reading, self._field_types)
        for path in paths:
            with open_input(path, self.reading.encoding) as file:
                for table in read_tables(file, header_for(self.reading)):
                    yield from patches_in(table, self.reading, self._field_types)

    def _table_of(self, records: Any) -> Table:
        rows = rows_of(records, index_as_id=not self.reading.literal)
        return Table("the records", "record", enumerate(rows, 1), is_file=False)

    def _unpacked(
        self, files: Iterable[tuple[FilePath, Entry]]
    ) -> Iterator[Opened | Failure | Omitted]:
        repositories = roles.Repositories()
        for path, entry in files:
            if entry.path:
                entry = entry._replace(purpose=repositories.role_of(os.fspath(path), entry.path))
            if entry.origin and path != STANDARD_INPUT:
                with suppress(OSError, ValueError):
                    entry = entry._replace(modified=date_of(os.stat(path)))  # noqa: PTH116
            opening = open_input(path, self.reading.encoding, entry.name)
            yield from unpack(opening, entry, self.reading)

    def _documents(self, item: Any) -> Iterable[Sourced]:
        if isinstance(item, Omitted):
            self.omitted.append(item)
        elif isinstance(item, Failure):
            self._refuse(*item)
        else:
            try:
                yield from [self._finished(item)] if isinstance(item, Parsed) else self._rows(item)
            except (InputError, MissingExtraError) as error:
                self._refuse(item.entry, error)

    def _finished(self, item: Parsed) -> Sourced:
        entry, document = item
        # Front matter's `date` and a sheet's `Date` are one field.
        spelling = self._field_types.spelling
        fields = {str(name): value for name, value in document.fields.items()}
        fields = {n if spelling(n) in fields else spelling(n): v for n, v in fields.items()}
        document = replace(document, fields=fields, derived={})
        document = storable(document, self._field_types, entry.name)
        document.derived.update(self._spelled(item.document.derived))
        return Sourced(self._labelled(document), entry.origin, entry.name)

    def _rows(self, opened: Opened) -> Iterator[Sourced]:
        """A table's rows. One that holds no documents may be a document itself."""
        entry, file, kind = opened
        with read_errors(file.name):
            if kind == detection.TREC:
                yield from self._table(read_trec(file), entry, look_ahead=False, kind="text")
                return
            may_be_whole = self._may_be_whole(opened)
            try:
                is_json = may_be_whole and file.suffix == ".json"
                is_fixture = entry.purpose in roles.WITH_FIXTURES and not self.reading.text
                if not is_fixture and (not is_json or holds_records(file, self.reading)):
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
        """Whether a table could be one document. If so, it is made ready to be read twice."""
        size, suffix = opened.file.size, opened.file.suffix
        if not size or suffix == ".parquet":
            return False
        return size <= LARGEST_TABLE_AS_DOCUMENT and bool(opened.file.seekable())

    def _tables(self, file: InputFile, entry: Entry) -> Iterator[Sourced]:
        """The rows of a file's tables. A sheet of notes or totals beside those is one document."""
        misfits: dict[str, NoSuchField] = {}
        last: Sourced | None = None
        kind = detection.kind_of(detection.ROWS, file.suffix)
        for table in read_tables(file, header_for(self.reading)):
            before = last
            try:
                for last in self._table(table, entry, not file.live, kind):
                    yield last
            except InputError as error:
                if isinstance(error, NoSuchField) and last is before:
                    misfits[table.sheet] = error
                elif last and (entry.role != "named" or self.reading.skip_bad):
                    raise InputError(f"{error}. Reading stopped after {last.place}") from error
                else:
                    raise
        if not last and file.name == "standard input" and file.opening[:1] not in ("", "{", "["):
            notices.warning(
                "standard input is read as a table, whose first line names its columns: for a "
                "document on each line, send the line 'text' first, as in (echo text; cat FILE)"
            )
        if misfits and not last:
            raise next(iter(misfits.values()))
        if not last:
            notices.warning("%s has no rows", file.name)
        for sheet, document in sheet_documents(file, entry.id, misfits) if misfits else ():
            self._notify(f"sheet {sheet}", f"{misfits[sheet]}. That sheet is one document")
            document = replace(contained(document, entry), derived=entry.derived(kind))
            yield self._finished(Parsed(entry, document))

    def _table(
        self, table: Table, entry: Entry, look_ahead: bool, kind: str = ""
    ) -> Iterator[Sourced]:
        rows = RowReader(table, self.reading, self._field_types, self._notify)
        id = f"{entry.id}/{table.sheet}" if table.sheet else entry.id
        # A table that was named is a source itself, so its rows need not say where they are.
        derived: dict[str, Any] | None = {} if entry.role == "named" else None
        for document, place in rows.documents(look_ahead, partial(self._refuse, entry)):
            if derived is None:  # By now the table's own fields are known.
                derived = self._spelled(entry.derived(kind) | {"file": entry.id})
            if derived and not document.derived:
                document.derived.update(derived)
            if entry.prefix or entry.container:
                document = contained(document, entry)
                document = replace(document, id=prefixed(entry.prefix, document.id))
            yield Sourced(document, entry.origin, place, id)

    def _spelled(self, derived: dict[str, Any]) -> dict[str, Any]:
        """Derived fields under the spellings of known ones, such as ``Kind``. No type is noted."""
        return {self._field_types.known_spelling(name): value for name, value in derived.items()}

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


def date_of(status: os.stat_result) -> str | None:
    """A file's value of the field ``modified``."""
    with suppress(OSError, ValueError, OverflowError):
        return datetime.fromtimestamp(status.st_mtime).astimezone().isoformat("T", "seconds")
    return None


def prefixed(prefix: str | None, id: str) -> str:
    if not prefix:
        return id
    return prefix + id if prefix.endswith(("/", ":", "-", "_")) else f"{prefix}/{id}"
