"""The sources of an index from before format 4, which knew them only by its documents' origins."""

import os
import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from gistdex.errors import GistdexError
from gistdex.formats.options import Reading
from gistdex.formats.reader import prefixed
from gistdex.formats.records.mapping import usual_roles
from gistdex.formats.records.preview import preview
from gistdex.ingest.sources import SourceRecord, is_row
from gistdex.store.settings import Settings
from gistdex.store.sqlite.documents import Rows
from gistdex.store.sqlite.ledger import HAS_ROWS, WITHIN, FileRecord, origin_of, path_of, source_of
from gistdex.store.transaction import WriteTransaction
from gistdex.store.whole import WholeIndex, WholeSnapshot

_HASHED_ID = re.compile(r"(?:^|[/:_-])[0-9a-f]{16}$")
"""An id that is a hash, after any prefix. A message's key follows a ``#``, and does not count."""

_UPLOAD = re.compile(r"(.*/gistdex-\w{8}/uploads)/(?:\./)?(.+)")
"""The origin of an uploaded file, which named the temporary folder that it was saved in."""


class Inferred(NamedTuple):
    """What the documents' origins tell of the sources."""

    sources: dict[str, SourceRecord]
    ids: dict[str, list[str]]
    """The ids of the documents, by their origins in today's form."""
    reading: Reading
    """The options of the index, and so of every source."""


def enter_sources(index: WholeIndex) -> None:
    """Write the ledger, once. It counts only when the shards have their origins in today's form."""
    if index.root.settings().has_ledger:
        return
    with index.write() as write:
        if not write.root.ledger.sources():
            sources, ids, reading = inferred(write.before)
            write.root.update_settings(reading=reading.to_dict())
            records = {o: _record(sources[source_of(o)], o, own) for o, own in ids.items() if o}
            tables = {source_of(o): o for o, record in records.items() if record.flags & HAS_ROWS}
            for name, source in sources.items():
                if origin := tables.get(name):
                    source = _with_id_column(source, origin, set(ids[origin]), write.root.settings)
                write.root.ledger.put_source(name, source.to_dict())
            write.root.ledger.put_files(records)
        rewrite = partial(_rewrite_origins, set(write.root.ledger.sources()))
        write.shard_edits.update(dict.fromkeys(range(len(write.before.shards)), rewrite))
    with index.write() as write:
        write.root.update_settings(has_ledger=True, sources={})


def inferred(whole: WholeSnapshot) -> Inferred:
    settings, ids, origins = whole.root.settings, defaultdict(list), defaultdict(list)
    stored = whole.read(Rows.ids_and_origins, whole.live())
    guesses = {
        origin: _in_todays_form(origin, id)
        for id, origin in stored
        if WITHIN not in origin.replace(os.sep, "/")
    }
    files = Counter(map(source_of, set(guesses.values())))
    # A folder of which one file is known may well be that file alone.
    alone = {origin for origin, guess in guesses.items() if files[source_of(guess)] == 1}
    for id, origin in stored:
        ids[_in_todays_form(origin, "" if origin in alone else id)].append(id)
    uploads = (_UPLOAD.fullmatch(origin.replace(os.sep, "/")) for _, origin in stored)
    folders = {f"uploads/{upload[2]}": upload[1] for upload in uploads if upload}
    for origin in filter(None, ids):
        origins[source_of(origin)].append(origin)
    reading, sources = Reading.from_dict(settings.reading), {}
    # Format 1 read tables literally. Only a row that is known by its hash would get another id
    # otherwise, so an index with no such row gives that up.
    if reading.literal and not any(_HASHED_ID.search(id) for id, _ in stored):
        reading = replace(reading, literal=None)
    for name, own in origins.items():
        key = folders.get(name, name)
        options = settings.sources.get(key.replace("/", os.sep), settings.sources.get(key, {}))
        options = options | {n: tuple(options.get(n, ())) for n in ("include", "exclude")}
        path, is_folder = name if os.path.isabs(name) else None, any(map(path_of, own))  # noqa: PTH117
        source = SourceRecord(name, path, is_folder, reading=reading, **options)
        id = _id_of(source, {origin: ids[origin][0] for origin in own})
        sources[name] = replace(source, id=id, is_guessed=is_folder and name in files)
    return Inferred(sources, ids, reading)


def _in_todays_form(origin: str, id: str) -> str:
    origin = origin.replace(os.sep, "/")
    if upload := _UPLOAD.fullmatch(origin):
        return origin_of(f"uploads/{upload[2]}")
    if not origin or WITHIN in origin:
        return origin
    # Format 1 has only the file's path. The id of a folder's file starts with the folder.
    folder, slash, below = id.partition("#")[0].partition("/")
    if slash and origin.endswith(f"/{folder}/{below}"):
        return origin_of(origin.removesuffix(f"/{below}"), below)
    return origin_of(origin)


def _id_of(source: SourceRecord, first_ids: dict[str, str]) -> str:
    """What the ids of the source's files start with, from the id of a document of each file."""
    name = source.name.rpartition("/")[2]
    for origin, id in first_ids.items():
        id, path = id.removeprefix(prefixed(source.prefix, "")), path_of(origin)
        if path and (end := id.find(f"/{path}")) >= 0:
            return id[:end]
        # A file's id is its path as it was typed.
        if not path and (end := id.find(name)) >= 0 and source.name.endswith(id[:end] + name):
            return id[:end] + name
    return name


def _with_id_column(
    source: SourceRecord, origin: str, ids: set[str], settings: Settings
) -> SourceRecord:
    """The source with the column that gave these ids to one of its tables, if that can be told.

    The index kept only the options of its last run, which may have been for another source.
    """
    if source.path is None or not (path := Path(source.path, path_of(origin))).is_file():
        return source
    with suppress(GistdexError, OSError):
        for table in preview(path, source.reading.encoding):
            matching = [
                column
                for column, *cells in zip(table.columns, *table.rows, strict=True)
                if all(prefixed(source.prefix, cell) in ids for cell in cells)
            ]
            if matching and usual_roles(table.columns, source.reading).id not in matching:
                # The column of ids was not stored as a field, unlike one that only resembles it.
                column = min(matching, key=lambda name: name in settings.types)
                return replace(source, reading=replace(source.reading, id=column))
    return source


def _record(source: SourceRecord, origin: str, ids: list[str]) -> FileRecord:
    has_rows = any(map(partial(is_row, file=source.file_id(path_of(origin))), ids))
    return FileRecord(documents=len(ids), flags=HAS_ROWS * has_rows)


def _rewrite_origins(sources: set[str], batch: WriteTransaction) -> None:
    rows, moves = batch.before.rows.live(), {}
    for row, (id, origin) in zip(
        rows.tolist(), batch.before.rows.ids_and_origins(rows), strict=True
    ):
        is_alone = origin.replace(os.sep, "/") in sources
        if (new := _in_todays_form(origin, "" if is_alone else id)) != origin:
            moves[row] = new
    batch.move(moves)
