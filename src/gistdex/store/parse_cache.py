"""Which file each document was parsed from, so that an unchanged PDF is not parsed again.

An entry pairs the file's stamp with the document's digest. One that is out of date matches nothing.
"""

import numpy as np

from gistdex.document import Document
from gistdex.store.sqlite.database import Connection
from gistdex.store.transaction import WriteTransaction, digest_of

_KIND = "parse"


class ParseCache:
    """The `ParseMemo` of one batch's reader."""

    def __init__(self, batch: WriteTransaction) -> None:
        self._batch = batch
        self._new: dict[str, str] = {}

    def recall(self, id: str, stamp: str) -> Document | None:
        stored = self._batch.before
        if (row := stored.rows.find(id)) is None:
            return None
        (document,) = stored.rows.documents(np.array([row]))
        return document if stored.entry(_KIND, document.id) == _pair(document, stamp) else None

    def note(self, document: Document, stamp: str) -> None:
        self._new[document.id] = _pair(document, stamp)

    def finish(self) -> None:
        for id, pair in self._new.items():
            self._batch.put_entry(_KIND, id, pair)


def forget_stray_parses(connection: Connection) -> None:
    connection.execute(
        "DELETE FROM entries WHERE kind = ? AND name NOT IN (SELECT id FROM documents)", (_KIND,)
    )


def _pair(document: Document, stamp: str) -> str:
    return f"{stamp} {digest_of(document).hex()}"
