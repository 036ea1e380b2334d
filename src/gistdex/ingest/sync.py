"""One run of `index` or `add`: planning it, loading the documents, and writing the ledger."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any, Protocol

from gistdex._util.files import FilePath
from gistdex._util.progress import Progress
from gistdex.errors import GistdexError, UsageError
from gistdex.formats.options import Reading
from gistdex.formats.reader import Sourced
from gistdex.ingest.changes import Changes
from gistdex.ingest.earlier_formats import enter_sources
from gistdex.ingest.loading import Loader, SharedIdsError
from gistdex.ingest.moving import copy_work
from gistdex.ingest.plan import Plan, Records, Split
from gistdex.ingest.planning import Planner
from gistdex.ingest.reading import Findings
from gistdex.ingest.reanalyse import LANGUAGE_SAMPLE, first_guess
from gistdex.ingest.recording import record_end, summed_up
from gistdex.ingest.scanning import Named, Request
from gistdex.ingest.sources import SourceRecord, is_pipe, name_of
from gistdex.store.sqlite.ledger import origin_of
from gistdex.store.store import Store
from gistdex.store.whole import WholeIndex, WholeSnapshot

MakePlan = Callable[[WholeSnapshot], Plan]


class Target(WholeIndex, Protocol):
    def load(self, make_plan: MakePlan, told: set[str], progress: Progress) -> Changes:
        """Make a plan and carry it out, under one lock. `told` has the topics of notices given."""


def sync_paths(
    target: Target, paths: Sequence[FilePath | Named] | None, request: Request, progress: Progress
) -> Changes:
    """Bring the index into step with these paths or, with none, all the sources that have one.

    Unless the request has a `home`, that is the working folder, if it holds the index.
    """
    with suppress(OSError):  # The index may have moved, or the working folder be closed to us.
        if not request.home and (parent := target.root.folder.parent).samefile("."):
            request = replace(request, home=name_of(parent))
    if paths is None:
        if request.options or request.policy.replace or request.reading != Reading():
            raise UsageError("each source keeps its own options: name the one that these are for")
        request = replace(request, policy=replace(request.policy, is_routine=True))
    unnamed = [path for path in paths or () if not isinstance(path, Named)]
    if request.policy.prune and any(map(is_pipe, unnamed)):
        raise UsageError("--prune cannot tell what has gone from standard input: name files")
    enter_sources(target)
    plans: list[Plan] = []

    def make_plan(whole: WholeSnapshot) -> Plan:
        plan, with_defaults = _start(whole, request, sets_defaults=bool(unnamed))
        Planner(whole, plan, with_defaults).plan(paths, survey=bool(plans))
        plans.append(plan)
        return plan

    told: set[str] = set()
    try:
        changes = target.load(make_plan, told, progress)
    except SharedIdsError:  # Few tables share ids, so only a second plan reads them to find out.
        changes = target.load(make_plan, told, progress)
    copy_work(target, plans[-1])
    return changes


def add_records(
    target: Target, records: Any, name: str | None, request: Request, progress: Progress
) -> Changes:
    """Add records. With a name they join that source, whose other documents stay."""

    def make_plan(whole: WholeSnapshot) -> Plan:
        plan, with_defaults = _start(whole, request, sets_defaults=name is None)
        source = SourceRecord("") if name is None else SourceRecord("").named(name)
        stored = whole.root.ledger.source(source.name)
        before = SourceRecord.from_dict(source.name, stored) if stored else None
        source = with_defaults.applied_to(before or source, before)
        if before and source.prefix != before.prefix:
            raise UsageError(
                f"another prefix would double the documents of {name}: choose another source name"
            )
        if source.name:
            plan.sources[source.name] = source
        plan.aside = plan.stored_aside = whole.root.ledger.aside(source.name)
        given = Records(records, origin_of(source.name), source.prefix)
        plan.splits = [Split(source.reading, [], given)]
        return plan

    enter_sources(target)
    return target.load(make_plan, set(), progress)


def load_store(store: Store, make_plan: MakePlan, told: set[str], progress: Progress) -> Changes:
    """`Target.load` for a plain index. It is one transaction."""
    try:
        with store.write(progress) as batch:
            plan = make_plan(WholeSnapshot.of_plain(batch.before))
            findings = Findings(plan.types)
            splits = (findings.read(split, plan.shared_ids, told) for split in plan.splits)
            stream = _guarded(chain.from_iterable(splits))
            if not (plan.policy.dry_run or batch.settings.language):
                sample = list(islice(stream, LANGUAGE_SAMPLE))
                batch.update_settings(**first_guess(batch.settings, sample, told))
                stream = chain(sample, stream)
            loader = Loader(batch, plan)
            loader.take(stream, progress)
            outcome = loader.finish(findings)
            changes = summed_up(plan, findings, outcome)
            if not plan.policy.dry_run:
                record_end(batch, plan, findings, outcome)
    except _CallerError as error:
        raise error.args[0] from None
    return changes


def _start(whole: WholeSnapshot, request: Request, sets_defaults: bool) -> tuple[Plan, Request]:
    """An empty plan, and the request with the index's present defaults."""
    settings = whole.root.settings
    defaults = Reading.from_dict(settings.reading)
    reading = (request.reading if sets_defaults else Reading()).over(defaults)
    return Plan(request.policy, reading, settings.types), replace(request, defaults=defaults)


class _CallerError(GistdexError):
    """Carries an error of the caller's iterator past the store, which would take it for its own."""


def _guarded(stream: Iterable[Sourced]) -> Iterator[Sourced]:
    try:
        yield from stream
    except Exception as error:
        raise _CallerError(error) from error
