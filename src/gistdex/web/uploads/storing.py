"""Storing one uploaded file or folder as a source, unless it raises a question first."""

import re
import zlib
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

from gistdex._util.progress import Progress, captured_notices
from gistdex.errors import GistdexError
from gistdex.formats.options import Reading
from gistdex.formats.records.mapping import usual_roles
from gistdex.formats.records.preview import TablePreview, preview
from gistdex.index import Index
from gistdex.ingest import changes as ingested
from gistdex.ingest.sources import Source
from gistdex.limits import FREE_EXPANSION
from gistdex.web.uploads.files import as_uploaded, described, safe_path
from gistdex.web.uploads.schemas import Changes, Item

_MOST_PREVIEWED, _SENTENCE = 20, 5
_ROLES = "text", "title", "id", "label"
_TABLE_ENDINGS = ".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xls", ".ods"
_ARCHIVE_ERRORS = BadZipFile, OSError, RuntimeError, EOFError, zlib.error
_ENDINGS = re.compile(r"(\.[A-Za-z]\w{0,7}){0,2}$")


def store(index: Index, folder: Path, item: Item, progress: Progress) -> Item:
    """The item as it stands afterwards: stored, failed, or asking."""
    item = Item(name=item.name, source=item.source, choice=item.choice, state="asking")
    try:
        _store(index, folder, item, progress)
    except GistdexError as error:
        item.state, item.error = "failed", as_uploaded(str(error), folder)
    return item


def _store(index: Index, folder: Path, item: Item, progress: Progress) -> None:
    choice, sources = item.choice, {source.name: source for source in index.sources()}
    earlier = sources.get(item.source)
    item.existing = earlier.documents if earlier else 0
    tables, item.is_mixed = _tables(folder / item.name, choice.encoding)
    item.tables = [_with_earlier_columns(table, earlier) for table in tables]
    lacks_columns = tables and not (choice.text or (item.is_mixed and choice.whole))
    if lacks_columns or (earlier and choice.if_name_taken == "ask"):
        return
    keeps_both = choice.if_name_taken == "keep_both"
    if earlier and keeps_both:
        name = _free_name(item.name, {*sources, *(path.name for path in folder.iterdir())})
        (folder / item.name).rename(folder / name)
        item.name, item.source, item.existing, earlier = name, name, 0, None

    columns = choice.model_dump(include={*_ROLES, "encoding"})
    if item.is_mixed:  # The other tables lack these columns, and keep their usual ones.
        columns = {name: value for name, value in columns.items() if value}
        columns["remembered"] = frozenset(columns)
    replacing = {"source": item.source, "prune": True, "yes": True}
    read = partial(index.index, folder / item.name, skip_bad=True, learn=False, progress=progress)
    read = partial(read, **columns, **replacing, prefix=earlier.prefix if earlier else None)
    if len(index):
        with captured_notices():  # The run itself will give them again.
            trial = read(dry_run=True, replace=True)
        if not _documents(trial):  # A file that cannot be read must not empty its source.
            trial.pruned = 0
            item.state, item.changes = "failed", Changes(**described(trial, [], folder))
            return
        if trial.overwritten and choice.if_ids_taken != "overwrite":
            if not keeps_both and choice.if_ids_taken == "ask":
                item.overwritten = trial.overwritten
                return
            read = partial(read, prefix=item.source)
    with captured_notices() as notices:
        changes = read(replace=choice.if_ids_taken == "overwrite")
    item.changes = Changes(**described(changes, notices, folder))
    item.state = "stored" if _documents(changes) else "failed"


def _documents(changes: ingested.Changes) -> int:
    return changes.added + changes.replaced + changes.moved + changes.unchanged


def _tables(path: Path, encoding: str | None) -> tuple[list[TablePreview], bool]:
    """The tables to choose columns from, and whether they are only some of the upload's files."""
    if path.is_file() and path.suffix.lower() != ".zip":
        return preview(path, encoding), False
    previews = list(islice(_previews(path, encoding), _MOST_PREVIEWED))
    if all(previews) and len({tuple(own[0].columns) for own in previews}) == 1:
        return previews[0], False
    odd = {tuple(t.columns): t for own in previews for t in own if _has_unnamed_text(t)}
    return list(odd.values()), True


def _previews(path: Path, encoding: str | None) -> Iterator[list[TablePreview]]:
    """The tables of each file in a folder or an archive. Those named as tables come first."""

    def is_prose(name: str) -> bool:
        return not name.lower().endswith(_TABLE_ENDINGS)

    def tables_in(file: Path) -> list[TablePreview]:
        try:
            return [] if is_prose(file.name) else preview(file, encoding)
        except GistdexError:
            return []  # The report will name the file.

    if path.is_dir():
        files = sorted(filter(Path.is_file, path.rglob("*")), key=lambda f: (is_prose(f.name), f))
        yield from map(tables_in, files)
        return
    # An archive that cannot be opened gets its report when it is stored.
    with suppress(*_ARCHIVE_ERRORS), ZipFile(path) as archive, TemporaryDirectory() as temporary:
        members = (member for member in archive.infolist() if not member.is_dir())
        for member in sorted(members, key=lambda member: is_prose(member.filename)):
            copy = Path(temporary, safe_path(member.filename).name)
            if is_prose(copy.name) or member.file_size > FREE_EXPANSION:
                yield []
            else:
                copy.write_bytes(archive.read(member))
                yield tables_in(copy)


def _has_unnamed_text(table: TablePreview) -> bool:
    """Whether a column has sentences, though none has a name that says that it is the text."""
    words = [len(cell.split()) for row in table.rows for cell in row]
    return not usual_roles(table.columns, Reading()).text and max(words, default=0) >= _SENTENCE


def _with_earlier_columns(table: TablePreview, earlier: Source | None) -> TablePreview:
    """The table with the choice of columns of the source that it replaces, if it has them all."""
    reading = earlier.reading if earlier else {}
    chosen = {role: reading[role] for role in _ROLES if reading.get(role) not in (None, [])}
    named = {*chosen.get("text", ()), *(chosen.get(role) for role in ("title", "id", "label"))}
    return replace(table, **chosen) if named - {None, ""} <= {*table.columns} else table


def _free_name(name: str, taken: Container[str]) -> str:
    """The name with the first number that makes it new, such as ``stories (2).csv``."""
    names = (_ENDINGS.sub(rf" ({number})\g<0>", name, count=1) for number in count(2))
    return next(name for name in names if name not in taken)
