"""Previewing, adding, editing, removing and restoring watches, and keeping them calibrated."""

import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Literal

import numpy as np

from gistdex._util.progress import Progress, silent
from gistdex.document import storable_id
from gistdex.errors import NotFoundError, UsageError
from gistdex.query.fields import Fields
from gistdex.query.options import Ranking
from gistdex.query.where import parse_filter
from gistdex.store.sqlite.documents import Rows
from gistdex.store.whole import WholeIndex, WholeSnapshot
from gistdex.tasks.common.labels import headline
from gistdex.tasks.common.runs import Queries, load_queries
from gistdex.tasks.watches.definition import checked, redefined
from gistdex.tasks.watches.record import extend_record, record_matches, shard_times, take_record
from gistdex.tasks.watches.scoring import calibrated, floor_of, scored_watches
from gistdex.tasks.watches.watch import (
    UNCALIBRATED,
    Match,
    Watch,
    WatchPreview,
    drop_watch,
    iso_time,
    put_watch,
    stored_watch,
    stored_watches,
)

RESTORABLE_DAYS = 7
REMOVED = "removed watch"
_NEAR_MISSES = 5
_THRESHOLDS = [step / 20 for step in range(21)]


def add_watches(
    index: WholeIndex,
    queries: Queries,
    like: Sequence[str],
    where: str | None,
    threshold: float | None,
    syntax: bool,
    progress: Progress = silent,
) -> list[Watch]:
    """Add all the watches, or none. One that replaces another judges from that one's start."""
    blank, asked = Watch("", added=iso_time(time.time()), syntax=syntax), load_queries(queries)
    with index.read() as whole:  # Calibration is slow, so it holds no lock.
        blank = redefined(blank, whole, like, where, threshold)
        named = (replace(blank, name=str(name), query=query) for name, query in asked.items())
        watches = calibrated(whole, [checked(w, whole.reader) for w in named], Ranking(), progress)
    with index.write() as write:
        earlier, now = stored_watches(write.before.root), max(shard_times(write.before))
        rows = sum(shard.state.last_row for shard in write.before.shards)
        for i, watch in enumerate(watches):
            start = earlier.get(watch.name, replace(watch, after_row=rows, after_time=now))
            watches[i] = replace(
                watch, added=start.added, after_row=start.after_row, after_time=start.after_time
            )
            take_record(write, start)
            put_watch(write.root, watches[i])
    record_matches(index)
    return watches


def edit_watch(
    index: WholeIndex,
    name: str,
    new_name: str | None,
    query: str | None,
    like: Sequence[str] | None,
    where: str | None,
    threshold: float | Literal["default"] | None,
    syntax: bool | None,
    rematch: bool,
) -> Watch:
    """Change the parts of a watch that are not None."""
    with index.write() as write:
        whole = write.before
        old = stored_watch(whole.root, name)
        watch = replace(
            redefined(old, whole, like, where, threshold),
            query=old.query if query is None else query,
            syntax=old.syntax if syntax is None else syntax,
        )
        if is_redefined := watch != old:
            watch = replace(watch, calibration=UNCALIBRATED)
        watch = checked(replace(watch, name=name if new_name is None else new_name), whole.reader)
        (watch,) = calibrated(whole, [watch], Ranking())
        if watch.name != old.name:
            _require_free(whole, watch.name)
            drop_watch(write.root, old.name)
        put_watch(write.root, watch)
        record = take_record(write, old)
        if not (is_redefined or rematch):
            extend_record(write.root, watch.name, *record)
    record_matches(index)
    return watch


def remove_watch(index: WholeIndex, name: str) -> None:
    with index.write() as write:
        watch = stored_watch(write.before.root, name)
        cursor, matches = take_record(write, watch)
        kept = {"watch": asdict(watch), "time": time.time(), "cursor": cursor, "matches": matches}
        drop_watch(write.root, watch.name)
        for other, entry in write.before.root.entries(REMOVED).items():
            if _has_expired(entry):
                write.root.remove_entries(REMOVED, other)
        write.root.put_entry(REMOVED, watch.name, kept)


def restore_watch(index: WholeIndex, name: str) -> Watch:
    """Bring back a removed watch, which then judges the documents that came while it was away."""
    with index.write() as write:
        removed = write.before.root.entries(REMOVED)
        removed = {other: entry for other, entry in removed.items() if not _has_expired(entry)}
        if not (entry := removed.get(storable_id(name))):
            raise NotFoundError(
                f"no watch with the name {name!r} was removed in the last {RESTORABLE_DAYS} days: "
                f"those that can be restored are {', '.join(map(repr, removed)) or 'none'}"
            )
        (watch,) = calibrated(write.before, [Watch.from_entry(entry["watch"])], Ranking())
        _require_free(write.before, watch.name)
        write.root.remove_entries(REMOVED, watch.name)
        put_watch(write.root, watch)
        extend_record(write.root, watch.name, entry["cursor"], entry["matches"])
    record_matches(index)
    return watch


def recalibrate(index: WholeIndex, progress: Progress) -> None:
    """Calibrate the watches for a new model. Scoring happens without the write lock."""
    with index.root.read() as root:
        if not (before := stored_watches(root)):
            return
    with index.read() as whole:
        after = calibrated(whole, list(before.values()), Ranking(), progress)
    if changed := [watch for watch in after if watch != before[watch.name]]:
        with index.write() as write:
            stored = stored_watches(write.before.root)
            for watch in changed:
                if stored.get(watch.name) == before[watch.name]:
                    put_watch(write.root, watch)


def _require_free(whole: WholeSnapshot, name: str) -> None:
    if name in stored_watches(whole.root):
        raise UsageError(f"another watch has the name {name!r}: rename or remove that one first")


def _has_expired(entry: dict) -> bool:
    return time.time() - entry["time"] > RESTORABLE_DAYS * 86_400


def preview_watch(
    whole: WholeSnapshot,
    query: str,
    like: Sequence[str],
    where: str | None,
    threshold: float | None,
    syntax: bool,
    k: int,
) -> WatchPreview:
    if k < 0:
        raise UsageError(f"k is 0 or more, not {k}")
    parse_filter(where or "", None, Fields(whole.reader))  # A field yet to come has no preview.
    name = query.strip()[:40] or "preview"  # For messages.
    watch = redefined(Watch(name, query, syntax=syntax), whole, like, where, threshold)
    (scored,) = scored_watches(whole, [checked(watch, whole.reader)], Ranking())
    calibration, scores, eligible = scored.calibration, scored.scores, scored.eligible
    passing = scores >= floor_of(calibration.threshold)

    def best(among: np.ndarray, count: int) -> list[Match]:
        rows, own = scored.rows[among], scores[among].tolist()
        ranked = zip(own, whole.read(Rows.ids, rows), rows.tolist(), strict=True)
        top = sorted(ranked, key=lambda one: (-one[0], one[1]))[:count]
        titles = map(headline, whole.documents(np.array([row for _, _, row in top], np.int64)))
        return [
            Match("preview", id, score, t) for (score, id, _), t in zip(top, titles, strict=True)
        ]

    return WatchPreview(
        threshold=calibration.threshold,
        default_threshold=scored.default_threshold,
        would_match=calibration.would_match,
        documents=calibration.documents,
        matches=best(eligible & passing, k),
        near_misses=best(eligible & ~passing & (scores > 0), _NEAR_MISSES),
        counts=[(step, scored.count(step)) for step in _THRESHOLDS],
    )
