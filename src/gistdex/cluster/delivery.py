"""What one shard does with its part of the spools."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from gistdex.cluster.layout import Layout
from gistdex.cluster.spool import read_spools
from gistdex.indexing import adding
from gistdex.indexing.adding import Changes, Policy
from gistdex.progress import silent
from gistdex.sources.reader import Reader, Sourced, Unreadable
from gistdex.sources.reading import Reading
from gistdex.store.batch import digest_of
from gistdex.store.listing import update_lists
from gistdex.store.store import Store


@dataclass(frozen=True)
class Delivery:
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
        sample = list(islice(everything, adding.LANGUAGE_SAMPLE))
        return adding.language_of(sample) if sample else None

    def vet(self, number: int, store: Store) -> Changes:
        """What `load` would change, or the error that it would raise. Nothing is written.

        These are the counts to report, since a `load` that is run again finds all unchanged.
        """
        changes = Changes()
        met: dict[str, tuple[bytes, str]] = {}
        old_rows = set()
        if not self.policy.prune and next(self._documents(number), None) is None:
            return changes
        with store.write() as batch:
            for sourced in self._documents(number):
                document, digest = sourced.document, digest_of(sourced.document)
                if first := met.get(document.id):
                    if first[0] == digest:
                        changes.unchanged += 1
                    else:
                        changes.problems.append(adding.clash(sourced, first[1], self.policy))
                    continue
                met[document.id] = digest, sourced.origin
                if version := batch.version(document.id):
                    old_rows.add(version.row)
                    changes.unchanged += version.digest == digest
                    changes.replaced += version.digest != digest
                else:
                    changes.added += 1
            if self.policy.prune:
                named = adding.inside(map(str, self.policy.prune))
                spared = adding.inside(file.origin for file in self.unreadable)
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
        adding.add_documents(store, read, self.reading, policy, silent)
        update_lists(store, silent)

    def _documents(self, number: int) -> Iterator[Sourced]:
        return read_spools(self.spools, number, self.layout)
