"""What one shard does with its part of the spools."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from gistdex.indexing import add
from gistdex.indexing.add import Changes, Policy
from gistdex.indexing.derived import after_write
from gistdex.progress import silent
from gistdex.sharding.ingest.spool import read_spools
from gistdex.sharding.layout import Layout
from gistdex.sources.options import Reading
from gistdex.sources.reader import Reader, Sourced, Unreadable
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

    def language(self) -> str | None:
        """A guess. None if there are no documents."""
        everything = chain.from_iterable(map(self._documents, self.layout.numbers))
        sample = list(islice(everything, add.LANGUAGE_SAMPLE))
        return add.language_of(sample) if sample else None

    def dry_run(self, number: int, store: Store) -> Changes:
        """These are the counts to report, since a `load` that is run again finds all unchanged."""
        if not (self.policy.prune or any(self._documents(number))):
            return Changes()
        return add.dry_run(store, self._documents(number), self.unreadable, self._shard_policy)

    def load(self, number: int | None, store: Store) -> None:
        """One batch. The root, which has no number, takes the options and types alone."""

        def read(reader: Reader) -> Iterable[Sourced]:
            reader.types.update(self.types)
            reader.unreadable += self.unreadable
            return () if number is None else self._documents(number)

        add.add_documents(store, read, self.reading, self._shard_policy, silent)
        after_write(store, silent)

    @property
    def _shard_policy(self) -> Policy:
        """Whether too much is pruned is judged over all the shards."""
        return replace(self.policy, prune_many=True)

    def _documents(self, number: int) -> Iterator[Sourced]:
        return read_spools(self.spools, number, self.layout)
