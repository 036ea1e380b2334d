"""EPUB books: the chapters in their order of reading, as one document."""

import posixpath
import zipfile
from collections.abc import Iterator
from urllib.parse import unquote

from gistdex.document import Document
from gistdex.errors import InputError
from gistdex.formats.documents.common import Blocks, file_document, stated_title
from gistdex.formats.documents.html import read_page
from gistdex.formats.opening import InputFile, open_bytes, too_long, unzipped
from gistdex.formats.tables.office import parse_xml
from gistdex.limits import LONGEST_DOCUMENT

_ENCRYPTION = "META-INF/encryption.xml"


def documents(file: InputFile, id: str) -> Iterator[Document]:
    blocks = Blocks()
    with file.parsed_as("an EPUB book"):
        archive, allowance = file.archive()
        container = parse_xml(file, unzipped(archive, "META-INF/container.xml"))
        package_path = container.find(".//{*}rootfile").get("full-path")
        package = parse_xml(file, unzipped(archive, package_path))
        items = {item.get("id"): item for item in package.iter("{*}item")}
        encrypted = _encrypted(file, archive)
        for key in dict.fromkeys(one.get("idref") for one in package.iter("{*}itemref")):
            if key not in items or "html" not in items[key].get("media-type", "html"):
                continue
            href = unquote(items[key].get("href"))
            path = posixpath.normpath(posixpath.join(posixpath.dirname(package_path), href))
            if path in encrypted:
                raise InputError(f"{file.name} is locked by DRM: index a copy without it")
            with open_bytes(
                unzipped(archive, path), None, f"{file.name}/{path}", allowance
            ) as part:
                page = read_page(part)
            if not page.headings or page.headings[0].start:
                blocks.begin(1)
            blocks.add_text(page.text, page.headings)
            if blocks.length > LONGEST_DOCUMENT:
                raise too_long(file.name)
        title = stated_title(package.findtext(".//{*}title"))
        author = ", ".join(filter(None, (one.text for one in package.iter("{*}creator"))))
    yield file_document(id, blocks.text, title, blocks.headings, author=author)


def _encrypted(file: InputFile, archive: zipfile.ZipFile) -> set[str]:
    """In many books only the fonts are."""
    if _ENCRYPTION not in archive.namelist():
        return set()
    root = parse_xml(file, unzipped(archive, _ENCRYPTION))
    return {unquote(one.get("URI", "")) for one in root.iter("{*}CipherReference")}
