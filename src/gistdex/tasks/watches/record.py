"""The record of what each watch has matched.

A document that came after a watch is judged when it arrives, and again whenever it changes. A new
model does not change the record. Each watch has a cursor: for each shard, the time up to which it
has judged. If a process dies between writing and judging, the next one carries on from there, and
until then readers judge the rest for themselves.
"""

import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from gistdex._util.arrays import chunks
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


class Verdict(NamedTuple):
    """What a watch makes of the documents that have changed past its cursor."""

    watch: Watch
    """The watch, with the calibration that it judged by."""
    matches: Matches
    revisited: set[str]
    """The ids of the documents that had been judged before. Their earlier matches lapse."""


def shard_times(whole: WholeSnapshot) -> Cursor:
    """The cursor of a watch that has judged every document."""
    return [shard.state.time for shard in whole.shards]


def record_matches(index: WholeIndex) -> None:
    """Judge the documents that have changed since the last time. It is quick if there are none."""
    with index.root.read() as root:
        if not (watches := stored_watches(root)):
            return
    with index.read() as whole:
        if all(_cursor(whole, watch) == shard_times(whole) for watch in watches.values()):
            return
    # The documents are safe already, and the next write or read judges what this one could not.
    with suppress(LockedError), index.write() as write:
        whole, watches = write.before, stored_watches(write.before.root)
        for watch, matches, revisited in _verdicts(whole, watches.values()):
            if watch != watches[watch.name]:
                put_watch(write.root, watch)
            for id in revisited and revisited & _recorded(whole.root, watch.name).keys():
                write.root.remove_entries(MATCHES + watch.name, id)
            extend_record(write.root, watch.name, shard_times(whole), matches)


def _verdicts(whole: WholeSnapshot, watches: Iterable[Watch]) -> Iterator[Verdict]:
    """Each watch's verdict. Those with the same cursor, as all usually have, judge together."""
    groups = defaultdict(list)
    for watch in watches:
        groups[tuple(_cursor(whole, watch))].append(watch)
    for cursor, group in groups.items():
        yield from _judge(whole, group, cursor)


def _judge(whole: WholeSnapshot, watches: list[Watch], cursor: Sequence[float]) -> list[Verdict]:
    """Score what has changed past the cursor. No watch matches a document that is older than it."""
    shards = zip(whole.shards, cursor, strict=True)
    rows = whole.joined(shard.rows.changed_after(start) for shard, start in shards)
    times = np.array(whole.read(Rows.first_indexed, rows))
    is_new = times > min(watch.after_time for watch in watches)
    if not is_new.any():
        return [Verdict(watch, {}, set()) for watch in watches]
    from gistdex.tasks.watches.scoring import BATCH, Percolator

    rows, times = rows[is_new], times[is_new].tolist()
    ids, percolator = whole.read(Rows.ids, rows), Percolator(whole, watches, Ranking())
    revisited = {id for id, at in zip(ids, times, strict=True) if at <= cursor[whole.shard_of(id)]}
    verdicts = {watch.name: Verdict(watch, {}, revisited) for watch in percolator.watches}
    for batch in chunks(np.arange(len(rows)), BATCH):
        found = percolator.matches(whole.reader, whole.reader, rows[batch].tolist())
        for place, watch, score in found:
            if (arrived := times[batch[place]]) > watch.after_time:
                verdicts[watch.name].matches[ids[batch[place]]] = score, arrived
    return list(verdicts.values())


def take_record(write: WholeWrite, watch: Watch) -> tuple[Cursor, Matches]:
    """Erase a watch's record, and return it. Without one, the watch judges from its start."""
    record = _cursor(write.before, watch), _recorded(write.before.root, watch.name)
    write.root.remove_entries(_CURSOR, watch.name)
    write.root.remove_entries(MATCHES + watch.name)
    return record


def extend_record(batch: WriteTransaction, name: str, cursor: Cursor, matches: Matches) -> None:
    batch.put_entry(_CURSOR, name, cursor)
    for id, match in matches.items():
        batch.put_entry(MATCHES + name, id, match)


def list_matches(
    whole: WholeSnapshot, name: str | None, since: str | datetime | None
) -> list[Match]:
    """The matches, newest first. A `since` from before a watch has it judge older documents too."""
    root = whole.root
    watches = [*stored_watches(root).values()] if name is None else [stored_watch(root, name)]
    if since is None:
        return list(
            whole.remember(("matches", name), lambda: _shown(whole, _all_matches(whole, watches)))
        )
    start, found = _moment(since), _all_matches(whole, watches)
    if younger := [replace(w, after_time=start) for w in watches if w.after_time > start]:
        began = {watch.name: watch.after_time for watch in watches}
        for watch, earlier, _ in _judge(whole, younger, [start] * len(whole.shards)):
            found[watch.name] |= {id: m for id, m in earlier.items() if m[1] <= began[watch.name]}
    recent = {name: {id: m for id, m in own.items() if m[1] > start} for name, own in found.items()}
    return _shown(whole, recent)


def _all_matches(whole: WholeSnapshot, watches: Sequence[Watch]) -> dict[str, Matches]:
    """By the name of the watch: its record, brought up to date in memory."""
    found = {}
    for watch, matches, revisited in _verdicts(whole, watches):
        recorded = _recorded(whole.root, watch.name).items()
        found[watch.name] = {id: match for id, match in recorded if id not in revisited} | matches
    return found


def _shown(whole: WholeSnapshot, found: Mapping[str, Matches]) -> list[Match]:
    """The matches with their present titles, less those whose id now names another document."""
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
    return sorted(
        matches, key=lambda match: (-times[match.id], -match.score, match.id, match.watch)
    )


def _cursor(whole: WholeSnapshot, watch: Watch) -> Cursor:
    """The watch's cursor. One that has none stored has judged nothing yet."""
    return whole.root.entry(_CURSOR, watch.name) or [watch.after_time] * len(whole.shards)


def _recorded(root: Snapshot, name: str) -> Matches:
    return {id: (score, time) for id, (score, time) in root.entries(MATCHES + name).items()}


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
