"""What one shard does with its part of the spools."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from gistdex.formats.options import Reading
from gistdex.formats.reader import Reader, Sourced
from gistdex.ingest import add
from gistdex.ingest.add import Policy
from gistdex.ingest.derived import after_write
from gistdex.ingest.folders import Unreadable
from gistdex.ingest.reanalyse import LANGUAGE_SAMPLE, first_guess
from gistdex.ingest.shards.spool import read_spools
from gistdex.ingest.sync import Changes
from gistdex.progress import silent
from gistdex.sharding.layout import Layout
from gistdex.store.settings import Settings
from gistdex.store.store import Store


@dataclass(frozen=True)
class ShardLoader:
    """All that the sources held, and the options under which to take it."""

    layout: Layout
    spools: Sequence[Path]
    reading: Reading
    policy: Policy
    types: dict[str, str]
    unreadable: Sequence[Unreadable]

    def guess_language(self, settings: Settings) -> dict[str, Any]:
        everything = chain.from_iterable(map(self._documents, self.layout.numbers))
        return first_guess(settings, list(islice(everything, LANGUAGE_SAMPLE)))

    def dry_run(self, number: int, store: Store) -> Changes:
        """These are the counts to report, since a `load` that is run again finds all unchanged."""
        if not (self.policy.prune or any(self._documents(number))):
            return Changes()
        changes = self._take(number, store, dry_run=True)
        del changes.problems[changes.skipped - len(self.unreadable) :]  # All shards have those.
        return replace(changes, skipped=len(changes.problems))

    def load(self, number: int | None, store: Store) -> None:
        """One batch. The root, which has no number, takes the options and types alone."""
        self._take(number, store, dry_run=False)
        after_write(store, silent)

    def _take(self, number: int | None, store: Store, dry_run: bool) -> Changes:
        def read(reader: Reader) -> Iterable[Sourced]:
            reader.types.update(self.types)
            reader.unreadable += self.unreadable
            return () if number is None else self._documents(number)

        # Whether too much is pruned is judged over all the shards.
        policy = replace(self.policy, prune_many=True, dry_run=dry_run)
        return add.add_documents(store, read, self.reading, policy, silent)

    def _documents(self, number: int) -> Iterator[Sourced]:
        return read_spools(self.spools, number, self.layout)
