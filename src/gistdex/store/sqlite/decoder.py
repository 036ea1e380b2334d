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

Record = tuple[str, int, bytes, bytes | None]
"""A document's id and its `Analysis`."""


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

    def role_table(self, connection: Connection, commit: int | None = None) -> np.ndarray:
        """As `Roles.table`. Version 1 of the analysis has none."""
        if self.analysis_version == 1:
            return np.empty(0, TERM_ID)
        return self.roles.table(connection, commit)

    def analyses(self, table: np.ndarray, rows: np.ndarray, records: Sequence[Record]) -> Analyses:
        """`table` is what `role_table` gave."""
        ids, title_lengths, runs, passages = zip(*records, strict=True) if records else [()] * 4
        if self.analysis_version > 1:
            stored, roles, offsets = unpacked(runs, table)
        else:  # Plain arrays of stems.
            stored = roles = np.frombuffer(b"".join(runs), TERM_ID)
            offsets = offsets_of(list(map(len, runs))) // TERM_ID.itemsize
        titles, has_context = np.array(title_lengths, np.int64), self.analysis_version > 1
        return Analyses(rows, ids, stored, roles, offsets, titles, passages, has_context)
