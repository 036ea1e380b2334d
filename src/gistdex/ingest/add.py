"""Bringing the index into step with a stream of documents."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

from gistdex.errors import GistdexError
from gistdex.formats.options import Reading
from gistdex.formats.reader import Read, Reader, Sourced
from gistdex.ingest.reanalyse import LANGUAGE_SAMPLE, first_guess
from gistdex.ingest.sync import Changes, Sync
from gistdex.progress import Progress
from gistdex.store.parse_cache import ParseCache
from gistdex.store.settings import Settings
from gistdex.store.store import Store
from gistdex.store.transaction import WriteTransaction

# Small chunks stay in the processor's cache, and are gone before the garbage collector ages them.
_DOCUMENTS_IN_A_CHUNK, _CHARACTERS_IN_A_CHUNK = 1_000, 8_000_000


@dataclass(frozen=True)
class Policy:
    skip_bad: bool = False
    """Keep the first of two different documents with one id, and do not fail."""
    prune: Sequence[str] = ()
    """Drop the documents that have one of these origins, and that this run does not meet."""
    prune_many: bool = False
    dry_run: bool = False
    """Count the changes, or raise the error, and write nothing."""
    sources: Mapping[str, dict[str, Any]] = field(default_factory=dict)
    """By name, the options to remember for each source of the run."""
    remembers_reading: bool = True


class _CallerError(GistdexError):
    """Carries an error of the caller's iterator past the store, which would take it for its own."""


def add_documents(
    store: Store,
    read: Read,
    reading: Reading,
    policy: Policy,
    progress: Progress,
) -> Changes:
    """One batch. `read` is given a reader whose options are `reading` over the stored ones."""
    try:
        with store.write() as batch:
            reading, reader = stored_reader(batch.before.settings, reading)
            reader.parse_cache = parses = ParseCache(batch)
            stream = _guarded(read(reader))
            if not (policy.dry_run or batch.settings.language):
                sample = list(islice(stream, LANGUAGE_SAMPLE))
                batch.update_settings(**first_guess(batch.settings, sample))
                stream = chain(sample, stream)
            sync = Sync(batch, policy.skip_bad, policy.dry_run)
            for chunk in _chunks(stream, progress):
                sync.take(chunk)
            sync.flush()
            if policy.prune:
                sync.prune(policy.prune, reader.unreadable, policy.prune_many)
            if not policy.dry_run:
                parses.finish()
                _remember(batch, reading, reader.types, policy)
    except _CallerError as error:
        raise error.args[0] from None
    return Changes.total([sync.changes], reader.unreadable, reader.passed_over)


def _remember(
    batch: WriteTransaction, reading: Reading, types: dict[str, str], policy: Policy
) -> None:
    if not policy.remembers_reading:
        reading = Reading(edition=reading.rules).over(Reading.from_dict(batch.settings.reading))
    sources = {
        name: own for name, own in {**batch.settings.sources, **policy.sources}.items() if own
    }
    batch.update_settings(reading=reading.to_dict(), types=types, sources=sources)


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
