"""PowerPoint presentations. Each slide is a page and a section, with its notes and comments."""

from collections.abc import Iterable, Iterator
from typing import Any

from gistdex.document import Document
from gistdex.errors import import_extra
from gistdex.formats.documents.common import slides_document
from gistdex.formats.documents.docx import paragraph_text, paragraphs_in
from gistdex.formats.opening import InputFile
from gistdex.formats.tables.office import open_xml_package, parse_xml

_RELATED = ("diagramData", "chart", "comments", "notesSlide")
_ON_EVERY_SLIDE = ("sldNum", "dt", "ftr", "hdr")


def documents(file: InputFile, id: str) -> Iterator[Document]:
    packages = import_extra("pptx.package", "files", f"reading {file.name}")
    with file.parsed_as("a PowerPoint presentation"):
        package = packages.Package.open(open_xml_package(file))
        slides = [_slide(file, slide) for slide in package.main_document_part.presentation.slides]
        yield slides_document(file.name, id, package.core_properties.title, slides)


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
