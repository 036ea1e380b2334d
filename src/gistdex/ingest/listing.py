"""Which sources an index holds."""

from collections import Counter, defaultdict

from gistdex.errors import NotFoundError, UsageError
from gistdex.ingest.earlier_formats import enter_sources, inferred
from gistdex.ingest.sources import NO_SOURCE, Source, SourceRecord, name_of, stored_sources
from gistdex.store.annotations import has_work
from gistdex.store.sqlite.documents import Rows
from gistdex.store.sqlite.ledger import source_of
from gistdex.store.whole import WholeIndex, WholeSnapshot

_LISTED = 10


def list_sources(whole: WholeSnapshot) -> list[Source]:
    return list(whole.remember("sources", lambda: _sources(whole)))


def stored_paths(index: WholeIndex) -> list[str]:
    """The paths that a sync of all sources reads."""
    enter_sources(index)
    with index.root.read() as root:
        return [source.path for source in stored_sources(root.ledger).values() if source.path]


def source_named(whole: WholeSnapshot, given: str) -> str:
    """A source is known by its name or its path, or if only one has it, its prefix or last part.

    Documents with no source have the empty name.
    """
    sources = list_sources(whole)
    names = [source.name for source in sources]
    for name in (given, name_of(given)) if given else ():
        if name in names:
            return "" if name == NO_SOURCE else name
    ending = "/" + given.replace("\\", "/").strip("/")
    found = [s.name for s in sources if s.prefix == given] or [
        n for n in names if n.endswith(ending)
    ]
    if len(found) == 1:
        return found[0]
    shown = ", ".join((found or names)[:_LISTED]) + ", ..." * (len(found or names) > _LISTED)
    if found:
        raise UsageError(f"{given!r} could mean several sources: name one of {shown}")
    raise NotFoundError(f"there is no source {given!r}: the index has {shown or 'none'}")


def _sources(whole: WholeSnapshot) -> list[Source]:
    counts: Counter[str] = Counter()
    aside: dict[str, list[str]] = defaultdict(list)
    if whole.root.settings.has_ledger:
        records = stored_sources(whole.root.ledger)
        counts.update(source_of(o) for _, o in whole.read(Rows.ids_and_origins, whole.live()))
        for (origin, id), entry in whole.root.ledger.aside().items():
            if has_work(entry.annotations):
                aside[source_of(origin)].append(id)
    else:
        records, ids, _ = inferred(whole)
        for origin, own in ids.items():
            counts[source_of(origin)] += len(own)
    records = {name: SourceRecord(name) for name in [*counts, *aside]} | records
    described = (record.described(counts[name], aside[name]) for name, record in records.items())
    return sorted(described, key=lambda source: source.name)
