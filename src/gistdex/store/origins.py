"""Where a document came from: the name of its source, then ``/./``, then its file within that.

A source's name is its absolute path, unless it was given another. Paths are stored with ``/`` on
every system. A source that is one file, or records, has an empty path within it. Documents from
standard input, or from `add` with no source, have an empty origin.
"""

WITHIN = "/./"


def origin_of(source: str, path: str = "") -> str:
    return source and source + WITHIN + path


def source_of(origin: str) -> str:
    return origin.partition(WITHIN)[0]


def path_of(origin: str) -> str:
    return origin.partition(WITHIN)[2]


def shown(origin: str) -> str:
    """The origin as a path, for a message."""
    return origin.replace(WITHIN, "/", 1).rstrip("/")
