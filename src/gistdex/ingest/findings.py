"""Reading the splits of a plan, and noting what shows about their files."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from gistdex.formats.files import Omitted
from gistdex.formats.reader import Reader, Sourced, Unreadable
from gistdex.ingest.ids import qualified
from gistdex.ingest.plan import Split
from gistdex.ingest.stamps import digest_of_file, has_changed
from gistdex.store.origins import source_of


@dataclass
class Findings:
    """What reading shows besides the documents. Files go by their origins."""

    types: dict[str, str]
    unreadable: list[Unreadable] = field(default_factory=list)
    omitted: list[Omitted] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    """How many documents each file gave."""
    digests: dict[str, bytes] = field(default_factory=dict)
    tables: set[str] = field(default_factory=set)
    sharing_ids: set[str] = field(default_factory=set)
    unsteady: set[str] = field(default_factory=set)
    """The files that changed while they were read."""

    @property
    def in_doubt(self) -> set[str]:
        """The files that may have more documents than they gave."""
        return self.unsteady.union(file.origin for file in self.unreadable)

    @cached_property
    def excluded(self) -> set[str]:
        """The files that were left out whole and on purpose. Ask only once all have been read."""
        omitted = (one.entry for one in self.omitted if one.cause == "excluded")
        return {entry.origin for entry in omitted if not entry.container}

    def extend(self, other: Self) -> None:
        """Take in the findings of a later split, apart from its types."""
        self.unreadable += other.unreadable
        self.omitted += other.omitted
        self.counts += other.counts
        self.digests |= other.digests
        self.tables |= other.tables
        self.sharing_ids |= other.sharing_ids
        self.unsteady |= other.unsteady

    def read(
        self, split: Split, shared_ids: Mapping[str, set[str]] | None, told: set[str] | None = None
    ) -> Iterator[Sourced]:
        """The documents under their final ids. The findings are whole once they have all come."""
        reader = Reader(split.reading, self.types, told)
        self.types = reader.types
        if split.records:
            yield from reader.records(*split.records)
        for sourced in reader.files((file.location, file.entry) for file in split.files):
            document, origin, _, table = sourced
            self.counts[origin] += 1
            if table:
                self.tables.add(origin)
            if shared_ids and table and document.id in shared_ids.get(source_of(origin), ()):
                self.sharing_ids.add(origin)
                sourced = sourced._replace(
                    document=replace(document, id=qualified(table, document.id))
                )
            yield sourced
        self.unreadable += reader.unreadable
        self.omitted += reader.omitted
        self._examine(split)

    def _examine(self, split: Split) -> None:
        """Only files with documents are hashed, since the others may be hours of video."""
        explained = {one.origin for one in self.unreadable} | {
            one.entry.origin for one in self.omitted
        }
        for file in split.files:
            origin, had_documents = file.entry.origin, file.record and file.record.documents
            if file.status is None:
                continue
            if (self.counts[origin] or had_documents) and (digest := digest_of_file(file.location)):
                self.digests[origin] = digest
            if has_changed(file.location, file.status):
                self.unsteady.add(origin)
            is_empty = not self.counts[origin] and origin not in explained
            if is_empty and had_documents and file.entry.role == "named":
                message = (
                    f"{file.location} is empty, so its documents stay as they are: "
                    "fill it again, or drop them with delete --source"
                )
                self.unreadable.append(Unreadable(origin, message))
