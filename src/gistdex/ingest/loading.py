"""Deciding what becomes of each document that a run reads or misses, and who may own its id."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from gistdex._util.arrays import chunks
from gistdex._util.progress import Progress
from gistdex.errors import GistdexError, InputError
from gistdex.formats.reader import Sourced
from gistdex.formats.secrets import without_secrets
from gistdex.ingest.plan import Plan, document_in, fingerprint, source_digest
from gistdex.ingest.reading import Findings
from gistdex.ingest.sources import NO_SOURCE, is_row
from gistdex.ingest.staging import Outcome, Stage
from gistdex.store.annotations import has_work, without
from gistdex.store.sqlite.documents import Version
from gistdex.store.sqlite.ledger import Aside, path_of, shown, source_of
from gistdex.store.transaction import CHUNK, Arrival, WriteTransaction, digest_of

_CHARACTERS_IN_A_CHUNK = 8_000_000


class SharedIdsError(GistdexError):
    """Two tables of a source use one id, so the run has to be planned again with that in mind."""


class Loader:
    """Tells whether each document is new, changed, back, as it was, or another source's.

    `holds` tells which ids belong in this store.
    """

    def __init__(
        self, batch: WriteTransaction, plan: Plan, holds: Callable[[str], bool] = lambda _: True
    ) -> None:
        self._plan, self._policy, self._holds = plan, plan.policy, holds
        self._stage = Stage(batch, plan)
        self._outcome, self._changes = self._stage.outcome, self._stage.outcome.changes
        self._places = {name: place for place, name in enumerate(plan.sources)}
        self._aside_ids = {(source_of(origin), id) for origin, id in plan.aside}
        self._met: set[int] = set()
        """The old rows whose documents have come again."""
        self._twins: dict[int, tuple[str, dict[str, Any]]] = {}
        """For an old row, the origin and the derived fields of an equal row in another table."""
        self._claims: list[tuple[Sourced, Version]] = []
        """Documents whose ids another source has, and may give up when it is pruned."""

    def take(self, stream: Iterable[Sourced], progress: Progress) -> None:
        for chunk in _chunks(stream, progress):
            stored = self._stage.rows.versions_of([sourced.document.id for sourced in chunk])
            for sourced in chunk:
                self._decide(sourced, self._stage.current(sourced.document.id, stored))
            self._stage.write()

    def finish(self, findings: Findings) -> Outcome:
        """Deal with the stored documents that did not come again."""
        self._sweep(findings)
        for sourced, version in self._claims:
            if self._stage.current(version.id):
                self._refuse_clash(sourced, version)
            else:
                self._decide(sourced, None)
        self._restore_unread(findings)
        self._redate()
        return self._stage.finish()

    # A document has come

    def _decide(self, sourced: Sourced, version: Version | None) -> None:
        new = Arrival(sourced.document, digest_of(sourced.document), sourced.origin)
        if version is None:
            self._count_arriving(self._admit(sourced, new))
        elif version.row > self._stage.last_old_row or version.row in self._met:
            self._meet_again(sourced, new, version)
        elif not new.origin:
            self._replace_by_id(new, version)
        elif source_of(new.origin) != source_of(version.origin):
            self._contest(sourced, new, version)
        elif new.origin != version.origin:
            self._take_from_sibling(sourced, new, version)
        else:
            self._renew(new, version)

    def _admit(self, sourced: Sourced, new: Arrival) -> Aside | None:
        """No document has its id. If it was set aside, it gets its annotations back."""
        key = new.origin, new.document.id
        if entry := self._plan.aside.get(key):
            self._outcome.returned.add(key)
            new = new._replace(annotations=without(entry.annotations, "replaces"))
        elif self._aside_ids and sourced.table and (source_of(key[0]), key[1]) in self._aside_ids:
            self._require_survey()
        self._stage.add(new)
        return entry

    def _renew(self, new: Arrival, version: Version) -> None:
        """Its source has given it before."""
        self._met.add(version.row)
        if new.digest == source_digest(version):
            self._changes.unchanged += 1
            self._stage.refresh(version, new.origin, new.document.derived)
            return
        if version.row in self._twins:
            self._require_survey()
        kept = without(version.annotations, "replaces")
        if self._has_earlier_update(version):
            own = without_secrets(self._stage.document(version))
            if own != new.document:
                kept["replaces"] = new.digest.hex()
                new = Arrival(own, digest_of(own), new.origin)
        self._stage.replace(version, new._replace(annotations=kept))

    def _has_earlier_update(self, version: Version) -> bool:
        """Whether the stored document was replaced after its file was last written.

        Before format 4 an update was not stored apart, and only these times tell of it.
        """
        if not (written := self._plan.old_times.get(version.origin)):
            return False
        (arrived,) = self._stage.rows.arrival_times(np.array([version.row]))
        return arrived > max(written, version.annotations["first_indexed"])

    def _replace_by_id(self, new: Arrival, version: Version) -> None:
        """A document with no source replaces any other, which still belongs to its source."""
        self._met.add(version.row)
        if new.digest == version.digest and "update" not in version.annotations:
            self._changes.unchanged += 1
            return
        kept = without(version.annotations, "update", "replaces")
        if version.origin and new.digest != source_digest(version):
            kept["replaces"] = source_digest(version).hex()
        self._stage.replace(version, new._replace(origin=version.origin, annotations=kept))

    def _take_from_sibling(self, sourced: Sourced, new: Arrival, version: Version) -> None:
        """Another file of its source has given its id before."""
        if new.digest == source_digest(version):
            self._changes.unchanged += 1
            twin = new.origin, new.document.derived
            if self._twins.setdefault(version.row, twin)[0] != new.origin:
                self._outcome.sharing_ids.add(new.origin)
            return
        is_file = bool(path_of(new.origin))
        if is_file and sourced.table:
            self._require_survey()
        is_free = version.origin in self._plan.gone or version.origin in self._plan.file_ids
        if is_free or not is_file:
            self._renew(new, version)
        else:
            self._refuse_repeated_id(sourced, version)

    def _meet_again(self, sourced: Sourced, new: Arrival, first: Version) -> None:
        """This run has brought its id already."""
        if new.origin and first.origin and source_of(new.origin) != source_of(first.origin):
            self._contest(sourced, new, first)
        elif new.digest in (first.digest, source_digest(first)):
            self._changes.unchanged += 1
            if new.origin != first.origin:
                self._outcome.sharing_ids.add(new.origin)
        else:
            file = self._plan.file_ids.get(new.origin)
            if file and (new.origin != first.origin or sourced.table not in ("", file)):
                self._require_survey()
            self._refuse_repeated_id(sourced, first)

    def _contest(self, sourced: Sourced, new: Arrival, version: Version) -> None:
        """Another source has its id."""
        outcome, policy, key = self._outcome, self._policy, (new.origin, version.id)
        source, owner = source_of(new.origin), source_of(version.origin)
        is_outranked = self._places.get(owner, -1) > self._places[source]
        if version.origin in self._plan.gone:
            self._stage.set_aside([version])
            self._count_leaving(1)
            self._count_arriving(self._admit(sourced, new))
        elif not (owner or policy.replace) and new.digest == version.digest:
            self._changes.unchanged += 1  # It stays the user's own, so the file cannot remove it.
            outcome.incomplete.add(new.origin)
        elif policy.replace and not owner and self._has_same_text(version, new):
            self._met.add(version.row)
            self._stage.replace(version, new._replace(annotations=version.annotations))
        elif policy.replace and not is_outranked:
            self._take_over(sourced, new, version)
        elif policy.replace or (policy.is_routine and key in self._plan.aside):
            outcome.incomplete.add(new.origin)
            outcome.shut_out[source] += 1
            if key not in self._plan.aside:
                outcome.left[key] = Aside({}, 0, "")
        elif policy.prune and version.origin in self._plan.file_ids:
            self._claims.append((sourced, version))
        else:
            self._refuse_clash(sourced, version)

    def _take_over(self, sourced: Sourced, new: Arrival, version: Version) -> None:
        """Set another source's document aside. One with the same text gets a copy of its work."""
        overwritten, owner = self._changes.overwritten, source_of(version.origin) or NO_SOURCE
        overwritten[owner] = overwritten.get(owner, 0) + 1
        self._outcome.incomplete.add(version.origin)
        is_first_visit = (new.origin, version.id) not in self._plan.aside
        if is_first_visit and has_work(version.annotations) and self._has_same_text(version, new):
            new = new._replace(annotations=without(version.annotations, "replaces"))
            self._outcome.handed_on.add((version.origin, version.id))
        self._stage.set_aside([version])
        self._admit(sourced, new)
        self._changes.replaced += 1

    def _has_same_text(self, version: Version, new: Arrival) -> bool:
        return fingerprint(self._stage.document(version)) == fingerprint(new.document)

    def _refuse_clash(self, sourced: Sourced, version: Version) -> None:
        """Raise an error or, where one source must not hold up the others, report the clash."""
        source = source_of(sourced.origin)
        owner = source_of(version.origin) or "a document that was added with no source"
        problem = f"{sourced.place}: the id {version.id!r} of {source} belongs to {owner}"
        remedy = "give this source a --prefix to keep both, or --replace to let it take the ids"
        if not (self._policy.skip_bad or self._policy.is_routine):
            raise InputError(f"{problem}, so nothing was changed: {remedy}")
        self._report(sourced.origin, f"{problem}: {remedy}")

    def _refuse_repeated_id(self, sourced: Sourced, first: Version) -> None:
        """One table, or one call, has two different documents under one id. The first is kept."""
        if self._policy.is_cache:
            id = f"{first.id}~{digest_of(sourced.document).hex()[:8]}"
            second = sourced._replace(document=replace(sourced.document, id=id))
            self._decide(second, self._stage.current(id))
            return
        where = f" in {shown(first.origin)}" if first.origin else ""
        problem = f"{sourced.place}: a different document{where} has the id {first.id!r}"
        if not (self._policy.skip_bad or path_of(sourced.origin)):
            raise InputError(
                f"{problem}: make the ids distinct, name another field with --id, "
                "or keep the first with --skip-bad"
            )
        self._report(sourced.origin, problem)

    def _require_survey(self) -> None:
        if self._plan.shared_ids is None:
            raise SharedIdsError

    # A document has not come

    def _sweep(self, findings: Findings) -> None:
        plan, stage = self._plan, self._stage
        unread = {one.entry.id: one for one in findings.omitted if one.cause != "excluded"}
        in_doubt = findings.in_doubt
        if self._policy.is_cache:
            unread, in_doubt = {}, set()
        origins = (plan.file_ids.keys() - in_doubt) | plan.gone
        rows = set(stage.rows.from_origins(origins).tolist()) - self._met - stage.removed
        for part in chunks(np.array(sorted(rows), np.int64)):
            leaving = []
            for stored in stage.rows.versions(part):
                if stored.row in self._twins:
                    stage.refresh(stored, *self._twins.pop(stored.row))
                elif omitted := unread.get(stored.id):
                    self._report(stored.origin, f"{omitted.entry.name}: {omitted.reason}")
                elif self._is_stale_row(stored.origin, stored.id, findings):
                    self._outcome.with_stale_rows.add(stored.origin)
                else:
                    leaving.append(stored)
            stage.set_aside(leaving)
            self._count_leaving(len(leaving))
            stage.write()
        self._outcome.sharing_ids.update(origin for origin, _ in self._twins.values())

    def _is_stale_row(self, origin: str, id: str, findings: Findings) -> bool:
        """A row that its table lacks now stays in search, since an export is often partial."""
        if self._policy.prune or origin in self._plan.gone:
            return False
        return is_row(id, self._plan.file_ids[origin]) and origin not in findings.excluded

    def _restore_unread(self, findings: Findings) -> None:
        """Store the documents that change their ids or come back, and that no file has given."""
        plan, in_doubt = self._plan, findings.in_doubt
        for key, entry in plan.aside.items():
            origin, id = key
            if not entry.is_moving or key in self._outcome.returned or not self._holds(id):
                continue
            is_read = origin in plan.file_ids and origin not in in_doubt
            stays = self._is_stale_row(origin, id, findings) if is_read else origin not in plan.gone
            if stays and entry.document and self._restore(origin, id, entry):
                self._count_arriving(entry)
                self._outcome.returned.add(key)
                self._outcome.with_stale_rows |= {origin} if is_read else set()
            elif entry.was_in_search:
                self._count_leaving(1)

    def _restore(self, origin: str, id: str, entry: Aside) -> bool:
        """Store a document that was set aside. False if another file has its id."""
        if not (version := self._stage.current(id)):
            document = document_in(entry, id)
            if "file" in document.derived and origin in self._plan.file_ids:
                document.derived["file"] = self._plan.file_ids[origin]
            self._stage.add(Arrival(document, digest_of(document), origin, entry.annotations))
            self._stage.write(CHUNK)
        if not version or version.origin == origin:
            return True
        if source_of(version.origin) == source_of(origin):
            self._require_survey()
        elif entry.was_in_search:
            raise InputError(
                f"the id {id!r}, which a document of {shown(origin)} would get, belongs to "
                f"{shown(version.origin) or NO_SOURCE}, so nothing was changed: "
                "choose another --prefix"
            )
        return False

    def _redate(self) -> None:
        """Give the document of each touched file its new date. Mail has a date of its own."""
        for id, (origin, date) in self._plan.touched.items():
            if self._holds(id) and (version := self._stage.current(id)):
                derived = version.annotations.get("derived", {})
                if version.origin == origin and "mail" not in derived.values():
                    dates = {name: date for name in derived if name.lower() == "modified"}
                    self._stage.refresh(version, origin, derived | dates)
                    self._stage.write(CHUNK)

    # Counting

    def _count_arriving(self, entry: Aside | None) -> None:
        if entry and entry.was_in_search:
            self._changes.moved += 1
        else:
            self._changes.added += 1

    def _count_leaving(self, count: int) -> None:
        if self._policy.prune:
            self._changes.pruned += count
        else:
            self._changes.set_aside += count

    def _report(self, origin: str, problem: str) -> None:
        self._outcome.incomplete.add(origin)
        self._changes.problems.append(problem)


def _chunks(stream: Iterable[Sourced], progress: Progress) -> Iterator[list[Sourced]]:
    chunk: list[Sourced] = []
    characters = 0
    for done, sourced in enumerate(stream, 1):
        chunk.append(sourced)
        characters += len(sourced.document.text)
        if len(chunk) == CHUNK or characters >= _CHARACTERS_IN_A_CHUNK:
            yield chunk
            chunk, characters = [], 0
        if done % 50 == 0:
            progress("Indexing", done, None)
    yield chunk
