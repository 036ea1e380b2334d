"""The record of what each watch has matched.

A document that came after a watch is judged when it arrives, and again whenever it changes. A new
model does not change the record. Each watch has a cursor: for each shard, the time up to which it
has judged. If a process dies between writing and judging, the next one carries on from there, and
until then readers judge the rest for themselves.
"""

import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from gistdex.errors import LockedError, UsageError
from gistdex.query.options import Ranking
from gistdex.store.references import MATCHES
from gistdex.store.snapshot import Snapshot
from gistdex.store.sqlite.documents import Rows
from gistdex.store.transaction import WriteTransaction
from gistdex.store.whole import WholeIndex, WholeSnapshot, WholeWrite
from gistdex.tasks.common.labels import headline
from gistdex.tasks.watches.watch import (
    Match,
    Watch,
    iso_time,
    put_watch,
    stored_watch,
    stored_watches,
)
from gistdex.text.values import seconds_of

_CURSOR = "watch cursor"
_AGO = re.compile(r"(\d{1,6}(?:\.\d+)?) ?([mhdw])")
_SECONDS = {"m": 60, "h": 3_600, "d": 86_400, "w": 604_800}

Cursor = list[float]
Matches = dict[str, tuple[float, float]]
"""By document id: its score, and when it was first indexed."""


class Record(NamedTuple):
    cursor: Cursor
    matches: Matches


class Verdicts(NamedTuple):
    """What some watches make of the documents that have changed past their cursors."""

    watches: Sequence[Watch]
    """As they were calibrated for this."""
    matches: dict[str, Matches]
    """By the name of the watch."""
    revisited: set[str]
    """The ids of the documents that had been judged before. Their earlier matches lapse."""

    def applied(self, name: str, earlier: Matches) -> Matches:
        kept = {id: match for id, match in earlier.items() if id not in self.revisited}
        return kept | self.matches[name]


def present(whole: WholeSnapshot) -> Cursor:
    return [shard.state.time for shard in whole.shards]


def record_matches(index: WholeIndex) -> None:
    """Judge the documents that have changed since the last time. It is quick if there are none."""
    with index.root.read() as root:
        if not (watches := list(stored_watches(root).values())):
            return
    with index.read() as whole:
        if all(_cursor(whole, watch) == present(whole) for watch in watches):
            return
    # The documents are safe already, and the next write or read judges what this one could not.
    with suppress(LockedError), index.write() as write:
        watches = list(stored_watches(write.before.root).values())
        cursors = [_cursor(write.before, watch) for watch in watches]
        verdicts = judge(write.before, watches, cursors)
        for old, watch in zip(watches, verdicts.watches, strict=True):
            if watch != old:
                put_watch(write.root, watch)
            if verdicts.revisited:
                for id in verdicts.revisited & _recorded(write.before.root, watch.name).keys():
                    write.root.remove_entries(_kind(watch.name), id)
            found = verdicts.matches[watch.name]
            extend_record(write.root, watch.name, Record(present(write.before), found))


def judge(whole: WholeSnapshot, watches: Sequence[Watch], cursors: Sequence[Cursor]) -> Verdicts:
    """Score what has changed since the earliest cursor. No watch matches what is older than it."""
    found: dict[str, Matches] = {watch.name: {} for watch in watches}
    if not watches:
        return Verdicts(watches, found, set())
    earliest = np.min(cursors, axis=0).tolist()
    shards = zip(whole.shards, earliest, strict=True)
    rows = whole.joined(shard.rows.changed_after(start) for shard, start in shards)
    times = np.array(whole.read(Rows.first_indexed, rows))
    is_new = times > min(watch.after_time for watch in watches)
    if not is_new.any():
        return Verdicts(watches, found, set())
    from gistdex.tasks.watches.scoring import Percolator

    rows, times = rows[is_new], times[is_new].tolist()
    ids, percolator = whole.read(Rows.ids, rows), Percolator(whole, watches, Ranking())
    for position, watch, score in percolator.matches_of_rows(whole, rows):
        if times[position] > watch.after_time:
            found[watch.name][ids[position]] = score, times[position]
    pairs = zip(ids, times, strict=True)
    revisited = {id for id, first in pairs if first <= earliest[whole.shard_of(id)]}
    return Verdicts(percolator.watches, found, revisited)


def take_record(write: WholeWrite, watch: Watch) -> Record:
    """Remove a watch's record from the index, and return it, brought up to date."""
    record = Record(present(write.before), _all_matches(write.before, [watch])[watch.name])
    erase_record(write.root, watch.name)
    return record


def erase_record(batch: WriteTransaction, name: str) -> None:
    batch.remove_entries(_CURSOR, name)
    batch.remove_entries(_kind(name))


def extend_record(batch: WriteTransaction, name: str, record: Record) -> None:
    batch.put_entry(_CURSOR, name, record.cursor)
    for id, match in record.matches.items():
        batch.put_entry(_kind(name), id, match)


def list_matches(
    whole: WholeSnapshot, name: str | None, since: str | datetime | None
) -> list[Match]:
    """The newest are first. A `since` from before a watch has it judge that time's documents."""
    root = whole.root
    watches = [*stored_watches(root).values()] if name is None else [stored_watch(root, name)]
    if since is None:
        return list(
            whole.remember(("matches", name), lambda: _shown(whole, _all_matches(whole, watches)))
        )
    start, found = _moment(since), _all_matches(whole, watches)
    younger = [replace(watch, after_time=start) for watch in watches if watch.after_time > start]
    earlier = judge(whole, younger, [[start] * len(whole.shards)] * len(younger)).matches
    for watch in watches:
        own = earlier.get(watch.name, {})
        found[watch.name] |= {id: m for id, m in own.items() if m[1] <= watch.after_time}
    return _shown(
        whole, {n: {id: m for id, m in own.items() if m[1] > start} for n, own in found.items()}
    )


def _all_matches(whole: WholeSnapshot, watches: Sequence[Watch]) -> dict[str, Matches]:
    verdicts = judge(whole, watches, [_cursor(whole, watch) for watch in watches])
    return {name: verdicts.applied(name, _recorded(whole.root, name)) for name in verdicts.matches}


def _shown(whole: WholeSnapshot, found: Mapping[str, Matches]) -> list[Match]:
    """With present titles. A match goes with its document, even if the id has been used again."""
    held = {id: row for id in set().union(*found.values()) if (row := whole.find(id))}
    rows = np.fromiter(held.values(), np.int64)
    times = dict(zip(held, whole.read(Rows.first_indexed, rows), strict=True))
    titles = dict(zip(held, map(headline, whole.documents(rows)), strict=True))
    matches = [
        Match(name, id, score, titles[id], iso_time(first_indexed))
        for name, own in found.items()
        for id, (score, first_indexed) in own.items()
        if times.get(id) == first_indexed
    ]
    return sorted(matches, key=lambda match: (-times[match.id], -match.score, match.id))


def _cursor(whole: WholeSnapshot, watch: Watch) -> Cursor:
    """A watch of an earlier version has none stored, and has recorded nothing."""
    return whole.root.entry(_CURSOR, watch.name) or [watch.after_time] * len(whole.shards)


def _recorded(root: Snapshot, name: str) -> Matches:
    return {id: (score, time) for id, (score, time) in root.entries(_kind(name)).items()}


def _kind(name: str) -> str:
    return MATCHES + name


def seconds_in(length: str) -> float | None:
    """The seconds in a length of time such as 12h, or None if it is not one."""
    found = _AGO.fullmatch(length.strip())
    return found and float(found[1]) * _SECONDS[found[2]]


def _moment(since: str | datetime) -> float:
    """Seconds since 1970. With no time zone a time is in UTC, as in filters."""
    if isinstance(since, datetime):
        return (since if since.tzinfo else since.replace(tzinfo=UTC)).timestamp()
    if (ago := seconds_in(str(since))) is not None:
        return time.time() - ago
    if (seconds := seconds_of(str(since).strip())) is None:
        raise UsageError(
            f"cannot read {since!r} as a time: write 2024-12-31, 2024-12-31T09:00, or 30m, 12h, "
            "7d or 2w for so long ago"
        )
    return seconds
