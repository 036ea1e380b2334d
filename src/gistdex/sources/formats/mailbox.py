"""Mailboxes, cut into messages. The standard library's reader needs a path, and so reads neither
gzip nor a pipe."""

import hashlib
import re
from collections.abc import Iterator
from functools import partial

from gistdex.limits import LONGEST_DOCUMENT
from gistdex.tabular.opening import InputFile, in_memory

_SEPARATOR = re.compile(rb"From \S+ .*\d\d:\d\d")
_ESCAPED_FROM = re.compile(rb">+From ")


def messages_in(file: InputFile, id: str) -> Iterator[tuple[InputFile, str]]:
    """Each as a file of its own, with its id."""
    for number, source in enumerate(_sources(file), 1):
        # A message's position changes as others are deleted, so its id comes from its content.
        key = hashlib.blake2b(_identity(source), digest_size=8).hexdigest()
        name = f"{file.name}, message {number}"
        yield InputFile(name, in_memory(source), file.encoding, live=False), f"{id}#{key}"


def _sources(file: InputFile) -> Iterator[bytes]:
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
