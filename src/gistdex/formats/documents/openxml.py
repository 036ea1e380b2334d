"""Word documents and PowerPoint presentations.

In Word, tracked changes are accepted. The body comes first, with its tables, text boxes and
equations, and then notes, comments, headers and footers. A slide is a page and a section.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from gistdex.document import Document
from gistdex.errors import import_extra
from gistdex.formats import detection
from gistdex.formats.documents.common import (
    Blocks,
    Found,
    file_document,
    opening_title,
    slides_documents,
    stated_title,
)
from gistdex.formats.opening import InputFile, open_bytes
from gistdex.formats.tables.office import (
    attribute,
    data_tables,
    local_name,
    open_xml_package,
    parse_xml,
)

# Word

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_PARAGRAPH = f"{_WORD}p"
# A text box is saved twice, the second time for old versions of Word.
_SUPERSEDED = ("{*}Fallback", f"{_WORD}moveFrom", f"{_WORD}del", f"{_WORD}rt", f"{_WORD}pPrChange")
_OTHER_PARTS = {
    "footnotes": "Notes", "endnotes": "Notes", "diagramData": "Diagrams", "chart": "Diagrams",
    "comments": "Comments", "header": "Header and footer", "footer": "Header and footer",
}  # fmt: skip
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_BETWEEN_MATHS = {"den": "/", "sup": "^", "sub": "_"}
_HEADING_STYLE = re.compile(r"heading ?([1-9])|title", re.IGNORECASE)
_BODY_TEXT_LEVEL = 9
_IMPORTED = {
    "html": "html", "rfc822": "mhtml", "related": "mhtml", "rtf": "rtf", "msword": "rtf",
    "wordprocessingml": "docx",
}  # fmt: skip
"""Formats, by a word of their media types."""
_NOT_IN_XML = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]")


def read_word(file: InputFile, id: str) -> Iterator[Document]:
    packages = import_extra("docx.package", "files", f"reading {file.name}")
    blocks = Blocks()
    package = packages.Package.open(open_xml_package(file))
    main = package.main_document_part
    parts: dict[str, list[Any]] = {kind: [] for kind in (*_OTHER_PARTS, "styles")}
    for link in main.rels.values():
        if (kind := link.reltype.rpartition("/")[2]) in parts and not link.is_external:
            parts[kind].append(_root(file, link.target_part))
    levels = _heading_levels(parts.pop("styles"))
    body = _root(file, main)
    for chunk in list(body.iter(f"{_WORD}altChunk")):
        _replace_by_text(chunk, _imported_text(file, main.rels[attribute(chunk, "id")].target_part))
    for paragraph in paragraphs_in(body, levels):
        level = _level(paragraph, levels)
        blocks.add(paragraph_text(paragraph), level, _bookmark(paragraph) if level else None)
    title = opening_title(blocks.text, blocks.headings)
    seen: set[str] = set()
    for kind, roots in parts.items():
        texts = (paragraph_text(one) for root in roots for one in paragraphs_in(root))
        if new := [text for text in dict.fromkeys(texts) if text.strip() and text not in seen]:
            if blocks.headings:
                blocks.begin(1, _OTHER_PARTS[kind])
            blocks.add("\n\n".join(new))
            seen.update(new)
    title = stated_title(package.core_properties.title) or title
    yield file_document(id, blocks.text, title, blocks.headings)


def _imported_text(file: InputFile, part: Any) -> str:
    """The text of a file in another format, which a program embedded for Word to convert."""
    kind = next((k for word, k in _IMPORTED.items() if word in part.content_type), detection.TEXT)
    with open_bytes(part.blob, file.encoding, file.name + part.partname, file.allowance) as inner:
        found = detection.documents_in(inner, kind, "")
        return "".join(one.text for one in found if isinstance(one, Document))


def paragraphs_in(root: Any, levels: dict[str, int] | None = None) -> Iterator[Any]:
    """The paragraphs of Word, or of a slide's or a chart's drawing. A table counts as one."""
    for element in list(root.iter(*_SUPERSEDED)):
        element.getparent().remove(element)
    for table, text in data_tables(root, paragraph_text, lambda p: bool(_level(p, levels or {}))):
        _replace_by_text(table, text)
    return root.iter("{*}p")


def _replace_by_text(element: Any, text: str) -> None:
    element.append(run := element.makeelement("t"))
    element[:], element.tag = [run], "p"
    run.text = _NOT_IN_XML.sub(" ", text)


def paragraph_text(element: Any) -> str:
    """A paragraph's text, without that of its text boxes. An equation is written on one line."""
    parts = []
    for child in element:
        name = local_name(child)
        if name == "t":
            parts.append(child.text or "")
        elif name in _CHARACTERS:
            parts.append(_CHARACTERS[name])
        elif name == "oMath":
            parts.append(f" {paragraph_text(child)} ")
        elif name != "p" and not name.endswith("Pr") and len(child):
            text = paragraph_text(child)
            parts.append(text and _BETWEEN_MATHS.get(name, "") + text)
    return "".join(parts)


def _root(file: InputFile, part: Any) -> Any:
    """A part's root element. python-docx parses only the parts that it knows."""
    return part.element if hasattr(part, "element") else parse_xml(file, part.blob)


def _heading_levels(roots: list[Any]) -> dict[str, int]:
    """The level of each heading style, by its id. Ids are translated, but built-in names not."""
    levels, bases = {}, {}
    for style in (style for root in roots for style in root.iter(f"{_WORD}style")):
        id = attribute(style, "styleId")
        if match := _HEADING_STYLE.fullmatch(_value(style, "name")):
            levels[id] = int(match[1] or 0)
        elif outline := _value(style, f"pPr/{_WORD}outlineLvl"):
            levels[id] = int(outline) + 1
        else:
            bases[id] = _value(style, "basedOn")
    return levels | {id: levels[base] for id, base in bases.items() if levels.get(base)}


def _level(paragraph: Any, levels: dict[str, int]) -> int | None:
    if paragraph.tag != _PARAGRAPH:
        return None
    outline = _value(paragraph, f"pPr/{_WORD}outlineLvl")
    level = int(outline) + 1 if outline else levels.get(_value(paragraph, f"pPr/{_WORD}pStyle"))
    return level if level is not None and level <= _BODY_TEXT_LEVEL else None


def _value(element: Any, path: str) -> str:
    return "" if (found := element.find(_WORD + path)) is None else attribute(found, "val")


def _bookmark(paragraph: Any) -> str | None:
    names = (attribute(mark, "name") for mark in paragraph.iter(f"{_WORD}bookmarkStart"))
    return next((name for name in names if name != "_GoBack"), None)


# PowerPoint

_RELATED = ("diagramData", "chart", "comments", "notesSlide")
_ON_EVERY_SLIDE = ("sldNum", "dt", "ftr", "hdr")


def read_slides(file: InputFile, id: str) -> Iterator[Found]:
    packages = import_extra("pptx.package", "files", f"reading {file.name}")
    package = packages.Package.open(open_xml_package(file))
    slides = [_slide(file, slide) for slide in package.main_document_part.presentation.slides]
    yield from slides_documents(id, package.core_properties.title, slides)


def _slide(file: InputFile, slide: Any) -> tuple[str, list[str]]:
    title = ""
    for placeholder in list(slide.element.iter("{*}ph")):
        if placeholder.get("type") in ("title", "ctrTitle") and not title:
            title = " ".join(_texts(_detached_shape(placeholder)))
    texts = list(_texts(slide.element))
    for kind in _RELATED:
        for link in slide.part.rels.values():
            if link.reltype.endswith(f"/{kind}") and not link.is_external:
                texts += _texts(parse_xml(file, link.target_part.blob))
    return title, texts


def _texts(root: Any) -> Iterable[str]:
    for placeholder in list(root.iter("{*}ph")):
        if placeholder.get("type") in _ON_EVERY_SLIDE:
            _detached_shape(placeholder)
    # The first are a chart's series and categories, and the second comments in the older form.
    labels = [*root.iterfind(".//{*}strCache//{*}v"), *root.iterfind(".//{*}cm/{*}text")]
    texts = [
        *map(paragraph_text, paragraphs_in(root)),
        *dict.fromkeys(x.text or "" for x in labels),
    ]
    return filter(str.strip, texts)


def _detached_shape(placeholder: Any) -> Any:
    shape = placeholder.getparent().getparent().getparent()
    if shape.getparent() is not None:
        shape.getparent().remove(shape)
    return shape
