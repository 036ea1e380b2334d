"""Entering a run in the ledger.

One store does that in the transaction that holds the documents. Shards each have their own, so the
root first notes what is under way, and the rest once they have all committed. A run that is cut
short in between is planned again by the next one, and loses none of the user's work.
"""

import hashlib
from collections import defaultdict

from gistdex._util.progress import notices
from gistdex.document import storable_id
from gistdex.errors import InputError
from gistdex.formats.files import Omitted
from gistdex.ingest.changes import Changes, combined
from gistdex.ingest.folders import PassedOver
from gistdex.ingest.plan import PENDING, File, Plan
from gistdex.ingest.reading import Findings
from gistdex.ingest.staging import Outcome
from gistdex.ingest.stamps import identity_of, trusted_stamp
from gistdex.store import references
from gistdex.store.annotations import has_work
from gistdex.store.sqlite.database import as_json
from gistdex.store.sqlite.ledger import (
    ALIAS,
    GONE,
    HAS_ROWS,
    HAS_STALE_ROWS,
    SHARES_IDS,
    Aside,
    FileRecord,
    Key,
    shown,
    source_of,
)
from gistdex.store.transaction import WriteTransaction

_MOST_PRUNED_UNASKED = 0.2


def summed_up(plan: Plan, findings: Findings, outcome: Outcome) -> Changes:
    """The run's changes, with its notices given. Raises if it would prune too much."""
    changes = combined(plan.changes, outcome.changes)
    if changes.pruned > _MOST_PRUNED_UNASKED * outcome.documents and not plan.policy.prune_many:
        raise InputError(
            f"--prune would drop {changes.pruned:,} of the {outcome.documents:,} documents, so "
            "nothing was changed: check the sources, and add --yes if that is right"
        )
    if plan.policy.prune:
        waiting = (entry for key, entry in plan.aside.items() if key not in outcome.returned)
        changes.pruned += sum(bool(entry.fingerprint and not entry.is_moving) for entry in waiting)
    problems = [*changes.problems, *(file.message for file in findings.unreadable)]
    changes.problems, changes.skipped = list(map(storable_id, problems)), len(problems)
    omitted = [(one.entry.name, one.reason) for one in findings.omitted]
    changes.passed_over = [PassedOver(*map(storable_id, p)) for p in changes.passed_over + omitted]
    for source, count in outcome.shut_out.items():
        notices.warning(
            "other sources have the ids of %s documents of %s: give it a --prefix to keep both",
            f"{count:,}",
            source,
        )
    if tables := ", ".join(map(shown, sorted(outcome.with_stale_rows)[:3])):
        notices.info("rows that are no longer in %s stay in search: --prune drops them", tables)
    hidden = outcome.left.keys() - outcome.handed_on
    if worked_on := sorted(key[1] for key in hidden if has_work(outcome.left[key].annotations)):
        ids = ", ".join(worked_on[:3]) + ", …" * (len(worked_on) > 3)
        notices.info("out of search, with labels or updates that wait for its return: %s", ids)
    return changes


def record_start(root: WriteTransaction, plan: Plan, findings: Findings, outcome: Outcome) -> None:
    """Before any shard is written, save the work on what will leave, and where each file now is."""
    ledger = root.ledger
    root.update_settings(reading=plan.reading.to_dict(), types=findings.types)
    if plan.departures:
        root.put_entry(PENDING, "", tuple(plan.departures))
    for name, source in plan.sources.items():
        ledger.put_source(name, source.to_dict())
    records = dict(plan.records)
    for origin, record in _records_of_read_files(plan, findings, outcome).items():
        flags = record.flags | SHARES_IDS * (origin in findings.tables)
        records[origin] = record._replace(stamp=None, flags=flags)
    for origin in plan.gone:  # The next run must still take their documents out.
        if gone := records[origin]:
            records[origin] = gone._replace(flags=gone.flags & ~GONE)
    ledger.put_files(records)
    ledger.forget_stamps(outcome.incomplete)
    entries = plan.arrived | plan.aside | outcome.left
    for key in *outcome.returned, *outcome.left:
        entries[key] = entries[key]._replace(is_moving=True)
    ledger.put_aside(_differences(plan.stored_aside, entries))
    for name in plan.succeeded:
        ledger.remove_source(name)


def record_end(root: WriteTransaction, plan: Plan, findings: Findings, outcome: Outcome) -> None:
    """Enter the run in the ledger, once its documents are written."""
    ledger = root.ledger
    root.update_settings(reading=plan.reading.to_dict(), types=findings.types)
    root.remove_entries(PENDING)
    aside, plan.left = _record_aside(root, plan, outcome), outcome.left
    changes = outcome.changes
    has_documents = changes.added or changes.replaced or changes.moved or changes.unchanged
    for name, source in plan.sources.items():
        if has_documents or source.path or ledger.source(name):
            ledger.put_source(name, source.to_dict())
    records = plan.records | _records_of_read_files(plan, findings, outcome)
    # A file that was read again and is as it was needs only its stamp.
    restamped = {o: record for o, record in plan.restamped.items() if o not in plan.file_ids}
    for file in plan.files:
        origin, old = file.entry.origin, file.record
        new = records[origin] if origin not in plan.records else None
        if old and new and new._replace(stamp=old.stamp, identity=old.identity) == old:
            restamped[origin] = new
            del records[origin]
    waited_for = {origin for origin, _ in aside}
    if plan.policy.prune:
        gone = (o for o in ledger.gone_files().keys() - waited_for if source_of(o) in plan.sources)
        records = dict.fromkeys(gone) | records
    for origin, record in records.items():
        if record and record.flags & GONE and origin not in waited_for:
            records[origin] = None
    known = {name for name in set(map(source_of, records)) if ledger.source(name)}
    ledger.put_files({o: record for o, record in records.items() if source_of(o) in known})
    root.restamp(restamped)
    ledger.forget_stamps(outcome.incomplete)
    for name in plan.succeeded:
        ledger.remove_source(name)


def _record_aside(root: WriteTransaction, plan: Plan, outcome: Outcome) -> dict[Key, Aside]:
    """Store what is set aside after the run, and return those entries."""
    new_ids: dict[str, str | None] = {plan.aside[key].alias: key[1] for key in outcome.returned}
    new_ids |= {entry.alias: id for (_, id), entry in plan.arrived.items()}
    waiting = {k: e for k, e in plan.aside.items() if k not in outcome.returned} | outcome.left
    referenced = references.referenced_ids(root.before) if waiting and plan.policy.prune else ()
    aside = {}
    for key, entry in waiting.items():
        is_pruned = plan.policy.prune and source_of(key[0]) in plan.sources
        is_shut_out = key[0] in outcome.incomplete
        if is_pruned and not (
            has_work(entry.annotations) or entry.alias in referenced or is_shut_out
        ):
            continue
        # Its id is free for another source, which must not inherit its clicks and matches.
        new_ids[entry.alias] = alias = _alias(key)
        keeps_text = not is_pruned and (key[0] in plan.deleted or not entry.was_in_search)
        fingerprint = 0 if is_pruned else entry.fingerprint
        text = entry.document if keeps_text else None
        aside[key] = Aside(entry.annotations, fingerprint, alias, document=text)
    references.refile(root, {old: new for old, new in new_ids.items() if old and old != new})
    # On shards, the start of the run has written more than the plan found.
    known = plan.stored_aside.keys() | plan.aside.keys() | outcome.left.keys()
    names = {source_of(origin) for origin, _ in known}
    stored = {k: e for name in names for k, e in root.ledger.aside(name).items() if k in known}
    root.ledger.put_aside(_differences(stored, aside))
    return aside


def _records_of_read_files(
    plan: Plan, findings: Findings, outcome: Outcome
) -> dict[str, FileRecord]:
    omitted = defaultdict(list)
    for one in findings.omitted:
        omitted[one.entry.origin].append(one)
    unsure = findings.in_doubt | outcome.incomplete
    # The extra may be installed by the next run.
    unsure |= {one.entry.origin for one in findings.omitted if one.cause == "missing extra"}
    flagged = (
        (HAS_ROWS, findings.tables | outcome.with_stale_rows),
        (SHARES_IDS, findings.sharing_ids | outcome.sharing_ids),
        (HAS_STALE_ROWS, outcome.with_stale_rows),
    )
    records = {}
    for file in plan.files:
        origin, status, old = file.entry.origin, file.status, file.record or FileRecord()
        flags = sum(flag for flag, origins in flagged if origin in origins)
        record = FileRecord(None, findings.counts[origin], _omissions(file, omitted[origin]), flags)
        if origin in unsure or not status:
            documents, flags = max(record.documents, old.documents), (flags | old.flags) & ~GONE
            record = record._replace(documents=documents, flags=flags)
        else:
            record = record._replace(stamp=trusted_stamp(status, plan.started_ns))
        if status and origin in findings.digests and origin not in findings.unsteady:
            size, digest = status.st_size, findings.digests[origin]
            record = record._replace(size=size, identity=identity_of(status), digest=digest)
        elif origin in unsure:
            record = record._replace(size=old.size, identity=old.identity, digest=old.digest)
        records[origin] = record
    return records


def _omissions(file: File, omitted: list[Omitted]) -> str | None:
    parts = [(one.entry.name.removeprefix(file.location), one.reason) for one in omitted]
    return as_json([list(map(storable_id, part)) for part in parts]) if parts else None


def _differences(old: dict[Key, Aside], new: dict[Key, Aside]) -> dict[Key, Aside | None]:
    gone: dict[Key, Aside | None] = dict.fromkeys(old.keys() - new.keys())
    return gone | {key: entry for key, entry in new.items() if old.get(key) != entry}


def _alias(key: Key) -> str:
    return f"{ALIAS}{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}"
