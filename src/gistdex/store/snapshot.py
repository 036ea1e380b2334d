"""A store as of one commit."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import orjson

from gistdex.store.derived import Mapping
from gistdex.store.model import TrainedModel
from gistdex.store.segments import StoredSegment
from gistdex.store.settings import Settings
from gistdex.store.sqlite.database import Connection, State
from gistdex.store.sqlite.stored import Decompressor
from gistdex.text.analyzer import Analyzer

if TYPE_CHECKING:
    from gistdex.store.reader import Opened
    from gistdex.store.sqlite.documents import Rows
    from gistdex.store.sqlite.ledger import Ledger

Value = TypeVar("Value")

_MOST_REMEMBERED = 128


@dataclass(eq=False)
class View:
    """What all snapshots of one revision share."""

    folder: Path
    read_only: bool
    state: State
    settings: Settings
    analyzer: Analyzer
    learned: TrainedModel | None
    segments: Sequence[StoredSegment]
    model_mappings: Sequence[Mapping]
    decompressor: Decompressor = field(default_factory=Decompressor)
    remembered: dict[Hashable, Any] = field(default_factory=dict)
    opened: "Opened | None" = None
    """What the last reader had, of this store or of the shards under it."""

    @cached_property
    def mappings(self) -> list[Mapping]:
        return [*self.model_mappings, *(m for one in self.segments for m in one.mappings)]


class Snapshot:
    """One thread's view of a store, which is valid inside ``with store.read()``."""

    def __init__(self, connection: Connection, view: View) -> None:
        self.connection, self.view = connection, view
        self.folder, self.read_only, self.state = view.folder, view.read_only, view.state
        self.settings, self.analyzer, self.learned = view.settings, view.analyzer, view.learned

    @cached_property
    def rows(self) -> "Rows":
        from gistdex.store.sqlite.documents import Rows

        return Rows(self.connection, self.state, self.view.decompressor)

    @property
    def ledger(self) -> "Ledger":
        from gistdex.store.sqlite.ledger import Ledger

        return Ledger(self.connection)

    def entries(self, kind: str) -> dict[str, Any]:
        """What `WriteTransaction.put_entry` stored, oldest first."""
        found = self.connection.execute(
            "SELECT name, value FROM entries WHERE kind = ? ORDER BY rowid", (kind,)
        )
        return {name: orjson.loads(value) for name, value in found}

    def entry_kinds(self, start: str) -> list[str]:
        """The kinds of entry that start so."""
        query = "SELECT DISTINCT kind FROM entries WHERE kind GLOB ? || '*'"
        return [kind for (kind,) in self.connection.execute(query, (start,))]

    def entry(self, kind: str, name: str) -> Any:
        """One entry's value, or None."""
        found = self.connection.execute(
            "SELECT value FROM entries WHERE kind = ? AND name = ?", (kind, name)
        ).fetchone()
        return found and orjson.loads(found[0])

    def remember(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Compute a value once for as long as the store stays as it is."""
        remembered = self.view.remembered
        try:
            return remembered[key]
        except KeyError:
            if len(remembered) >= _MOST_REMEMBERED:
                remembered.clear()
            value = remembered[key] = compute()
            return value
