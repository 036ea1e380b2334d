"""Deleting documents, with all that the user did to them and all that was set aside of them."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from gistdex.document import storable_id
from gistdex.errors import UsageError
from gistdex.ingest.earlier_formats import enter_sources
from gistdex.ingest.listing import source_named
from gistdex.ingest.sources import SourceRecord
from gistdex.progress import notices
from gistdex.query.fields import Fields
from gistdex.query.where import parse_filter
from gistdex.store import references
from gistdex.store.origins import path_of, shown, source_of
from gistdex.store.sqlite.documents import Rows
from gistdex.store.sqlite.ledger import Aside, Key
from gistdex.store.transaction import WriteTransaction
from gistdex.store.whole import WholeIndex, WholeWrite


def delete_ids(index: WholeIndex, ids: Sequence[str]) -> int:
    enter_sources(index)
    with index.write() as write:
        unique = set(map(storable_id, ids))
        rows = np.array(sorted(filter(None, map(write.before.find, unique))), np.int64)
        _delete(write, rows, write.root.ledger.aside_with_ids(unique))
    return len(rows)


def delete_matching(
    index: WholeIndex,
    where: str | None,
    params: Mapping[str, Any] | None,
    source: str | os.PathLike[str] | None,
) -> int:
    """They are chosen under the lock, so no other write comes between choosing and deleting."""
    enter_sources(index)
    with index.write() as write:
        whole, aside = write.before, {}
        rows = whole.live()
        if source is not None:
            name = source_named(whole, os.fspath(source))
            origins = whole.read(Rows.ids_and_origins, rows)
            rows = rows[np.array([source_of(origin) == name for _, origin in origins], bool)]
            if where is None:
                aside = {
                    k: e for k, e in whole.root.ledger.aside().items() if source_of(k[0]) == name
                }
                write.root.ledger.remove_source(name)
        if where is not None:
            if (condition := parse_filter(where, params, Fields(whole.reader))) is None:
                raise UsageError("an empty filter would delete every document: give a condition")
            rows = rows[whole.meeting(condition, rows)]
        _delete(write, rows, aside)
    return len(rows)


def _delete(write: WholeWrite, rows: np.ndarray, aside: Mapping[Key, Aside]) -> None:
    whole = write.before
    found = whole.read(Rows.ids_and_origins, rows)
    write.root.ledger.put_aside(dict.fromkeys(aside))
    ids = [*(id for id, _ in found), *(entry.alias for entry in aside.values())]
    references.refile(write.root, dict.fromkeys(ids))
    _forget_files(
        write, rows, {origin for _, origin in found} - {""}, {key[0] for key in aside} - {""}
    )
    for number, _, own in whole.split(rows):
        write.shard_edits[number] = partial(_remove, own)


def _forget_files(
    write: WholeWrite, rows: np.ndarray, origins: set[str], of_aside: set[str]
) -> None:
    """The files are read again by the next sync. One with nothing left is not even named."""
    whole, ledger = write.before, write.root.ledger
    stored = {name: ledger.source(name) for name in set(map(source_of, origins | of_aside))}
    sources = {name: SourceRecord.from_dict(name, own) for name, own in stored.items() if own}
    touched = {origin for origin in origins | of_aside if source_of(origin) in sources}
    others = np.setdiff1d(whole.from_origins(touched), rows)
    left = {origin for _, origin in whole.read(Rows.ids_and_origins, others)}
    left |= {origin for name in sources for origin, _ in ledger.aside(name)}
    ledger.forget_stamps(touched)
    ledger.put_files(dict.fromkeys(touched - left))
    for origin in touched - left:
        if not path_of(origin):
            ledger.remove_source(source_of(origin))
            del sources[source_of(origin)]
    synced = (o for o in origins if (source := sources.get(source_of(o))) and source.path)
    if file := next(filter(os.path.exists, sorted(map(shown, synced))), None):
        notices.warning("the next sync reads %s again: remove what was deleted from it too", file)


def _remove(rows: np.ndarray, batch: WriteTransaction) -> None:
    batch.remove(rows)
