"""Taking documents, and the user's work on them, to where their files have gone."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial

import numpy as np

from gistdex.ingest.plan import File, Plan, fingerprint
from gistdex.ingest.renames import Renames, find_edits, find_renames
from gistdex.ingest.sources import SourceRecord, is_row, renamed
from gistdex.ingest.stamps import identity_of
from gistdex.ingest.update import store_arrivals
from gistdex.store.annotations import has_work
from gistdex.store.sqlite.documents import Rows
from gistdex.store.sqlite.ledger import (
    GONE,
    HAS_ROWS,
    FileRecord,
    Key,
    origin_of,
    path_of,
    source_of,
)
from gistdex.store.transaction import Arrival
from gistdex.store.whole import WholeIndex, WholeSnapshot


class Mover:
    """Enters in a plan the files whose origins or ids are no longer the stored ones."""

    def __init__(self, whole: WholeSnapshot, plan: Plan, known: Mapping[str, SourceRecord]) -> None:
        self._whole, self._plan, self._known = whole, plan, known
        self._stored: dict[str, str] = {}
        """From the present origin of each such file to the stored one."""

    def succeed(
        self, old: SourceRecord, new: SourceRecord, files: Mapping[str, tuple[str, FileRecord]]
    ) -> None:
        """A source has another name or other options. `files` gives each old path its new one."""
        plan = self._plan
        if old.name != new.name:
            plan.succeeded[old.name] = new.name
        for old_path, (path, record) in files.items():
            origin, stored = origin_of(new.name, path), origin_of(old.name, old_path)
            plan.records[origin] = record
            has_same_ids = (old.file_id(old_path), old.prefix) == (new.file_id(path), new.prefix)
            if stored != origin or not has_same_ids:
                self._stored[origin] = stored

    def follow(
        self, vanished: dict[str, FileRecord], changed: Mapping[str, File], kept: set[str]
    ) -> None:
        """Find the renamed files, take them out of `vanished`, and plan all the moves.

        The documents of the vanished files that are `kept` stay in search, or come back to it.
        """
        plan, ledger = self._plan, self._whole.root.ledger
        new = {o: f for o, f in changed.items() if not (f.record and f.has_bytes_of(f.record))}
        old = {origin: file.record for origin, file in new.items() if file.record} | vanished
        # A later file with the bytes of a kept one is another delivery.
        identities = {identity_of(file.status) for file in new.values() if file.status}
        old = {o: r for o, r in old.items() if o not in kept or r.identity in identities}
        for name in [*plan.sources, *plan.succeeded]:
            plan.stored_aside |= ledger.aside(name)
        if new:
            involved = plan.sources.keys() | plan.succeeded.keys()
            old |= {o: r for o, r in ledger.gone_files().items() if source_of(o) not in involved}
        renames = find_renames(old, new)
        renames |= self._edited(vanished.keys() - kept - renames.keys(), old, new, renames)
        renames = {o: to for o, to in renames.items() if self._may_move(o, old[o], new[to])}
        for name in set(map(source_of, renames)) - plan.sources.keys():
            plan.stored_aside |= ledger.aside(name)
        self._make_room(renames, old)

        stored = {target: self._stored.get(origin, origin) for origin, target in renames.items()}
        for origin in renames:
            plan.records[origin] = None
            self._stored.pop(origin, None)
            vanished.pop(origin, None)
            if origin in changed:
                changed[origin].record = None
        for origin, target in renames.items():
            record = old[origin]._replace(stamp=None)
            if target in changed:
                record = changed[target].record = record._replace(flags=record.flags & ~GONE)
            else:
                vanished[target] = record
            plan.records[target] = record
        plan.relocated = {origin: target for target, origin in (self._stored | stored).items()}
        back = {o: r for o, r in vanished.items() if o in kept and r.flags & GONE}
        plan.records |= {o: r._replace(flags=r.flags & ~GONE) for o, r in back.items()}
        self._move_documents(changed, changed.keys() | back.keys())

    def _edited(
        self, gone: set[str], old: Mapping[str, FileRecord], new: Mapping[str, File], found: Renames
    ) -> Renames:
        """The files that were renamed and edited. Only labels or updates are worth that search."""
        taken = {*found.values(), *old}
        new = {origin: file for origin, file in new.items() if origin not in taken}
        gone = {o for o in gone & self._plan.deleted if not old[o].flags & (GONE | HAS_ROWS)}
        stored = {self._stored.get(o, o): o for o in (self._worked_on(gone) if new else ())}
        documents = self._whole.as_given(self._whole.from_origins(stored))
        texts = {stored[version.origin]: document.text for version, document in documents}
        return find_edits(self._whole, texts, old, new, self._plan.sources) if texts else {}

    def _may_move(self, origin: str, record: FileRecord, file: File) -> bool:
        """Labels pass to the same ids in another source only if it has the very same file."""
        source = source_of(origin)
        if source == source_of(file.entry.origin):
            return True
        old = self._plan.sources.get(source) or self._known[source]
        has_same_ids = record.flags & HAS_ROWS or old.file_id(path_of(origin)) == file.entry.id
        return not has_same_ids or file.is_file_of(record)

    def _make_room(self, renames: Renames, old: Mapping[str, FileRecord]) -> None:
        """Settle each rename onto a path that another file had.

        Programs save a file by renaming a new one over it. So the path keeps its own labels, unless
        the newcomer brings some. The old file is then set aside under a path that no file can have.
        """
        worked_on: set[str] | None = None
        while taken := [o for o, to in renames.items() if to in old and to not in renames]:
            worked_on = self._worked_on(renames) if worked_on is None else worked_on
            for origin in taken:
                if origin in worked_on:
                    target = renames[origin]
                    renames[target] = displaced(target, old[target])
                else:
                    del renames[origin]

    def _worked_on(self, files: Iterable[str]) -> set[str]:
        """The origins, among these, with a document that the user has labelled or updated."""
        origins = {self._stored.get(origin, origin): origin for origin in files}
        versions = self._whole.read(Rows.versions, self._whole.from_origins(origins))
        work = [(version.origin, version.annotations) for version in versions]
        work += [(key[0], entry.annotations) for key, entry in self._plan.stored_aside.items()]
        return {origins[o] for o, annotations in work if o in origins and has_work(annotations)}

    def _move_documents(self, changed: Mapping[str, File], returning: set[str]) -> None:
        """A document whose id stays only gets another origin, which its shard sees to."""
        plan, whole = self._plan, self._whole
        plan.stored_aside |= whole.root.ledger.aside_with_texts([*returning, *plan.relocated])
        for key, entry in plan.stored_aside.items():
            version = whole.version_of(key[1]) if entry.is_moving else None
            if version and version.origin == key[0]:
                plan.arrived[key] = entry
            else:
                new = self._new_key(key)
                is_back = entry.document and new[0] in returning
                plan.aside[new] = entry._replace(is_moving=True) if is_back else entry
        rows = whole.from_origins(plan.relocated)
        keys = [(origin, id) for id, origin in whole.read(Rows.ids_and_origins, rows)]
        gets_new_id = np.array([self._new_key(key)[1] != key[1] for key in keys], bool)
        for version, document in whole.as_given(rows[gets_new_id]):
            new = self._new_key((version.origin, version.id))
            is_read_again = (file := changed.get(new[0])) and not is_row(new[1], file.entry.id)
            plan.send(version, document, new, with_text=not is_read_again)

    def _new_key(self, key: Key) -> Key:
        origin, id = key
        if (target := self._plan.relocated.get(origin)) is None:
            return key
        old, name = self._known[source_of(origin)], source_of(target)
        new = self._plan.sources.get(name) or self._known[name]
        files = old.file_id(path_of(origin)), new.file_id(path_of(target))
        return target, renamed(id, files, (old.prefix, new.prefix))


def displaced(path: str, record: FileRecord) -> str:
    """A path that no file can have, for a file whose own path another has taken."""
    return f"{path}//{(record.digest or b'').hex()}"


def copy_work(index: WholeIndex, plan: Plan) -> None:
    """After a run, copy the work on each document that has left to its one later copy, if any.

    That is how a move shows if the copy was indexed first, or if only a part of a file has moved.
    The original keeps its work too, in case it was not a move.
    """
    left, copies, digests = defaultdict(list), defaultdict(list), set()
    for (origin, id), entry in plan.left.items():
        source, record = plan.sources.get(source_of(origin)), plan.records.get(origin)
        is_file = source and not is_row(id, source.file_id(path_of(origin)))
        if is_file and has_work(entry.annotations):
            left[entry.fingerprint].append((id, entry.annotations))
            digests |= {record.digest} if record and record.digest else set()
    if not left:
        return
    with index.write() as write:
        whole, arrivals = write.before, defaultdict(list)
        origins = whole.root.ledger.files_with(digests) | plan.file_ids.keys()
        for version, document in whole.as_given(whole.from_origins(origins)):
            if document.text and (key := fingerprint(document)) in left:
                copies[key].append((version, document))
        for key, ((version, document), *rivals) in copies.items():
            (id, work), *others = left[key]
            is_later = version.annotations["first_indexed"] > work["first_indexed"]
            is_in_doubt = rivals or others or id == version.id
            if is_later and not (is_in_doubt or has_work(version.annotations)):
                arrival = Arrival(document, version.digest, version.origin, work, version.row)
                arrivals[whole.shard_of(version.id)].append(arrival)
        for number, own in arrivals.items():
            write.shard_edits[number] = partial(store_arrivals, own, whole.root.settings.types)
