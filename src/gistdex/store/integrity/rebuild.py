"""Deriving everything again from what the user gave."""

import shutil
from collections.abc import Collection, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from gistdex.arrays import chunks
from gistdex.errors import GistdexError, StorageError
from gistdex.files import is_draft
from gistdex.progress import Progress, notices
from gistdex.store import generations, permissions, witness
from gistdex.store.integrity.checksums import damaged_model_files
from gistdex.store.integrity.losses import record_losses
from gistdex.store.integrity.salvage import altered_documents, forget_replaced_remains, salvage
from gistdex.store.model import TrainedModel
from gistdex.store.row_writer import RowWriter
from gistdex.store.sqlite import clicks, database, schema
from gistdex.store.sqlite.acronyms import clear_acronyms
from gistdex.store.sqlite.database import Connection
from gistdex.store.sqlite.decoder import Decoder
from gistdex.store.sqlite.documents import Rows
from gistdex.store.store import Store
from gistdex.store.vectors.code_store import write_block
from gistdex.store.vectors.encoding import encoded_blocks
from gistdex.store.vectors.model_files import load_model, save_model
from gistdex.store.vectors.sparse_index import post_codes
from gistdex.text.analyzer import Analyzer
from gistdex.text.definitions import defined_in
from gistdex.text.stemming import stemmer_version

_DOCUMENTS_IN_A_CHUNK = 1_000


class Compaction(NamedTuple):
    lost_terms: frozenset[str] = frozenset()
    """The model's terms that only deleted documents had."""
    rebuilds: bool = True
    """If not, only what lies unused in the files is dropped."""
    salvages: bool = False
    """Whether a damaged document is salvaged, and does not stop it."""


def compact(store: Store, compaction: Compaction, progress: Progress) -> None:
    """Leave no trace of what was deleted in any file."""
    if compaction.rebuilds:
        rebuild(store, progress, lost_terms=compaction.lost_terms, salvages=compaction.salvages)
    else:
        with store.locked() as connection:
            _vacuum(store, connection)


def rebuild(
    store: Store,
    progress: Progress,
    changes: Mapping[str, Any] | None = None,
    *,
    lost_terms: Collection[str] = (),
    salvages: bool = False,
) -> bool:
    """Forget removed documents, and derive the terms and the codes anew.

    It reads nothing that it derives, so it compacts, repairs and, with `changes` to the settings,
    moves to another analysis. All of it is one transaction. True means that the model could not be
    read, and is gone.
    """
    with store.locked() as connection:
        permissions.require_readable(store.folder)
        if damage := database.damage(connection):  # Writing to it would spread the damage.
            raise StorageError(f"{store.folder} was left as it is, because {damage}")
        record_losses(connection, store.folder)
        connection.execute("BEGIN IMMEDIATE")
        state = database.state(connection)
        generations.sweep(store.folder, state)
        # Generations are named after the revision that made them, and the first is already 1.
        revision = state.revision + 2
        schema.migrate(connection)
        _forget_removed(connection, state.last_commit)
        if salvages:
            salvage(connection)
        elif altered := next(altered_documents(connection), None):
            raise StorageError(
                f"{store.folder} was left as it is, since the document {altered[1]!r} is damaged: "
                "restore a backup, or run gistdex check --repair"
            )
        forget_replaced_remains(connection)
        if (settings := database.settings(connection)).language:
            database.put_settings(connection, {"stemmer_version": stemmer_version()})
        database.put_settings(connection, changes or {})
        analyzer = replace(settings, **changes or {}).analyzer()
        rows = _analyse_afresh(connection, analyzer, state.last_commit, progress)

        connection.execute("DELETE FROM code_blocks")
        learned = _readable_model(store.folder, state.model)
        if learned:
            generation = generations.model_folder(store.folder, revision)
            save_model(learned, generation, lost_terms)
            for keys, codes in encoded_blocks(rows, rows.live(), learned, progress):
                write_block(connection, keys, codes)
            post_codes(connection, generation, learned.codec)
        database.put_state(
            connection,
            state._replace(revision=revision, keywords=revision, model=revision if learned else 0),
        )
        keywords = generations.keywords_folder(store.folder, revision)
        last_row = database.totals(connection, state.last_commit).last_row
        witness.record_commit(keywords, state.last_commit, last_row)
        store.commit(connection)
        shutil.rmtree(generations.cache_folder(store.folder), ignore_errors=True)
        _vacuum(store, connection)
    return bool(state.model and not learned)


def _vacuum(store: Store, connection: Connection) -> None:
    """SQLite keeps deleted values in its free pages, and in its log until that is emptied."""
    for draft in filter(is_draft, store.folder.iterdir()):
        draft.unlink(missing_ok=True)
    clicks.vacuum(store.folder)
    connection.execute("VACUUM")
    if not database.empty_log(connection):
        notices.warning(
            "a reader still holds an earlier state of %s, so what was deleted stays in its log: "
            "run gistdex compact again once it has finished",
            store.folder,
        )


def _readable_model(folder: Path, generation: int) -> TrainedModel | None:
    if not generation:
        return None
    model = generations.model_folder(folder, generation)
    try:
        if not (damage := next(damaged_model_files(model), "")):
            return load_model(model)
    except GistdexError:  # Such as a model that this gistdex does not know.
        raise
    except (FileNotFoundError, ValueError, KeyError, EOFError) as error:
        damage = str(error)
    notices.warning("the model is damaged, and has to be learned again (%s)", damage)
    return None


def _analyse_afresh(
    connection: Connection, analyzer: Analyzer, commit: int, progress: Progress
) -> Rows:
    """Give every document new term ids, and compress it anew. Returns the rows as they now are."""
    schema.clear_lexicon(connection)
    clear_acronyms(connection)
    decoder = Decoder(analyzer.version)
    rows = Rows(connection, database.totals(connection, commit), decoder)
    live, done, passages, tokens = rows.live(), 0, 0, 0
    with closing(RowWriter(connection, analyzer, decoder, afresh=True)) as writer:
        for part in chunks(live, _DOCUMENTS_IN_A_CHUNK):
            stored = rows.stored(part)
            documents = [one.document for one in stored]
            analyses = writer.analyse_again(part, documents)
            writer.lexicon.count(analyses, +1)
            writer.acronyms.count(defined_in(documents), +1)
            prose = zip(
                writer.compressor.columns([one.as_given() for one in stored]),
                part.tolist(),
                strict=True,
            )
            connection.executemany(
                "UPDATE contents SET (title, text) = (?, ?) WHERE row = ?",
                [(*columns, row) for columns, row in prose],
            )
            passages += int(analyses.passage_counts.sum())
            tokens += len(analyses.tokens)
            progress("Analysing", done := done + len(part), len(live))
    writer.finish()
    writer.compressor.drop_other_dictionaries()
    connection.execute(
        "UPDATE commits SET (documents, passages, tokens) = (?, ?, ?) WHERE number = ?",
        (len(live), passages, tokens, commit),
    )
    return rows


def _forget_removed(connection: Connection, commit: int) -> None:
    """A document that has lost its contents goes too. `record_losses` has noted it."""
    for statement in (
        "DELETE FROM documents WHERE removed NOT NULL OR row NOT IN (SELECT row FROM contents)",
        "DELETE FROM contents WHERE row NOT IN (SELECT row FROM documents)",
        "DELETE FROM origins WHERE id NOT IN (SELECT origin FROM documents)",
    ):
        connection.execute(statement)
    connection.execute(
        "DELETE FROM commits WHERE number NOT IN (0, ?) "
        "AND number NOT IN (SELECT arrived FROM documents)",
        (commit,),
    )
