"""Adding and removing watches, and keeping them calibrated."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

from gistdex.errors import UsageError
from gistdex.limits import LONGEST_QUERY
from gistdex.progress import Progress, notices, silent
from gistdex.retrieval.options import Ranking
from gistdex.retrieval.query.fields import Fields
from gistdex.retrieval.query.where import parse_filter
from gistdex.retrieval.reader import LocalReader
from gistdex.store.store import Store
from gistdex.tasks.common.runs import Queries, load_queries
from gistdex.tasks.watches.calibration import calibrated
from gistdex.tasks.watches.compiled import compile_watch, top_tfidf_terms
from gistdex.tasks.watches.watch import Watch, iso_time, put_watch, stored_watches

_LONGEST_NAME = 1_000


def add_watches(
    store: Store,
    queries: Queries,
    like: Sequence[str],
    where: str | None,
    threshold: float | None,
    syntax: bool,
    progress: Progress = silent,
) -> list[Watch]:
    """All or none. One that replaces another of its name keeps that one's starting point."""
    if threshold is not None and not 0 <= threshold < math.inf:
        raise UsageError(f"a threshold is 0 or more, and usually under 1, not {threshold}")
    like = tuple(dict.fromkeys(map(str, [like] if isinstance(like, str) else like)))
    asked = load_queries(queries)
    with store.read() as snapshot:
        reader = LocalReader(snapshot)
        _check_filter(where or "", reader)
        blank = Watch(
            "",
            like=like,
            where=where or None,
            added=iso_time(time.time()),
            syntax=syntax,
            example_terms=top_tfidf_terms(reader, like),
            chosen_threshold=None if threshold is None else float(threshold),
            after_row=snapshot.totals.last_row,
            after_time=snapshot.totals.time,
        )
        watches = [_named(blank, str(name), query, reader) for name, query in asked.items()]
        watches = calibrated(snapshot, watches, Ranking(), progress)
    with store.write() as batch:
        earlier = stored_watches(batch.before)
        for i, watch in enumerate(watches):
            if old := earlier.get(watch.name):
                watches[i] = replace(
                    watch, added=old.added, after_row=old.after_row, after_time=old.after_time
                )
            put_watch(batch, watches[i])
    return watches


def recalibrate(store: Store, progress: Progress) -> None:
    """After a change of model. Scoring happens without the write lock."""
    with store.read() as snapshot:
        before = stored_watches(snapshot)
        after = calibrated(snapshot, list(before.values()), Ranking(), progress)
    if changed := [watch for watch in after if watch != before[watch.name]]:
        with store.write() as batch:
            present = stored_watches(batch.before)
            for watch in changed:
                if present.get(watch.name) == before[watch.name]:
                    put_watch(batch, watch)


def _named(blank: Watch, name: str, query: str, reader: LocalReader) -> Watch:
    if not name.strip() or len(name) > _LONGEST_NAME:
        raise UsageError(f"a watch needs a name, of at most {_LONGEST_NAME:,} characters")
    if len(query) > LONGEST_QUERY:
        raise UsageError(
            f"the watch {name!r} has {len(query):,} characters, and the limit is "
            f"{LONGEST_QUERY:,}: shorten it, or index it and use --like"
        )
    # Bytes that were not valid in the terminal's encoding cannot be stored.
    name, query = (text.encode(errors="replace").decode() for text in (name, query))
    watch = replace(blank, name=name, query=query)
    compiled = compile_watch(watch, reader, Ranking(mode="keyword"))
    if not (compiled.terms or compiled.condition):
        raise UsageError(
            f"the watch {name!r} has nothing to look for: give it a word that is not a stop word, "
            "--like or --where"
        )
    if watch.chosen_threshold and not compiled.terms:
        raise UsageError(f"the watch {name!r} has no word to score by: leave out --threshold")
    return watch


def _check_filter(where: str, reader: LocalReader) -> None:
    """A field that no document has had yet may be a slip, or may be on its way."""
    parse_filter(where, None, Fields(reader, strict=False))
    try:
        parse_filter(where, None, Fields(reader))
    except UsageError as error:
        notices.warning("the watch is kept, but %s", error)
