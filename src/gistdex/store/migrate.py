"""Bringing an index of format 1, 2 or 3 to the present one. Nothing else knows those formats.

What the user gave is kept, and so is the model. All that was derived from the text is dropped, and
the table of segments names some that do not exist. The first reading of the index then builds them,
as it would after any loss. So a kill leaves either the old format whole, or the new one.
"""

import os
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import orjson

from gistdex._util.progress import notices
from gistdex.models.near import NearWords
from gistdex.models.registry import model_named
from gistdex.store import derived
from gistdex.store.model import TrainedModel, codec_named, with_arrays
from gistdex.store.permissions import storage_errors
from gistdex.store.settings import analysis_settings
from gistdex.store.sqlite import database
from gistdex.store.sqlite.database import Connection, State
from gistdex.text.analyzer import Analyzer
from gistdex.text.vocabulary import Vocabulary

_DERIVED_TABLES = "terms", "words", "term_roles", "code_blocks", "commits"
_TOKEN_BYTES_IN_A_SEGMENT = 150_000_000
_STEMMED_OTHERWISE_AT_FIRST = {
    "arabic", "armenian", "catalan", "french", "greek", "hindi", "italian", "nepali", "persian",
    "portuguese", "russian", "spanish", "tamil", "yiddish",
}  # fmt: skip


def migrate(connection: Connection, folder: Path, files: Path, *, is_copy: bool) -> None:
    """Upgrade the index in `folder` under the caller's write lock, or else a copy of its file."""
    connection.execute("BEGIN IMMEDIATE")
    if (version := database.format_of(connection, folder)) == database.FORMAT:
        return  # Another process has done it meanwhile.
    database.require_sound(connection, folder)
    with storage_errors(folder):
        _convert(connection, version, folder, files)
    connection.commit()
    if not is_copy:
        notices.info("%s was upgraded from format %d to %d", folder, version, database.FORMAT)
        derived.sweep_earlier_formats(folder)
        database.vacuum(connection)


def _convert(connection: Connection, version: int, old_folder: Path, files: Path) -> None:
    """Upgrade the tables in the caller's transaction, and convert the model into `files`."""
    revision, commit, keywords, model = connection.execute("SELECT * FROM state").fetchone()
    query = "SELECT time, last_row, documents FROM commits WHERE number = ?"
    time, last_row, documents = connection.execute(query, (commit,)).fetchone()
    has_deleted = connection.execute(
        "SELECT 1 FROM documents AS old WHERE removed NOT NULL AND NOT EXISTS (SELECT 1 FROM "
        "documents WHERE id = old.id AND removed IS NULL AND arrived = old.arrived) LIMIT 1"
    ).fetchone()
    segments = [(last_row, os.urandom(6).hex()) for last_row in _ends_of_segments(connection)]
    _replace_tables(connection, version)
    connection.executemany("INSERT INTO segments VALUES (?, ?)", segments)
    _upgrade_analysis(connection)
    state = State(revision + 1, commit, time, last_row, documents, 0, "", bool(has_deleted))
    if model and (learned := _old_model(old_folder / f"model-{model}")):
        derived.write_file(files / f"model-{model}", learned.pieces(), durable=True)
        state = state._replace(model=model, vectors=learned.identity)
    database.put_state(connection, state)
    derived.record_commit(
        files, *derived.last_commit(old_folder / f"keywords-{keywords}") or (0, 0)
    )


def _ends_of_segments(connection: Connection) -> Iterator[int]:
    size = 0
    query = "SELECT row, length(tokens) + 150 FROM documents WHERE removed IS NULL ORDER BY row"
    for row, tokens in connection.execute(query):
        if (size := size + tokens) > _TOKEN_BYTES_IN_A_SEGMENT:
            size = 0
            yield row
    if size:
        yield row


def _replace_tables(connection: Connection, version: int) -> None:
    statements = [
        "DROP TABLE state",
        "ALTER TABLE documents RENAME TO old",
        *database.MISSING_TABLES,
        "DELETE FROM contents WHERE row IN (SELECT row FROM old WHERE removed NOT NULL)",
        "UPDATE settings SET name = 'tuned_from' WHERE name = 'tuned from'",
        "DELETE FROM entries WHERE kind IN ('acronym', 'grouped codes', 'parse')",
    ]
    origin = "CAST(origin AS INTEGER)"
    if version == 1:  # It had no sections, and spelled out each document's origin.
        statements.append("ALTER TABLE contents ADD COLUMN sections TEXT")
        statements.append("INSERT INTO origins (origin) SELECT DISTINCT origin FROM old")
        origin = "(SELECT id FROM origins WHERE origin = old.origin)"
    time_of = "(SELECT time FROM commits WHERE number <= {} ORDER BY number DESC LIMIT 1)".format
    statements.append(
        f"INSERT INTO documents SELECT row, id, {time_of('arrived')}, "
        f"iif(added > arrived, {time_of('added')}, NULL), digest, {origin} "
        "FROM old WHERE removed IS NULL"
    )
    for statement in *statements, *(f"DROP TABLE IF EXISTS {t}" for t in ("old", *_DERIVED_TABLES)):
        connection.execute(statement)


def _upgrade_analysis(connection: Connection) -> None:
    """The first analysis had stems alone, and stored no version."""
    is_first = not connection.execute(
        "DELETE FROM settings WHERE name = 'analysis_version' AND value = '2'"
    ).rowcount
    settings = database.settings(connection)
    if is_first and settings.language:
        changes = analysis_settings(Analyzer(settings.language, fields=settings.fields()))
        if settings.language in _STEMMED_OTHERWISE_AT_FIRST and settings.learned_from:
            changes["learned_from"] = 0  # The model knows the old stems, so learning is due.
        database.put_settings(connection, changes)


def _old_model(folder: Path) -> TrainedModel | None:
    """The model, which was a folder of ``.npy`` files, with a JSON file that said what they are."""
    try:
        content, stored = (folder / "model.json").read_bytes(), folder / "model.crc32"
        if stored.exists() and stored.read_bytes() != b"%d" % zlib.crc32(content):
            raise ValueError("model.json does not match its checksum")
        manifest = orjson.loads(content)
        for name, checksum in manifest.pop("checksums", {}).items():
            if zlib.crc32((folder / name).read_bytes()) != checksum:
                raise ValueError(f"{name} does not match its checksum")
        terms = manifest.pop("terms")
        parts = with_arrays(manifest, lambda array: np.load(folder / Path(array["$array"]).name))
    except (FileNotFoundError, ValueError, KeyError, EOFError) as error:
        notices.warning("the model is damaged, and has to be learned again (%s)", error)
        return None
    name, coder = parts["name"], parts["coder"]
    encoder = model_named(name).encoder(Vocabulary(terms, parts["idf"]), **parts["encoder"])
    kind = "Sparse" if "centres" in coder else "Real" if "dimensions" in coder else "Binary"
    near = parts.get("near") and NearWords(**parts["near"])
    return TrainedModel.of(
        name, encoder, codec_named(f"{kind}Codec")(**coder), parts["background"], near
    )
