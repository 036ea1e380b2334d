"""`filter`: matching documents that are not indexed against the watches."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from gistdex._util.progress import notices
from gistdex.errors import UsageError
from gistdex.formats.opening import STANDARD_INPUT
from gistdex.formats.options import Reading
from gistdex.ingest.reading import read_given, stored_reader
from gistdex.query.options import Ranking
from gistdex.store.reader import MemoryReader
from gistdex.store.whole import WholeIndex, WholeSnapshot
from gistdex.tasks.common.labels import headline
from gistdex.tasks.watches.batching import full_batches, live_batches
from gistdex.tasks.watches.percolator import Percolator
from gistdex.tasks.watches.watch import Match, stored_watches


def filter_documents(
    index: WholeIndex,
    records: Any,
    sources: Sequence[str | os.PathLike[str]],
    reading: Reading,
    ranking: Ranking,
    every_pair: bool,
    live: bool,
) -> Iterator[Match]:
    """A wrong call fails here, and not at the first match."""
    if (records is None) == (not sources) or isinstance(sources, str | os.PathLike):
        raise UsageError("filter takes either records or a list of sources")
    if ranking.boost or ranking.synonyms or ranking.expand or ranking.complete or ranking.reranks:
        raise UsageError("watches are not boosted, altered or reranked: leave out that option")

    def percolator_of(whole: WholeSnapshot) -> Percolator:
        return Percolator(whole, list(stored_watches(whole.root).values()), ranking)

    with index.read() as whole:
        percolator = percolator_of(whole)
        reader = stored_reader(whole.root.settings, reading)
    if not percolator.watches:
        raise UsageError("the index has no watches to filter by: add one with watch add")
    stream = read_given(reader, records, sources)
    batches = live_batches if live or any(map(_is_pipe, sources)) else full_batches

    def matches(percolator: Percolator) -> Iterator[Match]:
        for batch in batches(stream):
            # A stream can run for days, so it holds no snapshot, and follows the index's changes.
            with index.read() as whole:
                if whole.version != percolator.version:
                    percolator = percolator_of(whole)
                documents = MemoryReader(whole.root, batch)
                found = percolator.matches(whole.reader, documents, documents.rows(), every_pair)
            titles = list(map(headline, batch))
            for place, watch, score in found:
                yield Match(watch.name, batch[place].id, score, titles[place])
        for file in reader.unreadable:
            notices.warning("skipped %s", file.message)

    return matches(percolator)


def _is_pipe(source: str | os.PathLike[str]) -> bool:
    return source == STANDARD_INPUT or not (Path(source).is_file() or Path(source).is_dir())
