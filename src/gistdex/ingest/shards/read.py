"""The first step of a build: reading the sources into spools, as one reader would have."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from gistdex.formats.options import Reading
from gistdex.formats.reader import Reader
from gistdex.formats.tables.table import column_key
from gistdex.ingest.folders import PassedOver, Unreadable
from gistdex.ingest.shards.splits import InputSplit
from gistdex.ingest.shards.spool import write_spool
from gistdex.log_capture import Notice, captured_notices, repeat
from gistdex.progress import Progress
from gistdex.sharding.executor import Executor
from gistdex.sharding.layout import Layout


@dataclass(frozen=True)
class _Findings:
    """What a reader learns besides the documents."""

    types: dict[str, str]
    unreadable: list[Unreadable]
    passed_over: list[PassedOver]
    notices: list[Notice]


def spool_splits(
    splits: Mapping[Path, InputSplit],
    reading: Reading,
    known_types: Mapping[str, str],
    layout: Layout,
    executor: Executor,
    progress: Progress,
) -> tuple[dict[str, str], list[Unreadable], list[PassedOver]]:
    """Write each piece to its path. The first piece that has a field settles the field's type."""

    def spooled(paths: Sequence[Path], types: Mapping[str, str]) -> dict[Path, _Findings]:
        tasks = [partial(_spool, splits[path], path, reading, types, layout) for path in paths]
        return dict(zip(paths, executor.run(tasks, "Reading", progress), strict=True))

    found = spooled([path for path, split in splits.items() if split.travels], known_types)
    types = dict(known_types)
    misread = []
    for path, split in splits.items():
        if not split.travels:
            found[path] = _spool(split, path, reading, types, layout)
            types |= found[path].types
            continue
        settled = {column_key(name): (name, kind) for name, kind in types.items()}
        own = {n: kind for n, kind in found[path].types.items() if known_types.get(n) != kind}
        for name, kind in own.items():
            earlier = settled.get(column_key(name))
            if earlier is None or earlier == (name, known_types.get(name)):
                types[name] = kind
            elif earlier != (name, kind):
                misread.append(path)
    found |= spooled(list(dict.fromkeys(misread)), types)
    repeat(notice for path in splits for notice in found[path].notices)
    unreadable = [file for path in splits for file in found[path].unreadable]
    return types, unreadable, [file for path in splits for file in found[path].passed_over]


def _spool(
    split: InputSplit, path: Path, reading: Reading, types: Mapping[str, str], layout: Layout
) -> _Findings:
    reader = Reader(reading, types)
    with captured_notices() as captured:
        write_spool(path, split.read(reader), layout)
    return _Findings(reader.types, reader.unreadable, reader.passed_over, captured)
