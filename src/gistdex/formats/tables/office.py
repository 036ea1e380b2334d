"""The zip packages of XML that Microsoft Office, OpenDocument and EPUB files are."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from gistdex.errors import import_extra
from gistdex.formats.documents.common import WIDEST_TABLE, pipe_table
from gistdex.formats.opening import InputFile, unzipped

_TABLES = "{*}tbl", "{*}table"
_STRICT = b"http://purl.oclc.org/ooxml/"
_STRICT_NAME = re.compile(re.escape(_STRICT) + rb"(\w+)/([\w/]+)")
_RENAMED = {
    b"extendedProperties": b"extended-properties",
    b"customProperties": b"custom-properties",
}


def open_xml_package(file: InputFile) -> BinaryIO:
    """A Word, Excel or PowerPoint file, in the usual dialect even if it was saved as Strict."""
    archive, _ = file.archive()
    if _STRICT not in unzipped(archive, "_rels/.rels"):
        return file.seekable()
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as converted:
        for name in archive.namelist():
            converted.writestr(name, _STRICT_NAME.sub(_transitional, unzipped(archive, name)))
    return copy


def parse_xml(file: InputFile, content: bytes) -> Any:
    """The root element. Entities are not expanded, so nothing outside the file is read."""
    etree = import_extra("lxml.etree", "files", f"reading {file.name}")
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    return etree.fromstring(content, parser)


def open_document_part(file: InputFile, archive: zipfile.ZipFile, name: str) -> Any:
    """The root of an OpenDocument file's content, styles or meta. Only the first must be there."""
    is_there = name == "content" or f"{name}.xml" in archive.namelist()
    return parse_xml(file, unzipped(archive, f"{name}.xml") if is_there else b"<empty/>")


def attribute(element: Any, name: str, default: str = "") -> str:
    """An attribute by its local name, whichever namespace it is in."""
    return next((v for k, v in element.items() if k.rpartition("}")[2] == name), default)


def local_name(element: Any) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def open_document_text(element: Any) -> str:
    """The text of an OpenDocument paragraph, without the notes and frames that it holds."""
    parts = [element.text or ""]
    for child in element:
        name = local_name(child)
        if name in ("s", "tab", "line-break"):
            parts.append({"s": " ", "tab": "\t", "line-break": "\n"}[name])
        elif ":text:" in str(child.tag) and name not in ("note", "ruby-text"):
            parts.append(open_document_text(child))
        parts.append(child.tail or "")
    return "".join(parts)


def data_tables(
    root: Any, text_of: Callable[[Any], str], is_heading: Callable[[Any], bool]
) -> Iterator[tuple[Any, str]]:
    """Each table of data, with the text that is to take its place.

    A table that has another or a heading in it, or only one row or column, just lays a page out.
    """
    for table in list(root.iter(*_TABLES)):
        holds_table = next(table.iterdescendants(*_TABLES), None) is not None
        if holds_table or any(map(is_heading, table.iter("{*}p", "{*}h"))):
            continue
        rows = [_cells(row, text_of) for row in table.iter("{*}tr", "{*}table-row")]
        if len(rows) > 1 and max(map(len, rows)) > 1:
            yield table, pipe_table(rows)


def _cells(row: Any, text_of: Callable[[Any], str]) -> list[str]:
    def count(element: Any, path: str, usual: int) -> int:
        found = element.find(path)
        return usual if found is None else min(int(attribute(found, "val")), WIDEST_TABLE)

    cells = [""] * count(row, "{*}trPr/{*}gridBefore", 0)
    for cell in row.iter("{*}tc", "{*}table-cell", "{*}covered-table-cell"):
        text = " ".join(map(text_of, cell.iter("{*}p")))
        repeats = min(int(attribute(cell, "number-columns-repeated", "1")), WIDEST_TABLE)
        cells += [text] * repeats + [""] * (count(cell, "{*}tcPr/{*}gridSpan", 1) - 1)
    return cells


def _transitional(match: re.Match[bytes]) -> bytes:
    family, name = match.groups()
    for strict, usual in _RENAMED.items():
        name = name.replace(strict, usual)
    return b"http://schemas.openxmlformats.org/%s/2006/%s" % (family, name)
