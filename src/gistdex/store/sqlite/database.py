"""The SQLite file, which holds everything that the user gave."""

import sqlite3
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson

from gistdex.errors import StorageError

FORMAT = 1
FILE_NAME = "store.sqlite"
_APPLICATION_ID = int.from_bytes(b"gdex")
# A search reads rows from all over the file, which is four times quicker from a map.
_MAPPED_BYTES = 1 << 31

Connection = sqlite3.Connection

_SCHEMA = f"""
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
    digest BLOB NOT NULL, origin TEXT NOT NULL,
    title_length INTEGER NOT NULL,
    tokens BLOB NOT NULL,  -- int32 term ids: the title's, then the text's
    passages BLOB          -- int32 (end in tokens, end in text) pairs; NULL for a single passage
);
CREATE INDEX documents_by_id ON documents (id, removed);
CREATE INDEX documents_removed ON documents (removed) WHERE removed IS NOT NULL;

-- What the user gave. `annotations` is what `label` set, and is laid over the rest when read.
CREATE TABLE contents (
    row INTEGER PRIMARY KEY, title TEXT NOT NULL, text TEXT NOT NULL,
    labels TEXT, fields TEXT, parts TEXT, annotations TEXT
);

-- `word` is the first spelling met. df and cf count live documents and their tokens.
CREATE TABLE terms (
    id INTEGER PRIMARY KEY, term TEXT NOT NULL UNIQUE, word TEXT NOT NULL,
    df INTEGER NOT NULL DEFAULT 0, cf INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE words (word TEXT PRIMARY KEY, term INTEGER NOT NULL) WITHOUT ROWID;

-- The present model's codes in the order of their keys, in blocks so that they load quickly.
CREATE TABLE code_blocks (number INTEGER PRIMARY KEY, keys BLOB NOT NULL, codes BLOB NOT NULL);

-- JSON values. Settings are few and read with each revision; entries are read by kind.
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE entries (
    kind TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, UNIQUE (kind, name)
);

PRAGMA journal_mode = WAL;
"""


class State(NamedTuple):
    revision: int
    last_commit: int
    keywords: int
    model: int


class Totals(NamedTuple):
    commit: int
    time: float
    last_row: int
    documents: int
    passages: int
    tokens: int


def create(folder: Path) -> None:
    """The file appears whole or not at all."""
    draft = folder / f"{FILE_NAME}.new"
    draft.unlink(missing_ok=True)
    connection = sqlite3.connect(draft, isolation_level=None)
    connection.executescript(f"PRAGMA journal_mode = OFF; {_SCHEMA}")
    connection.close()
    draft.rename(folder / FILE_NAME)


def connect(folder: Path) -> Connection:
    uri = f"{(folder / FILE_NAME).as_uri()}?mode=rw"
    connection = sqlite3.connect(
        uri, uri=True, timeout=30, isolation_level=None, check_same_thread=False
    )
    connection.executescript(
        "PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16777216; "
        f"PRAGMA cache_size = -65536; PRAGMA mmap_size = {_MAPPED_BYTES};"
    )
    return connection


def check_format(connection: Connection, folder: Path) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise StorageError(f"{folder} is not a gistdex index: its {FILE_NAME} is something else")
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > FORMAT:
        raise StorageError(
            f"{folder} has format {version}, and this gistdex reads up to format {FORMAT}: "
            "upgrade gistdex"
        )


def state(connection: Connection) -> State:
    return State(*connection.execute("SELECT * FROM state").fetchone())


def put_state(connection: Connection, state: State) -> None:
    connection.execute(
        "UPDATE state SET (revision, last_commit, keywords, model) = (?, ?, ?, ?)", state
    )


def totals(connection: Connection, commit: int) -> Totals:
    found = connection.execute("SELECT * FROM commits WHERE number = ?", (commit,))
    return Totals(*found.fetchone())


def settings(connection: Connection) -> dict[str, Any]:
    found = connection.execute("SELECT name, value FROM settings")
    return {name: orjson.loads(value) for name, value in found}


def as_json(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def number_list(numbers: np.ndarray) -> str:
    """One parameter for ``json_each(?)``, whose rows keep this order."""
    return as_json(np.ascontiguousarray(numbers, np.int64))
