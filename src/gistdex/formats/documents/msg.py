"""Outlook's .msg files."""

from collections.abc import Iterator
from email.utils import format_datetime, quote
from typing import Any

from gistdex.document import Document
from gistdex.errors import import_extra
from gistdex.formats.documents.common import Attachment
from gistdex.formats.documents.html import Page
from gistdex.formats.documents.mail import Parts, message_document
from gistdex.formats.documents.rtf import rtf_title_and_text
from gistdex.formats.opening import InputFile

_ROLES = {1: "to", 2: "cc"}
_EMBEDDED_MESSAGE = "__substg1.0_3701000D"
_EMBEDDED_HEADER_BYTES = 24


def read_msg(file: InputFile, id: str) -> Iterator[Document | Attachment]:
    oxmsg = import_extra("oxmsg", "files", f"reading {file.name}")
    message = oxmsg.Message.load(file.seekable())
    parts = Parts(file)
    text = _shown(message._storage, message.properties, parts, file.name)
    headers = _headers(message)
    yield message_document(id, headers, text, [one.name for one in parts.attachments])
    yield from parts.attachments


def _headers(message: Any) -> dict[str, str]:
    """The headers that it arrived with or, if it never left Outlook, its own properties."""
    from oxmsg.domain import constants as tags

    value = message.properties.str_prop_value
    address = value(tags.PID_SENDER_SMTP_ADDRESS) or value(tags.PID_SENDER_EMAIL_ADDRESS)
    own = {
        "from": _person(value(tags.PID_SENDER_NAME), address),
        "date": message.sent_date and format_datetime(message.sent_date),
        "message-id": value(tags.PID_INTERNET_MESSAGE_ID),
        "in-reply-to": value(tags.PID_IN_REPLY_TO_ID),
        "references": value(tags.PID_INTERNET_REFERENCES),
    }
    for recipient in message.recipients:
        if role := _ROLES.get(recipient.properties.int_prop_value(tags.PID_RECIPIENT_TYPE) or 1):
            person = _person(recipient.name, recipient.email_address)
            own[role] = ", ".join(filter(None, [own.get(role), person]))
    arrived = {
        name.lower(): " ".join(text.split()) for name, text in message.message_headers.items()
    }
    headers = own | arrived | {"subject": message.subject}
    return {name: text.rstrip("\0") for name, text in headers.items() if text}


def _person(name: str | None, address: str | None) -> str:
    """A person as a header names one. Exchange's addresses, such as /O=ORG/CN=NAME, are dropped."""
    name, address = (name or "").rstrip("\0"), (address or "").rstrip("\0")
    address = address if "@" in address else ""
    return address if name in ("", address) else f'"{quote(name)}" <{address}>'


def _shown(storage: Any, properties: Any, parts: Parts, name: str) -> str:
    """The body, and then those of forwarded messages. Attached files are added to `parts`."""
    from oxmsg.attachment import Attachment as Attached
    from oxmsg.domain import constants as tags
    from oxmsg.properties import Properties

    texts = [_body(properties, name)]
    for attached in storage.iter_attachment_storages():
        for inner in attached.storages:
            has_properties = any("__properties" in stream.name for stream in inner.streams)
            if inner.name == _EMBEDDED_MESSAGE and has_properties:
                own = Properties(inner, _EMBEDDED_HEADER_BYTES)
                texts.append(own.str_prop_value(tags.PID_SUBJECT) or "")
                texts.append(_shown(inner, own, parts, name))
        if content := (file := Attached(attached)).file_bytes:
            called = file.file_name or file.properties.str_prop_value(tags.PID_ATTACH_FILENAME)
            called = "smime.p7m" if "signed" in (file.mime_type or "") else called or "attachment"
            texts.append(parts.attach(called.rstrip("\0"), content))
    # A signed message has its body twice.
    return "\n\n".join(dict.fromkeys(filter(None, texts))).replace("\0", "")


def _body(properties: Any, name: str) -> str:
    from oxmsg.domain import constants as tags

    if text := (properties.str_prop_value(tags.PID_BODY) or "").strip("\0 \r\n"):
        return text.replace("\r\n", "\n")
    if markup := properties.binary_prop_value(tags.PID_HTML):
        return Page(markup.decode(properties.body_encoding, "replace")).text
    if markup := properties.str_prop_value(tags.PID_BODY_HTML):
        return Page(markup).text
    if compressed := properties.binary_prop_value(tags.PID_RTF_COMPRESSED):
        decompress = import_extra("compressed_rtf", "files", f"reading {name}").decompress
        return rtf_title_and_text(decompress(compressed), name)[1].strip()
    return ""
