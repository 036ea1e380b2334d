"""Formats whose files are documents rather than rows. Each module is imported when first needed,
and has a function ``documents(file, id)`` that yields each document with its place."""

import importlib
import re
from collections.abc import Iterator

from gistdex.document import Document
from gistdex.errors import InputError
from gistdex.tabular.formats import TABLE_READERS
from gistdex.tabular.opening import InputFile

ROWS = "rows"
TEXT = "text"
MAILBOX = "mailbox"
SLOW = ("pdf", "docx", "html", "markdown", "mail")
"""One document a file, and much slower to parse than to recognise."""

_SUFFIXES = {
    ROWS: " ".join(TABLE_READERS),
    TEXT: ".txt .text .rst .adoc .asciidoc .org .tex .log",
    "markdown": ".md .markdown .mdx",
    "html": ".html .htm .xhtml",
    "pdf": ".pdf",
    "docx": ".docx",
    "mail": ".eml",
    MAILBOX: ".mbox .mbx",
    "trec": ".trec .sgml",
}
_FORMATS = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_SAVE_AS = {
    ".doc": ".docx", ".odt": ".docx", ".rtf": ".docx", ".xls": ".xlsx", ".ods": ".xlsx",
    ".ppt": ".pdf", ".pptx": ".pdf", ".msg": ".eml",
}  # fmt: skip
_ARCHIVES = {".zip", ".tar", ".tgz", ".7z", ".rar", ".bz2", ".xz", ".zst"}
_TREC = re.compile(r"(?:<!--.*?-->\s*)?<DOC[\s>]", re.DOTALL)
_MAIL = re.compile(
    r"From \S+ .*\d\d:\d\d.*\n[\w-]+:|(?:Return-Path|Received|Delivered-To|Message-I[Dd]|From): "
)
_JSON = re.compile(r'(?:\[\s*)?\{\s*"')


def format_of(file: InputFile) -> str | None:
    """By its suffix, or where that says little, by how it opens. None for any other file."""
    named = _FORMATS.get(file.suffix)
    if named not in (None, TEXT):
        return named
    if _TREC.match(file.opening):
        return "trec"
    if named:
        return named
    if _MAIL.match(file.opening):
        return MAILBOX if file.opening.startswith("From ") else "mail"
    if file.suffix:
        return None
    if file.head.startswith(b"%PDF-"):
        return "pdf"
    if _JSON.match(file.opening) or file.live or file.name == "standard input":
        return ROWS
    return None if "\0" in file.opening else TEXT


def documents_in(file: InputFile, kind: str, id: str) -> Iterator[tuple[Document, str]]:
    if file.suffix in _ARCHIVES:
        raise InputError(f"{file.suffix} files cannot be read: unpack {file.name} first")
    if file.suffix in _SAVE_AS:
        raise InputError(
            f"{file.suffix} files cannot be read: save {file.name} as {_SAVE_AS[file.suffix]}"
        )
    return importlib.import_module(f"{__name__}.{kind}").documents(file, id)
