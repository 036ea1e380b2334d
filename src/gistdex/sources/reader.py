"""One run over files, folders, standard input or Python records."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from gistdex.document import Document
from gistdex.errors import InputError, MissingExtraError
from gistdex.progress import notices
from gistdex.sources import formats
from gistdex.sources.fieldtypes import FieldTypes
from gistdex.sources.folders import file_id, files_under, origin_of
from gistdex.sources.formats.mailbox import messages_in
from gistdex.sources.frames import is_at_hand, rows_of
from gistdex.sources.labels import labels_in
from gistdex.sources.mapping import NoSuchField, header_for
from gistdex.sources.options import Reading
from gistdex.sources.rows import RowReader, storable
from gistdex.tabular.formats import read_tables
from gistdex.tabular.opening import STANDARD_INPUT, InputFile, codec_named, open_input
from gistdex.tabular.table import Table, column_key


class Sourced(NamedTuple):
    document: Document
    origin: str
    """The absolute path of its file. Empty for a pipe and for records."""
    place: str
    """Where a user can find it, such as ``notes.csv, line 7``."""


class Unreadable(NamedTuple):
    origin: str
    """The absolute path of a file, or of a folder that could not be listed."""
    message: str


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
        self.parse_cache: ParseMemo | None = None
        self._told: set[str] = set()
        self._field_types = FieldTypes(reading.types, known_types or {}, self._notify)
        self.types = self._field_types.types

    def read(self, sources: Sequence[str | os.PathLike[str]]) -> Iterator[Sourced]:
        """A bad file in a folder is noted in `unreadable`, as is a bad message in a mailbox.

        A bad row, or a bad file that was named, is an error unless the reading skips those.
        """
        for source in sources:
            if source != STANDARD_INPUT and not os.path.exists(source):  # noqa: PTH110
                raise InputError(f"there is no file or folder {str(source)!r}: check the path")
        for source in sources:
            if source != STANDARD_INPUT and Path(source).is_dir():
                yield from self.folder(Path(source))
            else:
                yield from self.file(source, file_id(Path(source)))

    def file(self, source: str | os.PathLike[str], id: str) -> Iterator[Sourced]:
        """A file that was named. `id` is its document's, if it holds only one."""
        origin = "" if source == STANDARD_INPUT else origin_of(Path(source).resolve())
        try:
            with open_input(source, self.reading.encoding) as file:
                kind = formats.format_of(file) or formats.TEXT
                yield from self._opened(file, kind, id, "" if file.live else origin)
        except InputError as error:
            self._refuse(origin, error)

    def records(self, records: Any) -> Iterator[Sourced]:
        """Dictionaries, `Document` objects, or a pandas or Polars frame."""
        table = Table("the records", "record", enumerate(rows_of(records), 1))
        return self._table(table, "", is_at_hand(records))

    def folder(self, folder: Path, files: Iterable[Path] | None = None) -> Iterator[Sourced]:
        """`files` are some of those that `files_under` lists; by default all."""
        root = folder.resolve()
        passed_over: Counter[str] = Counter()

        def note(relative: Path, message: str) -> None:
            self.unreadable.append(Unreadable(origin_of(root / relative), message))

        for relative in files_under(folder, note) if files is None else files:
            try:
                with open_input(folder / relative, self.reading.encoding) as file:
                    if kind := formats.format_of(file):
                        id = file_id(Path(root.name) / relative)
                        yield from self._opened(file, kind, id, origin_of(root / relative))
                    else:
                        passed_over[file.suffix or "without a suffix"] += 1
            except (InputError, MissingExtraError) as error:
                note(relative, str(error))
        if passed_over:
            kinds = ", ".join(f"{count} {kind}" for kind, count in passed_over.most_common(8))
            notices.info("%s: passed over files of other kinds (%s)", folder, kinds)

    def _opened(self, file: InputFile, kind: str, id: str, origin: str) -> Iterator[Sourced]:
        if kind == formats.ROWS:
            yield from self._tables(file, origin)
        elif kind == formats.MAILBOX:
            for message, own_id in messages_in(file, id):
                try:
                    yield from self._opened(message, "mail", own_id, origin)
                except InputError as error:
                    self.unreadable.append(Unreadable(origin, str(error)))
        elif self.parse_cache and kind in formats.SLOW:
            stamp = self._stamp(file)
            if not (document := self.parse_cache.recall(id, stamp)):
                document = next(self._parsed(file, kind, id, origin)).document
                self.parse_cache.note(document, stamp)
            yield Sourced(document, origin, file.name)
        else:
            yield from self._parsed(file, kind, id, origin)

    def _parsed(self, file: InputFile, kind: str, id: str, origin: str) -> Iterator[Sourced]:
        for document, place in formats.documents_in(file, kind, id):
            document = storable(document, self._field_types, place)
            yield Sourced(self._labelled(document), origin, place)

    def _stamp(self, file: InputFile) -> str:
        """Changes with the file's bytes, the options, and the version that would parse it."""
        how = _version(), self.reading.to_dict(), file.digest()
        return hashlib.blake2b(repr(how).encode(), digest_size=16).hexdigest()

    def _tables(self, file: InputFile, origin: str) -> Iterator[Sourced]:
        """A workbook may have sheets of notes or totals beside its documents."""
        misfits, any_read = [], False
        for table in read_tables(file, header_for(self.reading)):
            documents = self._table(table, origin, not file.live)
            try:
                first = next(documents, None)
            except NoSuchField as error:
                misfits.append(error)
                continue
            if first:
                any_read = True
                yield first
                yield from documents
        if misfits and not any_read:
            raise misfits[0]
        if not any_read:
            notices.warning("%s has no rows", file.name)
        for misfit in misfits:
            notices.warning("passed over %s", misfit)

    def _table(self, table: Table, origin: str, look_ahead: bool) -> Iterator[Sourced]:
        rows = RowReader(table, self.reading, self._field_types, self._notify)
        for document, place in rows.documents(look_ahead, partial(self._refuse, origin)):
            yield Sourced(document, origin, place)

    def _refuse(self, origin: str, error: InputError) -> None:
        if not self.reading.skip_bad:
            raise error from None
        self.unreadable.append(Unreadable(origin, str(error)))

    def _labelled(self, document: Document) -> Document:
        for name, value in document.fields.items():
            if self.reading.label and column_key(name) == column_key(self.reading.label):
                return replace(document, labels=labels_in(value, self.reading.label_separator))
        return document

    def _notify(self, topic: str, message: str) -> None:
        if topic not in self._told:
            self._told.add(topic)
            tell = notices.info if topic.startswith("mapping") else notices.warning
            tell("%s", message, extra={"topic": topic})


@cache
def _version() -> str:
    from importlib.metadata import version

    return version("gistdex")
