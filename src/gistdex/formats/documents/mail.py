"""Mail: what a message shows, its people, its thread and its attachments, and mailboxes."""

import email
import email.header
import hashlib
import mimetypes
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from email.errors import HeaderParseError
from email.message import Message
from email.policy import Compat32
from email.utils import collapse_rfc2231_value, getaddresses, parsedate_to_datetime
from functools import partial
from typing import Any

from gistdex.document import Document
from gistdex.errors import InputError
from gistdex.formats.documents.common import Attachment, file_document
from gistdex.formats.documents.html import Page, declared_codec
from gistdex.formats.opening import InputFile, codec_labelled
from gistdex.limits import LARGEST_MESSAGE

_ENCODED_WORDS = re.compile(r"(?:=\?[^?\s]+\?[bqBQ]\?[^?]*\?=(?:\s+(?==\?))?)+")
_MESSAGE_ID = re.compile(r"<([^<>\s]+)>")
_SOFT_BREAK = re.compile(r"(?<!^--) \n>* ?(?=.)", re.MULTILINE)
_LINK = re.compile(r"https?://\S+")
_SIGNATURES = (
    "application/pgp-signature",
    "application/pkcs7-signature",
    "application/x-pkcs7-signature",
)
_FULLER = 1.2
"""A later alternative is taken if it has this many times the words. The plainest comes first."""


class _RawHeaders(Compat32):
    """The newer policies are many times slower, and reject boundaries that mail programs write."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        return value


def read_mail(file: InputFile, id: str) -> Iterator[Document | Attachment]:
    source = file.stream.read().removeprefix(b"\xef\xbb\xbf").lstrip()
    with file.parsed_as("mail"):
        message = email.message_from_bytes(source, policy=_RawHeaders())
        if not message.keys():
            raise ValueError("it has no headers")
        parts = _Parts(message, file)
        text = parts.shown(message)
        headers = {name.lower(): parts.unfolded(value) for name, value in reversed(message.items())}
    yield message_document(id, headers, text, [one.name for one in parts.attachments])
    yield from parts.attachments


def message_document(
    id: str, headers: Mapping[str, str], text: str, attachments: Sequence[str]
) -> Document:
    """`headers` have their names in lower case, and may hold encoded words."""
    fields: dict[str, Any] = {}
    for role in "from", "to", "cc":
        people = getaddresses([headers.get(role, "")])
        addresses = [address.lower() for _, address in people if address]
        names = [decoded(name).strip("'\" ") for name, _ in people if name]
        if role == "from":
            fields |= {role: ", ".join(addresses), "from_name": ", ".join(names)}
        else:
            fields |= {role: addresses, f"{role}_names": names}
    fields["attachments"] = list(attachments)
    with suppress(ValueError, OverflowError):
        fields["date"] = parsedate_to_datetime(headers.get("date", "")).isoformat()
    own, parents, earlier = (
        _MESSAGE_ID.findall(value) or value.split()[:1]
        for value in (headers.get(name, "") for name in ("message-id", "in-reply-to", "references"))
    )
    fields["message_id"], fields["in_reply_to"] = next(iter(own), ""), next(iter(parents), "")
    fields["thread"] = next(iter(earlier + parents + own), "")
    return file_document(id, text, decoded(headers.get("subject", "")), **fields)


def decoded(header: str) -> str:
    """With its encoded words, such as ``=?utf-8?q?caf=C3=A9?=``, as text."""

    def text(match: re.Match[str]) -> str:
        try:
            pieces = email.header.decode_header(match[0])
        except HeaderParseError:
            return match[0]
        return "".join(
            piece if isinstance(piece, str) else piece.decode(_codec(label) or "utf-8", "replace")
            for piece, label in pieces
        )

    return _ENCODED_WORDS.sub(text, header)


def _codec(label: str | None) -> str | None:
    """None for ASCII, which programs also write where they do not know."""
    label = (label or "").partition("*")[0].lower()
    return None if label in ("", "us-ascii", "ascii") else codec_labelled(label)


class _Parts:
    def __init__(self, message: Message, file: InputFile) -> None:
        self.attachments: list[Attachment] = []
        self._file = file
        self._codec = next(filter(None, map(_codec, message.get_charsets())), file.encoding)

    def unfolded(self, header: str) -> str:
        """A header should be ASCII. Other bytes are UTF-8, or in the charset of the body."""
        raw = re.sub(r"\r?\n", "", header).encode("utf-8", "surrogateescape")
        try:
            return raw.decode()
        except UnicodeDecodeError:
            return raw.decode(self._codec or "cp1252", "replace")

    def shown(self, part: Any) -> str:
        """All that a mail program shows: each part in turn, forwarded messages too."""
        if not part.is_multipart():
            return self._leaf(part)
        inner = part.get_payload()
        if part.get_content_subtype() == "alternative":
            best = ""
            for text in map(self.shown, inner):
                best = text if _words(text) > _FULLER * _words(best) else best or text
            return best
        headers = ("subject", "from") if part.get_content_type() == "message/rfc822" else ()
        about = [decoded(self.unfolded(one.get(name, ""))) for one in inner for name in headers]
        return "\n\n".join(filter(None, [*about, *map(self.shown, inner)]))

    def _leaf(self, part: Any) -> str:
        kind, content = part.get_content_type(), part.get_payload(decode=True) or b""
        codec = _codec(part.get_content_charset())
        # A multipart whose boundary never comes is one piece of text.
        is_text = kind.startswith(("text/plain", "text/html", "multipart/"))
        if not is_text or part.get_content_disposition() == "attachment":
            name = self._file_name(part)
            if not name and not kind.startswith("image/"):
                name = "attachment" + (mimetypes.guess_extension(kind) or "")
            if name and kind not in _SIGNATURES:
                self.attachments.append(Attachment(name, content, codec))
            return ""
        is_html = kind == "text/html"
        codec = codec or (is_html and declared_codec(content)) or self._file.encoding or "utf-8"
        try:
            text = content.decode(codec).replace("\r\n", "\n")
        except UnicodeError as error:
            raise InputError(
                f"{self._file.name} is not {codec} text: correct the charset in its header, "
                "or where it has none, pass --encoding"
            ) from error
        if str(part.get_param("format")).lower() == "flowed":
            text = _SOFT_BREAK.sub(
                "" if str(part.get_param("delsp")).lower() == "yes" else " ", text
            )
        return (Page(text).text if is_html else text).strip()

    def _file_name(self, part: Any) -> str:
        name = part.get_param("filename", header="content-disposition") or part.get_param(
            "name", ""
        )
        name = collapse_rfc2231_value(name) if isinstance(name, tuple) else self.unfolded(name)
        return decoded(name).strip()


def _words(text: str) -> int:
    """A rough count, in letters, so that it serves for scripts without spaces too."""
    return sum(map(len, re.findall(r"\w+", _LINK.sub("", text))))


# Mailboxes. The standard library's reader needs a path, and so reads neither gzip nor a pipe.

_SEPARATOR = re.compile(rb"\nFrom \S+ .*\d\d:\d\d.*(?=\n)|\nFrom .*(?=\n[\w-]+: )")
"""The second form is Thunderbird's, which has no sender or date."""
_LONGEST_SEPARATOR = 1_000
_QUOTED_SEPARATOR = re.compile(rb"\n>(?=>*From )")
_STATUS = re.compile(rb"(?im)^X-Mozilla-Status: *([0-9a-f]{4})")
_EXPUNGED = 0x0008


def messages_in(file: InputFile) -> Iterator[tuple[int, str, bytes]]:
    """Each message's number, key and source. Those that are marked as deleted are left out.

    A message's position changes as others are deleted, so its key comes from its content.
    """
    sources = filter(bytes.strip, _sources(file))
    for number, source in enumerate(sources, 1):
        source = _QUOTED_SEPARATOR.sub(b"\n", source)[1:] + b"\n"
        head, _, body = source.replace(b"\r\n", b"\n").partition(b"\n\n")
        if (status := _STATUS.search(head)) and int(status[1], 16) & _EXPUNGED:
            continue
        # The other headers include those in which mail programs note that it was read or filed.
        kept = re.findall(rb"(?im)^(?:message-id|date|from|to|cc|subject):.*(?:\n[ \t].*)*", head)
        identity = b"\n".join([*kept, body.strip()])
        yield number, hashlib.blake2b(identity, digest_size=8).hexdigest(), source


def _sources(file: InputFile) -> Iterator[bytes]:
    """Each starts with the line break that ends its separator."""
    held = bytearray(b"\n")
    for data in iter(partial(file.stream.read1, 1 << 20), b""):
        searched, start = max(len(held) - _LONGEST_SEPARATOR, 0), 0
        held += data if len(held) > 1 else data.removeprefix(b"\xef\xbb\xbf")
        for first, last in [match.span() for match in _SEPARATOR.finditer(held, searched)]:
            yield bytes(held[start:first])
            start = last
        del held[:start]
        if len(held) > LARGEST_MESSAGE:
            raise InputError(
                f"{file.name} has a message over the limit of {LARGEST_MESSAGE:,} bytes: remove it"
            )
    yield bytes(held.removesuffix(b"\n"))
