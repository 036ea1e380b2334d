"""The SQLite file, which holds everything that the user gave: its tables, and connecting to it."""

import os
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path, PurePath
from typing import Any, NamedTuple
from urllib.parse import quote

import orjson

from gistdex._util.files import replacing
from gistdex._util.progress import Progress, silent
from gistdex.errors import StorageError
from gistdex.store.settings import Settings

Connection = sqlite3.Connection

FORMAT = 4
_APPLICATION_ID = int.from_bytes(b"gdex")

# Times are in seconds since 1970. `arrived` is when a document's text came, and `changed` when it
# was last labelled, if it has been. Every change gives a document a new row, after all others.
TABLES = {
    "state": "(revision, last_commit, time, last_row, documents, model, vectors, has_deleted)",
    "documents": """(
        row INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, arrived REAL NOT NULL, changed REAL,
        digest BLOB NOT NULL, origin INTEGER NOT NULL
    )""",
    # What the source said. `annotations` is what the user did since, and is laid over it when read.
    "contents": """(
        row INTEGER PRIMARY KEY, title TEXT NOT NULL, text NOT NULL,
        labels TEXT, fields TEXT, parts TEXT, annotations TEXT, sections TEXT
    )""",
    # See `compression`.
    "dictionaries": "(number INTEGER PRIMARY KEY, content BLOB NOT NULL)",
    # Where documents came from. All the rows of a file share one.
    "origins": "(id INTEGER PRIMARY KEY, origin TEXT NOT NULL UNIQUE)",
    # `ledger` describes these three.
    "sources": "(number INTEGER PRIMARY KEY, name TEXT UNIQUE, options TEXT NOT NULL)",
    "files": """(
        source INTEGER, path TEXT, stamp INTEGER, documents INTEGER, omitted TEXT,
        flags INTEGER, size INTEGER, identity INTEGER, digest BLOB, PRIMARY KEY (source, path)
    ) WITHOUT ROWID""",
    "aside": """(
        origin TEXT, id TEXT, annotations TEXT, fingerprint INTEGER, alias TEXT,
        is_moving INTEGER, document TEXT, PRIMARY KEY (origin, id)
    )""",
    # `gistdex.store.segments` describes these two.
    "segments": "(last_row INTEGER PRIMARY KEY, name TEXT NOT NULL)",
    "removed": "(revision INTEGER, row INTEGER, PRIMARY KEY (revision, row)) WITHOUT ROWID",
    # JSON values. Settings are few and read with each revision; entries are read by kind.
    "settings": "(name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "entries": "(kind TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, UNIQUE (kind, name))",
}

MISSING_TABLES = [
    *(f"CREATE TABLE IF NOT EXISTS {name} {columns}" for name, columns in TABLES.items()),
    "CREATE INDEX IF NOT EXISTS aside_by_id ON aside (id)",
    f"PRAGMA user_version = {FORMAT}",
]

_SHRINKING = "PRAGMA auto_vacuum = FULL"
"""Makes the file give back the room of what is deleted."""

SCHEMA = f"""
PRAGMA page_size = 16384;
{_SHRINKING};
PRAGMA application_id = {_APPLICATION_ID};
{";".join(MISSING_TABLES)};
INSERT INTO state VALUES (0, 0, 0, 0, 0, 0, '', 0);
INSERT INTO settings VALUES ('has_ledger', 'true');
"""


FILE_NAME = "store.sqlite"
# A search reads rows from all over the file, which is four times quicker from a map.
_MAPPED_BYTES = 1 << 31
_PAGES_IN_A_STEP = 1024
_READERS_WAIT_MS, _BUSY_WAIT_MS = 2_000, 30_000
_OLDEST_SQLITE = 3, 34
UNINDEXED_LOG = f"mode=ro&vfs={'win32-none' if os.name == 'nt' else 'unix-none'}"
"""To read a log whose index is missing and cannot be written, by indexing it in memory."""

DURABLE = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
"""On macOS, a plain fsync leaves the data in the drive's cache: https://sqlite.org/pragma.html."""


class State(NamedTuple):
    revision: int
    """Counts all writes."""
    commit: int
    """Counts the writes that changed documents."""
    time: float
    """The time of the last commit, in seconds since 1970."""
    last_row: int
    documents: int
    model: int
    """The revision that brought the model, which is its generation. 0 if there is none."""
    vectors: str
    """The identity of that model."""
    has_deleted: int
    """Whether scraps of deleted text may be left, until the next `compact`."""


_STATE_TYPES = [(int, int, time, int, int, int, str, int) for time in (float, int)]


class _CorruptError(sqlite3.DatabaseError):
    """Damage that SQLite has not noticed, as it does not check values."""

    sqlite_errorname = "SQLITE_CORRUPT"


def require_recent_sqlite() -> None:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise StorageError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and gistdex needs "
            f"{'.'.join(map(str, _OLDEST_SQLITE))} or later: use a Python with a newer one"
        )


def format_of(connection: Connection, folder: Path) -> int:
    """The number of the index's format. Raises unless this gistdex can read it."""
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise StorageError(f"{folder} is not a gistdex index: its {FILE_NAME} is something else")
    if (version := connection.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
        raise StorageError(
            f"{folder} has format {version}, and this gistdex reads up to format {FORMAT}: "
            "upgrade gistdex"
        )
    return version


def create(folder: Path) -> None:
    for suffix in ("-wal", "-shm"):  # SQLite would apply an earlier file's log to this one.
        (folder / f"{FILE_NAME}{suffix}").unlink(missing_ok=True)
    with replacing(folder / FILE_NAME) as draft, closing(connect_new(draft)) as connection:
        connection.executescript(f"PRAGMA journal_mode = OFF; {SCHEMA} PRAGMA journal_mode = WAL;")


def connect_new(path: Path) -> Connection:
    path.touch(exist_ok=False)  # SQLite would make it with mode 644, whatever the umask allows.
    return sqlite3.connect(path, isolation_level=None)


def connect(path: Path, parameters: str) -> Connection:
    connection = sqlite3.connect(
        f"{file_uri(path)}?{parameters}",
        uri=True,
        timeout=_BUSY_WAIT_MS / 1000,
        isolation_level=None,
        check_same_thread=False,
    )
    try:
        if parameters == UNINDEXED_LOG:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        connection.executescript(
            f"{DURABLE} PRAGMA wal_autocheckpoint = 128; PRAGMA journal_size_limit = 2097152; "
            f"PRAGMA cache_size = -65536; PRAGMA mmap_size = {_MAPPED_BYTES}; PRAGMA user_version;"
        )
    except BaseException as error:
        connection.close()
        if isinstance(error, UnicodeDecodeError):  # SQLite's message quotes the damaged bytes.
            raise _CorruptError("its schema cannot be read") from error
        raise
    return connection


def file_uri(path: PurePath) -> str:
    """The URI of an absolute path. SQLite refuses a host, so a UNC path keeps it in the path."""
    name = path.as_posix()
    return f"file://{'' if name.startswith('/') else '/'}{quote(os.fsencode(name), safe='/:')}"


def copy(connection: Connection, path: Path, progress: Progress = silent) -> None:
    """Write a new file with all that the connection's transaction sees."""

    def report(status: int, remaining: int, pages: int) -> None:
        progress("Copying", pages - remaining, pages)

    with closing(connect_new(path)) as target:
        connection.backup(target, pages=_PAGES_IN_A_STEP, progress=report)


def empty_log(connection: Connection) -> bool:
    """Move the write-ahead log into the file. False if a reader was in the way for too long."""
    connection.execute(f"PRAGMA busy_timeout = {_READERS_WAIT_MS}")
    try:
        return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    finally:
        connection.execute(f"PRAGMA busy_timeout = {_BUSY_WAIT_MS}")


def flaw(connection: Connection) -> str | None:
    """The first thing that is wrong with an SQLite file's structure, or with one of its indexes."""
    try:
        (found,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        if not getattr(error, "sqlite_errorname", "").startswith("SQLITE_CORRUPT"):
            raise
        return str(error)
    return None if found == "ok" else found


def damage(connection: Connection) -> str | None:
    """What is wrong with the store's file, which nothing can derive again."""
    found = flaw(connection)
    return found and f"{FILE_NAME} is damaged, so restore it from a backup: {found}"


def require_sound(connection: Connection, folder: Path) -> None:
    """Call it before the whole file is rewritten, which would spread any damage."""
    if found := damage(connection):
        raise StorageError(f"{folder} was left as it is, because {found}")


def vacuum(connection: Connection) -> None:
    connection.executescript(f"{_SHRINKING}; VACUUM")


def state(connection: Connection) -> State:
    found = connection.execute("SELECT * FROM state").fetchone()
    if not found or tuple(map(type, found)) not in _STATE_TYPES:
        raise _CorruptError("its state cannot be read")
    return State(*found)


def put_state(connection: Connection, state: State) -> None:
    connection.execute("DELETE FROM state")
    connection.execute("INSERT INTO state VALUES (?, ?, ?, ?, ?, ?, ?, ?)", state)


def forget_unused_origins(connection: Connection) -> None:
    connection.execute("DELETE FROM origins WHERE id NOT IN (SELECT origin FROM documents)")


def settings(connection: Connection) -> Settings:
    found = connection.execute("SELECT name, value FROM settings")
    try:
        return Settings.from_stored({name: orjson.loads(value) for name, value in found})
    except orjson.JSONDecodeError as error:
        raise _CorruptError("its settings cannot be read") from error


def put_settings(connection: Connection, changes: Mapping[str, Any]) -> None:
    """Store changes to the settings. Each key is a field of `Settings`."""
    stored = [(name, as_json(value)) for name, value in changes.items()]
    connection.executemany("REPLACE INTO settings VALUES (?, ?)", stored)


def as_json(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def number_list(numbers: Any) -> str:
    """A list or an array as one parameter for ``json_each(?)``, whose rows keep this order."""
    return orjson.dumps(numbers if isinstance(numbers, list) else numbers.tolist()).decode()
