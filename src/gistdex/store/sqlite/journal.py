"""SQLite's two journals.

The write-ahead log lets readers go on during a write, but it is indexed in shared memory, so all of
them must be on one machine. The rollback journal needs only file locks. A file keeps its choice.
"""

import sqlite3

from gistdex.errors import StorageError
from gistdex.store.store import Store


def suits_many_machines(store: Store) -> bool:
    with store.connection() as connection:
        return connection.execute("PRAGMA journal_mode").fetchone()[0] != "wal"


def prepare_for_many_machines(store: Store) -> None:
    """No other connection may have the file open."""
    with store.sole_connection() as connection:
        try:
            connection.execute("PRAGMA journal_mode = DELETE")
        except sqlite3.OperationalError as error:
            raise StorageError(
                f"{store.folder} cannot be prepared for workers on other machines ({error}): "
                "stop whatever has it open, such as a server or a worker, and try again"
            ) from error
