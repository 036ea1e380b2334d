"""A store's segments: opening them, rebuilding one that is lost, adding to them and merging them.

The table `segments` names them. Each covers the rows after the last one's, up to its own last row.
The table `removed` has the rows that have been deleted since their segment was written.
"""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from gistdex._util.progress import Progress, notices, silent
from gistdex.document import Document
from gistdex.engine import Builder, Deletions, File, Segment, Vectors
from gistdex.errors import DamagedError
from gistdex.store.derived import Mapping, open_file, write_file
from gistdex.store.model import TrainedModel
from gistdex.store.sqlite.database import Connection, State
from gistdex.store.sqlite.stored import Decompressor, stored_at
from gistdex.text.analyzer import Analyzer

if TYPE_CHECKING:
    from gistdex.store.building import SegmentBuilder
    from gistdex.store.embeddings import Embeddings, Texts

_MOST_DOCUMENTS, _MOST_TOKENS = 1_000_000, 100_000_000
"""The limits of a segment. Building one takes some ten bytes of memory for each token."""
_MERGE_RATIO = 3
"""A segment is merged with the later ones once it is at most so many times their size."""
_MOST_DELETED = 1 / 8
_MOST_DRIFT = 1.5
"""Between the mean length of the documents, and that for which a segment's impacts hold."""
_READ_TOGETHER, _MOST_REBUILT_SILENTLY = 500, 10_000
_SPARE_EMBEDDINGS = 100
"""The embeddings of deleted passages are dropped once they outnumber the others by so many."""


class StoredSegment(NamedTuple):
    name: str
    after: int
    last_row: int
    left: Deletions
    vectors: Vectors | None = None
    mappings: Sequence[Mapping] = ()

    @property
    def size(self) -> int:
        """About how many tokens are left. Only some are content words."""
        return 2 * self.left.length + 20 * self.left.documents


def file_names(connection: Connection, state: State) -> list[str]:
    """The names of all the derived files that are in use."""
    names = [name for (name,) in connection.execute("SELECT name FROM segments")]
    of_model = [f"model-{state.model}", *(f"{name}.{state.vectors}.vectors" for name in names)]
    return [f"{name}.segment" for name in names] + (of_model if state.model else [])


@dataclass
class SegmentFiles:
    """The segments as one transaction sees them, under one analysis and one model."""

    connection: Connection
    folder: Path | None
    """Where the files are. With None, nothing is read, and what is built stays in memory."""
    analyzer: Analyzer
    learned: TrainedModel | None
    progress: Progress = silent

    # Opening

    def open_all(
        self, earlier: Iterable[StoredSegment], since: int, repair: "SegmentFiles | None"
    ) -> list[StoredSegment]:
        """`earlier` are open as of the revision `since`. What cannot be read, `repair` rebuilds."""
        known = {one.name: one for one in earlier}
        removed = self._removed("revision > ?", since) if known else []
        segments: list[StoredSegment] = []
        query = "SELECT last_row, name FROM segments ORDER BY last_row"
        for last_row, name in self.connection.execute(query).fetchall():
            after = segments[-1].last_row if segments else 0
            if one := known.get(name):
                one = without(one._replace(after=after), removed)
            else:
                one = self._open(name, after, last_row, repair)
            segments.append(self.with_vectors(one, repair) if one.vectors is None else one)
        return segments

    def _open(
        self, name: str, after: int, last_row: int, repair: "SegmentFiles | None"
    ) -> StoredSegment:
        try:
            file, mappings = self._read(f"{name}.segment", analysis=self.analyzer.fingerprint)
        except (FileNotFoundError, DamagedError) as error:
            if not repair:
                raise
            _tell_of(error)
            if last_row - after > _MOST_REBUILT_SILENTLY:
                notices.info("building the keyword index again, which takes as long as indexing")
            return repair.rebuilt(after, last_row, name)
        one = StoredSegment(name, after, last_row, Deletions(Segment(file)), None, mappings)
        return without(one, self._removed("row > ? AND row <= ?", after, last_row))

    def with_vectors(self, one: StoredSegment, repair: "SegmentFiles | None") -> StoredSegment:
        if not self.learned:
            return one
        name, identity = vectors_name(one, self.learned), one.left.segment.file.facts["identity"]
        try:
            file, mappings = self._read(name, segment=identity)
        except (FileNotFoundError, DamagedError) as error:
            if not repair:
                raise
            _tell_of(error)
            return repair.encoded(one)
        return one._replace(vectors=Vectors(file), mappings=[*one.mappings, *mappings])

    def _read(self, name: str, **facts: str) -> tuple[File, list[Mapping]]:
        """A file that was made in another way, as with other stems, is as good as missing."""
        assert self.folder
        file, mappings = open_file(self.folder / name)
        if not facts.items() <= file.facts.items():
            raise FileNotFoundError(f"{file.name} is out of date")
        return file, mappings

    def _removed(self, condition: str, *values: int) -> list[int]:
        found = self.connection.execute(f"SELECT row FROM removed WHERE {condition}", values)
        return [row for (row,) in found]

    # Building

    def new_builder(self) -> "SegmentBuilder":
        from gistdex.store.building import SegmentBuilder

        return SegmentBuilder(self.analyzer)

    def rebuilt(self, after: int, last_row: int, name: str = "") -> StoredSegment:
        """A segment of these rows, built from the stored documents."""
        builder, query = self.new_builder(), "SELECT row FROM documents WHERE row > ? AND row <= ?"
        rows = [row for (row,) in self.connection.execute(query, (after, last_row))]
        decompressor = Decompressor()
        for start in range(0, len(rows), _READ_TOGETHER):
            found = stored_at(self.connection, decompressor, rows[start : start + _READ_TOGETHER])
            builder.add([one.row for one in found], [one.document for one in found])
            self.progress("Analysing", start + len(found), len(rows))
        return self.encoded(self.finished(builder.builder, after, last_row, [], name))

    def finished(
        self,
        builder: Builder,
        after: int,
        last_row: int,
        others: Sequence[StoredSegment],
        name: str = "",
    ) -> StoredSegment:
        """The builder's segment, written out. It has no vectors yet."""
        name = name or os.urandom(6).hex()
        totals = sum(one.left.documents for one in others), sum(one.left.length for one in others)
        pieces = builder.finish({"analysis": self.analyzer.fingerprint}, *totals)
        file, mappings = self._kept(f"{name}.segment", pieces)
        return StoredSegment(name, after, last_row, Deletions(Segment(file)), None, mappings)

    def encoded(
        self, one: StoredSegment, given: tuple[bytes, bytes] | None = None
    ) -> StoredSegment:
        """The segment with its vectors, which the model makes unless they are `given`."""
        from gistdex.store.building import encoded, vector_pieces

        if not self.learned:
            return one
        segment = one.left.segment
        caches = [self.embeddings] if self.folder else []
        given = given or encoded(segment, self.learned, self.documents, caches, self.progress)
        pieces = vector_pieces(segment, self.learned, *given)
        file, mappings = self._kept(vectors_name(one, self.learned), pieces)
        return one._replace(vectors=Vectors(file), mappings=[*one.mappings, *mappings])

    def documents(self, rows: Sequence[int]) -> list[Document | None]:
        found = {one.row: one for one in stored_at(self.connection, Decompressor(), rows)}
        return [found[row].document if row in found else None for row in rows]

    def _kept(self, name: str, pieces: list[Any]) -> tuple[File, list[Mapping]]:
        if self.folder is None:
            return File(b"".join(pieces), name), []
        write_file(self.folder / name, pieces)
        pieces.clear()
        return open_file(self.folder / name)

    # What a pretrained model has made of the passages

    @property
    def embeddings(self) -> "Embeddings":
        from gistdex.store.embeddings import Embeddings

        assert self.folder
        return Embeddings(self.folder.parent)

    def texts(self, segments: Sequence[StoredSegment]) -> "Texts":
        from gistdex.store.building import passage_texts

        return partial(passage_texts, [one.left for one in segments], self.documents)

    def trim_embeddings(self, segments: Sequence[StoredSegment]) -> None:
        """Keep only those that the model needs for these passages."""
        from gistdex.store.embeddings import forget_all_but

        if segments and self.learned and (embedder := self.learned.encoder.embedder):
            forget_all_but(embedder, self.embeddings, self.texts(segments)())
        else:
            self.embeddings.erase()


def vectors_name(one: StoredSegment, learned: TrainedModel) -> str:
    return f"{one.name}.{learned.identity}.vectors"


def without(one: StoredSegment, rows: Iterable[int]) -> StoredSegment:
    own = [row for row in rows if one.after < row <= one.last_row]
    return one._replace(left=one.left.without(own)) if own else one


def _tell_of(error: Exception) -> None:
    if isinstance(error, DamagedError):
        notices.warning("%s, so it is rebuilt", str(error).partition(": run")[0])


class SegmentWriter:
    """Keeps the segments in step with one write. Its files count once SQLite has committed."""

    def __init__(self, files: SegmentFiles, segments: Sequence[StoredSegment]) -> None:
        self.files, self._segments = files, list(segments)
        self._builder: SegmentBuilder | None = None
        self._last_row = 0
        self._removed: list[int] = []

    def add(self, rows: Sequence[int], documents: Sequence[Document]) -> None:
        """Analyse documents. That never uses the connection, so they can be stored meanwhile."""
        self._builder = self._builder or self.files.new_builder()
        self._builder.add(rows, documents)
        self._last_row = rows[-1]

    def flush_if_full(self) -> None:
        """Start another segment if this one is full. Its documents must be in SQLite by now."""
        count, tokens = self._builder.builder.size if self._builder else (0, 0)
        if count >= _MOST_DOCUMENTS or tokens >= _MOST_TOKENS:
            self._flush()

    def remove(self, rows: Sequence[int], revision: int) -> None:
        self._removed += rows
        removed = [(revision, row) for row in rows]
        self.files.connection.executemany("INSERT INTO removed VALUES (?, ?)", removed)

    def finish(self) -> None:
        """Write what was added, merge, and name the segments that result."""
        self._flush()
        segments = [without(one, self._removed) for one in self._segments]
        documents, length = (
            sum(getattr(one.left, n) for one in segments) for n in ("documents", "length")
        )
        mean = max(length / max(documents, 1), 1)
        kept = []
        for group in _merge_groups(segments):
            if len(group) > 1 or _is_worn(group[0].left, mean):
                query = "DELETE FROM removed WHERE row > ? AND row <= ?"
                self.files.connection.execute(query, (group[0].after, group[-1].last_row))
                group = self._merged(group, [one for one in segments if one not in group])
            kept += group
        self.files.connection.execute("DELETE FROM segments")
        listed = [(one.last_row, one.name) for one in kept]
        self.files.connection.executemany("INSERT INTO segments VALUES (?, ?)", listed)
        if self._removed and self.files.learned and self.files.folder:
            needed = sum(one.left.passages for one in kept)
            if self.files.embeddings.count() > 2 * needed + _SPARE_EMBEDDINGS:
                self.files.trim_embeddings(kept)

    def _flush(self) -> None:
        if self._builder:
            builder, self._builder = self._builder.builder, None
            after = self._segments[-1].last_row if self._segments else 0
            new = self.files.finished(builder, after, self._last_row, self._segments)
            del builder
            self._segments.append(self.files.encoded(new))

    def _merged(
        self, group: Sequence[StoredSegment], others: Sequence[StoredSegment]
    ) -> list[StoredSegment]:
        """One segment, or none if no document is left."""
        if not any(one.left.documents for one in group):
            return []
        after, last_row, builder = group[0].after, group[-1].last_row, Builder([])
        with suppress(DamagedError):
            for one in group:
                builder.extend(one.left)
            codes, fine = (
                b"".join(one.vectors.kept(one.left, name) for one in group if one.vectors)
                for name in ("codes", "fine")
            )
            merged = self.files.finished(builder, after, last_row, others)
            return [self.files.encoded(merged, (codes, fine))]
        return [self.files.rebuilt(after, last_row)]


def _merge_groups(segments: Sequence[StoredSegment]) -> list[list[StoredSegment]]:
    """Sizes then fall steeply from the oldest to the newest, so there are only a few segments."""
    groups: list[list[StoredSegment]] = []
    size = 0
    for one in reversed(segments):
        if groups and one.size <= _MERGE_RATIO * size and one.size + size <= _MOST_TOKENS:
            groups[0].insert(0, one)
            size += one.size
        else:
            groups.insert(0, [one])
            size = one.size
    return groups


def _is_worn(left: Deletions, mean_length: float) -> bool:
    segment = left.segment
    kept = min(left.documents / max(segment.documents, 1), (left.length + 1) / (segment.length + 1))
    drift = segment.reference_length / mean_length
    return 1 - kept > _MOST_DELETED or max(drift, 1 / drift) > _MOST_DRIFT
