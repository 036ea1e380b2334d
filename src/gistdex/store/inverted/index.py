"""The positional inverted index, in tantivy.

Its tokens are term ids in hexadecimal, so tantivy analyses nothing and the index can be rebuilt
from stored ids. A marker document at row 0 holds the number of the last commit that it has.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import tantivy
from tantivy import Query

from gistdex.store.inverted import queries
from gistdex.store.inverted.field_terms import field_terms
from gistdex.store.inverted.queries import SCHEMA
from gistdex.store.sqlite.token_store import TERM_ID, Analyses, Selection

_MARKER_ROW = 0
_WRITER_MEMORY = 200_000_000
# A sum of this many distinct powers of two is exact in a double.
_ROWS_IN_A_SUM = 48
_ROWS_IN_A_REQUEST = 60_000 * _ROWS_IN_A_SUM


@contextmanager
def _as_os_errors() -> Iterator[None]:
    """tantivy reports a full disk, like all else, as a ValueError."""
    try:
        yield
    except ValueError as error:
        raise OSError(str(error)) from error


class KeywordIndex:
    @_as_os_errors()
    def __init__(self, folder: Path, *, create: bool = False) -> None:
        if create:
            folder.mkdir()
        self._index = (
            tantivy.Index(SCHEMA, str(folder)) if create else tantivy.Index.open(str(folder))
        )
        self._index.config_reader(reload_policy="manual")

    def searcher(self) -> "KeywordSearcher":
        """A view of the last commit, which later commits do not change."""
        self._index.reload()
        return KeywordSearcher(self._index.searcher())

    @_as_os_errors()
    def writer(self) -> "KeywordWriter":
        # One thread keeps up with analysis, and leaves a core for it.
        return KeywordWriter(self._index.writer(_WRITER_MEMORY, num_threads=1))


class KeywordWriter:
    """Must end with `close`, after `commit` or without it."""

    @_as_os_errors()
    def __init__(self, writer: tantivy.IndexWriter) -> None:
        # A commit that was cut short leaves files whose names the next one needs.
        writer.garbage_collect_files()
        self._writer = writer

    @_as_os_errors()
    def add(
        self, analyses: Analyses, described: list[tuple[tuple[str, ...], dict[str, Any]]]
    ) -> None:
        """`described` holds each document's labels and fields."""
        parts = map(_titles_and_texts, (analyses.sequence, analyses.unplaced, analyses.field_words))
        for row, own, words, unplaced, (fields, _) in zip(
            analyses.rows.tolist(), described, *parts, strict=True
        ):
            document = tantivy.Document()
            document.add_integer("row", row)
            document.add_integer("bit", 1 << row % _ROWS_IN_A_SUM)
            document.add_text("fields", " ".join(field_terms(*own)))
            # Values are a position apart, so no phrase runs from one into the next.
            for value in filter(None, (words[0], unplaced[0])):
                document.add_text("title", value)
            for value in filter(None, (*words, *unplaced, fields)):
                document.add_text("body", value)
            self._writer.add_document(document)

    def remove(self, rows: np.ndarray) -> None:
        self._writer.delete_documents_by_query(Query.term_set_query(SCHEMA, "row", rows.tolist()))

    @_as_os_errors()
    def commit(self, number: int) -> None:
        self.remove(np.array([_MARKER_ROW]))
        marker = tantivy.Document()
        marker.add_integer("row", _MARKER_ROW)
        marker.add_integer("commit", number)
        self._writer.add_document(marker)
        self._writer.commit()

    @_as_os_errors()
    def close(self) -> None:
        """Drops what is not committed. Without the wait, each commit would leave a segment."""
        self._writer.wait_merging_threads()


def _titles_and_texts(selection: Selection) -> Iterator[tuple[str, str]]:
    """Each document's ids as tantivy's tokens: those up to the end of its title, and the rest."""
    width = 2 * TERM_ID.itemsize + 1
    tokens = selection.ids.tobytes().hex(" ", TERM_ID.itemsize)
    starts = (selection.offsets * width).tolist()
    middles = ((selection.offsets[:-1] + selection.title_lengths) * width).tolist()
    for start, middle, end in zip(starts, middles, starts[1:], strict=False):
        yield tokens[start:middle], tokens[middle:end]


class KeywordSearcher:
    def __init__(self, searcher: tantivy.Searcher) -> None:
        self._searcher = searcher
        found = searcher.search(Query.term_query(SCHEMA, "row", _MARKER_ROW), 1, count=False).hits
        self.commit = int(self._values("commit", found)[0]) if found else 0

    def mask(self, query: Query, last_row: int) -> np.ndarray:
        """Which rows match. tantivy sums their bits, five times quicker than it lists them."""
        sums = np.zeros(last_row // _ROWS_IN_A_SUM + 1, "<u8")
        request = {
            "histogram": {"field": "row", "interval": _ROWS_IN_A_SUM, "min_doc_count": 1},
            "aggs": {"bits": {"sum": {"field": "bit"}}},
        }
        for first in range(0, last_row + 1, _ROWS_IN_A_REQUEST):
            part = query
            if last_row >= _ROWS_IN_A_REQUEST:
                last = first + _ROWS_IN_A_REQUEST - 1
                rows = Query.range_query(SCHEMA, "row", tantivy.FieldType.Integer, first, last)
                part = queries.every([query, rows])
            buckets = self._searcher.aggregate(part, {"rows": request})["rows"]["buckets"]
            places = np.array([bucket["key"] for bucket in buckets], np.int64) // _ROWS_IN_A_SUM
            sums[places] = [bucket["bits"]["value"] for bucket in buckets]
        octets = sums.view(np.uint8).reshape(len(sums), -1)[:, : _ROWS_IN_A_SUM // 8]
        return np.unpackbits(octets, bitorder="little")[: last_row + 1].view(bool)

    def count(self, query: Query) -> int:
        documents = queries.every([query], but=[queries.one_of("row", [_MARKER_ROW])])
        return self._searcher.search(documents, 1).count  # type: ignore[attr-defined]

    def term_bits(self, ids: Sequence[int], rows: Collection[int]) -> dict[int, int]:
        """By row, a number whose bit i is set if the document has term i. See `queries.as_bits`."""
        among = Query.const_score_query(queries.one_of("row", rows), 0)
        query = queries.every([among, queries.as_bits(ids)])
        hits = self._searcher.search(query, len(rows), count=False).hits
        found = zip(self._values("row", hits).tolist(), hits, strict=True)
        return {row: round(score) for row, (score, _) in found}

    def field_terms(
        self, prefix: str, among: Query | None = None, limit: int | None = None
    ) -> list[tuple[str, int]]:
        """The commonest first, with their numbers of documents. Only `among` skips the deleted."""
        return self._searcher.terms_with_prefix("fields", prefix, among, limit)

    def rows(self) -> np.ndarray:
        """Every indexed row, ascending."""
        limit = max(self._searcher.num_docs, 1)
        rows = self._values("row", self._searcher.search(Query.all_query(), limit).hits)
        return np.sort(rows[rows != _MARKER_ROW])

    def _values(self, field: str, hits: list[tuple[Any, tantivy.DocAddress]]) -> np.ndarray:
        values = self._searcher.fast_field_values(field, [address for _, address in hits])
        return np.array(values, np.int64)
