"""Signs that the SQLite file has lost writes, kept so that a rebuild does not erase them.

The `witness` can never rightly be ahead of it. And each commit counts its documents, so it can
never rightly find fewer.
"""

from collections.abc import Iterator
from pathlib import Path

import orjson

from gistdex.store import generations
from gistdex.store.sqlite import database
from gistdex.store.sqlite.database import Connection, as_json
from gistdex.store.witness import witnessed

_KIND = "loss"
_REMEDY = "restore a backup, or make the latest changes and index the sources again"


def record_losses(connection: Connection, folder: Path) -> None:
    """The caller holds the write lock, and has swept nothing away yet."""
    state = database.state(connection)
    for name, message in _losses(connection, folder):
        connection.execute(
            "INSERT OR REPLACE INTO entries VALUES (?, ?, ?)",
            (_KIND, name, as_json([state.last_commit, message])),
        )


def recorded_losses(connection: Connection) -> list[str]:
    """They are reported until the documents are next changed."""
    last_commit = database.state(connection).last_commit
    found = connection.execute("SELECT value FROM entries WHERE kind = ?", (_KIND,))
    records = [orjson.loads(value) for (value,) in found]
    return [f"{message}: {_REMEDY}" for commit, message in records if commit == last_commit]


def _losses(connection: Connection, folder: Path) -> Iterator[tuple[str, str]]:
    state = database.state(connection)
    totals = database.totals(connection, state.last_commit)
    present = generations.keywords_folder(folder, state.keywords)
    # If a lost write switched generations, the evidence is in one that the file does not name.
    for path in [present] if present.exists() else sorted(folder.glob("keywords-*")):
        commit, last_row = witnessed(path)
        if (writes := commit - state.last_commit) > 0:
            documents = last_row - totals.last_row
            yield "writes", f"the last {writes:,} writes are lost, with {documents:,} documents"
    (stored,) = connection.execute(
        "SELECT count() FROM documents JOIN contents USING (row) WHERE removed IS NULL"
    ).fetchone()
    if stored < totals.documents:
        yield "rows", f"{totals.documents - stored:,} of {totals.documents:,} documents are lost"
