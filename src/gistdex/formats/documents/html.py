"""HTML as a browser shows it: in web pages, in EPUB books, and in the cells of tables."""

import html
import posixpath
import re
import zipfile
from collections.abc import Iterator
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser, LexborNode

from gistdex.document import Document
from gistdex.errors import InputError
from gistdex.formats.documents.common import (
    MINOR,
    WIDEST_TABLE,
    Blocks,
    Heading,
    fence_for,
    file_document,
    linked_ids,
    pipe_table,
    stated_title,
)
from gistdex.formats.opening import InputFile, codec_labelled, open_bytes, too_long, unzipped
from gistdex.formats.tables.office import parse_xml
from gistdex.limits import LONGEST_DOCUMENT

LEVELS = {f"h{level}": level for level in range(1, 7)}
_UNSEEN = {"script", "style", "template", "svg", "noscript", "title", "rt", "rp", "iframe"}
_NAVIGATION = (
    "nav, [role=navigation], .navheader, .navfooter, .navbar, .breadcrumb, .breadcrumbs, "
    "a.headerlink, .mw-editsection"
)
# The heading of a box beside the text, such as "Note", does not end the section that it is in.
_BOXES = "aside, blockquote, figure, [role=note], .admonition, .note, .tip, .caution, .warning"
_PARAGRAPHS = {
    "p", "pre", "blockquote", "ul", "ol", "dl", "table", "section", "article", "header", "footer",
    "main", "aside", "figure", "form", "hr", *LEVELS,
}  # fmt: skip
_LINES = {
    "br", "div", "li", "dt", "dd", "tr", "caption", "figcaption", "summary", "details", "address",
    "option", "center", "legend", "nav",
}  # fmt: skip
_SPACE, _GAPS = 1, ("", " ", "\n", "\n\n")
_WIDTHS = (
    dict.fromkeys(_PARAGRAPHS, 3)
    | dict.fromkeys(_LINES, 2)
    | dict.fromkeys(("td", "th", "img", "button", "input", "textarea"), _SPACE)
)
# XHTML may close these in their start tag. To an HTML parser they would hold the rest of the page.
_SELF_CLOSED = re.compile(r"<(title|script|style|textarea|iframe|a)(\s[^<>]*)?(?<=[\"'\sel])/>")
_LONGEST_CELL = 4_000
_XML_ENCODING = re.compile(r"""\s*<\?xml[^>]+encoding=["']([^"']+)""")


def read_html(file: InputFile, id: str) -> Iterator[Document]:
    page = read_page(file)
    yield file_document(id, page.text, page.title, page.headings, links=linked_ids(page.links, id))


def read_page(file: InputFile) -> "Page":
    file.declare(declared_codec(file.head))
    return Page(file.text())


def declared_codec(markup: bytes) -> str | None:
    opening = markup[:4096].decode("latin-1")
    labels = [
        meta.attrs.sget("charset") or meta.attrs.sget("content").lower().partition("charset=")[2]
        for meta in LexborHTMLParser(opening).css("meta[charset], meta[http-equiv]")
    ]
    labels += match.groups() if (match := _XML_ENCODING.match(opening)) else ()
    return next(filter(None, (codec_labelled(label.strip("\"'; ")) for label in labels)), None)


class _Grid:
    """The cells of a table, each in its own column however many rows or columns others span."""

    def __init__(self) -> None:
        self.rows: list[list[str]] = []
        self._taken_until: dict[int, int] = {}
        """By column, the last row that a cell from above reaches."""

    def add(self, text: str, cell: LexborNode) -> None:
        row = self.rows[-1]
        while self._taken_until.get(len(row), 0) >= len(self.rows):
            row.append("")
        width, height = (cell.attrs.sget(name).strip()[:4] for name in ("colspan", "rowspan"))
        first = len(row)
        row.append(text)
        row += [""] * (min(first + _span(width), WIDEST_TABLE) - len(row))
        for column in range(first, min(len(row), WIDEST_TABLE)):
            self._taken_until[column] = len(self.rows) + _span(height) - 1


def _span(value: str) -> int:
    return int(value) if value.isdecimal() else 1


def _data_tables(tree: LexborHTMLParser) -> set[int]:
    """The tables that have rows and columns of data. The others only lay the page out."""
    layouts = set()
    for node in tree.css(", ".join(["table", "main", "article", *LEVELS])):
        above = node.parent
        while above and above.tag != "table":
            above = above.parent
        layouts.add(above and above.mem_id)
    tables = set()
    for table in tree.css("table:not([role=presentation])"):
        if table.mem_id not in layouts:
            rows = [row.css("td, th") for row in table.css("tr")]
            is_short = all(len(cell.text().strip()) < _LONGEST_CELL for row in rows for cell in row)
            if len(rows) > 1 and max(map(len, rows)) > 1 and is_short:
                tables.add(table.mem_id)
    return tables


class Page(Blocks):
    """The text, headings and links of HTML. Blocks end in line breaks, which keep words apart.

    Tables and preformatted blocks are written as in Markdown, unless the text is to be `plain`.
    """

    def __init__(self, markup: str, *, plain: bool = False) -> None:
        super().__init__()
        tree = LexborHTMLParser(_SELF_CLOSED.sub(r"<\1\2></\1>", markup))
        self.links = [link.attrs.sget("href") for link in tree.css("a[href]")]
        self._gap = self._open_pres = self._open_boxes = 0
        self._anchor: str | None = None
        """The last id met since any text. It is a heading's, if a heading comes next."""
        self._heading: tuple[int, int, int] | None = None
        """The node and the first part of the heading that is open, and where it starts."""
        self._navigation = {node.mem_id for node in tree.css(_NAVIGATION)}
        self._boxes = {node.mem_id for node in tree.css(_BOXES)}
        self._plain, self._tables = plain, set() if plain else _data_tables(tree)
        self._grid: _Grid | None = None
        self._first_part = 0
        """The first part of the cell or the preformatted block that is open."""
        if tree.body:
            self._keep_ancestors_of(tree.css_first("main, article, [role=main]"))
            self._walk(tree.body)
        stated = next((t.text() for t in tree.css("head > title, body > title")), "").strip()
        self.title = stated or self.top_heading

    def _keep_ancestors_of(self, node: LexborNode | None) -> None:
        """Show what holds the main content, even if that is a menu which was never closed."""
        while node:
            self._navigation.discard(node.mem_id)
            self._boxes.discard(node.mem_id)
            node = node.parent

    def _walk(self, body: LexborNode) -> None:
        entered: list[tuple[LexborNode, str]] = []
        node = body.first_child
        while node is not None or entered:
            if node is None:
                parent, tag = entered.pop()
                self._close(parent, tag)
                node = parent.next
                continue
            tag = node.tag or "-"
            if tag == "-text":
                self._show(node.text_content or "")
            elif tag[0] != "-" and tag not in _UNSEEN and node.mem_id not in self._navigation:
                self._open(node, tag)
                entered.append((node, tag))
                node = node.first_child
                continue
            node = node.next

    def _open(self, node: LexborNode, tag: str) -> None:
        self._gap = max(self._gap, _WIDTHS.get(tag, 0))
        if tag == "table" and node.mem_id in self._tables and not self._open_pres:
            self._grid = _Grid()
        elif self._grid and tag == "tr":
            self._grid.rows.append([])
        elif tag in ("td", "th") if self._grid else tag == "pre" and not self._open_pres:
            self._first_part = len(self._parts)
        self._open_pres += tag == "pre"
        self._open_boxes += node.mem_id in self._boxes
        anchor = node.id or (node.attrs.get("name") if tag == "a" else None)
        is_enclosed = self._heading or self._open_boxes or self._open_pres or self._grid
        if not is_enclosed and (tag in LEVELS or (tag == "dt" and anchor)):
            self._heading = node.mem_id, len(self._parts), self.length
        self._anchor = anchor or self._anchor

    def _close(self, node: LexborNode, tag: str) -> None:
        self._open_pres -= tag == "pre"
        if self._grid and self._grid.rows and tag in ("td", "th"):
            self._grid.add(self.take_from(self._first_part), node)
        elif self._grid and tag == "table":
            self._write_block(pipe_table(self._grid.rows))
            self._grid = None
        elif tag == "pre" and not (self._open_pres or self._grid or self._plain):
            code = self.take_from(self._first_part).strip("\n").rstrip()
            self._write_block(code and "\n".join([fence := fence_for(code), code, fence]))
        self._gap = max(self._gap, _WIDTHS.get(tag, 0))
        self._open_boxes -= node.mem_id in self._boxes
        if self._heading and self._heading[0] == node.mem_id:
            _, first, start = self._heading
            if parts := self._parts[first:]:
                title, anchor = "".join(parts).strip(" \n¶"), node.id or self._anchor
                level = LEVELS.get(tag, MINOR)
                self.headings.append(
                    Heading(start + len(parts[0]), self.length, level, title, anchor)
                )
                self._anchor = None
            self._heading = None
        elif tag == "dl" and not (self._grid or self._open_pres) and self._ends_a_term(node):
            self.begin(MINOR)

    def _ends_a_term(self, definitions: LexborNode) -> bool:
        last = self.headings[-1] if self.headings else None
        if not (last and last.level == MINOR and last.title):
            return False
        return any(child.tag == "dt" and child.id for child in definitions.iter())

    def _write_block(self, block: str) -> None:
        if block:
            self._write_after("\n\n" * bool(self._parts), block)

    def _write_after(self, gap: str, text: str) -> None:
        self._parts += gap, text
        self.length += len(gap) + len(text)

    def _show(self, data: str) -> None:
        if self._open_pres and not self._plain:
            self._write_after(_GAPS[self._gap], data)
            self._gap = 0
            return
        shown = data.strip("\n") if self._open_pres else " ".join(data.split())
        if data[:1].isspace():
            self._gap = max(self._gap, self._width(data[0]))
        if shown:
            self._write_after(_GAPS[self._gap] if self._parts else "", shown)
            self._gap = self._width(data[-1]) if data[-1].isspace() else 0
            if not self._heading:
                self._anchor = None

    def _width(self, space: str) -> int:
        if self._open_pres:
            return _WIDTHS["br"] if space == "\n" else 0
        return _SPACE


# Books

_ENCRYPTION = "META-INF/encryption.xml"


def read_epub(file: InputFile, id: str) -> Iterator[Document]:
    blocks = Blocks()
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
        chapter = unzipped(archive, path)
        with open_bytes(chapter, None, f"{file.name}/{path}", allowance) as part:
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
    """The paths of a book's encrypted parts. In many books only the fonts are."""
    if _ENCRYPTION not in archive.namelist():
        return set()
    root = parse_xml(file, unzipped(archive, _ENCRYPTION))
    return {unquote(one.get("URI", "")) for one in root.iter("{*}CipherReference")}


# Cells, as shops, forums and help desks export them

_BLOCKS = "html|body|div|p|h1|h2|h3|h4|h5|h6|ul|ol|table|blockquote|pre|span"
_FORMATTING = {
    *_BLOCKS.split("|"), "a", "b", "br", "code", "em", "font", "hr", "i", "img", "li", "strong",
    "sub", "sup", "tbody", "td", "th", "thead", "tr", "u",
}  # fmt: skip
_WRAPPED = re.compile(rf"\s*<(?:!doctype|{_BLOCKS})[\s>]", re.IGNORECASE)
_TAG = re.compile(r"</?([A-Za-z][\w:-]*)(?:\s[^<>]*)?/?>")
_ENTITY = re.compile(r"&#?\w{1,32};")
_PROOF = re.compile(r"</[A-Za-z]|<br\s*/?>", re.IGNORECASE)


def without_html(cell: str) -> str:
    """What a browser shows of a cell that is HTML. Text that only mentions tags stays as it is."""
    if "<" not in cell or not _PROOF.search(cell):
        return cell
    is_wrapped = _WRAPPED.match(cell) and cell.rstrip().endswith(">")
    if is_wrapped or {tag.lower() for tag in _TAG.findall(cell)} <= _FORMATTING:
        return Page(cell if is_wrapped else cell.replace("\n", "<br>"), plain=True).text
    return cell


def without_entities(text: str) -> str:
    """``cr&egrave;che`` as a browser shows it. Text that has tags is about HTML, and stays."""
    if "&" not in text or _TAG.search(text):
        return text
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
