"""Which sources an index holds, and deleting documents by source or by filter."""

import os
from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from gistdex.errors import NotFoundError, UsageError
from gistdex.ingest.origins import Source, path_name, source_of
from gistdex.retrieval.query.fields import Fields
from gistdex.retrieval.query.where import parse_filter
from gistdex.store.sqlite.documents import Rows
from gistdex.store.transaction import WriteTransaction
from gistdex.whole_index import WholeIndex, WholeSnapshot

_LISTED = 10


def list_sources(whole: WholeSnapshot) -> list[Source]:
    counts = whole.remember("sources", lambda: Counter(_sources_of(whole, whole.live())))
    sources = []
    for name, documents in sorted(counts.items()):
        options = whole.root.settings.sources.get(name, {})
        include, exclude = (tuple(options.get(key, ())) for key in ("include", "exclude"))
        path = name if os.path.isabs(name) else None  # noqa: PTH117
        prefix, ignore = options.get("prefix"), options.get("ignore")
        sources.append(Source(name, path, prefix, documents, include, exclude, ignore))
    return sources


def delete_matching(
    index: WholeIndex,
    where: str | None,
    params: Mapping[str, Any] | None,
    source: str | os.PathLike[str] | None,
) -> int:
    """They are chosen under the lock, so no other write comes between choosing and deleting."""
    with index.write() as write:
        whole = write.before
        rows = whole.live()
        if source is not None:
            name = _named(whole, os.fspath(source))
            rows = rows[np.array([own == name for own in _sources_of(whole, rows)], bool)]
            if where is None:
                kept = {n: own for n, own in whole.root.settings.sources.items() if n != name}
                write.root.update_settings(sources=kept)
        if where is not None:
            if (condition := parse_filter(where, params, Fields(whole.reader))) is None:
                raise UsageError("an empty filter would delete every document: give a condition")
            rows = rows[whole.meeting(condition, rows)]
        for number, _, own in whole.split(rows):
            write.shard_edits[number] = partial(_remove, own)
    return len(rows)


def _remove(rows: np.ndarray, batch: WriteTransaction) -> None:
    batch.remove(np.intersect1d(rows, batch.before.rows.live()))  # It may be run twice.


def _sources_of(whole: WholeSnapshot, rows: np.ndarray) -> list[str]:
    return [source_of(origin, id) for id, origin in whole.read(Rows.ids_and_origins, rows)]


def _named(whole: WholeSnapshot, given: str) -> str:
    """A source is known by its name or its path, or if only one has it, its prefix or last part."""
    sources = list_sources(whole)
    names = [source.name for source in sources]
    for name in (given, path_name(given)) if given else ():
        if name in names:
            return name
    ending = os.sep + given.strip(os.sep)
    found = [s.name for s in sources if s.prefix == given] or [
        n for n in names if n.endswith(ending)
    ]
    if len(found) == 1:
        return found[0]
    shown = ", ".join((found or names)[:_LISTED]) + ", ..." * (len(found or names) > _LISTED)
    if found:
        raise UsageError(f"{given!r} could mean several sources: name one of {shown}")
    raise NotFoundError(f"there is no source {given!r}: the index has {shown or 'none'}")
