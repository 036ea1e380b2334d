"""The changes that a run makes to one store: counting them, and writing them a chunk at a time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from gistdex._util.progress import notices
from gistdex.document import Document
from gistdex.ingest.changes import Changes, combined
from gistdex.ingest.plan import Plan, set_aside
from gistdex.store.annotations import Annotations, annotated, has_work, without
from gistdex.store.sqlite.documents import Version
from gistdex.store.sqlite.ledger import Aside, Key
from gistdex.store.transaction import Arrival, WriteTransaction

_LABEL = "run gistdex label{} with the id and an empty value"
_UPDATE = "run gistdex update with that value"


@dataclass
class Outcome:
    """What loading did, for the ledger. Files go by their origins."""

    changes: Changes = field(default_factory=Changes)
    documents: int = 0
    """How many there were before."""
    left: dict[Key, Aside] = field(default_factory=dict)
    """The documents that have left search."""
    handed_on: set[Key] = field(default_factory=set)
    """Those of them whose labels and updates are in search still, on another source's copy."""
    returned: set[Key] = field(default_factory=set)
    """The entries of `Plan.aside` whose documents are in search again."""
    incomplete: set[str] = field(default_factory=set)
    """The files of which the index does not have every document, and which must be read again."""
    sharing_ids: set[str] = field(default_factory=set)
    with_stale_rows: set[str] = field(default_factory=set)
    shut_out: Counter[str] = field(default_factory=Counter)
    """By source, how many of its documents were left out because another has taken their ids."""
    writes: bool = False
    """Whether anything in the store changes."""

    def extend(self, other: Self) -> None:
        """Take in the outcome of another shard."""
        self.changes = combined(self.changes, other.changes)
        self.documents += other.documents
        self.left |= other.left
        self.handed_on |= other.handed_on
        self.returned |= other.returned
        self.incomplete |= other.incomplete
        self.sharing_ids |= other.sharing_ids
        self.with_stale_rows |= other.with_stale_rows
        self.shut_out += other.shut_out


class Stage:
    """A store with the run's changes so far. In a dry run none of them is ever written."""

    def __init__(self, batch: WriteTransaction, plan: Plan) -> None:
        self._batch, self._plan, self._is_dry = batch, plan, plan.policy.dry_run
        self.rows, self.last_old_row = batch.before.rows, batch.state.last_row
        self.outcome = Outcome(documents=batch.state.documents)
        self.removed: set[int] = set()
        self._unwritten: dict[str, Arrival] = {}
        self._arrivals: list[Arrival] = []
        self._hidden: dict[tuple[str, str], list[str]] = {}
        """By field and remedy, the cases in which the user's value hides the source's new one."""
        batch.is_trial = self._is_dry
        self.outcome.writes = bool(plan.departures and plan.departures.apply(batch))

    def current(self, id: str, stored: dict[str, Version] | None = None) -> Version | None:
        """The document that has this id now. `stored` spares a query, if it covers the id."""
        if new := self._unwritten.get(id):
            return Version(self.last_old_row + 1, id, new.origin, new.digest, {})
        version = (self.rows.versions_of([id]) if stored is None else stored).get(id)
        return None if version and version.row in self.removed else version

    def document(self, version: Version) -> Document:
        return self.rows.as_given(np.array([version.row]))[0]

    def add(self, arrival: Arrival) -> None:
        self._unwritten[arrival.document.id] = arrival
        self._arrivals.append(arrival)
        if arrival.replaces:
            self.removed.add(arrival.replaces)

    def replace(self, old: Version, new: Arrival) -> None:
        earlier, kept = self.document(old), new.annotations or {}
        if has_work(kept):
            self._note_hidden(earlier, new.document, kept)
        if not _is_edit(earlier, new.document):  # To a watch, it is a new document.
            kept = without(kept, "first_indexed")
        self.outcome.changes.replaced += 1
        self.add(new._replace(annotations=kept, replaces=old.row))

    def refresh(self, version: Version, origin: str, derived: dict[str, Any]) -> None:
        """Give an unchanged document its present origin and derived fields. That is not counted."""
        if _is_outdated(version, derived):
            document = replace(self.document(version), derived=derived)
            self.add(Arrival(document, version.digest, origin, version.annotations, version.row))
        elif origin != version.origin:
            self.outcome.writes = True
            self._batch.move({version.row: origin})

    def set_aside(self, versions: Sequence[Version]) -> None:
        rows = np.array([version.row for version in versions], np.int64)
        for version, document in zip(versions, self.rows.as_given(rows), strict=True):
            entry = set_aside(version, document, with_text=version.origin in self._plan.deleted)
            self.outcome.left[version.origin, version.id] = entry
        self.removed.update(rows.tolist())
        if not self._is_dry:
            self._batch.remove(rows)

    def write(self, at_least: int = 1) -> None:
        """Write the documents that wait, if there are so many."""
        if len(self._arrivals) >= at_least:
            arrivals, self._arrivals, self.outcome.writes = self._arrivals, [], True
            if not self._is_dry:
                self._batch.add(arrivals)
                self._unwritten.clear()

    def finish(self) -> Outcome:
        self.write()
        self.outcome.writes |= bool(self.removed)
        for (name, remedy), (example, *others) in self._hidden.items():
            notices.warning(
                "what was set by hand hides the source's new %s (%s%s): to take the source's, %s",
                name,
                example,
                f"; {len(others):,} more" if others else "",
                remedy,
                extra={"topic": f"hidden {name}"},
            )
        return self.outcome

    def _note_hidden(self, old: Document, new: Document, annotations: Annotations) -> None:
        """`old` and `new` are what the source said, and what it says now."""
        before, shown = _values(old), _values(annotated(new, annotations))
        for name, value in _values(new).items():
            if value not in (shown.get(name), before.get(name), None, []):
                if name == "labels":
                    remedy = _LABEL.format("") if "labels" in annotations else _UPDATE
                else:
                    is_label = name in annotations.get("fields", {})
                    remedy = _LABEL.format(f" --field {name}") if is_label else _UPDATE
                example = f"{new.id!r} shows {shown.get(name)!r:.60}, not {value!r:.60}"
                self._hidden.setdefault((name, remedy), []).append(example)


def _values(document: Document) -> dict[str, Any]:
    own = {"title": document.title, "text": document.text, "labels": list(document.labels)}
    return own | document.fields


def _is_outdated(version: Version, derived: dict[str, Any]) -> bool:
    """Whether a stored document has other derived fields than these.

    One of many in a file keeps the date of its own last change, or a row that is added to a table
    would rewrite all the rest.
    """
    stored = version.annotations.get("derived", {})
    if "replaces" in version.annotations or stored == derived:
        return False
    differing = {name.lower() for name in stored | derived if stored.get(name) != derived.get(name)}
    return differing != {"modified"} or "file" not in map(str.lower, derived)


def _is_edit(old: Document, new: Document) -> bool:
    """Whether most words of the shorter are in the other. If not, its id has been used again."""
    if (old.title, old.text) == (new.title, new.text):
        return True
    before, after = ({*f"{one.title} {one.text}".split()} for one in (old, new))
    return 2 * len(before & after) > min(len(before), len(after))
