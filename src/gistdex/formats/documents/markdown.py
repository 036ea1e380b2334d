"""Markdown with its front matter, and Jupyter notebooks.

The markup is dropped, and each word stays on the line that it has in the file.
"""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import yaml
from pyromark import Markdown, Options
from selectolax.lexbor import LexborHTMLParser

from gistdex.document import Document
from gistdex.errors import import_extra
from gistdex.formats.documents.common import (
    Blocks,
    Heading,
    fence_for,
    file_document,
    linked_ids,
    table_rule,
)
from gistdex.formats.documents.html import LEVELS, Page
from gistdex.formats.documents.text import without_colours
from gistdex.formats.opening import InputFile
from gistdex.formats.records.notations import DAY_FIRST
from gistdex.formats.records.values import whole_characters
from gistdex.formats.tables.jsonrows import too_deep
from gistdex.limits import DEEPEST_NESTING

_MARKDOWN = Markdown(
    options=Options.ENABLE_TABLES
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_FOOTNOTES
)
# Any other tag in a paragraph is more likely written about than meant, as in List<String>.
_FORMATTING = re.compile(
    r"<!--|</?(?:a|abbr|b|big|cite|code|del|em|font|i|ins|kbd|mark|q|s|samp|small|span|strike"
    r"|strong|sub|sup|tt|u|var|wbr|(?P<block>br|BR|p|div|img|ul|ol|li|details|summary))[\s/>]"
)
_ATTRIBUTE = re.compile(r"""<a\s(?:[^<>]*?\s)?(href|name|id)\s*=\s*["']?([^"'\s>]+)""")
_OWN_ANCHOR = re.compile(r"\{:? ?#([\w.:-]+)[^{}]*\}\s*$")
_NEVER_CLOSED = re.compile(r"\s*<(script|style)(?!.*</\1)", re.DOTALL | re.IGNORECASE)
_TAG = re.compile(r"(?<!\S)#(?!\d+\b)(\w(?:[\w/-]*\w)?)")
_COLOUR = re.compile(r"(?=.*\d|(.)\1\1)(?:[0-9a-f]{3}|[0-9a-f]{6})", re.IGNORECASE)
_NOT_IN_ANCHORS = re.compile(r"[^\w\- ]")


def read_markdown(file: InputFile, id: str) -> Iterator[Document]:
    source = file.text()
    fields, start = split_front_matter(source, file.name)
    page = Rendering(source[start:])
    document = file_document(
        id,
        page.text,
        str(fields.pop("title", None) or page.top_heading),
        page.headings,
        first_line=source.count("\n", 0, start) + 1,
        links=linked_ids(page.links, id),
    )
    if page.tags:
        name = next((name for name in fields if name.casefold() == "tags"), "tags")
        stated = fields.get(name) or []
        stated = stated if isinstance(stated, list) else re.findall(r"[^,\s#]+", str(stated))
        known = set(map(str, stated))
        fields[name] = [*stated, *(tag for tag in page.tags if tag not in known)]
    yield replace(document, fields=fields | document.fields)


class Rendering(Blocks):
    """The text that Markdown shows, with its headings, links and tags."""

    def __init__(self, markdown: str) -> None:
        super().__init__()
        self.links: list[str] = []
        self.tags: dict[str, None] = {}
        """Its tags, such as ``#garden``, in order."""
        self._source = markdown.encode()  # The parser counts bytes.
        self._position = self._columns = 0
        self._lines_behind = 0
        """How many more line breaks the source has had than the text."""
        self._anchor: str | None = None
        self._anchors: Counter[str] = Counter()
        self._render(_MARKDOWN.events_with_range(markdown, merge_text=True))

    def _render(self, events: Iterator[Any]) -> None:
        first_part = 0
        block: list[str] = []
        opened: Counter[str] = Counter()
        for event, span in events:
            if type(event) is str:  # a line break or a rule
                continue
            ((kind, value),) = event.items()
            position = span["start"]
            if kind == "Text" or kind == "Code":
                if not opened["Image"]:
                    text = value.replace("|", "\\|") if opened["Table"] else value
                    self._write_at(text, position)
                if kind == "Text" and "#" in value and not (opened["CodeBlock"] or opened["Link"]):
                    self._note_tags(value, self._source[max(position - 1, 0) : span["end"]])
            elif kind == "Html":
                block.append(value)
            elif kind == "InlineHtml":
                self._inline_html(value, position)
            elif kind == "Start" or kind == "End":
                ((name, details),) = value.items() if type(value) is dict else [(value, value)]
                opened[name] += 1 if kind == "Start" else -1
                match kind, name:
                    case "Start", "Link" if details["link_type"] != "Email":
                        self.links.append(details["dest_url"])
                    case "Start", "Heading":
                        self._write_at("", position)
                        first_part, self._anchor = len(self._parts), None
                    case "End", "Heading":
                        self._end_heading(first_part, int(details[1]))
                    case "End", "HtmlBlock":
                        self._html_block("".join(block), position)
                        block.clear()
                    case _, "CodeBlock":
                        self._fence(position, span["end"], is_start=kind == "Start")
                    case "Start", "Table":
                        self._columns = len(details)
                    case "Start", "TableHead" | "TableRow":
                        self._write_at("|", position)
                    case "Start", "TableCell":
                        self.write(" ")
                    case "End", "TableCell":
                        self.write(" |")
                    case "End", "TableHead":
                        self._write_at("\n" + table_rule(self._columns), self._position)

    def _note_tags(self, text: str, source: bytes) -> None:
        escaped = set(re.findall(r"\\#([\w/-]+)", source.decode(errors="replace")))
        for tag in _TAG.findall(text):
            if not (_COLOUR.fullmatch(tag) or tag in escaped):
                self.tags[tag] = None

    def _fence(self, start: int, end: int, *, is_start: bool) -> None:
        """Write a fence of a block of code. An indented block has no line for one."""
        source = self._source[start:end].decode()
        if source.startswith(("```", "~~~")):
            fence = fence_for(source.partition("\n")[2].rstrip().rpartition("\n")[0])
            is_on_new_line = is_start or self._parts[-1].endswith("\n")
            position = start if is_start else self._position
            self._write_at("\n" * (not is_on_new_line) + fence, position)

    def _write_at(self, text: str, position: int) -> None:
        """Write text that is at this position in the source, on the line that it has there."""
        behind = self._lines_behind + self._source.count(b"\n", self._position, position)
        self._position = position
        if behind > 0:
            text = "\n" * behind + text
        self._lines_behind = behind - text.count("\n")
        self.write(text)

    def _end_heading(self, first_part: int, level: int) -> None:
        title, start = self.take_from(first_part), self.length
        if "{" in title and (own := _OWN_ANCHOR.search(title)):
            title, self._anchor = title[: own.start()].rstrip(), own[1]
        self.write(title)
        anchor = self._anchor or self._usual_anchor(title)
        self.headings.append(Heading(start, self.length, level, title, anchor))

    def _usual_anchor(self, title: str) -> str:
        """The anchor that GitHub gives a heading."""
        anchor = _NOT_IN_ANCHORS.sub("", title.strip().lower()).replace(" ", "-")
        earlier = self._anchors[anchor]
        self._anchors[anchor] += 1
        return f"{anchor}-{earlier}" if earlier else anchor

    def _inline_html(self, tag: str, position: int) -> None:
        if not (known := _FORMATTING.match(tag)):
            self._write_at(tag, position)
        elif known["block"]:
            self.write(" ")
        elif attribute := _ATTRIBUTE.match(tag):
            if attribute[1] == "href":
                self.links.append(attribute[2])
            else:
                self._anchor = attribute[2]

    def _html_block(self, markup: str, position: int) -> None:
        if _NEVER_CLOSED.match(markup):
            self._write_at(markup, position)
            return
        # A cell or a row is not ignored outside a table, if a space comes before it.
        tree = LexborHTMLParser("<body>" + re.sub(r"<(?=t[dhr]\b|br|li|p\b|div)", " <", markup))
        tree.strip_tags(["script", "style", "svg"])
        self.links += [link.attrs.sget("href") for link in tree.css("a[href]")]
        self._write_at("", position)
        start = self.length
        is_table = "<table" in markup and "</table>" in markup
        self._write_at(Page(markup).text if is_table else tree.text().rstrip(), position)
        if (heading := tree.css_first(", ".join(LEVELS))) and (title := heading.text().strip()):
            anchor = heading.id or self._usual_anchor(title)
            self.headings.append(Heading(start, start, LEVELS[str(heading.tag)], title, anchor))


# Front matter. Each value stays as it was written, whereas YAML's own rules would make NO false,
# 1.10 1.1, 01234 668 and 12:30 750.

_YAML = re.compile(r"\s*---[ \t]*\n(.*?\n)??(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_TOML = re.compile(r"\s*\+\+\+[ \t]*\n(.*?\n)??\+\+\+[ \t]*(?:\n|\Z)", re.DOTALL)
_ENTRY = re.compile(r"^([\w-]+):(?=\s)(.*(?:\n(?:[ \t#-].*)?(?=\n))*)", re.MULTILINE)
_NUMBER = re.compile(r"-?[0-9]{1,17}(\.[0-9]{1,17})?")
_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d.*")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}


def split_front_matter(source: str, place: str) -> tuple[dict[str, Any], int]:
    """The front matter's fields, and where the rest starts. What is no mapping stays as text."""
    if match := _TOML.match(source):
        try:
            with suppress(ValueError):
                return tomllib.loads(match[1] or "", parse_float=_scalar), match.end()
        except RecursionError:
            raise too_deep(f"the front matter of {place}") from None
    elif match := _YAML.match(source):
        try:
            fields = _loaded(match[1] or "{}", place)
        except yaml.YAMLError:
            fields = _entry_by_entry(match[1], place)
        if isinstance(fields, dict):
            return fields, match.end()
    return {}, 0


def _entry_by_entry(block: str, place: str) -> dict[str, Any] | None:
    """The fields of faulty YAML. An entry such as ``title: Pumps: a guide`` is taken as text."""
    if _ENTRY.sub("", block).strip():
        return None
    fields: dict[str, Any] = {}
    for entry in _ENTRY.finditer(block):
        try:
            fields |= _loaded(entry[0], place)
        except yaml.YAMLError:
            fields[entry[1]] = " ".join(entry[2].split())
    return fields


def _loaded(block: str, place: str) -> Any:
    events = yaml.parse(block, yaml.CBaseLoader)
    scalars: dict[str | None, Any] = {}

    def values(depth: int) -> Iterator[Any]:
        """The values up to the end of the list or mapping that is open."""
        if depth > DEEPEST_NESTING:
            raise too_deep(f"the front matter of {place}")
        for event in events:
            if isinstance(event, yaml.ScalarEvent):
                value = scalars[event.anchor] = event.value if event.style else _scalar(event.value)
                yield value
            elif isinstance(event, yaml.AliasEvent):
                # Only short values are repeated, since a few aliases can stand for billions.
                value = scalars.get(str(event.anchor))
                yield value if value is not None and len(str(value)) < 200 else f"*{event.anchor}"
            elif isinstance(event, yaml.SequenceStartEvent):
                yield list(values(depth + 1))
            elif isinstance(event, yaml.MappingStartEvent):
                items = list(values(depth + 1))
                yield dict(zip(map(str, items[::2]), items[1::2], strict=True))
            elif isinstance(event, yaml.CollectionEndEvent):
                return

    return next(values(0), None)


def _scalar(written: str) -> Any:
    """The value of an unquoted scalar. It is a number only if that is written the same way."""
    if match := _NUMBER.fullmatch(written):
        number = float(written) if match[1] else int(written)
        return number if str(number) == written else written
    if _TIME.fullmatch(written):
        return DAY_FIRST(written.replace(" +", "+").replace(" -", "-")) or written
    return _WORDS.get(written.lower(), written)


# Notebooks


def read_notebook(file: InputFile, id: str) -> Iterator[Document]:
    nbformat = import_extra("nbformat", "files", f"reading {file.name}")
    blocks = Blocks()
    # Unlike nbformat.reads, this takes a notebook that strays from the schema.
    notebook = nbformat.convert(nbformat.reader.reads("".join(file.pieces())), 4)
    for cell in notebook.cells:
        source = whole_characters(cell.get("source", ""))
        if cell.cell_type == "markdown":
            page = Rendering(source)
            blocks.add_text(page.text, page.headings)
        else:
            blocks.add(source.strip("\n"))
        for output in cell.get("outputs", ()):
            blocks.add(whole_characters(_shown(output)).strip("\n"))
    title = str(notebook.metadata.get("title", "")) or blocks.top_heading
    yield file_document(id, blocks.text, title, blocks.headings)


def _shown(output: Any) -> str:
    if output.get("output_type") == "error":
        return f"{output.get('ename', '')}: {output.get('evalue', '')}"
    data = output.get("data", {})
    if any(kind.startswith("image/") for kind in data):  # whose text is "<Figure size 640x480>"
        return ""
    if "text/html" in data and not data.get("text/markdown"):  # A frame's plain form is cut short.
        return Page(data["text/html"]).text or data.get("text/plain", "")
    return without_colours(
        output.get("text") or data.get("text/markdown") or data.get("text/plain", "")
    )
