"""What one run is going to do, as plain data. It is made before any document is written."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import orjson

from gistdex.document import Document, packed, unpacked
from gistdex.formats.files import Entry
from gistdex.formats.options import Reading
from gistdex.formats.secrets import without_secrets
from gistdex.ingest.changes import Changes
from gistdex.ingest.sources import SourceRecord
from gistdex.ingest.stamps import digest_of_file, identity_of
from gistdex.store.sqlite.documents import Version
from gistdex.store.sqlite.ledger import Aside, FileRecord, Key
from gistdex.store.transaction import WriteTransaction

PENDING = "pending departures"
"""The kind of the root's entry for `Departures` that some shard may not have taken yet."""
_DONE = "last departures"


@dataclass(frozen=True)
class Policy:
    replace: bool = False
    """Let the sources take ids that others have."""
    prune: bool = False
    """Drop a table's missing rows too, and erase what was set aside."""
    prune_many: bool = False
    skip_bad: bool = False
    """Report a document whose id is taken, and do not fail."""
    dry_run: bool = False
    """Count the changes, or raise the error, and write nothing."""
    is_routine: bool = False
    """The sources were not named anew, so they do not ask again for ids that they gave up."""
    is_cache: bool = False
    """Nobody labels these documents or chooses their ids, so only what the files say now counts.

    A file that cannot be read loses its old documents, and a row that repeats an id gets another.
    """


@dataclass
class File:
    """A file that a source has now."""

    location: str
    entry: Entry
    status: os.stat_result | None
    """The result of `os.stat`. None for a pipe."""
    record: FileRecord | None = None

    @cached_property
    def digest(self) -> bytes | None:
        return digest_of_file(self.location)

    def has_bytes_of(self, record: FileRecord) -> bool:
        if self.status is None or record.digest is None:
            return False
        return self.status.st_size == record.size and self.digest == record.digest

    def is_file_of(self, record: FileRecord) -> bool:
        """Whether it is that very file, at most renamed, and no copy."""
        return bool(self.status and identity_of(self.status) == record.identity)


class Records(NamedTuple):
    """Documents from Python."""

    items: Any
    origin: str
    prefix: str | None


class Split(NamedTuple):
    """Files or records that one `Reader` reads, with the same options."""

    reading: Reading
    files: list[File]
    records: Records | None = None

    @property
    def is_portable(self) -> bool:
        """Whether another process could read it."""
        return self.records is None and all(file.status for file in self.files)


class Departures(NamedTuple):
    """The first step of a load: documents give up their ids, and moved files take new origins.

    On shards the root notes the step before any shard takes it, and each shard notes that it has.
    If the run is cut short, the next write completes the step. Taking it twice could undo a swap.
    """

    token: str
    leaving: list[str]
    """The ids that are given up. The plan has set their documents aside."""
    relocated: dict[str, str]
    """From old origins to new ones."""

    def apply(self, batch: WriteTransaction) -> bool:
        """Returns whether that changed anything in this store."""
        rows = batch.before.rows
        if batch.before.entry(_DONE, "") == self.token:
            return False
        leaving = set(filter(None, map(rows.find, self.leaving)))
        moving = np.setdiff1d(rows.from_origins(self.relocated), list(leaving)).astype(np.int64)
        origins = zip(moving.tolist(), rows.ids_and_origins(moving), strict=True)
        batch.move({row: self.relocated[origin] for row, (_, origin) in origins})
        batch.remove(np.array(sorted(leaving), np.int64))
        batch.put_entry(_DONE, "", self.token)
        return bool(leaving or len(moving))


@dataclass
class Plan:
    """Origins are as they will be after the run, apart from the keys of `relocated`."""

    policy: Policy
    reading: Reading
    """The index's defaults from now on."""
    types: dict[str, str]
    started_ns: int = 0
    """When the files were looked at."""
    sources: dict[str, SourceRecord] = field(default_factory=dict)
    """The run's sources, in its order."""
    succeeded: dict[str, str] = field(default_factory=dict)
    """For each source that has moved, or has become part of a folder, the name of its successor."""
    changes: Changes = field(default_factory=Changes)
    """The changes that are known before any file is read."""

    splits: list[Split] = field(default_factory=list)
    file_ids: dict[str, str] = field(default_factory=dict)
    """The id of each file that is read, by its origin."""
    gone: set[str] = field(default_factory=set)
    """The origins whose documents leave search."""
    deleted: set[str] = field(default_factory=set)
    """The `gone` origins that are not just excluded. Their texts are kept, as no file has them."""
    old_times: dict[str, float] = field(default_factory=dict)
    """When each file was written, if it was last read before the index had a ledger."""
    relocated: dict[str, str] = field(default_factory=dict)
    """From the stored origin of each file that has moved to its new one."""
    shared_ids: dict[str, set[str]] | None = None
    """By source, the ids that several of its tables use. None if they have not been looked for."""

    records: dict[str, FileRecord | None] = field(default_factory=dict)
    """Changes to the ledger's files."""
    restamped: dict[str, FileRecord] = field(default_factory=dict)
    """The records of files that were only touched."""
    touched: dict[str, tuple[str, str | None]] = field(default_factory=dict)
    """By their ids, the origins and the present dates of those files."""
    stored_aside: dict[Key, Aside] = field(default_factory=dict)
    aside: dict[Key, Aside] = field(default_factory=dict)
    """`stored_aside` under its new keys, and entries for the documents that change their ids."""
    leaving: set[str] = field(default_factory=set)
    """The ids that those documents give up."""
    arrived: dict[Key, Aside] = field(default_factory=dict)
    """The entries whose documents are in search, as an interrupted run can leave them."""
    departures: Departures | None = None
    left: dict[Key, Aside] = field(default_factory=dict)
    """Once the run has ended, the entries of the documents that have left search."""

    @property
    def files(self) -> list[File]:
        """The files that are read and have a source."""
        return [file for split in self.splits for file in split.files if file.entry.origin]

    @property
    def is_idle(self) -> bool:
        """Whether no document can change."""
        is_moving = self.departures or any(entry.is_moving for entry in self.aside.values())
        return not (self.splits or self.gone or self.touched or is_moving)

    def send(self, version: Version, document: Document, to: Key, *, with_text: bool) -> None:
        """Have a document leave, to come back under a new key."""
        self.leaving.add(version.id)
        entry = set_aside(version, document, with_text=with_text or to[0] in self.deleted)
        annotations = version.annotations if with_text else entry.annotations
        self.aside[to] = entry._replace(annotations=annotations, is_moving=True)

    def for_shard(self, holds: Callable[[str], bool]) -> Self:
        """All that a shard needs, given a test of which ids are its own."""
        aside = {key: entry for key, entry in self.aside.items() if holds(key[1])}
        own = replace(self, aside=aside, changes=Changes(), splits=[])
        return replace(own, records={}, restamped={}, stored_aside={})


def set_aside(version: Version, document: Document, *, with_text: bool) -> Aside:
    """The entry for a document that is about to leave search."""
    annotations = dict(version.annotations)
    if annotations.pop("replaces", None):  # The text is the user's own, so it has to be kept.
        own = {"title": document.title, "texts": {"text": document.text}, "labels": document.labels}
        later = annotations.get("update", {})
        annotations["update"] = own | later | {"fields": document.fields | later.get("fields", {})}
    content = orjson.dumps(packed(without_secrets(document))).decode() if with_text else None
    return Aside(annotations, fingerprint(document), version.id, document=content)


def document_in(entry: Aside, id: str) -> Document:
    assert entry.document
    return replace(unpacked(orjson.loads(entry.document)), id=id)


def fingerprint(document: Document) -> int:
    """A hash of what makes it this document, whatever its id and its editable fields are."""
    name = document.id.removesuffix(".gz").rpartition("/")[2]
    title = "" if document.title == (name.rpartition(".")[0] or name) else document.title
    # Many messages say no more than "Thanks".
    sent = [document.fields.get(key) for key in ("from", "date")] * ("from" in document.fields)
    content = orjson.dumps([title, document.text, sent])
    return int.from_bytes(hashlib.blake2b(content, digest_size=7).digest())


def source_digest(version: Version) -> bytes:
    """The digest of what the source last said, whatever `add` has put in its place."""
    replaced = version.annotations.get("replaces")
    return bytes.fromhex(replaced) if replaced else version.digest
