"""The index as of one commit. This is all that retrieval and the tasks get."""

import threading
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import orjson

from gistdex.store.generations import model_folder
from gistdex.store.model import TrainedModel
from gistdex.store.settings import Settings
from gistdex.store.sqlite.database import Connection, State, Totals
from gistdex.store.sqlite.decoder import Decoder
from gistdex.store.sqlite.documents import Rows
from gistdex.store.sqlite.lexicon import Lexicon
from gistdex.store.sqlite.schema import format_of
from gistdex.store.vectors.code_store import CodeStore, ivf_folder
from gistdex.text.analyzer import Analyzer

if TYPE_CHECKING:
    from gistdex.store.sqlite.ledger import Ledger

Value = TypeVar("Value")
Carried = dict[Hashable, tuple[Any, int]]
"""Values, each with the commit that it is true of."""

_MOST_REMEMBERED = 128


@dataclass(eq=False)
class View:
    """What all snapshots of one revision share."""

    folder: Path
    read_only: bool
    state: State
    totals: Totals
    settings: Settings
    analyzer: Analyzer
    decoder: Decoder
    learned: TrainedModel | None
    carried: Carried = field(default_factory=dict)
    earlier: Carried = field(default_factory=dict)
    """What earlier revisions carried, under the same generations."""
    remembered: dict[Hashable, Any] = field(default_factory=dict)
    memos: dict[str, dict[Any, Any]] = field(default_factory=dict)
    lock: threading.RLock = field(default_factory=threading.RLock)


class Snapshot:
    """Valid inside the ``with store.read()`` that gave it, and for one thread at a time."""

    def __init__(self, connection: Connection, view: View) -> None:
        self._connection = connection
        self._view = view
        self.folder = view.folder
        self.read_only = view.read_only
        self.state = view.state
        self.totals = view.totals
        self.settings = view.settings
        self.analyzer = view.analyzer
        self.learned = view.learned
        self.rows = Rows(connection, view.totals, view.decoder, is_writing=False)
        self.lexicon = Lexicon(connection, view.decoder)
        self.is_on_disk = True

    @property
    def format(self) -> int:
        return format_of(self._connection)

    @property
    def ledger(self) -> "Ledger":
        from gistdex.store.sqlite.ledger import Ledger

        return Ledger(self._connection)

    @property
    def code_store(self) -> CodeStore:
        """Empty while there is no model."""
        return self.carry(CodeStore, self._updated_codes)

    def with_model(
        self, learned: TrainedModel, blocks: Iterable[tuple[np.ndarray, np.ndarray]]
    ) -> "Snapshot":
        """The same documents under a model that is not stored, given their keys and codes."""
        code_store = CodeStore.of(*map(np.concatenate, zip(*blocks, strict=True)))
        carried: Carried = {CodeStore: (code_store, self.totals.commit)}
        view = replace(self._view, learned=learned, carried=carried, earlier={}, remembered={})
        snapshot = Snapshot(self._connection, view)
        snapshot.is_on_disk = False
        return snapshot

    def commit_time(self, commit: int) -> float | None:
        """None if the index has had no such commit, or has forgotten it."""
        query = "SELECT time FROM commits WHERE number = ? AND number <= ?"
        found = self._connection.execute(query, (commit, self.totals.commit)).fetchone()
        return found and found[0]

    def entries(self, kind: str) -> dict[str, Any]:
        """What `WriteTransaction.put_entry` stored, oldest first."""
        found = self._connection.execute(
            "SELECT name, value FROM entries WHERE kind = ? ORDER BY rowid", (kind,)
        )
        return {name: orjson.loads(value) for name, value in found}

    def entry_kinds(self, start: str) -> list[str]:
        """The kinds of entry that start so."""
        query = "SELECT DISTINCT kind FROM entries WHERE kind GLOB ? || '*'"
        return [kind for (kind,) in self._connection.execute(query, (start,))]

    def entry(self, kind: str, name: str) -> Any:
        """One of them, or None."""
        found = self._connection.execute(
            "SELECT value FROM entries WHERE kind = ? AND name = ?", (kind, name)
        ).fetchone()
        return found and orjson.loads(found[0])

    def remember(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Compute a value once for as long as the index stays as it is."""
        remembered = self._view.remembered
        try:
            return remembered[key]
        except KeyError:
            if len(remembered) >= _MOST_REMEMBERED:
                remembered.clear()
            value = remembered[key] = compute()
            return value

    def recall(self, key: Hashable) -> Any:
        """What `remember` has computed, or None."""
        return self._view.remembered.get(key)

    def memo(self, name: str, capacity: int = 30_000) -> dict[Any, Any]:
        """Where searches keep what they find out about words, while the index stays as it is.

        A full one is replaced and not cleared, so whoever holds it can rely on what they put in.
        """
        memo = self._view.memos.get(name)
        if memo is None or len(memo) > capacity:
            memo = self._view.memos[name] = {}
        return memo

    def carry(self, key: Hashable, update: Callable[[Value | None, int], Value]) -> Value:
        """As `remember`, for what is costly to make and cheap to bring up to date.

        `update` gets the value of an earlier commit and that commit's number, or None and 0.
        """
        view = self._view
        if key not in view.carried:
            with view.lock:
                if key not in view.carried:
                    value = update(*view.earlier.get(key, (None, 0)))
                    view.carried[key] = value, self.totals.commit
                    view.earlier.pop(key, None)
        return view.carried[key][0]

    def _updated_codes(self, earlier: CodeStore | None, _: int) -> CodeStore:
        earlier = earlier or CodeStore.empty(self.learned.codec.code_bytes if self.learned else 0)
        lists = ivf_folder(self.folder, self.state.model)
        is_sparse = self.learned and self.learned.codec.is_sparse
        generation = model_folder(self.folder, self.state.model) if is_sparse else None
        return earlier.updated(self._connection, self.totals.last_row, lists, generation)
