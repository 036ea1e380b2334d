"""Documents that have rotted on disk. SQLite checks its own structure, but not the values in it."""

from collections.abc import Iterator
from typing import Any

import orjson

from gistdex.store.sqlite.compression import Decompressor
from gistdex.store.sqlite.database import Connection
from gistdex.store.sqlite.schema import format_of
from gistdex.store.sqlite.stored import document_from
from gistdex.store.transaction import digest_of


def altered_documents(connection: Connection) -> Iterator[tuple[int, str]]:
    """The row and id of each live document that does not match its digest."""
    decompressor = Decompressor()
    for row, id, digest, *columns in connection.execute(
        f"SELECT row, id, digest, {_raw_columns(connection)} FROM documents "
        "JOIN contents USING (row) WHERE removed IS NULL"
    ):
        is_compressed, title, text, labels, fields, sections = columns
        try:
            text = text if is_compressed else text.decode()
            decompressor.read_dictionaries(connection, [text])
            prose = decompressor.prose(title.decode(), text)
            if digest_of(document_from(id, *prose, labels, fields, None, None, sections)) == digest:
                continue
        except (ValueError, TypeError):
            pass
        yield row, id


def salvage(connection: Connection) -> None:
    """Make what is left of them readable, and let `index` see them as changed."""
    decompressor, query = Decompressor(), f"SELECT {_raw_columns(connection)} FROM contents"
    for row, _ in list(altered_documents(connection)):
        found = connection.execute(f"{query} WHERE row = ?", (row,))
        is_compressed, title, text, labels, fields, _ = found.fetchone()
        prose: tuple[Any, Any] = title.decode(errors="replace"), text.decode(errors="replace")
        if is_compressed:
            decompressor.read_dictionaries(connection, [text])
            try:
                prose = decompressor.prose("", text)
            except ValueError:
                prose = "", ""
        connection.execute(
            "UPDATE contents SET (title, text, labels, fields, sections) = (?, ?, ?, ?, NULL) "
            "WHERE row = ?",
            (*prose, _if_sound(labels), _if_sound(fields), row),
        )
        connection.execute("UPDATE documents SET digest = x'' WHERE row = ?", (row,))


def _raw_columns(connection: Connection) -> str:
    """Whether the text is compressed, and then all that the digest covers, as bytes."""
    sections = "sections" if format_of(connection) > 1 else "NULL"
    names = "title", "text", "labels", "fields", sections
    return ", ".join(["typeof(text) = 'blob'", *(f"CAST({name} AS BLOB)" for name in names)])


def _if_sound(json: bytes | None) -> str | None:
    try:
        return orjson.dumps(orjson.loads(json or b"")).decode()
    except orjson.JSONDecodeError:
        return None
