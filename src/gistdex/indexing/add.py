"""Bringing the index into step with a stream of documents."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

import numpy as np

from gistdex.errors import GistdexError, InputError, UsageError
from gistdex.progress import Progress, notices, silent
from gistdex.sources.options import Reading
from gistdex.sources.reader import Reader, Sourced, Unreadable
from gistdex.store.parse_cache import ParseCache
from gistdex.store.settings import Settings
from gistdex.store.store import Store
from gistdex.store.transaction import Arrival, Version, WriteTransaction, digest_of
from gistdex.text.languages import guess_language, language_named

# Small chunks stay in the processor's cache, and are gone before the garbage collector ages them.
_DOCUMENTS_IN_A_CHUNK, _CHARACTERS_IN_A_CHUNK = 1_000, 8_000_000
LANGUAGE_SAMPLE = 200
_MOST_PRUNED_UNASKED = 0.2


@dataclass
class Changes:
    """What a call did, in documents. `skipped` counts `problems`, such as unreadable files."""

    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    skipped: int = 0
    pruned: int = 0
    problems: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Policy:
    language: str | None = None
    skip_bad: bool = False
    """Keep the first of two different documents with one id, and do not fail."""
    prune: Sequence[Path] = ()
    """Drop the documents that came from these files or folders, and that this run does not meet."""
    prune_many: bool = False


class _CallerError(GistdexError):
    """Carries an error of the caller's iterator past the store, which would take it for its own."""


def add_documents(
    store: Store,
    read: Callable[[Reader], Iterable[Sourced]],
    reading: Reading,
    policy: Policy,
    progress: Progress,
) -> Changes:
    """One batch. `read` is given a reader whose options are `reading` over the stored ones."""
    try:
        with store.write() as batch:
            reading, reader = stored_reader(batch.before.settings, reading)
            reader.parse_cache = parses = ParseCache(batch)
            stream = _settle_language(batch, _guarded(read(reader)), policy.language)
            sync = _Sync(batch, policy)
            for chunk in _chunks(stream, progress):
                sync.take(chunk)
            sync.changes.problems += [file.message for file in reader.unreadable]
            if policy.prune:
                sync.prune({file.origin for file in reader.unreadable})
            parses.finish()
            batch.update_settings(reading=reading.to_dict(), types=reader.types)
    except _CallerError as error:
        raise error.args[0] from None
    sync.changes.skipped = len(sync.changes.problems)
    return sync.changes


def dry_run(
    store: Store, stream: Iterable[Sourced], unreadable: Sequence[Unreadable], policy: Policy
) -> Changes:
    """What `add_documents` would change, or the error that it would raise. Nothing is written."""
    with store.write() as batch:
        sync = _Sync(batch, policy, dry_run=True)
        for chunk in _chunks(stream, silent):
            sync.take(chunk)
        if policy.prune:
            sync.prune({file.origin for file in unreadable})
    return sync.changes


def stored_reader(settings: Settings, given: Reading) -> tuple[Reading, Reader]:
    """A reader whose defaults are the options and field types of earlier runs."""
    reading = given.over(Reading.from_dict(settings.reading))
    return reading, Reader(reading, settings.types)


def _guarded(stream: Iterable[Sourced]) -> Iterator[Sourced]:
    try:
        yield from stream
    except Exception as error:
        raise _CallerError(error) from error


def _chunks(stream: Iterable[Sourced], progress: Progress) -> Iterator[list[Sourced]]:
    chunk: list[Sourced] = []
    characters = 0
    for done, sourced in enumerate(stream, 1):
        chunk.append(sourced)
        characters += len(sourced.document.text)
        if len(chunk) == _DOCUMENTS_IN_A_CHUNK or characters >= _CHARACTERS_IN_A_CHUNK:
            yield chunk
            chunk, characters = [], 0
        if done % 50 == 0:
            progress("Indexing", done, None)
    yield chunk


def _settle_language(
    batch: WriteTransaction, stream: Iterator[Sourced], asked: str | None
) -> Iterator[Sourced]:
    stored = batch.before.settings.language
    asked = asked and language_named(asked)
    if asked and asked != stored:
        if stored and batch.totals.last_row:
            raise language_conflict(stored, asked)
        batch.set_language(asked)
    elif not stored and (sample := list(islice(stream, LANGUAGE_SAMPLE))):
        batch.set_language(language_of(sample))
        return chain(sample, stream)
    return stream


def language_of(sample: Sequence[Sourced]) -> str:
    language = guess_language(f"{s.document.title} {s.document.text[:1000]}" for s in sample)
    notices.info("language: %s (a guess; --language sets it)", language)
    return language


def language_conflict(stored: str, asked: str) -> UsageError:
    return UsageError(
        f"the index's language is {stored}, not {asked}: to change it, export the "
        "documents and index them into a new folder"
    )


class _Sync:
    def __init__(self, batch: WriteTransaction, policy: Policy, dry_run: bool = False) -> None:
        self.changes = Changes()
        self._batch, self._policy, self._dry_run = batch, policy, dry_run
        self._unwritten: dict[str, Version] = {}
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
                self.changes.replaced += 1
                self._old_rows_met.add(version.row)
                arrivals[document.id] = Arrival(document, digest, origin, version.row)
        if self._dry_run:
            row = self._last_old_row + 1
            self._unwritten |= {id: Version(row, a.digest, a.origin) for id, a in arrivals.items()}
        else:
            self._batch.add(list(arrivals.values()))

    def prune(self, unreadable: set[str]) -> None:
        named, spared = inside(map(str, self._policy.prune)), inside(unreadable)
        gone = [
            row
            for row, origin in self._batch.origins()
            if row <= self._last_old_row
            and row not in self._old_rows_met
            and named(origin)
            and not spared(origin)
        ]
        check_pruning(len(gone), self._batch.before.totals.documents, self._policy)
        if not self._dry_run:
            self._batch.remove(np.array(gone, np.int64))
        self.changes.pruned = len(gone)

    def _met_again(self, sourced: Sourced, same: bool, first_origin: str) -> None:
        if same:
            self.changes.unchanged += 1
        else:
            self.changes.problems.append(clash(sourced, first_origin, self._policy))


def clash(sourced: Sourced, first_origin: str, policy: Policy) -> str:
    """What to report of a second, different document with an id, if the policy lets it pass."""
    where = f" in {Path(first_origin).name}" if first_origin else ""
    problem = f"{sourced.place}: a different document{where} has the id {sourced.document.id!r}"
    if not policy.skip_bad:
        raise InputError(
            f"{problem}: make the ids distinct, name another field with --id, "
            "or keep the first with --skip-bad"
        )
    return problem


def check_pruning(gone: int, held: int, policy: Policy) -> None:
    if gone > _MOST_PRUNED_UNASKED * held and not policy.prune_many:
        raise InputError(
            f"--prune would drop {gone:,} of the {held:,} documents, so nothing was "
            "changed: check the sources, and add --yes if that is right"
        )


def inside(paths: Iterable[str]) -> Callable[[str], bool]:
    """A test for being one of these paths, or under one of them."""
    prefixes = tuple(path.rstrip(os.sep) + os.sep for path in paths if path)
    return lambda origin: (origin + os.sep).startswith(prefixes)
