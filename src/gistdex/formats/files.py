"""From a file to its documents, through any archives, mailboxes and attachments.

No name inside a container is ever used as a path: members are read in memory, and their names
become only part of their ids.
"""

import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from datetime import datetime
from typing import Any, Literal, NamedTuple

from gistdex._util.progress import notices
from gistdex.document import Document
from gistdex.errors import GistdexError, InputError, MissingExtraError
from gistdex.formats import detection, roles
from gistdex.formats.detection import Excluded, Unwanted
from gistdex.formats.documents.common import Attachment, BlankPage
from gistdex.formats.opening import InputFile, open_bytes, open_member
from gistdex.formats.options import BLANK_PAGE, BLANK_PICTURE, Reading
from gistdex.formats.secrets import clutter
from gistdex.limits import DEEPEST_CONTAINER

_LISTS = detection.REFERENCES, detection.BIBTEX, detection.CALENDAR
_MAIL_FOLDER = re.compile(r"(?<![^/])\.(?=[^/]+/(?:cur|new)/\d)")
"""A Maildir's folders, such as .Sent, only look hidden."""
_NAME_IS_UTF8 = 0x800


class Entry(NamedTuple):
    """A file's place in a run."""

    name: str
    """What messages call it."""
    id: str
    origin: str
    role: Literal["named", "found", "attached"]
    """Trouble with a named file stops the run. A found one is reported, an attached one listed."""
    prefix: str | None = None
    """The source's prefix, for the ids of rows. `id` has it already."""
    path: str = ""
    """Its path within its source, if that is a folder."""
    container: str | None = None
    """The id of the archive or message that it is in."""
    depth: int = 0
    modified: str | None = None
    """Its date, in ISO 8601. None for a pipe."""
    purpose: str | None = None
    """Its role in a repository: see `gistdex.formats.roles`."""

    def derived(self, kind: str) -> dict[str, Any]:
        """The fields that describe the file, for `Document.derived`."""
        fields = {"modified": self.modified, "kind": kind, "role": self.purpose}
        return {name: value for name, value in fields.items() if value}


class Opened(NamedTuple):
    """A file that stays open until the next one is asked for."""

    entry: Entry
    file: InputFile
    kind: str


class Parsed(NamedTuple):
    entry: Entry
    document: Document


class Failure(NamedTuple):
    entry: Entry
    error: GistdexError


class Omitted(NamedTuple):
    """A file that gave no document, which is no error unless it gave one before."""

    entry: Entry
    reason: str
    cause: Literal["excluded", "unreadable", "missing extra"]


def unpack(
    opening: AbstractContextManager[InputFile], entry: Entry, reading: Reading
) -> Iterator[Opened | Failure | Omitted]:
    """The file, or if it is an archive or a mailbox, the files in it."""
    try:
        if entry.depth > DEEPEST_CONTAINER:
            raise InputError(
                f"{entry.name} is inside more than {DEEPEST_CONTAINER} archives and messages, "
                "which is the limit: unpack the outer ones"
            )
        with opening as file:
            kind = detection.format_of(file, entry.role == "named")
            # In a repository XML is code, whose tags matter, and a list may be a test's input.
            if (kind == "xml" and entry.purpose not in (None, roles.DOCS)) or (
                kind in _LISTS and entry.purpose in roles.WITH_FIXTURES
            ):
                kind = detection.CODE
            if kind == detection.PICTURE and entry.purpose and not reading.ocr:
                raise Excluded(f"{entry.name} is a picture in a repository: --ocr reads it")
            if kind == detection.ZIP:
                yield from _members(file, entry, reading)
            elif kind == detection.MAILBOX:
                yield from _messages(file, entry, reading)
            else:
                yield Opened(entry, file, kind)
    except (InputError, MissingExtraError) as error:
        yield failure(entry, error)


def parse(opened: Opened, reading: Reading) -> list[Parsed | Failure | Omitted]:
    """The documents of a file that is not read as rows, and then those of its attachments."""
    entry, file, format = opened
    try:
        found = detection.documents_in(file, format, entry.id, bool(reading.ocr))
    except (InputError, MissingExtraError) as error:
        if format == detection.CODE and entry.role != "named":  # Its suffix never promised text.
            return [_omitted(entry, error)]
        return [failure(entry, error)]
    kind, folder = detection.kind_of(format, file.suffix), None
    outcomes: list[Parsed | Failure | Omitted] = []
    names: Counter[str] = Counter()
    for one in found:
        if isinstance(one, Document):
            if kind == "mail":
                entry = entry._replace(modified=one.fields.get("date") or entry.modified)
            derived = entry.derived(kind) | ({"file": entry.id} if one.id != entry.id else {})
            outcomes.append(Parsed(entry, contained(replace(one, derived=derived), entry)))
            folder = one.fields.get("folder")
        elif isinstance(one, BlankPage):
            page = entry._replace(name=f"{entry.name}, page {one.number}", container=entry.id)
            reason = BLANK_PICTURE if format == detection.PICTURE else BLANK_PAGE
            outcomes.append(Omitted(page, reason, "excluded"))
        elif isinstance(one, Attachment):
            inner = _inner(entry, _safe_name(one.name, names))._replace(role="attached")
            encoding = one.encoding or reading.encoding
            opening = open_bytes(one.content, encoding, inner.name, file.allowance)
            for item in unpack(opening, inner, reading):
                outcomes += parse(item, reading) if isinstance(item, Opened) else [item]
        else:
            outcomes.append(failure(entry, one))
    for outcome in outcomes if folder else ():
        if isinstance(outcome, Parsed):
            outcome.document.fields["folder"] = folder
    return outcomes


def contained(document: Document, entry: Entry) -> Document:
    """The document, with a field that names any archive or message that it came in."""
    if entry.container is None:
        return document
    return replace(document, fields=document.fields | {"container": entry.container})


def failure(entry: Entry, error: GistdexError) -> Failure | Omitted:
    if entry.role == "named" and isinstance(error, Excluded):
        notices.warning("%s, so it is passed over", error)
        return _omitted(entry, error)
    if entry.role == "attached" or (entry.role == "found" and isinstance(error, Unwanted)):
        return _omitted(entry, error)
    return Failure(entry, error)


def _omitted(entry: Entry, error: GistdexError) -> Omitted:
    reason = re.sub(rf"^{re.escape(entry.name)}(,| is)? ", "", str(error))
    if isinstance(error, MissingExtraError):
        return Omitted(entry, reason, "missing extra")
    return Omitted(entry, reason, "excluded" if isinstance(error, Excluded) else "unreadable")


def _members(
    file: InputFile, entry: Entry, reading: Reading
) -> Iterator[Opened | Failure | Omitted]:
    with file.parsed_as("a zip archive"):
        archive, allowance = file.archive()
    names: Counter[str] = Counter()
    for member in archive.infolist():
        if not member.is_dir():
            name = _safe_name(_member_name(member), names)
            inner = _inner(entry, name)
            with suppress(ValueError):  # Some programs write a day 0.
                inner = inner._replace(modified=datetime(*member.date_time).isoformat())
            parts = _MAIL_FOLDER.sub("", name).split("/")
            if reason := next(filter(None, map(clutter, parts)), None):
                yield Omitted(inner, reason, "excluded")
            else:
                opening = open_member(archive, member, reading.encoding, inner.name, allowance)
                yield from unpack(opening, inner, reading)


def _messages(file: InputFile, entry: Entry, reading: Reading) -> Iterator[Opened]:
    from gistdex.formats.documents.mail import messages_in

    role = "found" if entry.role == "named" else entry.role
    for number, key, source in messages_in(file):
        name = f"{entry.name}, message {number}"
        message = entry._replace(name=name, id=f"{entry.id}#{key}", role=role)
        with open_bytes(source, reading.encoding, name, file.allowance) as opened:
            yield Opened(message, opened, "mail")


def _inner(container: Entry, name: str) -> Entry:
    return container._replace(
        name=f"{container.name}/{name}",
        id=f"{container.id}/{name}",
        role="found" if container.role == "named" else container.role,
        container=container.id,
        depth=container.depth + 1,
    )


def _member_name(member: zipfile.ZipInfo) -> str:
    if not member.flag_bits & _NAME_IS_UTF8:
        with suppress(UnicodeError):  # macOS and Linux write UTF-8 without saying so.
            return member.filename.encode("cp437").decode()
    return member.filename


def _safe_name(name: str, earlier: Counter[str]) -> str:
    """A relative path that no earlier member has. A second ``a.pdf`` is ``2/a.pdf``."""
    parts = re.split(r"[/\\]", re.sub(r"[\x00-\x1f\x7f\ud800-\udfff]", " ", name))
    name = "/".join(part.strip() for part in parts if part.strip(". ")) or "unnamed"
    while earlier[name]:
        earlier[name] += 1
        name = f"{earlier[name]}/{name}"
    earlier[name] = 1
    return name
