"""Mailboxes, cut into messages. The standard library's reader needs a path, and so reads neither
gzip nor a pipe."""

import hashlib
import re
from collections.abc import Iterator
from functools import partial

from gistdex.errors import InputError
from gistdex.formats.opening import InputFile
from gistdex.limits import LARGEST_MESSAGE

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
