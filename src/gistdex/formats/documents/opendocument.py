"""OpenDocument texts and presentations, as LibreOffice saves them."""

from collections.abc import Iterator
from typing import Any

from gistdex.formats.documents.common import (
    Blocks,
    Found,
    file_document,
    opening_title,
    slides_documents,
    stated_title,
)
from gistdex.formats.opening import InputFile
from gistdex.formats.tables.office import (
    attribute,
    data_tables,
    local_name,
    open_document_part,
    open_document_text,
)

# Deleted text, and lists that repeat the headings.
_LEFT_OUT = ("{*}tracked-changes", "{*}table-of-content")
_PARAGRAPHS = ("{*}p", "{*}h")


def read_opendocument(file: InputFile, id: str) -> Iterator[Found]:
    archive, _ = file.archive()
    content, styles, meta = (
        open_document_part(file, archive, name) for name in ("content", "styles", "meta")
    )
    title = meta.findtext(".//{*}title")
    body = content.find("{*}body")[0]
    for element in list(body.iter(*_LEFT_OUT)):
        element.getparent().remove(element)
    for table, text in data_tables(body, open_document_text, lambda p: local_name(p) == "h"):
        table.clear()
        table.tag, table.text = "p", text
    if local_name(body) != "text":
        yield from slides_documents(id, title, list(map(_slide, body.iter("{*}page"))))
        return
    blocks = Blocks()
    titles = _title_styles(content)
    for paragraph in body.iter(*_PARAGRAPHS):
        level = 0 if attribute(paragraph, "style-name") in titles else None
        if local_name(paragraph) == "h":
            level = int(attribute(paragraph, "outline-level") or 1)
        blocks.add(open_document_text(paragraph), level)
    title = stated_title(title) or opening_title(blocks.text, blocks.headings)
    margins = styles.iterfind("{*}master-styles//{*}p")
    if margin := "\n".join(dict.fromkeys(map(open_document_text, margins))).strip():
        if blocks.headings:
            blocks.begin(1, "Header and footer")
        blocks.add(margin)
    yield file_document(id, blocks.text, title, blocks.headings)


def _title_styles(content: Any) -> set[str]:
    derived = (s for s in content.iter("{*}style") if attribute(s, "parent-style-name") == "Title")
    return {"Title", *(attribute(style, "name") for style in derived)}


def _slide(page: Any) -> tuple[str, list[str]]:
    title = ""
    for frame in list(page.iter("{*}frame")):
        kind = attribute(frame, "class")
        if kind in ("page-number", "date-time", "footer") or (kind == "title" and not title):
            frame.getparent().remove(frame)
            title = " ".join(_texts(frame)) if kind == "title" else title
    return title, _texts(page)


def _texts(element: Any) -> list[str]:
    return list(filter(str.strip, map(open_document_text, element.iter(*_PARAGRAPHS))))
