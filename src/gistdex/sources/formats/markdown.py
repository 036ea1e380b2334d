"""Markdown, read as the page that it renders to. Front matter gives fields."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import yaml
from markdown_it import MarkdownIt

from gistdex.document import Document
from gistdex.sources.formats.html import Page
from gistdex.sources.formats.text import file_document
from gistdex.tabular.opening import InputFile

_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def documents(file: InputFile, id: str) -> Iterator[tuple[Document, str]]:
    fields, body = _split(file.text())
    with file.parsed_as("Markdown"):
        page = Page(_MARKDOWN.render(body))
    title = str(fields.pop("title", None) or page.title)
    document = file_document(id, page.text, title, links=page.links(id))
    yield replace(document, fields=fields | document.fields), file.name


def _split(source: str) -> tuple[dict[Any, Any], str]:
    """The front matter and the rest. What is not a simple mapping stays in the text."""
    if match := _FRONT_MATTER.match(source):
        with suppress(yaml.YAMLError, ValueError, RecursionError):
            # A few lines of aliases can stand for billions of values.
            if not any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(match[1])):
                fields = yaml.safe_load(match[1])
                if isinstance(fields, dict):
                    return fields, source[match.end() :]
    return {}, source
