"""What one shard does with its part of the spools."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from gistdex.indexing import add
from gistdex.indexing.add import Changes, Policy
from gistdex.progress import silent
from gistdex.sharding.ingest.spool import read_spools
from gistdex.sharding.layout import Layout
from gistdex.sources.options import Reading
from gistdex.sources.reader import Reader, Sourced, Unreadable
from gistdex.store.store import Store
from gistdex.store.transaction import digest_of
from gistdex.store.vectors.ivf_cache import update_ivf

_IDS_AT_ONCE = 1_000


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
        """What `load` would change, or the error that it would raise. Nothing is written.

        These are the counts to report, since a `load` that is run again finds all unchanged.
        """
        changes = Changes()
        met: dict[str, tuple[bytes, str]] = {}
        for sourced in self._documents(number):
            id, digest = sourced.document.id, digest_of(sourced.document)
            if id not in met:
                met[id] = digest, sys.intern(sourced.origin)
            elif met[id][0] == digest:
                changes.unchanged += 1
            else:
                changes.problems.append(add.clash(sourced, met[id][1], self.policy))
        if not (met or self.policy.prune):
            return changes

        ids, old_rows = iter(met), set()
        with store.write() as batch:
            while some := list(islice(ids, _IDS_AT_ONCE)):
                for id, version in batch.versions(some).items():
                    old_rows.add(version.row)
                    changes.unchanged += version.digest == met[id][0]
                    changes.replaced += version.digest != met[id][0]
            changes.added = len(met) - len(old_rows)
            if self.policy.prune:
                named = add.inside(map(str, self.policy.prune))
                spared = add.inside(file.origin for file in self.unreadable)
                changes.pruned = sum(
                    row not in old_rows and named(origin) and not spared(origin)
                    for row, origin in batch.origins()
                )
        return changes

    def load(self, number: int | None, store: Store) -> None:
        """One batch. The root, which has no number, takes the options and types alone."""

        def read(reader: Reader) -> Iterable[Sourced]:
            reader.types.update(self.types)
            reader.unreadable += self.unreadable
            return () if number is None else self._documents(number)

        policy = replace(self.policy, prune_many=True)
        add.add_documents(store, read, self.reading, policy, silent)
        update_ivf(store, silent)

    def _documents(self, number: int) -> Iterator[Sourced]:
        return read_spools(self.spools, number, self.layout)
