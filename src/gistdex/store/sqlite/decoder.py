"""What it takes to read the stored rows of one generation of an index."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from gistdex.arrays import offsets_of
from gistdex.store.sqlite.compression import Decompressor
from gistdex.store.sqlite.database import Connection
from gistdex.store.sqlite.term_ids import Roles, unpacked
from gistdex.store.sqlite.term_list import TermList
from gistdex.store.sqlite.token_store import Analyses
from gistdex.text.numbering import TERM_ID


@dataclass(frozen=True)
class Decoder:
    """Snapshots share it until a rebuild gives out new term ids and a new dictionary."""

    analysis_version: int
    roles: Roles = field(default_factory=Roles)
    decompressor: Decompressor = field(default_factory=Decompressor)
    term_list: TermList = field(default_factory=TermList)

    def for_writer(self) -> Self:
        """A write can be rolled back, so nothing that it adds may reach the readers' decoder."""
        return type(self)(self.analysis_version, self.roles.copy())

    def analyses(
        self,
        connection: Connection,
        rows: np.ndarray,
        records: Sequence[tuple[str, int, bytes, bytes | None]],
    ) -> Analyses:
        """Each record is a document's id and its `Analysis`."""
        ids, title_lengths, runs, passages = zip(*records, strict=True) if records else [()] * 4
        if self.analysis_version > 1:
            stored, offsets = unpacked(runs)
            roles = self.roles.of(stored, connection)
        else:  # Plain arrays of stems.
            stored = roles = np.frombuffer(b"".join(runs), TERM_ID)
            offsets = offsets_of(list(map(len, runs))) // TERM_ID.itemsize
        titles, has_context = np.array(title_lengths, np.int64), self.analysis_version > 1
        return Analyses(rows, ids, stored, roles, offsets, titles, passages, has_context)
