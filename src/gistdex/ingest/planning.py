"""Comparing what the sources have now with what the ledger knows, to make the plan of a run."""

# ruff: noqa: PTH110 (os.path raises no PermissionError)

import os
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import PurePath

import orjson

from gistdex._util.files import FilePath
from gistdex._util.progress import notices
from gistdex.document import storable_id
from gistdex.errors import UsageError
from gistdex.formats.detection import may_hold_rows
from gistdex.formats.options import Reading
from gistdex.formats.reader import date_of
from gistdex.ingest.folders import PassedOver
from gistdex.ingest.gitignore import with_folders
from gistdex.ingest.moving import Mover, displaced
from gistdex.ingest.plan import Departures, File, Plan, Split
from gistdex.ingest.renames import MissingSources, has_its_options
from gistdex.ingest.scanning import Named, Request, Scan, gives_same_ids, match_privacy, scans_of
from gistdex.ingest.shared_ids import settle_shared_ids
from gistdex.ingest.sources import name_of, stored_sources
from gistdex.ingest.stamps import identity_of, stamp_of, trusted_stamp
from gistdex.store.sqlite.ledger import (
    GONE,
    HAS_ROWS,
    HAS_STALE_ROWS,
    SHARES_IDS,
    FileRecord,
    origin_of,
    source_of,
)
from gistdex.store.whole import WholeSnapshot


class Planner:
    """Fills in a plan. A file that has not changed costs one comparison of its stamp."""

    def __init__(self, whole: WholeSnapshot, plan: Plan, request: Request) -> None:
        self._whole, self._plan, self._request = whole, plan, request
        self._ledger = whole.root.ledger
        self._known = stored_sources(self._ledger)
        self._missing = MissingSources(whole, self._known)
        self._mover = Mover(whole, plan, self._known)
        self._changed: dict[str, File] = {}
        """By origin, the files to read."""
        self._tables: dict[str, File] = {}
        """The unchanged files that have rows."""
        self._vanished: dict[str, FileRecord] = {}
        self._kept: set[str] = set()
        """The vanished files whose documents stay, or come back."""

    def plan(self, paths: Sequence[FilePath | Named] | None, *, survey: bool) -> None:
        """Fill in the plan. With `survey`, the tables are read to find the ids that they share."""
        plan = self._plan
        plan.started_ns = time.time_ns()
        scans = scans_of(paths, self._request, self._known)
        if not plan.policy.is_routine:
            scans = self._without_the_index(scans)
        scans = list(map(self._as_moved, scans))
        moved = {s.before.name for s in scans if s.before and s.before.name != s.source.name}
        scans = [scan for scan in scans if scan.source.name not in moved]
        for scan in scans:
            self._compare(scan)
        self._tell_of_nesting()
        has_work = plan.policy.prune or self._ledger.has_moving_entries()
        if has_work or self._changed or self._vanished or plan.records:
            self._mover.follow(self._vanished, self._changed, self._kept)
        for origin, record in self._vanished.items():
            if origin not in self._kept and not record.flags & GONE:
                plan.gone.add(origin)
                plan.records[origin] = record._replace(stamp=None, flags=record.flags | GONE)
        shares_ids = self._take_tables()
        self._split()
        # A pipe cannot be read twice, so it cannot wait for shared ids to show.
        has_pipe = len(plan.splits) > 1 and not all(split.is_portable for split in plan.splits)
        if survey or shares_ids or has_pipe or any(scan.has_new_ids for scan in scans):
            settle_shared_ids(self._whole, plan, scans)
        if plan.leaving or plan.relocated:
            plan.departures = Departures(os.urandom(8).hex(), sorted(plan.leaving), plan.relocated)
        if not plan.policy.dry_run:
            match_privacy(self._whole.root.folder, plan, scans)

    def _without_the_index(self, scans: list[Scan]) -> list[Scan]:
        """A shell's ``*`` names the index too, so that is a mistake only if it stands alone."""
        own = name_of(self._whole.root.folder)
        selves = {s.location for s in scans if s.source.is_folder and name_of(s.location) == own}
        others = [scan for scan in scans if scan.location not in selves]
        if selves and not others:
            raise UsageError(
                f"{min(selves)} is the index itself: name the files or folders to put in it"
            )
        self._plan.changes.passed_over += [PassedOver(path, "an index") for path in sorted(selves)]
        return others

    def _as_moved(self, scan: Scan) -> Scan:
        """A new source that is a missing one at another path, with that one's options."""
        if scan.before or not scan.source.path:
            return scan
        if scan.source.is_folder:
            before, others = self._missing.folder_like(scan)
        else:
            before, others = self._missing.file_like(scan.file("")), set()
        if not before:
            return scan
        source = replace(self._request.applied_to(scan.source, before), is_guessed=False)
        return Scan(source, before, scan.location, others=others)

    def _tell_of_nesting(self) -> None:
        names = (self._known.keys() | self._plan.sources.keys()) - self._plan.succeeded.keys()
        new = names - self._known.keys()
        for name in sorted(names) if new else ():
            for above in names.intersection(path.as_posix() for path in PurePath(name).parents):
                if name in new or above in new:
                    message = "%s is within %s, so a file that both read is indexed twice: "
                    notices.warning(message + "--exclude it, or delete one source", name, above)
                    return

    def _compare(self, scan: Scan) -> None:
        plan, source, before = self._plan, scan.source, scan.before
        if not source.name:
            plan.splits.append(Split(source.reading, [scan.file("")]))
            return
        records = self._ledger.files(before.name) if before else {}
        if before and (trouble := _doubt(scan, records)):
            if any(record.documents and not record.flags & GONE for record in records.values()):
                plan.changes.problems.append(
                    f"{scan.location} {trouble}, so its documents stay as they are: "
                    "bring it back, or drop them with delete --source"
                )
            return
        if self._doubts_options(scan, records):
            plan.changes.problems.append(
                f"{scan.location} may have been read with other options than the index's latest, "
                "so its documents stay as they are: name it once, with its --id, --text and so on"
            )
            return
        plan.sources[source.name] = source
        if source.is_guessed and scan.only is None:
            scan.only = {path for path in scan.listing.files if storable_id(path) in records}
            notices.warning("only the known files of %s are synced: name it once", scan.location)
        if before and not (before.name == source.name and before.reads_like(source)):
            if not before.reads_like(source):
                records = {path: one._replace(stamp=None) for path, one in records.items()}
            files = {p: (displaced(p, r) if p in scan.others else p, r) for p, r in records.items()}
            self._mover.succeed(before, source, files)
            records = dict(files.values())
        for path, status in scan.listing.files.items():
            record = records.pop(storable_id(path), None)
            if scan.only is not None and path not in scan.only:
                continue
            if record and record.stamp == stamp_of(status) and not (record.flags or record.omitted):
                plan.changes.unchanged += record.documents
            else:
                self._look_closer(scan, path, record)
        if scan.only is None:
            self._note_vanished(scan, records)
            plan.changes.problems += scan.listing.unreadable.values()
            for path, reason in scan.listing.passed_over.items():
                plan.changes.passed_over.append(PassedOver(scan.folder.root + path, reason))

    def _doubts_options(self, scan: Scan, records: dict[str, FileRecord]) -> bool:
        """Whether its options may be another source's: before format 4 only the last were kept."""
        is_guess = scan.is_from_earlier_format and len(self._known) > 1
        if not (is_guess and self._plan.policy.is_routine and scan.source.described(0).reading):
            return False
        return not has_its_options(self._whole, scan, records)

    def _look_closer(self, scan: Scan, path: str, record: FileRecord | None) -> None:
        file = scan.file(path)
        origin, status = file.entry.origin, file.status
        file.record = record or (self._taken_in(scan, path, file) if path else None)
        if not (record and status) or record.stamp is None:
            self._changed[origin] = file
            if status and scan.is_from_earlier_format and not (record and record.identity):
                self._plan.old_times[origin] = status.st_mtime
            return
        if record.stamp != stamp_of(status):
            if not file.has_bytes_of(record):
                self._changed[origin] = file
                return
            if not record.flags & HAS_ROWS:
                self._plan.touched[file.entry.id] = origin, date_of(status)
            if stamp := trusted_stamp(status, self._plan.started_ns):
                file.record = record._replace(stamp=stamp, identity=identity_of(status))
                self._plan.restamped[origin] = file.record
        if record.flags & HAS_ROWS:
            self._tables[origin] = file
        else:
            self._count_unchanged(file)

    def _taken_in(self, scan: Scan, path: str, file: File) -> FileRecord | None:
        """A folder's new file may have been a source of its own, whose ids it would clash with."""
        if not scan.source.path:
            return None
        own = self._known.get(f"{scan.source.name}/{storable_id(path)}")
        own = own or (self._missing.file_like(file) if may_hold_rows(path) else None)
        if not own or own.is_folder or own.name in self._plan.sources:
            return None
        if not gives_same_ids(own, scan.source, path):
            return None
        record = self._ledger.files(own.name).get("", FileRecord())._replace(stamp=None)
        self._mover.succeed(own, scan.source, {"": (storable_id(path), record)})
        return record

    def _count_unchanged(self, file: File) -> None:
        assert file.record
        self._plan.changes.unchanged += file.record.documents
        for part, reason in orjson.loads(file.record.omitted or "[]"):
            self._plan.changes.passed_over.append(PassedOver(file.location + part, reason))

    def _note_vanished(self, scan: Scan, records: dict[str, FileRecord]) -> None:
        """Note the files that have these records and were not found, unless they may be there."""
        unreadable = set(map(storable_id, scan.listing.unreadable))
        for path, record in records.items():
            if unreadable and not unreadable.isdisjoint(with_folders(path)):
                continue
            self._vanished[origin := origin_of(scan.source.name, path)] = record
            if not scan.source.is_folder or os.path.lexists(scan.folder.root + path):
                continue
            if (scan.source.keep or not record.flags & GONE) and not scan.folder.refuses(path):
                self._plan.deleted.add(origin)
                if scan.source.keep and "//" not in path:
                    self._kept.add(origin)

    def _take_tables(self) -> bool:
        """Read the unchanged tables that the run bears on. True if any table shares ids."""
        plan = self._plan
        touched = [(o, f.record) for o, f in self._changed.items() if f.record or may_hold_rows(o)]
        touched += [(origin, plan.records[origin]) for origin in plan.gone]
        sources = {source_of(o) for o, record in touched if not record or record.flags & HAS_ROWS}
        for origin, file in self._tables.items():
            assert file.record
            is_bound = file.record.flags & SHARES_IDS and source_of(origin) in sources
            if is_bound or (file.record.flags & HAS_STALE_ROWS and plan.policy.prune):
                self._changed[origin] = file
            else:
                self._count_unchanged(file)
        records = [file.record for file in self._changed.values()]
        records += [record for o, record in self._vanished.items() if source_of(o) in sources]
        return any(record and record.flags & SHARES_IDS for record in records)

    def _split(self) -> None:
        """Order and group the files to read. Tables come first, in case they share ids."""
        plan = self._plan
        # The first to bring an id has it, and under --replace that must be the last source.
        names = list(reversed(plan.sources) if plan.policy.replace else plan.sources)
        places = {name: place for place, name in enumerate(names)}

        def order(origin: str) -> tuple[int, bool]:
            return places[source_of(origin)], not may_hold_rows(origin)

        def reading(file: File) -> tuple[Reading, frozenset[str], bool]:
            own = plan.sources[source_of(file.entry.origin)].reading
            return own, own.remembered, file.status is None

        files = [self._changed[origin] for origin in sorted(self._changed, key=order)]
        plan.splits += [Split(key[0], list(group)) for key, group in groupby(files, reading)]
        plan.file_ids = {origin: file.entry.id for origin, file in self._changed.items()}


def _doubt(scan: Scan, records: dict[str, FileRecord]) -> str | None:
    """Why a source's files say nothing, as when its drive is not mounted or it is being written."""
    listing = scan.listing
    if scan.source.path and not os.path.exists(scan.location):
        return "is missing"
    if not scan.source.is_folder:
        status = scan.file("").status
        return "is empty" if status and not status.st_size else None
    if listing.files or listing.unreadable or scan.source.keep:
        return None
    is_left_out = (os.path.lexists(scan.folder.root + path) for path in records)
    return "is empty" if records and not any(is_left_out) else None
