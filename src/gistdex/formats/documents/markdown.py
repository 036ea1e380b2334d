"""Markdown without its markup, with each word on the line that it has in the file."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pyromark import Markdown, Options
from selectolax.lexbor import LexborHTMLParser

from gistdex.document import Document
from gistdex.formats.documents.common import Heading, file_document, linked_ids
from gistdex.formats.documents.front_matter import split_front_matter
from gistdex.formats.documents.html import LEVELS
from gistdex.formats.opening import InputFile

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
_NOT_IN_ANCHORS = re.compile(r"[^\w\- ]")


def documents(file: InputFile, id: str) -> Iterator[Document]:
    source = file.text()
    fields, start = split_front_matter(source, file.name)
    page = Rendering(source[start:])
    document = file_document(
        id,
        page.text,
        str(fields.pop("title", None) or page.title),
        page.headings,
        first_line=source.count("\n", 0, start) + 1,
        links=linked_ids(page.links, id),
    )
    yield replace(document, fields=fields | document.fields)


class Rendering:
    def __init__(self, markdown: str) -> None:
        self.headings: list[Heading] = []
        self.links: list[str] = []
        self._source = markdown.encode()  # The parser counts bytes.
        self._parts: list[str] = []
        self._length = self._position = 0
        self._lines_behind = 0
        """How many more line breaks the source has had than the text."""
        self._anchor: str | None = None
        self._anchors: Counter[str] = Counter()
        self._render(_MARKDOWN.events_with_range(markdown, merge_text=True))
        self.text = "".join(self._parts)
        self.title = next((heading.title for heading in self.headings if heading.level == 1), "")

    def _render(self, events: Iterator[Any]) -> None:
        first_part = open_images = 0
        block: list[str] = []
        for event, span in events:
            if type(event) is str:  # a line break or a rule
                continue
            ((kind, value),) = event.items()
            if kind == "Text" or kind == "Code":
                if not open_images:
                    self._write(value, span["start"])
            elif kind == "End":
                if type(value) is dict:
                    if "Heading" in value:
                        self._end_heading(first_part, int(value["Heading"][1]))
                elif value == "TableCell":
                    self._append(" ")
                elif value == "Image":
                    open_images -= 1
                elif value == "HtmlBlock":
                    self._html_block("".join(block), span["start"])
                    block.clear()
            elif kind == "Start":
                if type(value) is not dict:
                    continue
                if "Link" in value:
                    if value["Link"]["link_type"] != "Email":
                        self.links.append(value["Link"]["dest_url"])
                elif "Heading" in value:
                    self._write("", span["start"])
                    first_part, self._anchor = len(self._parts), None
                elif "Image" in value:
                    open_images += 1
            elif kind == "Html":
                block.append(value)
            elif kind == "InlineHtml":
                self._inline_html(value, span["start"])

    def _write(self, text: str, position: int) -> None:
        """`position` is where the text is in the source."""
        behind = self._lines_behind + self._source.count(b"\n", self._position, position)
        self._position = position
        if behind > 0:
            text = "\n" * behind + text
        self._lines_behind = behind - text.count("\n")
        self._parts.append(text)
        self._length += len(text)

    def _append(self, text: str) -> None:
        self._parts.append(text)
        self._length += len(text)

    def _end_heading(self, first_part: int, level: int) -> None:
        title = "".join(self._parts[first_part:])
        start = self._length - len(title)
        if "{" in title and (own := _OWN_ANCHOR.search(title)):
            title, self._anchor = title[: own.start()].rstrip(), own[1]
            self._parts[first_part:], self._length = [title], start + len(title)
        anchor = self._anchor or self._usual_anchor(title)
        self.headings.append(Heading(start, self._length, level, title, anchor))

    def _usual_anchor(self, title: str) -> str:
        """The one that GitHub makes."""
        anchor = _NOT_IN_ANCHORS.sub("", title.strip().lower()).replace(" ", "-")
        earlier = self._anchors[anchor]
        self._anchors[anchor] += 1
        return f"{anchor}-{earlier}" if earlier else anchor

    def _inline_html(self, tag: str, position: int) -> None:
        if not (known := _FORMATTING.match(tag)):
            self._write(tag, position)
        elif known["block"]:
            self._append(" ")
        elif attribute := _ATTRIBUTE.match(tag):
            if attribute[1] == "href":
                self.links.append(attribute[2])
            else:
                self._anchor = attribute[2]

    def _html_block(self, markup: str, position: int) -> None:
        if _NEVER_CLOSED.match(markup):
            self._write(markup, position)
            return
        # A cell or a row is not ignored outside a table, if a space comes before it.
        tree = LexborHTMLParser("<body>" + re.sub(r"<(?=t[dhr]\b|br|li|p\b|div)", " <", markup))
        tree.strip_tags(["script", "style", "svg"])
        self.links += [link.attrs.sget("href") for link in tree.css("a[href]")]
        self._write("", position)
        start = self._length
        self._write(tree.text().rstrip(), position)
        if (heading := tree.css_first(", ".join(LEVELS))) and (title := heading.text().strip()):
            anchor = heading.id or self._usual_anchor(title)
            self.headings.append(Heading(start, start, LEVELS[str(heading.tag)], title, anchor))
