"""Deleting documents, with all that the user did to them and all that was set aside of them."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from gistdex._util.files import FilePath
from gistdex._util.progress import notices
from gistdex.document import Document, storable_id
from gistdex.errors import UsageError
from gistdex.ingest.earlier_formats import enter_sources
from gistdex.ingest.listing import source_named
from gistdex.ingest.plan import document_in, fingerprint
from gistdex.ingest.sources import stored_sources
from gistdex.query.fields import Fields
from gistdex.query.where import parse_filter
from gistdex.store import references
from gistdex.store.annotations import annotated, has_work, is_alike
from gistdex.store.reader import MemoryReader
from gistdex.store.sqlite.documents import Rows
from gistdex.store.sqlite.ledger import Aside, Key, path_of, shown, source_of
from gistdex.store.transaction import WriteTransaction
from gistdex.store.whole import WholeIndex, WholeSnapshot, WholeWrite


def delete_ids(index: WholeIndex, ids: Sequence[str]) -> int:
    enter_sources(index)
    with index.write() as write:
        unique = set(map(storable_id, ids))
        rows = np.array(sorted(filter(None, map(write.before.find, unique))), np.int64)
        # An id that is in search means that document, and not one that another source once had.
        owners = {id: source_of(o) for id, o in write.before.read(Rows.ids_and_origins, rows)}
        entries = write.root.ledger.aside_with_ids(unique).items()
        aside = {k: e for k, e in entries if owners.get(k[1]) in (None, source_of(k[0]))}
        return _delete(write, rows, aside)


def delete_matching(
    index: WholeIndex,
    where: str | None,
    params: Mapping[str, Any] | None,
    source: FilePath | None,
) -> int:
    """Delete by filter and source. The documents are chosen under the lock that deletes them."""
    enter_sources(index)
    with index.write() as write:
        whole, aside = write.before, write.root.ledger.aside()
        rows = whole.live()
        if source is not None:
            name = source_named(whole, os.fspath(source))
            origins = whole.read(Rows.ids_and_origins, rows)
            rows = rows[np.array([source_of(origin) == name for _, origin in origins], bool)]
            aside = {key: entry for key, entry in aside.items() if source_of(key[0]) == name}
            if where is None:
                write.root.ledger.remove_source(name)
        if where is not None:
            if (condition := parse_filter(where, params, Fields(whole.reader))) is None:
                raise UsageError("an empty filter would delete every document: give a condition")
            rows = rows[whole.meeting(condition, rows)]
            aside = _aside_meeting(whole, {origin for origin, _ in aside}, where, params)
        return _delete(write, rows, aside)


def _aside_meeting(
    whole: WholeSnapshot, origins: set[str], where: str, params: Mapping[str, Any] | None
) -> dict[Key, Aside]:
    """The entries whose documents pass the filter, which only an index of them can tell."""
    entries = {k: e for k, e in whole.root.ledger.aside_with_texts(origins).items() if e.document}
    if not entries:
        return {}
    documents = [annotated(document_in(e, id), e.annotations) for (_, id), e in entries.items()]
    reader, keys = MemoryReader(whole.root, documents), list(entries)
    condition = parse_filter(where, params, Fields(reader, strict=False))
    return {keys[row]: entries[keys[row]] for row in reader.rows(condition)}


def _originals(whole: WholeSnapshot, rows: np.ndarray) -> dict[Key, Aside]:
    """The entries that these documents are copies of, unless they have other work."""
    aside, gone = whole.root.ledger.aside(), whole.root.ledger.gone_files()
    deleted = {fingerprint(d): version for version, d in whole.as_given(rows)} if aside else {}
    return {
        (origin, id): e
        for (origin, id), e in aside.items()
        if (copy := deleted.get(e.fingerprint))
        and copy.id != id
        and (
            is_alike(e.annotations, copy.annotations) if has_work(e.annotations) else origin in gone
        )
    }


def _with_attachments(
    whole: WholeSnapshot, rows: np.ndarray, aside: dict[Key, Aside]
) -> tuple[np.ndarray, dict[Key, Aside]]:
    """These documents, and those that came inside them."""
    keys = {(origin, id) for id, origin in whole.read(Rows.ids_and_origins, rows)} | aside.keys()
    origins = {origin for origin, _ in keys} - {""}

    def is_inside(origin: str, id: str) -> bool:
        while id:
            if (origin, id) in keys:
                return True
            id = id.rpartition("/")[0]
        return False

    def is_attached(origin: str, document: Document) -> bool:
        return is_inside(origin, str(document.fields.get("container", "")))

    others = np.setdiff1d(whole.from_origins(origins), rows)
    # The id of a row can look like an attachment's, so the ids only narrow down what is read.
    found = whole.read(Rows.ids_and_origins, others)
    likely = np.array([is_inside(origin, id) for id, origin in found], bool)
    pairs = zip(compress(found, likely), whole.read(Rows.as_given, others[likely]), strict=True)
    attached = np.array([is_attached(origin, document) for (_, origin), document in pairs], bool)
    for (origin, id), entry in whole.root.ledger.aside_with_texts(origins).items():
        if entry.document and is_attached(origin, document_in(entry, id)):
            aside[origin, id] = entry
    return np.union1d(rows, others[likely][attached]), aside


def _delete(write: WholeWrite, rows: np.ndarray, aside: dict[Key, Aside]) -> int:
    whole = write.before
    rows, aside = _with_attachments(whole, rows, aside)
    aside |= _originals(whole, rows)
    found = whole.read(Rows.ids_and_origins, rows)
    write.root.ledger.put_aside(dict.fromkeys(aside))
    ids = [*(id for id, _ in found), *(entry.alias for entry in aside.values())]
    references.refile(write.root, dict.fromkeys(ids))
    _forget_files(write, rows, {origin for _, origin in found}, {origin for origin, _ in aside})
    for number, _, own in whole.split(rows):
        write.shard_edits[number] = partial(_remove, own)
    return len(rows)


def _forget_files(
    write: WholeWrite, rows: np.ndarray, origins: set[str], of_aside: set[str]
) -> None:
    """Have the next sync read these files again. The ledger forgets one with nothing left."""
    whole, ledger = write.before, write.root.ledger
    sources = stored_sources(ledger)
    touched = {origin for origin in origins | of_aside if source_of(origin) in sources}
    others = np.setdiff1d(whole.from_origins(touched), rows)
    left = {origin for _, origin in whole.read(Rows.ids_and_origins, others)}
    left |= {origin for name in set(map(source_of, touched)) for origin, _ in ledger.aside(name)}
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
