"""The first step of a load: documents give up their ids, and moved files take their new origins.

On shards the root notes the step before any shard takes it, and each shard notes that it has. If
the run is cut short, the next write completes the step, since taking it twice could undo a swap.
"""

import os
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from gistdex.store.store import Store
from gistdex.store.transaction import WriteTransaction

if TYPE_CHECKING:
    from gistdex.ingest.executor import Executor
    from gistdex.store.layout import Layout

_PENDING, _DONE = "pending departures", "last departures"


class Departures(NamedTuple):
    token: str
    leaving: list[str]
    """The ids that are given up. The plan has set their documents aside."""
    relocated: dict[str, str]
    """From old origins to new ones."""

    @classmethod
    def of(cls, leaving: set[str], relocated: dict[str, str]) -> Self | None:
        return (
            cls(os.urandom(8).hex(), sorted(leaving), relocated) if leaving or relocated else None
        )

    def carry_out(self, batch: WriteTransaction) -> bool:
        """Whether that changed anything in this store."""
        rows = batch.before.rows
        if batch.before.entry(_DONE, "") == self.token:
            return False
        leaving = set(filter(None, map(rows.find, self.leaving)))
        moving = np.setdiff1d(rows.from_origins(self.relocated), list(leaving)).astype(np.int64)
        origins = zip(moving.tolist(), rows.ids_and_origins(moving), strict=True)
        batch.move({row: self.relocated[origin] for row, (_, origin) in origins})
        batch.remove(np.array(sorted(leaving), np.int64))
        batch.put_entry(_DONE, "", self.token)
        return bool(leaving or len(moving))


def note_pending(root: WriteTransaction, departures: Departures | None) -> None:
    if departures:
        root.put_entry(_PENDING, "", tuple(departures))
    else:
        root.remove_entries(_PENDING)


def finish_pending(root: Store, layout: "Layout", executor: "Executor") -> None:
    """The caller holds the lock on the shards."""
    with root.read() as snapshot:
        pending = snapshot.entry(_PENDING, "")
    if pending:
        executor.on_shards(layout.each(partial(_carry_out, Departures(*pending))))
        with root.write() as batch:
            note_pending(batch, None)


def _carry_out(departures: Departures, store: Store) -> None:
    with store.write() as batch:
        departures.carry_out(batch)
