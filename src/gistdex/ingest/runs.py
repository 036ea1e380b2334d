"""One run over sources, with the options that each source had the last time."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from gistdex.errors import UsageError
from gistdex.formats.options import Reading, Sources
from gistdex.formats.reader import existing
from gistdex.ingest.add import Policy
from gistdex.ingest.folders import Folder
from gistdex.ingest.origins import Input, checked_name, checked_prefix, origin_of
from gistdex.ingest.sync import Changes
from gistdex.progress import Progress, notices

if TYPE_CHECKING:
    from gistdex.backend import Backend

Globs = str | Sequence[str] | None


@dataclass(frozen=True)
class SourceOptions:
    """None leaves each as it was for the source."""

    name: str | None = None
    prefix: str | None = None
    include: Globs = None
    exclude: Globs = None
    ignore: bool | None = None

    def given(self) -> dict[str, Any]:
        options = {
            "prefix": self.prefix and checked_prefix(self.prefix),
            "include": _globs(self.include),
            "exclude": _globs(self.exclude),
            "ignore": self.ignore,
        }
        return {name: value for name, value in options.items() if value is not None}


def inputs_of(backend: "Backend", sources: Sources, options: SourceOptions) -> list[Input]:
    inputs = existing(sources)
    if options.name is not None:
        if len(inputs) != 1:
            raise UsageError("a source is one file or folder: give one path with its name")
        id = inputs[0].id.rpartition("/")[2]
        inputs = [replace(inputs[0], name=checked_name(options.name), id=id)]
    stored = backend.root.settings().sources
    return [_with_options(one, stored.get(one.name, {}), options.given()) for one in inputs]


def index_inputs(
    backend: "Backend",
    inputs: Sequence[Input],
    reading: Reading,
    policy: Policy,
    prune: bool,
    progress: Progress,
) -> Changes:
    if prune and not all(source.name for source in inputs):
        raise UsageError("--prune cannot tell what has gone from standard input: name files")
    if any(source.only != ("",) for source in inputs):
        edition = reading.over(Reading.from_dict(backend.root.settings().reading)).rules
        inputs = [source for one in inputs if (source := _admitted(one, edition)).only]
        if not inputs:  # Not even a write, since the index may lie in a folder that is followed.
            return Changes()
    policy = replace(
        policy,
        prune=[origin_of(one.name, path) for one in inputs for path in one.only] if prune else [],
        sources={one.name: _remembered(one) for one in inputs if one.name},
    )
    changes = backend.index(inputs, reading, policy, progress)
    _tell_of_overwriting(changes, [source.name or "standard input" for source in inputs], policy)
    return changes


def add_records(
    backend: "Backend",
    records: Any,
    options: SourceOptions,
    reading: Reading,
    policy: Policy,
    progress: Progress,
) -> Changes:
    name = "" if options.name is None else checked_name(options.name)
    source = _with_options(
        Input("", name, ""), backend.root.settings().sources.get(name, {}), options.given()
    )
    policy = replace(policy, sources={name: _remembered(source)} if name else {})
    changes = backend.add(
        lambda r: r.records(records, name, source.prefix), reading, policy, progress
    )
    if name:  # Records with no source are the usual way to correct a document.
        _tell_of_overwriting(changes, [name], policy)
    return changes


def _admitted(source: Input, edition: int) -> Input:
    folder = Folder(source, edition)
    return replace(source, only=tuple(p for p in source.only if not p or folder.admits(p)))


def _with_options(source: Input, stored: dict[str, Any], given: dict[str, Any]) -> Input:
    options = stored | given
    if stored.get("prefix") and stored["prefix"] != options["prefix"]:
        notices.warning(
            "%s had the prefix %r: its documents with those ids stay until --prune drops them",
            source.name,
            stored["prefix"],
        )
    options |= {name: tuple(options.get(name, ())) for name in ("include", "exclude")}
    return replace(source, **options)


def _remembered(source: Input) -> dict[str, Any]:
    options = {"prefix": source.prefix, "include": source.include, "exclude": source.exclude}
    options = {name: value for name, value in options.items() if value}
    return options if source.ignore is None else {**options, "ignore": source.ignore}


def _globs(given: Globs) -> tuple[str, ...] | None:
    if given is None:
        return None
    globs = [given] if isinstance(given, str) else given
    return tuple(glob.replace(os.sep, "/") for glob in map(os.fspath, globs) if glob.strip())


def _tell_of_overwriting(changes: Changes, names: Sequence[str], policy: Policy) -> None:
    for other, count in changes.overwritten.items():
        notices.warning(
            "%s %s %s from %s with the same %s: to keep both, index each with its own --prefix",
            " or ".join(names) if len(names) <= 3 else f"{len(names):,} sources",
            "would replace" if policy.dry_run else "replaced",
            "1 document" if count == 1 else f"{count:,} documents",
            other,
            "id" if count == 1 else "ids",
        )
