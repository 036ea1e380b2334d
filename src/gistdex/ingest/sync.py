"""Deciding, for each document that a run meets, whether it is new, changed or as it was."""

from collections import Counter, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from gistdex.errors import InputError
from gistdex.formats.reader import Sourced
from gistdex.ingest.folders import PassedOver, Unreadable
from gistdex.ingest.origins import file_of, inside, origin_of, source_of
from gistdex.store.transaction import Arrival, Prepared, Version, WriteTransaction, digest_of

_MOST_PRUNED_UNASKED = 0.2
_CHUNKS_AHEAD = 3


@dataclass
class Changes:
    """What a call did, in documents.

    Attributes
    ----------
    added, replaced, unchanged, pruned
        How many documents were new, changed, as they were, and gone from their source.
    skipped
        How many `problems` there were.
    problems
        A message for each file or row that could not be read.
    overwritten
        For each other source, how many of its documents were replaced by ones with their ids.
    passed_over
        The name of each file or folder that was left out on purpose, and the reason.
    """

    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    skipped: int = 0
    pruned: int = 0
    problems: list[str] = field(default_factory=list)
    overwritten: dict[str, int] = field(default_factory=dict)
    passed_over: list[PassedOver] = field(default_factory=list)

    @property
    def counts(self) -> dict[str, int]:
        return {name: value for name, value in vars(self).items() if isinstance(value, int)}

    @classmethod
    def total(
        cls,
        parts: Sequence[Self],
        unreadable: Iterable[Unreadable] = (),
        passed_over: Iterable[PassedOver] = (),
    ) -> Self:
        """Those of several shards, with what the reader of their documents has noted."""
        problems = [problem for part in parts for problem in part.problems]
        problems += [file.message for file in unreadable]
        counts: dict[str, Any] = {name: sum(p.counts[name] for p in parts) for name in cls().counts}
        return cls(
            **counts | {"skipped": len(problems)},
            problems=problems,
            overwritten=dict(sum((Counter(part.overwritten) for part in parts), Counter())),
            passed_over=list(passed_over),
        )


class Sync:
    """With `skip_bad`, the first of two different documents with one id is kept."""

    def __init__(self, batch: WriteTransaction, skip_bad: bool, dry_run: bool) -> None:
        self.changes = Changes()
        self._batch, self._skip_bad, self._dry_run = batch, skip_bad, dry_run
        self._unwritten: dict[str, Version] = {}
        self._waiting: deque[Prepared] = deque()
        self._last_old_row = batch.totals.last_row
        self._old_rows_met: set[int] = set()

    def take(self, chunk: Sequence[Sourced]) -> None:
        versions = self._batch.versions([sourced.document.id for sourced in chunk])
        arrivals: dict[str, Arrival] = {}
        for sourced in chunk:
            document, origin, _ = sourced
            digest = digest_of(document)
            version = self._unwritten.get(document.id) or versions.get(document.id)
            if twin := arrivals.get(document.id):
                self._met_again(sourced, twin.digest == digest, twin.origin)
            elif not version:
                self.changes.added += 1
                arrivals[document.id] = Arrival(document, digest, origin)
            elif version.row > self._last_old_row or version.row in self._old_rows_met:
                self._met_again(sourced, version.digest == digest, version.origin)
            elif version.digest == digest:
                self.changes.unchanged += 1
                self._old_rows_met.add(version.row)
                if origin and origin != version.origin and not self._dry_run:
                    self._batch.move(version.row, origin)
            else:
                self._note_replacement(sourced, version)
                arrivals[document.id] = Arrival(document, digest, origin, version.row)
        row = self._last_old_row + 1
        self._unwritten |= {id: Version(row, a.digest, a.origin) for id, a in arrivals.items()}
        if arrivals and not self._dry_run:
            self._waiting.append(self._batch.prepare(list(arrivals.values())))
            self.flush(_CHUNKS_AHEAD)

    def flush(self, leaving: int = 0) -> None:
        """Store the chunks that wait. A few are left to be analysed meanwhile."""
        while len(self._waiting) > leaving:
            self._batch.add(prepared := self._waiting.popleft())
            for arrival in prepared.arrivals:
                del self._unwritten[arrival.document.id]

    def prune(
        self, origins: Iterable[str], unreadable: Iterable[Unreadable], any_number: bool
    ) -> None:
        """Drop the documents from these origins that were not met, unless their file was bad."""
        named, spared = inside(origins), inside(file.origin for file in unreadable)
        gone = [
            row
            for row, origin in self._batch.origins()
            if row <= self._last_old_row
            and row not in self._old_rows_met
            and named(origin)
            and not spared(origin)
        ]
        if not any_number:
            check_pruning(len(gone), self._batch.before.totals.documents)
        if not self._dry_run:
            self._batch.remove(np.array(gone, np.int64))
        self.changes.pruned = len(gone)

    def _note_replacement(self, sourced: Sourced, old: Version) -> None:
        self.changes.replaced += 1
        self._old_rows_met.add(old.row)
        if sourced.origin != old.origin:
            source, earlier = (
                source_of(o, sourced.document.id) for o in (sourced.origin, old.origin)
            )
            if source != earlier and file_of(sourced.origin) != file_of(old.origin):
                self.changes.overwritten[earlier] = self.changes.overwritten.get(earlier, 0) + 1

    def _met_again(self, sourced: Sourced, same: bool, first_origin: str) -> None:
        if same:
            self.changes.unchanged += 1
            return
        id = sourced.document.id
        where = f" in {file_of(first_origin)}" if first_origin else ""
        problem = f"{sourced.place}: a different document{where} has the id {id!r}"
        source = source_of(sourced.origin, id)
        is_one_source = source == source_of(first_origin, id)
        is_in_folder = sourced.origin not in ("", origin_of(source))
        if not (self._skip_bad or (is_one_source and is_in_folder)):
            remedy = (
                "make the ids distinct" if is_one_source else "index each with its own --prefix"
            )
            raise InputError(
                f"{problem}: {remedy}, name another field with --id, "
                "or keep the first with --skip-bad"
            )
        self.changes.problems.append(problem)


def check_pruning(gone: int, held: int) -> None:
    if gone > _MOST_PRUNED_UNASKED * held:
        raise InputError(
            f"--prune would drop {gone:,} of the {held:,} documents, so nothing was "
            "changed: check the sources, and add --yes if that is right"
        )
