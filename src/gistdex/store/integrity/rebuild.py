"""Deriving everything again from what the user gave, and the size of each part."""

import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gistdex.arrays import chunks
from gistdex.errors import GistdexError, StorageError
from gistdex.progress import Progress, notices
from gistdex.store import generations, permissions
from gistdex.store.integrity.checksums import damaged_model_files
from gistdex.store.integrity.losses import record_losses
from gistdex.store.integrity.salvage import salvage
from gistdex.store.inverted.index import KeywordIndex
from gistdex.store.parse_cache import forget_stray_parses
from gistdex.store.sqlite import database
from gistdex.store.sqlite.acronyms import mine_afresh
from gistdex.store.sqlite.database import Connection
from gistdex.store.sqlite.documents import Rows
from gistdex.store.sqlite.lexicon import Lexicon
from gistdex.store.store import Store, index_keywords
from gistdex.store.vectors.code_store import write_block
from gistdex.store.vectors.encoding import encoded_blocks
from gistdex.store.vectors.model import TrainedModel
from gistdex.store.vectors.model_files import load_model, save_model
from gistdex.store.vectors.sparse_index import post_codes


class TermCounts(NamedTuple):
    df: np.ndarray
    cf: np.ndarray
    """Both by term id."""
    documents: int
    passages: int


def rebuild(store: Store, progress: Progress) -> bool:
    """Forget removed documents, and derive the counts, the keyword index and the codes anew.

    It reads nothing that it derives, so it both compacts and repairs. True means that the
    model could not be read, and is gone.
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
        connection.execute(
            "DELETE FROM contents WHERE row IN (SELECT row FROM documents WHERE removed NOT NULL)"
        )
        connection.execute("DELETE FROM documents WHERE removed NOT NULL")
        connection.execute(
            "DELETE FROM commits WHERE number NOT IN (0, ?) "
            "AND number NOT IN (SELECT arrived FROM documents)",
            (state.last_commit,),
        )
        salvage(connection)
        forget_stray_parses(connection)
        rows = Rows(connection, database.totals(connection, state.last_commit))
        _recount(connection, rows, state.last_commit)
        mine_afresh(connection, (d for part in chunks(rows.live()) for d in rows.documents(part)))
        keywords = KeywordIndex(generations.keywords_folder(store.folder, revision), create=True)
        index_keywords(
            store, keywords, rows, database.totals(connection, 0), state.last_commit, progress
        )

        connection.execute("DELETE FROM code_blocks")
        learned = _readable_model(store.folder, state.model)
        if learned:
            save_model(learned, generation := generations.model_folder(store.folder, revision))
            for keys, codes in encoded_blocks(rows, rows.live(), learned, progress):
                write_block(connection, keys, codes)
            post_codes(connection, generation, learned.codec)
        database.put_state(
            connection,
            state._replace(revision=revision, keywords=revision, model=revision if learned else 0),
        )
        store.commit(connection)
        shutil.rmtree(generations.cache_folder(store.folder), ignore_errors=True)
        connection.execute("VACUUM")
    return bool(state.model and not learned)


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


def counted_afresh(rows: Rows, last_term: int) -> TermCounts:
    df, cf = np.zeros((2, last_term + 1), np.int64)
    live, passages = rows.live(), 0
    for analyses in map(rows.analyses, chunks(live)):
        _, terms, counts = analyses.term_counts()
        np.add.at(df, terms, 1)
        np.add.at(cf, terms, counts)
        passages += int(analyses.passage_counts.sum())
    return TermCounts(df, cf, len(live), passages)


def _recount(connection: Connection, rows: Rows, commit: int) -> None:
    df, cf, documents, passages = counted_afresh(rows, Lexicon(connection).last_id())
    connection.executemany(
        "UPDATE terms SET df = ?, cf = ? WHERE id = ?",
        zip(df.tolist(), cf.tolist(), range(len(df)), strict=True),
    )
    connection.execute("DELETE FROM terms WHERE df = 0")
    connection.execute("DELETE FROM words WHERE term NOT IN (SELECT id FROM terms)")
    connection.execute(
        "UPDATE commits SET (documents, passages, tokens) = (?, ?, ?) WHERE number = ?",
        (documents, passages, int(cf.sum()), commit),
    )
