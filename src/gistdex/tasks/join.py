"""Matching each row of one table with its best documents in the index."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from gistdex._util.notebook import frame_of, html_table
from gistdex._util.progress import Progress
from gistdex.errors import InputError, UsageError
from gistdex.formats.options import Reading, Sources
from gistdex.ingest.reading import read_given
from gistdex.limits import LONGEST_QUERY
from gistdex.query.options import Ranking
from gistdex.store.reader import Reader
from gistdex.tasks.common.runs import run_queries

if TYPE_CHECKING:
    import pandas as pd


class Pair(NamedTuple):
    """A row, and one document that matches it. A row with no match has one pair, with no `id`."""

    row: int
    """The row's position among those given, from 0."""
    row_id: str
    query: str
    """The row's title and text, as they were searched for."""
    rank: int | None
    """1 for the row's best match."""
    id: str | None
    """The id of the indexed document."""
    score: float | None
    """The score, which orders the matches of one row. It does not compare across rows."""

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()


class Join(list[Pair]):
    """The pairs in the order of the rows, with each row's best match first."""

    def to_frame(self) -> "pd.DataFrame":
        """A pandas frame with a row for each pair."""
        return frame_of(map(Pair.to_dict, self), Pair._fields).astype({"rank": "Int64"})

    def _repr_html_(self) -> str:
        return html_table(Pair._fields, self)


def join(
    reader: Reader,
    records: Iterable[Any] | None,
    sources: Sources,
    reading: Reading,
    ranking: Ranking,
    k: int,
    progress: Progress,
) -> Join:
    if (records is None) == (not sources) or isinstance(records, str):
        raise UsageError("join takes either a list or frame of records, or sources=[FILE, ...]")
    rows = read_given(reader.settings, reading, records, sources)
    asked = [(row.id, f"{row.title}\n{row.text}".strip()) for row in rows]
    for id, text in asked:
        if len(text) > LONGEST_QUERY:
            raise InputError(
                f"the row {id!r} has {len(text):,} characters, and the limit is "
                f"{LONGEST_QUERY:,}: name a shorter field with --text"
            )
    # Equal rows are searched once. An empty query would list every document.
    queries = {text: text for _, text in asked if text}
    found, pairs = run_queries(reader, queries, ranking, k, False, progress), Join()
    for row, (row_id, text) in enumerate(asked):
        hits = enumerate(found.get(text, {}).items(), 1)
        own = [Pair(row, row_id, text, rank, id, score) for rank, (id, score) in hits]
        pairs += own or [Pair(row, row_id, text, None, None, None)]
    return pairs
