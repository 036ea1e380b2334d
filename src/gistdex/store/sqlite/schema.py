"""The tables of the SQLite file, and the number of their format."""

from pathlib import Path
from sqlite3 import Connection

from gistdex.errors import StorageError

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

SHRINKING = "PRAGMA auto_vacuum = FULL"
"""With it, the file gives back the room of what is deleted."""

SCHEMA = f"""
PRAGMA page_size = 16384;
{SHRINKING};
PRAGMA application_id = {_APPLICATION_ID};
{";".join(MISSING_TABLES)};
INSERT INTO state VALUES (0, 0, 0, 0, 0, 0, '', 0);
INSERT INTO settings VALUES ('has_ledger', 'true');
"""


def format_of(connection: Connection, path: Path) -> int:
    """Raises unless this gistdex can read it."""
    folder = path.parent
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise StorageError(f"{folder} is not a gistdex index: its {path.name} is something else")
    if (version := connection.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
        raise StorageError(
            f"{folder} has format {version}, and this gistdex reads up to format {FORMAT}: "
            "upgrade gistdex"
        )
    return version
