"""Carrying out a plan on shards, in three steps whose tasks run side by side.

Workers read the files into spools, each shard's changes are tried, and each shard takes its
documents as one batch. Bad input stops the first two, which change nothing. If the third is cut
short, the same call finds the finished shards unchanged, and builds the rest.
"""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
import orjson

from gistdex._util.files import replacing
from gistdex._util.progress import Notice, Progress, captured_notices, repeat, silent
from gistdex.document import packed, storable_id, unpacked
from gistdex.formats.reader import Sourced
from gistdex.formats.tables.table import column_key
from gistdex.ingest.changes import Changes
from gistdex.ingest.loading import Loader, Outcome
from gistdex.ingest.plan import Plan, Split
from gistdex.ingest.reading import Findings
from gistdex.ingest.reanalyse import LANGUAGE_SAMPLE, first_guess
from gistdex.ingest.recording import record_end, record_start, summed_up
from gistdex.store.settings import Settings
from gistdex.store.store import Store

if TYPE_CHECKING:
    from gistdex.ingest.executor import Executor
    from gistdex.store.layout import Layout


_MOST_FILES, _MOST_BYTES = 1_000, 16_000_000
"""The limits of the split that one task reads."""


def load_shards(
    root: Store,
    layout: "Layout",
    executor: "Executor",
    plan: Plan,
    change_analysis: Callable[[Mapping[str, Any]], None],
    told: set[str],
    progress: Progress,
) -> Changes:
    """The caller holds the lock."""
    settings, outcome = root.settings(), Outcome()
    with _spool_folder(layout) as folder:
        splits = chain.from_iterable(map(_divided, plan.splits))
        spools = {folder / f"{i}.spool": split for i, split in enumerate(splits)}
        findings = _read(spools, plan, layout, executor, told, progress)
        loads = {
            number: _Load(
                layout, number, list(spools), plan.for_shard(_holder(layout, number)), findings
            )
            for number in (() if plan.is_idle else layout.numbers)
        }
        # These are the counts to report, since a load that is run again finds all unchanged.
        trials = executor.on_shards(
            {n: load.trial for n, load in loads.items()}, "Comparing", progress
        )
        for trial in trials:
            outcome.extend(trial)
        changes = summed_up(plan, findings, outcome)
        if plan.policy.dry_run:
            return changes
        if spools and not settings.language:
            (guess,) = executor.run([partial(_guess_language, layout, list(spools), settings)])
            change_analysis(guess)
        is_news = findings.types != settings.types
        due = {
            n: loads[n].run
            for n, trial in zip(loads, trials, strict=True)
            if is_news or trial.writes
        }
        if due:
            with root.write() as batch:
                record_start(batch, plan, findings, outcome)
            executor.on_shards(due, "Indexing", progress)
        with root.write() as batch:
            record_end(batch, plan, findings, outcome)
    return changes


@dataclass(frozen=True)
class _Load:
    """What one shard does with its part of the spools."""

    layout: "Layout"
    number: int
    spools: Sequence[Path]
    plan: Plan
    findings: Findings

    def trial(self, store: Store) -> Outcome:
        with captured_notices():
            return self._load(
                store, replace(self.plan, policy=replace(self.plan.policy, dry_run=True))
            )

    def run(self, store: Store) -> None:
        self._load(store, self.plan)

    def _load(self, store: Store, plan: Plan) -> Outcome:
        with store.write() as batch:
            loader = Loader(batch, plan, _holder(self.layout, self.number))
            loader.take(read_spools(self.spools, self.number, self.layout), silent)
            if not plan.policy.dry_run:
                batch.update_settings(reading=plan.reading.to_dict(), types=self.findings.types)
            return loader.finish(self.findings)


def _holder(layout: "Layout", number: int) -> Callable[[str], bool]:
    return lambda id: layout.number_of(id) == number


def _guess_language(layout: "Layout", spools: Sequence[Path], settings: Settings) -> dict[str, Any]:
    everything = chain.from_iterable(read_spools(spools, n, layout) for n in layout.numbers)
    return first_guess(settings, list(islice(everything, LANGUAGE_SAMPLE)), set())


def _divided(split: Split) -> Iterator[Split]:
    """Parts of a split that workers can read side by side."""
    if not split.travels:
        yield split
        return
    files, size = [], 0
    for file in split.files:
        files.append(replace(file, location=os.path.abspath(file.location)))  # noqa: PTH100
        size += file.status.st_size if file.status else 0
        if len(files) >= _MOST_FILES or size >= _MOST_BYTES:
            yield Split(split.reading, files)
            files, size = [], 0
    if files:
        yield Split(split.reading, files)


def _read(
    splits: Mapping[Path, Split],
    plan: Plan,
    layout: "Layout",
    executor: "Executor",
    told: set[str],
    progress: Progress,
) -> Findings:
    """Write each split to its path. As with one reader, the first to have a field types it."""
    spool = partial(_spool, layout, plan.shared_ids)

    def spooled(
        paths: Sequence[Path], types: dict[str, str]
    ) -> dict[Path, tuple[Findings, list[Notice]]]:
        tasks = [partial(spool, splits[path], path, types) for path in paths]
        return (
            dict(zip(paths, executor.run(tasks, "Reading", progress), strict=True)) if tasks else {}
        )

    found = spooled([path for path, split in splits.items() if split.travels], plan.types)
    types, misread = dict(plan.types), []
    for path, split in splits.items():
        if not split.travels:
            found[path] = spool(split, path, types)
            types |= found[path][0].types
            continue
        settled = {column_key(name): (name, kind) for name, kind in types.items()}
        own = {n: kind for n, kind in found[path][0].types.items() if plan.types.get(n) != kind}
        for name, kind in own.items():
            earlier = settled.get(column_key(name))
            if earlier is None or earlier == (name, plan.types.get(name)):
                types[name] = kind
            elif earlier != (name, kind):
                misread.append(path)
    found |= spooled(list(dict.fromkeys(misread)), types)
    findings = Findings(types)
    for path in splits:
        findings.extend(found[path][0])
        repeat(found[path][1], told)
    return findings


def _spool(
    layout: "Layout",
    shared_ids: dict[str, set[str]] | None,
    split: Split,
    path: Path,
    types: dict[str, str],
) -> tuple[Findings, list[Notice]]:
    findings = Findings(types)
    with captured_notices() as captured:
        write_spool(path, findings.read(split, shared_ids), layout)
    return findings, captured


@contextmanager
def _spool_folder(layout: "Layout") -> Iterator[Path]:
    """A new name each time, since the tasks of a client that died may still be writing."""
    spools = layout.shards_folder / "spools"
    shutil.rmtree(spools, ignore_errors=True)
    (folder := spools / os.urandom(8).hex()).mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(spools, ignore_errors=True)


# Documents on their way from the worker that read them to the workers that build their shards.
#
# A spool is a file of blocks. A block starts with where each shard's part of it ends, so a shard
# reads only its own documents, and there is one file for each piece however many shards there are.


_BLOCK_BYTES = 8_000_000
_OFFSET = np.dtype("<i8")


def write_spool(path: Path, stream: Iterable[Sourced], layout: "Layout") -> None:
    parts, size = [bytearray() for _ in layout.numbers], 0
    with replacing(path) as draft, draft.open("wb") as file:
        for document, origin, place, table in stream:
            record = packed(document), origin, storable_id(place), table
            line = orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)
            parts[layout.number_of(document.id)] += line
            if (size := size + len(line)) >= _BLOCK_BYTES:
                _write_block(file, parts)
                size = 0
        _write_block(file, parts)


def read_spools(paths: Iterable[Path], number: int, layout: "Layout") -> Iterator[Sourced]:
    """One shard's documents, in the order in which they were read."""
    for path in paths:
        with path.open("rb") as file:
            while head := file.read(_OFFSET.itemsize * (layout.count + 1)):
                offsets = (file.tell() + np.frombuffer(head, _OFFSET)).tolist()
                file.seek(offsets[number])
                lines = file.read(offsets[number + 1] - offsets[number]).splitlines()
                yield from map(_sourced, lines)
                file.seek(offsets[-1])


def _write_block(file: BinaryIO, parts: list[bytearray]) -> None:
    file.write(np.cumsum([0, *map(len, parts)], dtype=_OFFSET).tobytes())
    for part in parts:
        file.write(part)
        part.clear()


def _sourced(line: bytes) -> Sourced:
    document, *others = orjson.loads(line)
    return Sourced(unpacked(document), *others)
