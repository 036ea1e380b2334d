"""Checking what the user gave against its digests, and what is derived against its checksums."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

from gistdex._util.progress import Progress
from gistdex.errors import DamagedError, StorageError
from gistdex.store import derived, permissions
from gistdex.store.reader import Reader
from gistdex.store.segments import file_names
from gistdex.store.snapshot import Snapshot
from gistdex.store.sqlite import clicks, database
from gistdex.store.sqlite.compression import Decompressor, require_round_trip
from gistdex.store.sqlite.database import Connection, as_json
from gistdex.store.sqlite.ledger import Ledger
from gistdex.store.sqlite.stored import document_from
from gistdex.store.store import Store
from gistdex.store.transaction import digest_of

_REMEDY = "run gistdex check --repair"


def problems(store: Store, progress: Progress) -> list[str]:
    """A message for each fault, with its remedy. Writers can go on meanwhile."""
    with store.connection() as connection:
        permissions.require_readable(store.folder)
        if damage := database.damage(connection):
            return [damage]
        altered = clicks.problems(store.folder) + recorded_losses(connection)
        altered += [
            f"the document {id!r} is not as it was stored: {_REMEDY}, then index it again"
            for _, id in altered_documents(connection)
        ]
        altered += [
            f"the document {id!r} was damaged, and only part of it is left: index it again"
            for id in salvaged_ids(connection)
        ]
        while True:
            before = database.state(connection)
            try:
                with store.read() as snapshot:
                    found = [*_damage(store, snapshot, progress)] or [*_disagreements(snapshot)]
            except StorageError as error:
                found = [str(error)]
            # A writer sweeps away the files that it has replaced.
            if not found or database.state(connection) == before:
                return altered + found


def _damage(store: Store, snapshot: Snapshot, progress: Progress) -> Iterator[str]:
    """Faults of the derived files. They are opened afresh, so that the disk itself is checked."""
    if derived.last_commit(store.files) is None:
        yield str(DamagedError.of(store.files / derived.LAST_COMMIT))
    names = file_names(snapshot.connection, snapshot.state)
    for done, name in enumerate(names):
        progress("Checking", done, len(names))
        try:
            derived.open_file(store.files / name)[0].verify()
        except FileNotFoundError:
            if not store.read_only:  # Or else it may not have been built since a migration.
                yield f"{store.files / name} is missing: {_REMEDY}"
        except DamagedError as error:
            yield str(error)


def _disagreements(snapshot: Snapshot) -> Iterator[str]:
    live, counted = snapshot.rows.live(), snapshot.state.documents
    if len(live) != counted:
        yield f"{len(live):,} documents are stored, but {counted:,} are counted: {_REMEDY}"
    stored = set(zip(snapshot.rows.ids(live), live.tolist(), strict=True))
    indexed = {(id, row) for _, id, row in Reader.of(snapshot, [snapshot], None).select(None)}
    if wrong := len(stored ^ indexed):
        yield f"the segments and the store disagree on {wrong:,} documents: {_REMEDY}"


# Signs that the SQLite file has lost writes, kept so that a rebuild does not erase them.
#
# The file `derived.LAST_COMMIT` can never rightly be ahead of it. And each commit counts
# its documents, so it can never rightly find fewer.


_LOSS = "loss"
_AFTER_A_LOSS = "restore a backup, or make the latest changes and index the sources again"


def record_losses(connection: Connection, folder: Path) -> None:
    """Note any losses. The caller holds the write lock, and has swept nothing away yet."""
    state = database.state(connection)
    for name, message in _losses(connection, folder):
        connection.execute(
            "INSERT OR REPLACE INTO entries VALUES (?, ?, ?)",
            (_LOSS, name, as_json([state.commit, message])),
        )


def recorded_losses(connection: Connection) -> list[str]:
    """The losses that a repair has noted, which are reported until the documents next change."""
    last_commit = database.state(connection).commit
    found = connection.execute("SELECT value FROM entries WHERE kind = ?", (_LOSS,))
    records = [orjson.loads(value) for (value,) in found]
    return [f"{message}: {_AFTER_A_LOSS}" for commit, message in records if commit == last_commit]


def _losses(connection: Connection, folder: Path) -> Iterator[tuple[str, str]]:
    state = database.state(connection)
    commit, last_row = derived.last_commit(folder) or derived.LastCommit()
    if (writes := commit - state.commit) > 0:
        documents = last_row - state.last_row
        yield "writes", f"the last {writes:,} writes are lost, with {documents:,} documents"
    (stored,) = connection.execute(
        "SELECT count() FROM documents JOIN contents USING (row)"
    ).fetchone()
    if stored < state.documents:
        yield "rows", f"{state.documents - stored:,} of {state.documents:,} documents are lost"


# Documents that have rotted on disk. SQLite checks its own structure, but not the values in it.


_REMAINS, _DICTIONARY = "remains", "dictionary of remains"
"""The kinds of the entries that keep what a repair could not read, in case it can be read later."""
_RAW_COLUMNS = "typeof(text) = 'blob', " + ", ".join(
    f"CAST({name} AS BLOB)" for name in ("title", "text", "labels", "fields", "sections")
)
"""Whether the text is compressed, and then all that the digest covers, as bytes."""


def altered_documents(connection: Connection) -> Iterator[tuple[int, str]]:
    """The row and id of each document that does not match its digest."""
    require_round_trip()
    decompressor = Decompressor()
    for row, id, digest, *columns in connection.execute(
        f"SELECT row, id, digest, {_RAW_COLUMNS} FROM documents JOIN contents USING (row)"
    ):
        is_compressed, title, text, labels, fields, sections = columns
        try:
            text = text if is_compressed else text.decode()
            decompressor.read_dictionaries(connection, [text])
            prose = decompressor.prose(title.decode(), text)
            if digest_of(document_from(id, *prose, labels, fields, None, sections)) == digest:
                continue
        except (ValueError, TypeError):
            pass
        yield row, id


def salvaged_ids(connection: Connection) -> list[str]:
    """The ids of the documents that are still as a repair has left them."""
    found = connection.execute(
        "SELECT name FROM entries CROSS JOIN documents ON id = name "
        "AND hex(digest) = json_extract(value, '$.salvaged') WHERE kind = ?",
        (_REMAINS,),
    )
    return [id for (id,) in found]


def salvage(connection: Connection) -> None:
    """Make what is left of them readable, and let the next sync see them as changed.

    Their stored bytes are kept beside them, until they are replaced or deleted.
    """
    decompressor, query = Decompressor(), f"SELECT {_RAW_COLUMNS} FROM contents"
    for row, id in list(altered_documents(connection)):
        found = connection.execute(f"{query} WHERE row = ?", (row,))
        is_compressed, *raw = found.fetchone()
        title, text, labels, fields, _ = raw
        prose: tuple[Any, Any] = title.decode(errors="replace"), text.decode(errors="replace")
        if is_compressed:
            decompressor.read_dictionaries(connection, [text])
            try:
                prose = decompressor.prose("", text)
            except ValueError:
                prose = "", ""
        columns = *prose, _if_sound(labels, list), _if_sound(fields, dict)
        connection.execute(
            "UPDATE contents SET (title, text, labels, fields, sections) = (?, ?, ?, ?, NULL) "
            "WHERE row = ?",
            (*columns, row),
        )
        digest = digest_of(document_from(id, *columns, None, None))
        connection.execute("UPDATE documents SET digest = ? WHERE row = ?", (digest, row))
        _keep_remains(connection, id, raw, text[:1] if is_compressed else b"", digest)
        Ledger(connection).forget_stamps()


def forget_replaced_remains(connection: Connection) -> None:
    connection.execute(
        "DELETE FROM entries WHERE kind = ? AND name NOT IN (SELECT value FROM json_each(?))",
        (_REMAINS, as_json(salvaged_ids(connection))),
    )
    connection.execute(
        "DELETE FROM entries WHERE kind = ? AND name NOT IN "
        "(SELECT json_extract(value, '$.dictionary') FROM entries WHERE kind = ?)",
        (_DICTIONARY, _REMAINS),
    )


def _keep_remains(
    connection: Connection, id: str, columns: list[bytes | None], number: bytes, digest: bytes
) -> None:
    """`number` is that of the dictionary that the text was compressed with, if any."""
    query = "SELECT content FROM dictionaries WHERE number = ?"
    (dictionary,) = connection.execute(query, (int.from_bytes(number),)).fetchone() or [b""]
    name = f"{zlib.crc32(dictionary):x}"
    remains = {
        "columns": [(column or b"").hex() for column in columns],
        "dictionary": name,
        "salvaged": digest.hex().upper(),
    }
    connection.executemany(
        "REPLACE INTO entries VALUES (?, ?, ?)",
        [(_REMAINS, id, as_json(remains)), (_DICTIONARY, name, as_json(dictionary.hex()))],
    )


def _if_sound(json: bytes | None, kind: type) -> str | None:
    try:
        value = orjson.loads(json or b"")
    except orjson.JSONDecodeError:
        return None
    return as_json(value) if isinstance(value, kind) else None
