"""Carrying out a plan on shards, in three steps whose tasks run side by side.

Workers read the files into spools, each shard's changes are tried, and each shard takes its
documents as one batch. Bad input stops the first two, which change nothing. If the third is cut
short, the same call finds the finished shards unchanged, and builds the rest.
"""

import fnmatch
import os
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import chain, count, islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import orjson

from gistdex._util.files import replacing
from gistdex._util.progress import Notice, captured_notices, repeat, silent
from gistdex.document import packed, storable_id, unpacked
from gistdex.formats.reader import Sourced
from gistdex.formats.tables.table import column_key
from gistdex.ingest.changes import Changes
from gistdex.ingest.loading import Loader
from gistdex.ingest.plan import Plan, Split
from gistdex.ingest.reading import Findings
from gistdex.ingest.reanalyse import LANGUAGE_SAMPLE, first_guess
from gistdex.ingest.recording import record_end, record_start, summed_up
from gistdex.ingest.spreading import Spreader
from gistdex.ingest.staging import Outcome
from gistdex.store.layout import Layout
from gistdex.store.settings import Settings
from gistdex.store.store import Store

_MOST_FILES, _MOST_BYTES = 1_000, 16_000_000
"""The limits of the split that one task reads."""

_Spooled = tuple[Findings, list[Notice]]


def load_shards(shards: Spreader, plan: Plan, told: set[str]) -> Changes:
    """The caller holds the lock."""
    root, layout, executor, progress = shards.root, shards.layout, shards.executor, shards.progress
    settings, outcome = root.settings(), Outcome()
    with _spool_folder(layout) as folder:
        splits = chain.from_iterable(map(_divided, plan.splits))
        spools = {folder / f"{i}.spool": split for i, split in enumerate(splits)}
        findings = _read(shards, spools, plan, told)
        loads = {
            n: partial(_load, layout, n, list(spools), plan.for_shard(layout.holder(n)), findings)
            for n in (() if plan.is_idle else layout.numbers)
        }
        # These are the counts to report, since a load that is run again finds all unchanged.
        tasks = {n: partial(load, is_trial=True) for n, load in loads.items()}
        trials = dict(zip(loads, executor.on_shards(tasks, "Comparing", progress), strict=True))
        for trial in trials.values():
            outcome.extend(trial)
        changes = summed_up(plan, findings, outcome)
        if plan.policy.dry_run:
            return changes
        if spools and not settings.language:
            (guess,) = executor.run([partial(_guess_language, layout, list(spools), settings)])
            replace(shards, progress=silent).change_analysis(guess)
        has_new_types = findings.types != settings.types
        if due := {n: loads[n] for n, trial in trials.items() if has_new_types or trial.writes}:
            with root.write() as batch:
                record_start(batch, plan, findings, outcome)
            executor.on_shards(due, "Indexing", progress)
        with root.write() as batch:
            record_end(batch, plan, findings, outcome)
    return changes


def _load(
    layout: Layout,
    number: int,
    spools: Sequence[Path],
    plan: Plan,
    findings: Findings,
    store: Store,
    is_trial: bool = False,
) -> Outcome:
    """Load one shard with its part of the spools."""
    plan = replace(plan, policy=replace(plan.policy, dry_run=is_trial))
    with captured_notices() if is_trial else nullcontext(), store.write() as batch:
        loader = Loader(batch, plan, layout.holder(number))
        loader.take(_read_spools(spools, number), silent)
        batch.update_settings(reading=plan.reading.to_dict(), types=findings.types)
        outcome = loader.finish(findings)
    return outcome if is_trial else Outcome()


def _guess_language(layout: Layout, spools: Sequence[Path], settings: Settings) -> dict[str, Any]:
    everything = chain.from_iterable(_read_spools(spools, n) for n in layout.numbers)
    return first_guess(settings, list(islice(everything, LANGUAGE_SAMPLE)), set())


def _divided(split: Split) -> Iterator[Split]:
    """Parts of a split that workers can read side by side."""
    if not split.is_portable:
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


def _read(shards: Spreader, splits: Mapping[Path, Split], plan: Plan, told: set[str]) -> Findings:
    """Write each split to its path. As with one reader, the first to have a field types it."""
    spool = partial(_spool, shards.layout, plan.shared_ids)

    def spooled(paths: Sequence[Path], types: dict[str, str]) -> dict[Path, _Spooled]:
        tasks = [partial(spool, splits[path], path, types) for path in paths]
        results = shards.executor.run(tasks, "Reading", shards.progress) if tasks else []
        return dict(zip(paths, results, strict=True))

    found = spooled([path for path, split in splits.items() if split.is_portable], plan.types)
    types, misread = dict(plan.types), []
    for path, split in splits.items():
        if not split.is_portable:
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
    layout: Layout,
    shared_ids: dict[str, set[str]] | None,
    split: Split,
    path: Path,
    types: dict[str, str],
) -> _Spooled:
    findings = Findings(types)
    with captured_notices() as captured:
        _write_spool(path, findings.read(split, shared_ids), layout)
    return findings, captured


@contextmanager
def _spool_folder(layout: Layout) -> Iterator[Path]:
    """A folder with a new name, since the tasks of a client that died may still be writing."""
    spools = layout.shards_folder / "spools"
    shutil.rmtree(spools, ignore_errors=True)
    (folder := spools / os.urandom(8).hex()).mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(spools, ignore_errors=True)


# Documents on their way from the worker that read them to the workers that build their shards.
#
# A spool is a zip archive, whose member ``3/0`` is the first block of JSON Lines for shard 3. So a
# shard reads only its own documents, and a split is one file however many shards there are.


_BLOCK_BYTES = 8_000_000


def _write_spool(path: Path, stream: Iterator[Sourced], layout: Layout) -> None:
    with replacing(path) as draft, ZipFile(draft, "w") as archive:
        for block in count():
            parts, size = defaultdict[int, bytearray](bytearray), 0
            while size < _BLOCK_BYTES and (one := next(stream, None)):
                record = packed(one.document), one.origin, storable_id(one.place), one.table
                line = orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)
                parts[layout.number_of(one.document.id)] += line
                size += len(line)
            if not parts:
                return
            for number, lines in parts.items():
                archive.writestr(f"{number}/{block}", lines)


def _read_spools(paths: Iterable[Path], number: int) -> Iterator[Sourced]:
    """One shard's documents, in the order in which they were read."""
    for path in paths:
        with ZipFile(path) as archive:
            for name in fnmatch.filter(archive.namelist(), f"{number}/*"):
                for document, *others in map(orjson.loads, archive.read(name).splitlines()):
                    yield Sourced(unpacked(document), *others)
