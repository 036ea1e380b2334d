"""Mail: what a message shows, its people, its thread and its attachments, and mailboxes."""

import csv
import email
import email.header
import mimetypes
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from email.errors import HeaderParseError
from email.message import Message
from email.policy import Compat32
from email.utils import collapse_rfc2231_value, getaddresses, parsedate_to_datetime
from typing import Any

from gistdex.document import Document
from gistdex.errors import InputError, import_extra
from gistdex.formats.detection import TNEF
from gistdex.formats.documents.common import Attachment, Blocks, file_document, short_hash
from gistdex.formats.documents.html import Page, declared_codec
from gistdex.formats.documents.rtf import rtf_title_and_text
from gistdex.formats.opening import InputFile, codec_for, codec_labelled
from gistdex.limits import DEEPEST_CONTAINER, LARGEST_MESSAGE

_ENCODED_WORDS = re.compile(r"(?:=\?[^?\s]+\?[bqBQ]\?[^?]*\?=(?:\s+(?==\?))?)+")
_MESSAGE_ID = re.compile(r"<([^<>\s]+)>")
_SOFT_BREAK = re.compile(r"(?<!^--) \n>* ?(?=.)", re.MULTILINE)
_LINK = re.compile(r"https?://\S+")
_SIGNATURES = (
    "application/pgp-signature",
    "application/pkcs7-signature",
    "application/x-pkcs7-signature",
)
_APPLE_START = re.compile(rb"\d+ *\r?\n")
"""An .emlx file is a message between its length and a list of properties in XML."""
_SIGNED_DATA = b"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x07\x02"
"""The identifier near the start of what S/MIME has signed, and not encrypted."""
_MIME = re.compile(rb"(?i)\s*(?:[\w-]+:.*\n(?:[ \t].*\n)*){0,20}?content-type:")
_FULLER = 1.2
"""A later alternative is taken if it has this many times the words. The plainest comes first."""


class _RawHeaders(Compat32):
    """Leaves headers unparsed. Newer policies are many times slower, and reject real boundaries."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        return value.rstrip()


def read_mail(file: InputFile, id: str) -> Iterator[Document | Attachment]:
    source = b"".join(file.blocks_without_mark()).lstrip()
    if start := _APPLE_START.match(source):
        end = source.rfind(b"<?xml") if source.rstrip().endswith(b"</plist>") else None
        source = source[start.end() : end]
    if source.startswith(TNEF) or file.suffix == ".p7m":  # An attachment that was saved.
        parts, headers = Parts(file), {}
        text = parts.attach("content.p7m", source)
    else:
        message = _parsed(source)
        parts = Parts(file, message)
        text = parts.shown(message)
        headers = {n.lower(): parts.unfolded(value) for n, value in reversed(message.items())}
    yield message_document(id, headers, text, [one.name for one in parts.attachments])
    # Apple Mail keeps attachments in files of their own, and leaves only their names here.
    yield from (one for one in parts.attachments if one.content.strip())


def read_mhtml(file: InputFile, id: str) -> Iterator[Document]:
    """A web page that was saved as one file, and then its frames."""
    message = _parsed(b"".join(file.blocks_without_mark()).lstrip())
    parts = Parts(file, message)
    pages = [Page(parts.text_of(p)) for p in message.walk() if p.get_content_subtype() == "html"]
    blocks = Blocks()
    for page in pages:
        blocks.add_text(page.text, page.headings)
    text = blocks.text if pages else parts.shown(message)
    subject = decoded(parts.unfolded(message.get("subject", "")))
    yield file_document(id, text, (pages[0].title if pages else "") or subject, blocks.headings)


def _parsed(source: bytes) -> Message:
    message = email.message_from_bytes(source, policy=_RawHeaders())
    if not message.keys():
        raise ValueError("it has no headers")
    return message


def message_document(
    id: str, headers: Mapping[str, str], text: str, attachments: Sequence[str]
) -> Document:
    """A message's document. `headers` have lower-case names, and may hold encoded words."""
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
    for read_date in parsedate_to_datetime, datetime.fromisoformat:
        with suppress(ValueError, OverflowError):
            fields["date"] = read_date(headers.get("date", "").strip()).isoformat()
    labels = (decoded(headers.get(name, "")) for name in ("x-gmail-labels", "keywords"))
    rows = csv.reader((" ".join(one.split()) for one in labels), skipinitialspace=True)
    fields["tags"] = [tag for row in rows for tag in row if tag]
    own, parents, earlier = (
        _MESSAGE_ID.findall(value) or value.split()[:1]
        for value in (headers.get(name, "") for name in ("message-id", "in-reply-to", "references"))
    )
    fields["message_id"], fields["in_reply_to"] = next(iter(own), ""), next(iter(parents), "")
    fields["thread"] = next(iter(earlier + parents + own), "")
    return file_document(id, text, decoded(headers.get("subject", "")), **fields)


def decoded(header: str) -> str:
    """The header with its encoded words, such as ``=?utf-8?q?caf=C3=A9?=``, as text."""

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
    """A charset's codec. None for ASCII, which programs also write where they do not know."""
    label = (label or "").partition("*")[0].lower()
    return None if label in ("", "us-ascii", "ascii") else codec_labelled(label)


class Parts:
    """Reads what the parts of a message show, and collects those that are attached files."""

    def __init__(self, file: InputFile, message: Message | None = None) -> None:
        self.attachments: list[Attachment] = []
        self._file = file
        charsets = message.get_charsets() if message else ()
        self._codec = next(filter(None, map(_codec, charsets)), file.encoding)
        self._depth = 0

    def unfolded(self, header: str) -> str:
        """A header on one line. Bytes past ASCII are UTF-8, or in the charset of the body."""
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

    def attach(self, name: str, content: bytes, codec: str | None = None) -> str:
        """Add a file. One that only wraps parts of the message is opened, and gives their text."""
        is_signed = name.lower().endswith(".p7m")
        if is_signed and _SIGNED_DATA in content[:30]:
            cms = import_extra("asn1crypto.cms", "files", f"reading {self._file.name}")
            signed = cms.ContentInfo.load(content)["content"]["encap_content_info"]["content"]
            name, content = name[:-4], signed.native or b""
        is_winmail = content.startswith(TNEF)
        if self._depth < DEEPEST_CONTAINER and (is_winmail or (is_signed and _MIME.match(content))):
            self._depth += 1
            text = self._winmail(content) if is_winmail else self.shown(_parsed(content.lstrip()))
            self._depth -= 1
            return text
        self.attachments.append(Attachment(name, content, codec))
        return ""

    def text_of(self, part: Any) -> str:
        if part.get("content-transfer-encoding", "").lower() == "quoted-printable":
            # Gateways may pad lines, and Python then misses their soft breaks.
            part.set_payload(re.sub(r"=[ \t]+(?=\r?\n)", "=", part._payload))
        content = part.get_payload(decode=True) or b""
        label, is_html = _codec(part.get_content_charset()), part.get_content_subtype() == "html"
        label = label or (declared_codec(content) if is_html else None)
        given = self._file.encoding if label in (None, "utf-8") else label
        codec = codec_for(content, given, is_whole=True)
        try:
            return content.decode(codec).removeprefix("\ufeff").replace("\r\n", "\n")
        except UnicodeError as error:
            raise InputError(
                f"{self._file.name} is not {codec} text: correct the charset in its header, "
                "or pass --encoding"
            ) from error

    def _leaf(self, part: Any) -> str:
        kind = part.get_content_type()
        # A multipart whose boundary never comes is one piece of text.
        is_text = kind.startswith(("text/plain", "text/html", "multipart/"))
        is_attached = part.get_content_disposition() == "attachment"
        if is_attached or not is_text:
            is_in_body = kind.startswith("image/") and "content-id" in part and not is_attached
            name = self._file_name(part)
            if not name and not kind.startswith("image/"):
                suffix = ".p7m" if kind.endswith("pkcs7-mime") else mimetypes.guess_extension(kind)
                name = f"attachment{suffix or ''}"
            if not name or is_in_body or kind in _SIGNATURES:
                return ""
            content = part.get_payload(decode=True) or b""
            return self.attach(name, content, _codec(part.get_content_charset()))
        text = self.text_of(part)
        if str(part.get_param("format")).lower() == "flowed":
            space = "" if str(part.get_param("delsp")).lower() == "yes" else " "
            text = _SOFT_BREAK.sub(space, text)
        return (Page(text).text if kind == "text/html" else text).strip()

    def _winmail(self, content: bytes) -> str:
        """Outlook packs a message's formatted body and its attachments into winmail.dat."""
        tnef = import_extra("tnefparse", "files", f"reading {self._file.name}").TNEF(content, False)
        body = tnef.body or tnef.htmlbody or ""
        if isinstance(body, bytes):
            body = body.decode(codec_for(body, tnef.codepage or "cp1252"), "replace")
        if not tnef.body:
            rtf = None if body else tnef.rtfbody
            body = rtf_title_and_text(rtf, self._file.name)[1] if rtf else Page(body).text
        texts = [body.replace("\0", "").replace("\r\n", "\n").strip()]
        for one in tnef.attachments:
            if isinstance(one._name, bytes):  # The library would take it for UTF-8.
                one._name = one._name.decode(tnef.codepage or "cp1252", "replace")
            texts.append(self.attach(one.long_filename().strip("\0") or "attachment", one.data))
        return "\n\n".join(filter(None, texts))

    def _file_name(self, part: Any) -> str:
        name = part.get_param("filename", header="content-disposition")
        name = name or part.get_param("name", "")
        name = collapse_rfc2231_value(name) if isinstance(name, tuple) else self.unfolded(name)
        return decoded(name).strip()


def _words(text: str) -> int:
    """How much a text says, without its links. Letters are counted, as some scripts lack spaces."""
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
        yield number, short_hash(identity), source


def _sources(file: InputFile) -> Iterator[bytes]:
    """The bytes of each message, starting with the line break that ends its separator."""
    held = bytearray(b"\n")
    for data in file.blocks_without_mark():
        searched, start = max(len(held) - _LONGEST_SEPARATOR, 0), 0
        held += data
        for first, last in [match.span() for match in _SEPARATOR.finditer(held, searched)]:
            yield bytes(held[start:first])
            start = last
        del held[:start]
        if len(held) > LARGEST_MESSAGE:
            raise InputError(
                f"{file.name} has a message over the limit of {LARGEST_MESSAGE:,} bytes: remove it"
            )
    yield bytes(held.removesuffix(b"\n"))
