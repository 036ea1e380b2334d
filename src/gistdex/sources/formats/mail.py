"""E-mail: one message in a file, or a mailbox of them."""

import email
import email.policy
import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from email.message import EmailMessage
from email.utils import getaddresses, parsedate_to_datetime
from functools import partial
from typing import Any

from gistdex.document import Document
from gistdex.errors import InputError
from gistdex.limits import LONGEST_DOCUMENT
from gistdex.sources.formats.html import Page
from gistdex.sources.formats.text import file_document
from gistdex.tabular.opening import InputFile

_SEPARATOR = re.compile(rb"From \S+ .*\d\d:\d\d")
_ESCAPED_FROM = re.compile(rb">+From ")
# Mail programs name a narrow character set, and then write its wider successor.
_WIDER = {"iso-8859-1": "cp1252", "gb2312": "gb18030", "ks_c_5601-1987": "cp949", "us-ascii": None}


def documents(file: InputFile, id: str) -> Iterator[tuple[Document, str]]:
    if file.suffix == ".eml" or not file.opening.startswith("From "):
        yield _document(file, file.stream.read(), id, file.name), file.name
        return
    problems = []
    for number, source in enumerate(_messages(file), 1):
        place = f"{file.name}, message {number}"
        # A message's position changes as others are deleted, so its id comes from its content.
        key = hashlib.blake2b(_identity(source), digest_size=8).hexdigest()
        try:
            yield _document(file, source, f"{id}#{key}", place), place
        except InputError as error:
            problems.append(error)
    if problems:  # only now, so that one bad message does not hide those after it
        more = f" ({len(problems) - 1} more messages are unreadable)" if problems[1:] else ""
        raise InputError(f"{problems[0]}{more}")


def _messages(file: InputFile) -> Iterator[bytes]:
    """The standard library's mailbox needs a path, and so reads neither gzip nor a pipe."""
    lines: list[bytes] = []
    for line in iter(partial(file.stream.readline, LONGEST_DOCUMENT), b""):
        if not _SEPARATOR.match(line):
            lines.append(line[1:] if _ESCAPED_FROM.match(line) else line)
            continue
        if any(map(bytes.strip, lines)):
            yield b"".join(lines)
        lines = []
    if any(map(bytes.strip, lines)):
        yield b"".join(lines)


def _identity(source: bytes) -> bytes:
    """The message without the headers in which mail programs note that it was read or filed."""
    source = source.replace(b"\r\n", b"\n")
    head, _, body = source.partition(b"\n\n")
    kept = re.findall(rb"(?im)^(?:message-id|date|from|to|cc|subject):.*(?:\n[ \t].*)*", head)
    return b"\n".join([*kept, body.strip()])


def _document(file: InputFile, source: bytes, id: str, place: str) -> Document:
    with file.parsed_as("mail"):
        message = email.message_from_bytes(source, policy=email.policy.default)
        raw = {name.lower(): value for name, value in message.raw_items()}
        fields: dict[str, Any] = {
            "from": ", ".join(_addresses(raw.get("from"))),
            "to": _addresses(raw.get("to")),
            "cc": _addresses(raw.get("cc")),
            "attachments": [name for part in message.walk() if (name := part.get_filename())],
        }
        with suppress(ValueError, OverflowError):
            fields["date"] = parsedate_to_datetime(raw.get("date", "")).isoformat()
        text = _body(message, file.encoding, place)
        return file_document(id, text, str(message.get("subject", "")), **fields)


def _addresses(header: str | None) -> list[str]:
    return [address.lower() for _, address in getaddresses([header or ""]) if address]


def _body(message: EmailMessage, encoding: str | None, place: str) -> str:
    for kind in ("plain", "html"):
        if (part := message.get_body((kind,))) is None:
            continue
        declared = part.get_content_charset("us-ascii")
        charset = _WIDER.get(declared, declared) or encoding or "utf-8"
        payload: Any = part.get_payload(decode=True)
        try:
            text = payload.decode(charset).replace("\r\n", "\n")
        except (UnicodeError, LookupError) as error:
            raise InputError(
                f"{place} is not {charset} text: correct the charset in its header, "
                "or where it has none, pass --encoding"
            ) from error
        if text.strip():
            return Page(text).text if kind == "html" else text
    return ""
