"""The inverted index of sparse codes: a small tantivy index inside the model's generation.

Within a generation codes are only appended, so its document n is the n-th stored code, and it is
never wrong, only behind. The codes that it lacks are scanned, and the next write adds them.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Self

import numpy as np
import tantivy
from tantivy import Occur, Query

from gistdex.codes.codec import Codec
from gistdex.codes.flat import Allowed, FlatScan
from gistdex.codes.scorer import CodeScorer
from gistdex.codes.sparse import SparseScorer, entries_of
from gistdex.progress import notices
from gistdex.store.integrity.checksums import damaged_files
from gistdex.store.sqlite.database import FILE_NAME, Connection
from gistdex.store.tantivy_files import lockable, manifests_shared

_FOLDER = "postings"
_WRITER_MEMORY = 50_000_000
_QUERY_TERMS = 16
_CANDIDATES_PER_HIT = 2
_GROWTH = 4
# Whole numbers add up exactly, so ties are the same however the segments are cut.
_GREATEST_BOOST = 255


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("position", fast=True)
    builder.add_text_field("terms", tokenizer_name="whitespace", index_option="basic")
    return builder.build()


_SCHEMA = _schema()


def post_codes(connection: Connection, generation: Path, codec: Codec) -> None:
    """Bring the postings up to the stored codes, if those are sparse. It needs the write lock."""
    if not codec.is_sparse:
        return
    folder = generation / _FOLDER
    try:
        folder.mkdir(exist_ok=True)
        with manifests_shared(generation.parent / FILE_NAME):
            index = tantivy.Index(_SCHEMA, str(folder))
            if unposted := list(_blocks_after(connection, codec, index.searcher().num_docs)):
                _append(index, unposted)
    except (OSError, ValueError) as error:
        notices.warning("cannot write %s (%s): run gistdex check --repair", folder, error)


def _blocks_after(
    connection: Connection, codec: Codec, posted: int
) -> Iterator[tuple[int, np.ndarray]]:
    """The position of each block's first code, and its codes. Whole blocks are posted."""
    found = connection.execute(
        "SELECT start, codes FROM (SELECT number, (sum(size) OVER (ORDER BY number) - size) AS "
        "start FROM (SELECT number, length(codes) / ? AS size FROM code_blocks)) "
        "CROSS JOIN code_blocks USING (number) WHERE start >= ?",
        (codec.code_bytes, posted),
    )
    for start, codes in found:
        yield start, np.frombuffer(codes, np.uint8).reshape(-1, codec.code_bytes)


def _append(index: tantivy.Index, blocks: list[tuple[int, np.ndarray]]) -> None:
    writer = index.writer(_WRITER_MEMORY, num_threads=1)
    try:
        for start, codes in blocks:
            for position, terms in enumerate(entries_of(codes)["term"].tolist(), start):
                document = tantivy.Document()
                document.add_integer("position", position)
                document.add_text("terms", " ".join(map(str, terms)))
                writer.add_document(document)
        writer.commit()
    finally:
        writer.wait_merging_threads()


def posting_problems(generation: Path, codec: Codec, codes: np.ndarray) -> Iterator[str]:
    if not codec.is_sparse:
        return
    folder = generation / _FOLDER
    if (scan := SparseIndex.open(generation, codes)) is None:
        yield f"{folder} cannot be read"
    elif damaged := list(damaged_files(folder)):
        yield from damaged
    elif not scan.is_sound():
        yield f"{folder} and the stored codes disagree"


class SparseIndex(FlatScan):
    """Postings find candidate codes, and their stored weights score them."""

    def __init__(self, codes: np.ndarray, searcher: tantivy.Searcher) -> None:
        super().__init__(codes[: searcher.num_docs])
        self._searcher = searcher

    @classmethod
    def open(cls, generation: Path, codes: np.ndarray) -> Self | None:
        """None if the generation has no postings that can be read."""
        if not (folder := generation / _FOLDER).exists():
            return None
        try:
            with lockable(folder) as readable:
                index = tantivy.Index.open(str(readable))
                index.config_reader(reload_policy="manual")
                return cls(codes, index.searcher())
        except (OSError, ValueError):
            return None

    def top(self, scorer: CodeScorer, depth: int, allowed: Allowed | None = None) -> np.ndarray:
        wanted = _CANDIDATES_PER_HIT * depth
        if not isinstance(scorer, SparseScorer) or wanted >= len(self):
            return super().top(scorer, depth, allowed)
        terms, limit = _QUERY_TERMS, 3 * wanted // 2
        while True:
            positions, exhausted = self._candidates(_query(scorer.affinities, terms), limit)
            if allowed is not None:
                positions = positions[allowed.mask[allowed.documents[positions]]]
            if len(positions) >= wanted or (exhausted and terms >= len(scorer.affinities)):
                break
            terms, limit = (_GROWTH * terms, limit) if exhausted else (terms, _GROWTH * limit)
        if len(positions) <= depth:
            return positions
        scores = scorer.score(self.codes[positions])
        return positions[scores >= np.partition(scores, -depth)[-depth]]

    def is_sound(self) -> bool:
        """Whether each term is posted as often as it is stored. A writer may be ahead of us."""
        if self._searcher.num_docs > len(self):
            return True
        counts = np.bincount(entries_of(self.codes)["term"].ravel()).tolist()
        return counts == [self._searcher.doc_freq("terms", str(t)) for t in range(len(counts))]

    def _candidates(self, query: Query, limit: int) -> tuple[np.ndarray, bool]:
        """Positions, and whether there are no more. A tie that the limit cuts is left out."""
        limit = min(limit, self._searcher.num_docs + 1)
        hits = self._searcher.search(query, limit, count=False).hits
        floor = hits[-1][0] if len(hits) == limit else 0
        found = self._searcher.fast_field_values("position", [a for s, a in hits if s > floor])
        positions = np.array(found, np.int64)
        return positions[positions < len(self)], len(hits) < limit


def _query(affinities: np.ndarray, terms: int) -> Query:
    """Any of the query's closest terms, each worth the square of its lead over the mean."""
    closest = np.argsort(-affinities, kind="stable")[:terms]
    leads = (affinities[closest] - affinities.mean()).clip(0)
    boosts = 1 + np.rint(_GREATEST_BOOST * (leads / (leads[0] or 1)) ** 2)
    return Query.boolean_query(
        [
            (Occur.Should, Query.const_score_query(_term_query(term), boost))
            for term, boost in zip(closest.tolist(), boosts.tolist(), strict=True)
        ]
    )


def _term_query(term: int) -> Query:
    return Query.term_query(_SCHEMA, "terms", str(term), "basic")
