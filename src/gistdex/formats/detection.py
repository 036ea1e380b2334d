"""Which format a file has."""

import importlib
import re
from typing import NamedTuple

from gistdex.errors import InputError
from gistdex.formats import secrets
from gistdex.formats.documents.common import Found
from gistdex.formats.opening import InputFile, codec_labelled, suffix_of
from gistdex.formats.tables.columns import TABLE_READERS

ROWS, TREC, MAILBOX, ZIP = "rows", "trec", "mailbox", "zip"
"""The formats that hold many documents."""
TEXT, CODE, PICTURE = "text", "code", "picture"
REFERENCES, BIBTEX, CALENDAR = "reference", "bibtex", "calendar"
TNEF = b"\x78\x9f\x3e\x22"
"""How winmail.dat starts."""


class _Format(NamedTuple):
    suffixes: str
    reader: str = ""
    """The module and function in `gistdex.formats.documents`. A container has none."""
    kind: str = ""
    """The value of the field ``kind``."""
    called: str = "a document"
    """What the error for a damaged file says that it cannot be read as."""


def _by_suffix(formats: dict[str, str]) -> dict[str, str]:
    return {suffix: name for name, suffixes in formats.items() for suffix in suffixes.split()}


_PICTURES = ".png .jpg .jpeg .tif .tiff .gif .bmp .webp .heic .heif"
_FORMATS = {
    ROWS: _Format(" ".join(TABLE_READERS) + " .xlsx .xlsm .xls .ods", "table.read_table", "sheet"),
    TEXT: _Format(".txt .text .rst .adoc .asciidoc .org .tex .log", "text.read_text", "text"),
    TREC: _Format(".trec .sgml", "text.read_text", "text"),
    CODE: _Format("", "text.read_code", "code"),
    "xml": _Format(".xml .rss .atom .nxml .tei .dita .opml", "text.read_xml", "xml"),
    "subtitles": _Format(
        ".srt .sbv .vtt .ass .ssa", "text.read_subtitles", "subtitles", "subtitles"
    ),
    "markdown": _Format(".md .markdown .mdx .rmd .qmd", "markdown.read_markdown", "markdown"),
    "notebook": _Format(".ipynb", "markdown.read_notebook", "notebook", "a notebook"),
    "html": _Format(".html .htm .xhtml", "html.read_html", "html"),
    "mhtml": _Format(".mht .mhtml", "mail.read_mhtml", "html", "a saved web page"),
    "epub": _Format(".epub", "html.read_epub", "epub", "an EPUB book"),
    "pdf": _Format(".pdf", "pdf.read_pdf", "pdf", "a PDF"),
    "docx": _Format(".docx .docm .dotx", "openxml.read_word", "word", "a Word document"),
    "rtf": _Format(".rtf", "rtf.read_rtf", "word", "RTF"),
    "odt": _Format(".odt .ott", "opendocument.read_opendocument", "word", "an OpenDocument file"),
    "odp": _Format(
        ".odp .otp .odg", "opendocument.read_opendocument", "slides", "an OpenDocument file"
    ),
    "pptx": _Format(
        ".pptx .pptm .ppsx .potx", "openxml.read_slides", "slides", "a PowerPoint presentation"
    ),
    PICTURE: _Format(_PICTURES, "pictures.read_picture", "picture", "a picture"),
    "mail": _Format(".eml .emlx .p7m", "mail.read_mail", "mail", "mail"),
    "msg": _Format("", "msg.read_msg", "mail", "an Outlook message"),
    REFERENCES: _Format(".ris .nbib .ciw .enw", "lists.read_references", "reference"),
    BIBTEX: _Format(".bib .bibtex", "lists.read_bibtex", "reference"),
    CALENDAR: _Format(".ics .ical .vcs", "lists.read_calendar", "calendar", "a calendar"),
    MAILBOX: _Format(".mbox .mbx"),
    ZIP: _Format(".zip"),
}
_FORMAT_OF_SUFFIX = _by_suffix({name: one.suffixes for name, one in _FORMATS.items()})
_DATA_SUFFIXES = ".json", ".jsonl", ".ndjson", ".parquet"
_REMEDIES = _by_suffix(
    {
        "save it as .docx": ".doc .dot .wpd .pages",
        "save it as .pptx": ".ppt .pps",
        "save it as .xlsx": ".xlsb .numbers",
        "export its mail as .mbox or .eml files": ".pst .ost",
        "unpack it, or pack it as .zip": ".tar .tgz .7z .rar .bz2 .xz .zst",
    }
)
_GENERATED = re.compile(
    r"(\.min\.\w+|\.map|\.svg|\.eps|\.ps|\.lock|-lock\.(json|yaml)|\bgo\.sum)(\.gz)?$", re.I
)
_CONTROL_CHARACTER = re.compile("[\0-\x06\x10-\x19]")
_TREC = re.compile(r"(?:<!--.*?-->\s*)?<DOC[\s>]", re.DOTALL)
_MAIL = re.compile(
    r"From \S+ .*\d\d:\d\d.*\n[\w-]+:|(?:Return-Path|Received|Delivered-To|Message-I[Dd]|From): "
)
_HEADERS = re.compile(r"(?:[!-9;-~]+:.*\n(?:[ \t]+\S.*\n)*+)++")
_MAIL_HEADER = re.compile(
    r"^(From|To|Date|Subject|Received|Message-I[Dd]|M(?:IME|ime)-Version|Content-Type):", re.M
)
_SAVED_PAGE = re.compile(r"^(?:Snapshot-Content-Location:|From: .?Saved by )", re.MULTILINE)
_IN_MAILDIR = re.compile(r"(?:^|[/\\])(?:cur|new)[/\\]\d{9,}[._][^/\\]+$")
# Databases save their lists of references as .txt, some with a few lines before the first.
_REFERENCES = re.compile(
    r"(?:.{0,80}\n){0,8}?(?:TY  - [A-Z]+\s+[A-Z][A-Z\d]  [-–] |PMID- \d+\s+[A-Z]+ *[-–] )"
    r"|FN .*\nVR \d|%0 [A-Z].*\n%\S "
)
_BIBTEX = re.compile(r"(?:(?:%|Scopus|EXPORT DATE).*\n\s*)*+@[A-Za-z]+ ?\{[^\s,]*,\s*\w+\s*=")
_XML_ENCODING = re.compile(r"""<\?xml[^>]+encoding=["']([^"']+)""")
_BARE_MAILBOX = re.compile(r"From (?:- .*)?\r?\n[\w-]+:")
_JSON = re.compile(r'(?:\[\s*)?\{\s*"')
_LONGEST_KEY_FILE = 32_768  # With a chain of certificates before the key.
_LONGEST_HEADERS = 32_768
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


class Unwanted(InputError):
    """A file that holds no documents. In a folder that is no error."""


class Excluded(Unwanted):
    """A file that could be read, and is left out on purpose."""


def format_of(file: InputFile, is_named: bool) -> str:
    """The file's format: by its suffix or, where that says little, by how it opens.

    A file that was named is read if it can be. Others raise `Unwanted` if they are not documents.
    So does a named file of secrets, since a shell's ``*`` names those too.
    """
    start = "" if file.live else file.start(_LONGEST_KEY_FILE)
    if secrets.is_secret_file(re.split(r"[/\\]", file.name)[-1], start):
        raise Excluded(f"{file.name} is {secrets.SECRETS}")
    if secrets.is_key_file(file.suffix, start):
        raise Excluded(f"{file.name} is {secrets.PRIVATE_KEY}")
    if not is_named and _GENERATED.search(file.name):
        raise Excluded(f"{file.name} is generated by a program")
    if declared := _XML_ENCODING.match(start):
        file.declare(codec_labelled(declared[1]))
    if kind := _by_signature(file):
        return kind
    if (kind := _FORMAT_OF_SUFFIX.get(file.suffix)) not in (None, TEXT):
        return kind
    if kind := _by_opening(file):
        return kind
    if remedy := _REMEDIES.get(file.suffix):
        raise Unwanted(f"{file.name} is a {file.suffix} file, which cannot be read: {remedy}")
    if _CONTROL_CHARACTER.search(file.opening):
        raise Unwanted(f"{file.name} is not text")
    return CODE if file.suffix or file.opening.startswith("#!") else TEXT


def kind_of(format: str, suffix: str) -> str:
    """The value of the field ``kind``, which is the same for the formats of one kind of program."""
    return "data" if suffix in _DATA_SUFFIXES else _FORMATS[format].kind


def may_hold_rows(name: str) -> bool:
    """Whether a file of this name can have rows with ids of their own."""
    return not (suffix := suffix_of(name)) or _FORMAT_OF_SUFFIX.get(suffix) in (ROWS, TREC, ZIP)


def documents_in(file: InputFile, format: str, id: str, ocr: bool = False) -> list[Found]:
    """What the file holds. A table is one document."""
    module, function = _FORMATS[format].reader.split(".")
    with file.parsed_as(_FORMATS[format].called):
        read = getattr(importlib.import_module(f"gistdex.formats.documents.{module}"), function)
        return list(read(file, id, ocr) if format in ("pdf", PICTURE) else read(file, id))


def _by_signature(file: InputFile) -> str | None:
    """The format that a file's first bytes show, where programs are known to misuse its suffix."""
    if file.suffix == ".msg" and file.head.startswith(_COMPOUND_FILE):
        return "msg"
    if file.suffix in (".doc", "") and file.head.startswith(b"{\\rtf"):
        return "rtf"
    if file.suffix in (".doc", ".xls") and not file.head.startswith((_COMPOUND_FILE, b"PK")):
        if file.opening.startswith("<"):
            is_xml = file.suffix == ".doc" and "<html" not in file.opening.lower()
            return "xml" if is_xml else "html"
        if "Content-Type" in _mail_headers(file):
            return "mhtml"
    # A Maildir's files are named after a host, so they can have any suffix.
    if file.head.startswith(TNEF) or (_IN_MAILDIR.search(file.name) and _mail_headers(file)):
        return "mail"
    return None


def _mail_headers(file: InputFile) -> set[str]:
    """The usual headers of mail, among those that the file opens with."""
    block = _HEADERS.match(file.start(_LONGEST_HEADERS))
    return set(_MAIL_HEADER.findall(block[0])) if block else set()


def _by_opening(file: InputFile) -> str | None:
    """The format of a file whose suffix is that of plain text, or unknown, or lacking."""
    if _BARE_MAILBOX.match(file.opening):
        return MAILBOX
    if _TREC.match(file.opening):
        return TREC
    if file.suffix in ("", ".txt") and _REFERENCES.match(file.opening.replace("\xa0", " ")):
        return REFERENCES
    if file.suffix in ("", ".txt") and _BIBTEX.match(file.opening):
        return BIBTEX
    if _FORMAT_OF_SUFFIX.get(file.suffix) == TEXT:
        return TEXT
    if _MAIL.match(file.opening) or len(_mail_headers(file)) > 2:
        if _SAVED_PAGE.search(file.opening):
            return "mhtml"
        return MAILBOX if file.opening.startswith("From ") else "mail"
    if file.opening.startswith("<?xml"):
        return "xml"
    if file.suffix:
        return None
    if file.head.startswith(b"%PDF-"):
        return "pdf"
    if _JSON.match(file.opening) or file.live or file.name == "standard input":
        return ROWS
    return None
