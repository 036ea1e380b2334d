"""From a citation, or the path of a file, back to a document and its lines.

Paths are only turned into ids, and no file is opened, so nothing outside the index can be read.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gistdex.document import PAGE_BREAK, Document, storable_id
from gistdex.errors import NotFoundError
from gistdex.index import Index

_CITATION = re.compile(
    r"""(?P<id>.+)(?:
        (?::|\#L)(?P<line>\d{1,9})(?:-L?(?P<last>\d{1,9}))?
        | ,\ page\ (?P<page>\d{1,9})
        | \#(?P<anchor>[^\#]+)
    )""",
    re.DOTALL | re.VERBOSE,
)


class Cited(NamedTuple):
    document: Document
    first: int | None = None
    last: int | None = None


def cited(index: Index, citation: str) -> Cited:
    """The document and lines of a citation. An id may end like one, so it is tried whole first."""
    try:
        return Cited(_document_at(index, citation))
    except NotFoundError:
        if not (found := _CITATION.fullmatch(citation)):
            raise
    document = _document_at(index, found["id"])
    if found["line"]:
        return Cited(document, int(found["line"]), int(found["last"]) if found["last"] else None)
    if found["page"]:
        earlier = document.text.split(PAGE_BREAK)[: max(int(found["page"]) - 1, 0)]
        return Cited(document, line_at(document, sum(map(len, earlier)) + len(earlier)))
    anchors = found["anchor"], f"{found['anchor']}()"
    starts = (section.start for section in document.sections if section.anchor in anchors)
    return Cited(document, line_at(document, next(starts, 0)))


def _document_at(index: Index, name: str) -> Document:
    """The document that has this id, or else the one that was read from this path."""
    return index.get(next((id for id in ids_at(index, name) if id in index), name))


def ids_at(index: Index, path: str) -> Iterator[str]:
    """The ids that a path may stand for, likeliest first. For a folder, what its ids start with.

    A relative path may start from an indexed folder, or from the working folder.
    """
    yield path
    if "\0" in path:
        return
    from gistdex.ingest.sources import stored_sources

    with index._backend.root.read() as root:
        sources = stored_sources(root.ledger).values()
    roots = [(source, os.path.realpath(source.path)) for source in sources if source.path]
    for is_from_source in True, False:
        for source, top in roots:
            base = top if is_from_source and source.is_folder else ""
            place = Path(os.path.realpath(Path(base, os.path.expanduser(path))))  # noqa: PTH111
            if place.is_relative_to(top):
                yield source.file_id(storable_id("/".join(place.relative_to(top).parts)))


def line_at(document: Document, offset: int) -> int:
    """Lines are those of the file where the text keeps them, and otherwise those of the text."""
    return document.first_line + document.text.count("\n", 0, offset)
