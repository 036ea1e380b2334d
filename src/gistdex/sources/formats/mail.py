"""An e-mail message: its subject, what it shows, and who it is from and to."""

import email
import email.policy
from collections.abc import Iterator
from contextlib import suppress
from email.utils import getaddresses, parsedate_to_datetime
from typing import Any

from gistdex.document import Document
from gistdex.errors import InputError
from gistdex.sources.formats.html import Page
from gistdex.sources.formats.text import file_document
from gistdex.tabular.opening import InputFile

# Mail programs name a narrow character set, and then write its wider successor.
_WIDER = {
    "iso-8859-1": "cp1252",
    "gb2312": "gb18030",
    "ks_c_5601-1987": "cp949",
    "us-ascii": None,
    "unknown-8bit": None,
    "x-unknown": None,
}


def documents(file: InputFile, id: str) -> Iterator[tuple[Document, str]]:
    source = file.stream.read()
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
        text, subject = _body(message, file.encoding, file.name), str(message.get("subject", ""))
    yield file_document(id, text, subject, **fields), file.name


def _addresses(header: str | None) -> list[str]:
    return [address.lower() for _, address in getaddresses([header or ""]) if address]


def _body(part: Any, encoding: str | None, place: str) -> str:
    """All that a mail program shows: each part in turn, forwarded messages too."""
    if part.is_multipart():
        parts = part.get_payload()
        if part.get_content_subtype() == "alternative":  # The plainest comes first.
            return next(filter(None, (_body(one, encoding, place) for one in parts)), "")
        forwarded = part.get_content_type() == "message/rfc822"
        subjects = [str(one.get("subject", "")) for one in parts if forwarded]
        texts = [*subjects, *(_body(one, encoding, place) for one in parts)]
        return "\n\n".join(filter(None, texts))
    # A multipart whose boundary never comes is one piece of text.
    shown = part.get_content_type().startswith(("text/plain", "text/html", "multipart/"))
    if not shown or part.is_attachment():
        return ""
    declared = part.get_content_charset("us-ascii")
    charset = _WIDER.get(declared, declared) or encoding or "utf-8"
    try:
        text = part.get_payload(decode=True).decode(charset).replace("\r\n", "\n")
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{place} is not {charset} text: correct the charset in its header, "
            "or where it has none, pass --encoding"
        ) from error
    return (Page(text).text if part.get_content_subtype() == "html" else text).strip()
