"""Which of Python's codecs a name, a charset label or a byte-order mark stands for."""

import codecs

import webencodings

from gistdex.errors import UsageError


def codec_named(encoding: str) -> str:
    """For the name that a user gives."""
    try:
        "".encode(encoding)  # unlike a look-up, this turns down codecs that are not for text
    except (LookupError, ValueError) as error:
        raise UsageError(
            f"unknown encoding {encoding!r}: use a name such as utf-8, utf-16, cp1252 or shift_jis"
        ) from error
    return codecs.lookup(encoding).name


def codec_labelled(label: str) -> str | None:
    """For the label that a page or a message declares, as browsers read it. None if unknown."""
    encoding = webencodings.lookup(label.encode("ascii", "replace").decode())
    if encoding is None or encoding.name in ("replacement", "x-user-defined"):
        return None
    # The standard decodes GBK as its superset, and webencodings does not.
    return "gb18030" if encoding.name == "gbk" else encoding.codec_info.name


def codec_marked(head: bytes) -> str | None:
    """For the byte-order mark that a file starts with, if it has one."""
    _, encoding = webencodings.decode(head[:3], "x-user-defined")
    return None if encoding.name == "x-user-defined" else encoding.codec_info.name
