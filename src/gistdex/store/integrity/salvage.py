"""Documents that have rotted on disk. SQLite checks its own structure, but not the values in it."""

import zlib
from collections.abc import Iterator
from typing import Any

import orjson

from gistdex.store.sqlite.compression import Decompressor, require_round_trip
from gistdex.store.sqlite.database import Connection, as_json
from gistdex.store.sqlite.ledger import Ledger
from gistdex.store.sqlite.stored import document_from
from gistdex.store.transaction import digest_of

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
    """Those of the documents that are still as a repair has left them."""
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
