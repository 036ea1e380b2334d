"""Documents that have rotted on disk. SQLite checks its own structure, but not the values in it."""

from collections.abc import Iterator

import orjson

from gistdex.document import Document
from gistdex.store.sqlite.database import Connection
from gistdex.store.sqlite.documents import labels_and_fields
from gistdex.store.transaction import digest_of

_RAW = ", ".join(f"CAST({name} AS BLOB)" for name in ("title", "text", "labels", "fields"))


def altered_documents(connection: Connection) -> Iterator[tuple[int, str]]:
    """The row and id of each live document that does not match its digest."""
    for row, id, digest, title, text, labels, fields in connection.execute(
        f"SELECT row, id, digest, {_RAW} FROM documents JOIN contents USING (row) "
        "WHERE removed IS NULL"
    ):
        try:
            described = labels_and_fields(labels, fields, None)
            if digest_of(Document(id, text.decode(), title.decode(), *described)) == digest:
                continue
        except (ValueError, TypeError):
            pass
        yield row, id


def salvage(connection: Connection) -> None:
    """Make what is left of them readable, and let `index` see them as changed."""
    for row, _ in list(altered_documents(connection)):
        found = connection.execute(f"SELECT {_RAW} FROM contents WHERE row = ?", (row,))
        title, text, labels, fields = found.fetchone()
        prose = title.decode(errors="replace"), text.decode(errors="replace")
        connection.execute(
            "UPDATE contents SET (title, text, labels, fields) = (?, ?, ?, ?) WHERE row = ?",
            (*prose, _if_sound(labels), _if_sound(fields), row),
        )
        connection.execute("UPDATE documents SET digest = x'' WHERE row = ?", (row,))


def _if_sound(json: bytes | None) -> str | None:
    try:
        return orjson.dumps(orjson.loads(json or b"")).decode()
    except orjson.JSONDecodeError:
        return None
