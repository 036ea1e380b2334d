"""Bringing one store into step with the documents that a run reads. Ownership is enforced here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from gistdex._util.arrays import chunks
from gistdex._util.progress import Progress
from gistdex.document import Document
from gistdex.errors import GistdexError, InputError
from gistdex.formats.reader import Sourced
from gistdex.formats.secrets import without_secrets
from gistdex.ingest.changes import Changes
from gistdex.ingest.plan import Plan, document_in, fingerprint, set_aside, source_digest
from gistdex.ingest.reading import Findings
from gistdex.ingest.sources import NO_SOURCE, is_row
from gistdex.ingest.update import HiddenValues
from gistdex.store.annotations import Annotations, has_work
from gistdex.store.origins import path_of, shown, source_of
from gistdex.store.sqlite.documents import Version
from gistdex.store.sqlite.ledger import ALIAS, Aside, Key
from gistdex.store.transaction import Arrival, WriteTransaction, digest_of

# Small chunks stay in the processor's cache, and are gone before the garbage collector ages them.
_DOCUMENTS_IN_A_CHUNK, _CHARACTERS_IN_A_CHUNK = 1_000, 8_000_000


class SharedIdsError(GistdexError):
    """Two tables of a source use one id, so the run has to be planned again with that in mind."""


@dataclass
class Outcome:
    """What loading did, for the ledger. Files go by their origins."""

    changes: Changes = field(default_factory=Changes)
    documents: int = 0
    """How many there were before."""
    left: dict[Key, Aside] = field(default_factory=dict)
    """The documents that have left search."""
    returned: set[Key] = field(default_factory=set)
    """The entries of `Plan.aside` whose documents are in search again."""
    unsettled: set[str] = field(default_factory=set)
    """The files of which the index does not have every document, and which must be read again."""
    sharing_ids: set[str] = field(default_factory=set)
    with_stale_rows: set[str] = field(default_factory=set)
    ceded: dict[str, int] = field(default_factory=dict)
    """By source, how many of its documents were left out because another has taken their ids."""
    writes: bool = False
    """Whether anything in the store changes."""

    def extend(self, other: Self) -> None:
        """Take in that of another shard."""
        for name, count in other.changes.counts.items():
            setattr(self.changes, name, getattr(self.changes, name) + count)
        self.changes.problems += other.changes.problems
        for own, more in (
            (self.changes.overwritten, other.changes.overwritten),
            (self.ceded, other.ceded),
        ):
            own.update({name: own.get(name, 0) + count for name, count in more.items()})
        self.documents += other.documents
        self.left |= other.left
        self.returned |= other.returned
        self.unsettled |= other.unsettled
        self.sharing_ids |= other.sharing_ids
        self.with_stale_rows |= other.with_stale_rows


class Loader:
    """Decides for each document whether it is new, changed, back, as it was, or another's.

    `holds` tells which ids belong in this store.
    """

    def __init__(
        self, batch: WriteTransaction, plan: Plan, holds: Callable[[str], bool] = lambda _: True
    ) -> None:
        self._batch, self._plan, self._policy, self._holds = batch, plan, plan.policy, holds
        self._rows = batch.before.rows
        self._outcome = Outcome(documents=batch.state.documents)
        self._changes = self._outcome.changes
        self._places = {name: place for place, name in enumerate(plan.sources)}
        self._aside_ids = {(source_of(origin), id) for origin, id in plan.aside}
        self._hidden = HiddenValues()
        self._last_old_row = batch.state.last_row
        self._met: set[int] = set()
        """The old rows whose documents have come again."""
        self._removed: set[int] = set()
        self._heirs: dict[int, tuple[str, dict[str, Any]]] = {}
        """For an old row, the origin and the derived fields of its twin in another table."""
        self._claims: list[tuple[Sourced, Version]] = []
        """Documents whose ids another source has, and may give up when it is pruned."""
        self._unwritten: dict[str, Version] = {}
        self._arrivals: list[Arrival] = []

    def take(self, stream: Iterable[Sourced], progress: Progress) -> None:
        self._batch.is_trial = self._policy.dry_run
        if departures := self._plan.departures:
            self._outcome.writes = departures.carry_out(self._batch)
        for chunk in _chunks(stream, progress):
            stored = self._rows.versions_of([sourced.document.id for sourced in chunk])
            for sourced in chunk:
                id = sourced.document.id
                version = self._unwritten.get(id) or stored.get(id)
                self._decide(sourced, None if version and version.row in self._removed else version)
            self._write()

    def finish(self, findings: Findings) -> Outcome:
        """Deal with the stored documents that did not come again."""
        self._write()
        self._sweep(findings)
        for sourced, version in self._claims:
            if version.row in self._removed and version.id not in self._unwritten:
                self._admit(sourced, digest_of(sourced.document))
            else:
                self._refuse_clash(sourced, version)
        self._restore_unread(findings)
        self._write()
        self._hidden.report()
        self._outcome.writes |= bool(self._removed or self._unwritten)
        return self._outcome

    # A document has come

    def _decide(self, sourced: Sourced, version: Version | None) -> None:
        digest = digest_of(sourced.document)
        if version is None:
            self._admit(sourced, digest)
        elif version.row > self._last_old_row or version.row in self._met:
            self._meet_again(sourced, digest, version)
        elif not sourced.origin:
            self._replace_by_id(sourced, digest, version)
        elif source_of(sourced.origin) != source_of(version.origin):
            self._contest(sourced, digest, version)
        elif sourced.origin != version.origin:
            self._take_from_sibling(sourced, digest, version)
        else:
            self._renew(sourced, digest, version)

    def _admit(self, sourced: Sourced, digest: bytes, counts: bool = True) -> None:
        """No document has its id. If it was set aside, it gets its annotations back."""
        document, origin = sourced.document, sourced.origin
        entry = self._plan.aside.get((origin, document.id))
        if entry:
            self._outcome.returned.add((origin, document.id))
        elif sourced.table and (source_of(origin), document.id) in self._aside_ids:
            self._require_survey()
        self._count_arriving(entry, counts)
        self._store(document, digest, origin, entry and _without("replaces", entry.annotations))

    def _renew(self, sourced: Sourced, digest: bytes, version: Version) -> None:
        """Its source has given it before."""
        self._met.add(version.row)
        if digest == source_digest(version):
            self._changes.unchanged += 1
            if _is_outdated(version, sourced.document.derived):
                self._rewrite(version, sourced.document, sourced.origin)
            return
        if version.row in self._heirs:
            self._require_survey()
        if (own := self._earlier_update(version)) and own != sourced.document:
            annotations = version.annotations | {"replaces": digest.hex()}
            self._replace(sourced._replace(document=own), digest_of(own), version, annotations)
        else:
            self._replace(sourced, digest, version, _without("replaces", version.annotations))

    def _earlier_update(self, version: Version) -> Document | None:
        """The stored document, if it was replaced after its file was last written.

        Before format 4 an update was not stored apart, and only these times tell of it.
        """
        if written := self._plan.old_times.get(version.origin):
            row = np.array([version.row])
            if self._rows.arrival_times(row)[0] > max(
                written, version.annotations["first_indexed"]
            ):
                return without_secrets(self._rows.as_given(row)[0])
        return None

    def _replace_by_id(self, sourced: Sourced, digest: bytes, version: Version) -> None:
        """A document with no source replaces any other, which still belongs to its source."""
        self._met.add(version.row)
        if digest == version.digest and "update" not in version.annotations:
            self._changes.unchanged += 1
            return
        annotations = _without("update", _without("replaces", version.annotations))
        if version.origin and digest != source_digest(version):
            annotations["replaces"] = source_digest(version).hex()
        self._replace(sourced._replace(origin=version.origin), digest, version, annotations)

    def _take_from_sibling(self, sourced: Sourced, digest: bytes, version: Version) -> None:
        """Another file of its source has given its id before."""
        if digest == source_digest(version):
            self._changes.unchanged += 1
            heir = sourced.origin, sourced.document.derived
            if self._heirs.setdefault(version.row, heir)[0] != sourced.origin:
                self._outcome.sharing_ids.add(sourced.origin)
            return
        is_file = bool(path_of(sourced.origin))
        if is_file and sourced.table:
            self._require_survey()
        if (
            not is_file
            or version.origin in self._plan.gone
            or version.origin in self._plan.file_ids
        ):
            self._renew(sourced, digest, version)
        else:
            self._refuse_twin(sourced, version)

    def _meet_again(self, sourced: Sourced, digest: bytes, first: Version) -> None:
        """This run has brought its id already."""
        if sourced.origin and first.origin and source_of(sourced.origin) != source_of(first.origin):
            self._contest(sourced, digest, first)
        elif digest in (first.digest, source_digest(first)):
            self._changes.unchanged += 1
            if sourced.origin != first.origin:
                self._outcome.sharing_ids.add(sourced.origin)
        else:
            file = self._plan.file_ids.get(sourced.origin)
            if file and (sourced.origin != first.origin or sourced.table not in ("", file)):
                self._require_survey()
            self._refuse_twin(sourced, first)

    def _contest(self, sourced: Sourced, digest: bytes, version: Version) -> None:
        """Another source has its id."""
        outcome, policy, key = self._outcome, self._policy, (sourced.origin, version.id)
        source, owner = source_of(sourced.origin), source_of(version.origin)
        is_outranked = self._places.get(owner, -1) > self._places[source]
        if version.origin in self._plan.gone:
            self._set_aside([version])
            self._admit(sourced, digest)
        elif not (owner or policy.replace) and digest == version.digest:
            self._changes.unchanged += 1  # It stays the user's own, so the file cannot remove it.
            outcome.unsettled.add(sourced.origin)
        elif policy.replace and not owner and self._is_alike(version, sourced.document):
            self._met.add(version.row)
            self._replace(sourced, digest, version, version.annotations)
        elif policy.replace and not is_outranked:
            overwritten, name = self._changes.overwritten, owner or NO_SOURCE
            overwritten[name] = overwritten.get(name, 0) + 1
            outcome.unsettled.add(version.origin)
            self._set_aside([version], counts=False)
            self._admit(sourced, digest, counts=False)
            self._changes.replaced += 1
        elif policy.replace or (policy.is_routine and key in self._plan.aside):
            outcome.unsettled.add(sourced.origin)
            outcome.ceded[source] = outcome.ceded.get(source, 0) + 1
            if key not in self._plan.aside:
                outcome.left[key] = Aside({}, 0, "")
        elif policy.prune and version.origin in self._plan.file_ids:
            self._claims.append((sourced, version))
        else:
            self._refuse_clash(sourced, version)

    def _refuse_clash(self, sourced: Sourced, version: Version) -> None:
        """Raise an error or, where one source must not hold up the others, report the clash."""
        source = source_of(sourced.origin)
        owner = source_of(version.origin) or "a document that was added with no source"
        problem = f"{sourced.place}: the id {version.id!r} of {source} belongs to {owner}"
        remedy = "give this source a --prefix to keep both, or --replace to let it take the ids"
        if not (self._policy.skip_bad or self._policy.is_routine):
            raise InputError(f"{problem}, so nothing was changed: {remedy}")
        self._report(sourced.origin, f"{problem}: {remedy}")

    def _is_alike(self, version: Version, document: Document) -> bool:
        return fingerprint(self._rows.as_given(np.array([version.row]))[0]) == fingerprint(document)

    def _refuse_twin(self, sourced: Sourced, first: Version) -> None:
        """One table, or one call, has two different documents under one id. The first is kept."""
        if self._policy.is_cache:
            id = f"{first.id}~{digest_of(sourced.document).hex()[:8]}"
            twin = sourced._replace(document=replace(sourced.document, id=id))
            self._decide(twin, self._unwritten.get(id) or self._rows.versions_of([id]).get(id))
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
        plan = self._plan
        unread = {one.entry.id: one for one in findings.omitted if one.cause != "excluded"}
        in_doubt = findings.in_doubt
        if self._policy.is_cache:
            unread, in_doubt = {}, set()
        origins = (plan.file_ids.keys() - in_doubt) | plan.gone
        rows = set(self._rows.from_origins(origins).tolist()) - self._met - self._removed
        for part in chunks(np.array(sorted(rows), np.int64)):
            leaving, moves = [], {}
            for stored in self._rows.versions(part):
                if stored.row in self._heirs:
                    origin, derived = self._heirs.pop(stored.row)
                    if _is_outdated(stored, derived):
                        (document,) = self._rows.as_given(np.array([stored.row]))
                        self._rewrite(stored, replace(document, derived=derived), origin)
                    else:
                        moves[stored.row] = origin
                elif omitted := unread.get(stored.id):
                    self._report(stored.origin, f"{omitted.entry.name}: {omitted.reason}")
                elif self._is_stale_row(stored.origin, stored.id, findings):
                    self._outcome.with_stale_rows.add(stored.origin)
                else:
                    leaving.append(stored)
            self._set_aside(leaving)
            self._outcome.writes |= bool(moves)
            self._batch.move(moves)
            self._write()
        self._outcome.sharing_ids.update(origin for origin, _ in self._heirs.values())

    def _is_stale_row(self, origin: str, id: str, findings: Findings) -> bool:
        """A row that its table lacks now stays in search, since an export is often partial."""
        if self._policy.prune or origin in self._plan.gone:
            return False
        is_excluded = origin in findings.excluded
        return is_row(id, self._plan.file_ids[origin]) and not is_excluded

    def _restore_unread(self, findings: Findings) -> None:
        """Store the documents that change their ids or come back, and that no file has given."""
        plan, in_doubt = self._plan, findings.in_doubt
        for key, entry in plan.aside.items():
            origin, id = key
            if not entry.is_moving or key in self._outcome.returned or not self._holds(id):
                continue
            is_read = origin in plan.file_ids and origin not in in_doubt
            stays = self._is_stale_row(origin, id, findings) if is_read else origin not in plan.gone
            is_leaving = not entry.alias.startswith(ALIAS)
            if not (entry.document and stays):
                self._count_leaving(is_leaving)
                continue
            document = document_in(entry, id)
            if "file" in document.derived and origin in plan.file_ids:
                document.derived["file"] = plan.file_ids[origin]
            version = self._unwritten.get(id) or self._rows.versions_of([id]).get(id)
            version = None if version and version.row in self._removed else version
            if version and version.origin != origin:
                if source_of(version.origin) == source_of(origin):
                    self._require_survey()
                elif is_leaving:
                    raise InputError(
                        f"the id {id!r}, which a document of {shown(origin)} would get, belongs to "
                        f"{shown(version.origin) or NO_SOURCE}, so nothing was changed: "
                        "choose another --prefix"
                    )
                self._count_leaving(is_leaving)
                continue
            if not version:
                self._store(document, digest_of(document), origin, entry.annotations)
            self._count_arriving(entry)
            self._outcome.returned.add(key)
            self._outcome.with_stale_rows |= {origin} if is_read else set()
            if len(self._arrivals) >= _DOCUMENTS_IN_A_CHUNK:
                self._write()

    # Writing

    def _replace(self, sourced: Sourced, digest: bytes, old: Version, kept: Annotations) -> None:
        (earlier,) = self._rows.as_given(np.array([old.row]))
        if has_work(kept):
            self._hidden.note(earlier, sourced.document, kept)
        if not _is_edit(earlier, sourced.document):  # To a watch, it is a new document.
            kept = _without("first_indexed", kept)
        self._changes.replaced += 1
        self._heirs.pop(old.row, None)
        self._removed.add(old.row)
        self._store(sourced.document, digest, sourced.origin, kept, old.row)

    def _rewrite(self, old: Version, document: Document, origin: str) -> None:
        """Store the same document with other derived fields. That does not count as a change."""
        self._heirs.pop(old.row, None)
        self._removed.add(old.row)
        self._store(document, old.digest, origin, old.annotations, old.row)

    def _store(
        self,
        document: Document,
        digest: bytes,
        origin: str,
        annotations: Annotations | None,
        replaces: int | None = None,
    ) -> None:
        self._unwritten[document.id] = Version(
            self._last_old_row + 1, document.id, origin, digest, {}
        )
        self._arrivals.append(Arrival(document, digest, origin, annotations, replaces))

    def _write(self) -> None:
        arrivals, self._arrivals = self._arrivals, []
        if arrivals and not self._policy.dry_run:
            self._batch.add(arrivals)
            self._unwritten.clear()

    def _set_aside(self, versions: Sequence[Version], counts: bool = True) -> None:
        rows = [version.row for version in versions]
        documents = self._rows.as_given(np.array(rows, np.int64))
        for version, document in zip(versions, documents, strict=True):
            whole = version.origin in self._plan.deleted
            self._outcome.left[version.origin, version.id] = set_aside(
                version, document, whole=whole
            )
        self._count_leaving(len(rows) * counts)
        self._remove(rows)

    def _count_arriving(self, entry: Aside | None, count: int = 1) -> None:
        if entry and not entry.alias.startswith(ALIAS):
            self._changes.moved += count
        else:
            self._changes.added += count

    def _count_leaving(self, count: int) -> None:
        if self._policy.prune:
            self._changes.pruned += count
        else:
            self._changes.set_aside += count

    def _remove(self, rows: list[int]) -> None:
        self._removed.update(rows)
        if not self._policy.dry_run:
            self._batch.remove(np.array(rows, np.int64))

    def _report(self, origin: str, problem: str) -> None:
        self._outcome.unsettled.add(origin)
        self._changes.problems.append(problem)


def _is_outdated(version: Version, derived: dict[str, Any]) -> bool:
    """Whether a stored document has other derived fields than these, apart from its date.

    It keeps the date of its own last change, or a row added to a table would rewrite all the rest.
    """
    stored = version.annotations.get("derived", {})
    if "replaces" in version.annotations or stored == derived:
        return False
    return any(stored.get(n) != derived.get(n) for n in stored | derived if n.lower() != "modified")


def _without(key: str, annotations: Annotations) -> Annotations:
    return {name: value for name, value in annotations.items() if name != key}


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


def _is_edit(old: Document, new: Document) -> bool:
    """Whether most words of the shorter are in the other. If not, its id has been used again."""
    if (old.title, old.text) == (new.title, new.text):
        return True
    before, after = ({*f"{one.title} {one.text}".split()} for one in (old, new))
    return 2 * len(before & after) > min(len(before), len(after))
