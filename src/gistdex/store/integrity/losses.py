"""Signs that the SQLite file has lost writes, kept so that a rebuild does not erase them.

The witness in `gistdex.store.derived` can never rightly be ahead of it. And each commit counts its
documents, so it can never rightly find fewer.
"""

from collections.abc import Iterator
from pathlib import Path

import orjson

from gistdex.store.derived import Witnessed, witnessed
from gistdex.store.sqlite import database
from gistdex.store.sqlite.database import Connection, as_json

_KIND = "loss"
_REMEDY = "restore a backup, or make the latest changes and index the sources again"


def record_losses(connection: Connection, folder: Path) -> None:
    """The caller holds the write lock, and has swept nothing away yet."""
    state = database.state(connection)
    for name, message in _losses(connection, folder):
        connection.execute(
            "INSERT OR REPLACE INTO entries VALUES (?, ?, ?)",
            (_KIND, name, as_json([state.commit, message])),
        )


def recorded_losses(connection: Connection) -> list[str]:
    """They are reported until the documents are next changed."""
    last_commit = database.state(connection).commit
    found = connection.execute("SELECT value FROM entries WHERE kind = ?", (_KIND,))
    records = [orjson.loads(value) for (value,) in found]
    return [f"{message}: {_REMEDY}" for commit, message in records if commit == last_commit]


def _losses(connection: Connection, folder: Path) -> Iterator[tuple[str, str]]:
    state = database.state(connection)
    commit, last_row = witnessed(folder) or Witnessed()
    if (writes := commit - state.commit) > 0:
        documents = last_row - state.last_row
        yield "writes", f"the last {writes:,} writes are lost, with {documents:,} documents"
    (stored,) = connection.execute(
        "SELECT count() FROM documents JOIN contents USING (row)"
    ).fetchone()
    if stored < state.documents:
        yield "rows", f"{state.documents - stored:,} of {state.documents:,} documents are lost"
