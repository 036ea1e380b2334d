"""The SQLite file, which holds everything that the user gave."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson

from gistdex.files import replacing
from gistdex.store.settings import Settings
from gistdex.store.sqlite.schema import FORMAT, SCHEMA  # noqa: F401

FILE_NAME = "store.sqlite"
# A search reads rows from all over the file, which is four times quicker from a map.
_MAPPED_BYTES = 1 << 31

Connection = sqlite3.Connection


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
    with replacing(folder / FILE_NAME) as draft, closing(sqlite3.connect(draft)) as connection:
        connection.executescript(f"PRAGMA journal_mode = OFF; {SCHEMA} PRAGMA journal_mode = WAL;")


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


def state(connection: Connection) -> State:
    return State(*connection.execute("SELECT * FROM state").fetchone())


def put_state(connection: Connection, state: State) -> None:
    connection.execute(
        "UPDATE state SET (revision, last_commit, keywords, model) = (?, ?, ?, ?)", state
    )


def totals(connection: Connection, commit: int) -> Totals:
    found = connection.execute("SELECT * FROM commits WHERE number = ?", (commit,))
    return Totals(*found.fetchone())


def settings(connection: Connection) -> Settings:
    found = connection.execute("SELECT name, value FROM settings")
    return Settings.from_stored({name: orjson.loads(value) for name, value in found})


def as_json(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def number_list(numbers: np.ndarray) -> str:
    """One parameter for ``json_each(?)``, whose rows keep this order."""
    return as_json(np.ascontiguousarray(numbers, np.int64))
