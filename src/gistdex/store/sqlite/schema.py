"""The tables of the SQLite file, and the number of their format."""

from pathlib import Path
from sqlite3 import Connection

from gistdex.errors import StorageError

FORMAT = 4
_APPLICATION_ID = int.from_bytes(b"gdex")

_LEXICON = [
    # `gistdex.text.terms` says how terms are named. df and cf count live documents and tokens.
    # `word` is a spelling to show for a stem. Empty stands for the stem itself.
    """CREATE TABLE terms (
        id INTEGER PRIMARY KEY, term TEXT NOT NULL UNIQUE, word TEXT NOT NULL,
        df INTEGER NOT NULL DEFAULT 0, cf INTEGER NOT NULL DEFAULT 0
    )""",
    # The spellings of stems. A word can have a stem in each of several languages.
    """CREATE TABLE words (
        word TEXT, term INTEGER, id INTEGER, PRIMARY KEY (word, term)
    ) WITHOUT ROWID""",
]
_NEW_IN_FORMAT_2 = [
    # int32 values by id, in blocks so that they load quickly: see `term_ids`.
    "CREATE TABLE term_roles (block INTEGER PRIMARY KEY, roles BLOB NOT NULL)",
    # See `compression`.
    "CREATE TABLE dictionaries (number INTEGER PRIMARY KEY, content BLOB NOT NULL)",
    # Where documents came from. All the rows of a file share one.
    "CREATE TABLE origins (id INTEGER PRIMARY KEY, origin TEXT NOT NULL UNIQUE)",
]
# `ledger` describes the columns.
_NEW_IN_FORMAT_4 = [
    "CREATE TABLE sources (number INTEGER PRIMARY KEY, name TEXT UNIQUE, options TEXT NOT NULL)",
    """CREATE TABLE files (
        source INTEGER, path TEXT, stamp INTEGER, documents INTEGER, omitted TEXT,
        flags INTEGER, size INTEGER, identity INTEGER, digest BLOB, PRIMARY KEY (source, path)
    ) WITHOUT ROWID""",
    """CREATE TABLE aside (
        origin TEXT, id TEXT, annotations TEXT, fingerprint INTEGER, alias TEXT,
        is_moving INTEGER, document TEXT, PRIMARY KEY (origin, id)
    )""",
    "CREATE INDEX aside_by_id ON aside (id)",
]

_FROM_FORMAT_1 = [
    *_NEW_IN_FORMAT_2,
    "ALTER TABLE contents ADD COLUMN sections TEXT",
    "ALTER TABLE words ADD COLUMN id INTEGER",
    "INSERT INTO origins (origin) SELECT DISTINCT origin FROM documents",
    "UPDATE documents SET origin = (SELECT id FROM origins WHERE origin = documents.origin)",
]

SCHEMA = f"""
PRAGMA page_size = 16384;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT};

-- One row. `revision` counts all writes, `last_commit` those that changed documents.
-- `keywords` and `model` name the present generations; 0 means that there is no model.
CREATE TABLE state (revision INTEGER, last_commit INTEGER, keywords INTEGER, model INTEGER);
INSERT INTO state VALUES (0, 0, 1, 0);

-- The collection's totals as of each commit.
CREATE TABLE commits (
    number INTEGER PRIMARY KEY, time REAL, last_row INTEGER,
    documents INTEGER, passages INTEGER, tokens INTEGER
);
INSERT INTO commits VALUES (0, 0, 0, 0, 0, 0);

-- What ranking reads. A row is visible from the commit `added` until the commit `removed`.
-- `arrived` is the commit that brought its text, which labelling does not change.
CREATE TABLE documents (
    row INTEGER PRIMARY KEY, id TEXT NOT NULL,
    added INTEGER NOT NULL, removed INTEGER, arrived INTEGER NOT NULL,
    digest BLOB NOT NULL, origin INTEGER NOT NULL,
    title_length INTEGER NOT NULL,
    tokens BLOB NOT NULL,  -- term ids: see `token_store`
    passages BLOB          -- int32 (end in tokens, end in text) pairs; NULL for a single passage
);
CREATE INDEX documents_by_id ON documents (id, removed);
CREATE INDEX documents_removed ON documents (removed) WHERE removed IS NOT NULL;

-- What the source said. `annotations` is what the user did since, and is laid over it when read.
CREATE TABLE contents (
    row INTEGER PRIMARY KEY, title TEXT NOT NULL, text NOT NULL,
    labels TEXT, fields TEXT, parts TEXT, annotations TEXT, sections TEXT
);

{";".join(_LEXICON + _NEW_IN_FORMAT_2 + _NEW_IN_FORMAT_4)};

-- The present model's codes in the order of their keys, in blocks so that they load quickly.
CREATE TABLE code_blocks (number INTEGER PRIMARY KEY, keys BLOB NOT NULL, codes BLOB NOT NULL);

-- JSON values. Settings are few and read with each revision; entries are read by kind.
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO settings VALUES ('has_ledger', 'true');
CREATE TABLE entries (
    kind TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, UNIQUE (kind, name)
);
"""


def format_of(connection: Connection) -> int:
    return connection.execute("PRAGMA user_version").fetchone()[0]


def migrate(connection: Connection) -> bool:
    """Give an older file the present tables, within a write's transaction. True if it was older."""
    if (version := format_of(connection)) < FORMAT:
        for statement in [*(_FROM_FORMAT_1 if version == 1 else ()), *_NEW_IN_FORMAT_4]:
            connection.execute(statement)
        connection.execute("DELETE FROM entries WHERE kind = 'parse'")
        connection.execute(f"PRAGMA user_version = {FORMAT}")
    return version < FORMAT


def clear_lexicon(connection: Connection) -> None:
    for statement in ["DROP TABLE terms", "DROP TABLE words", *_LEXICON, "DELETE FROM term_roles"]:
        connection.execute(statement)


def check_format(connection: Connection, path: Path) -> None:
    folder = path.parent
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise StorageError(f"{folder} is not a gistdex index: its {path.name} is something else")
    if (version := format_of(connection)) > FORMAT:
        raise StorageError(
            f"{folder} has format {version}, and this gistdex reads up to format {FORMAT}: "
            "upgrade gistdex"
        )
