"""Source code and configuration files, with a section for each top-level definition.

Definitions are known by how their lines begin, as git finds the headings of a diff's hunks. Unlike
a parser, that needs no grammar for each language, and works on files that do not compile.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, pairwise

from gistdex.document import MOST_SECTIONS, Document
from gistdex.formats.documents.common import Heading, file_document
from gistdex.formats.opening import InputFile

_LONG_DEFINITION = 4_000
"""Characters. A longer class is cut again, at its methods."""

_MODIFIERS = (
    r"(?:(?:export|default|declare|pub(?:\([\w ]+\))?|public|private|protected|internal|static"
    r"|final|abstract|sealed|open|data|case|async|unsafe|extern|const|override|suspend|inline"
    r"|partial|local|typedef) )*+"
)
_KEYWORDS = (
    "def|defp|defmodule|class|function|func|fn|fun|sub|struct|enum|union|interface|trait|object"
    "|record|module|mod|namespace|type|protocol|extension|impl|message|service|macro_rules!"
)
_NAME = r"[^\W\d][\w$]*+(?:(?:\.|::|-)[\w$]++)*+"
_DECLARED = (
    rf"{_MODIFIERS}(?:{_KEYWORDS})\*?(?:<[^<>\n]{{1,80}}>)? (?:\([^()\n]{{1,80}}\) )?"
    rf"(?:[\w:<>]{{1,80}} for )?(?P<name>{_NAME})(?![^\n{{=]{{0,200}};)"
)
_ASSIGNED = (
    rf"(?:export )?(?:const |let |var )?(?P<name>{_NAME})(?:: [^=\n]{{1,80}})? (?:=|<-) "
    r"(?:async )?(?:function\b|\([^()]{0,500}\)[^=\n]{0,80}=>|\w+ =>)"
)
_SIGNATURE = (
    r"(?:[\w:<>\[\],?*&]{1,80}+[ \n][*&]{0,2}){0,6}?"
    r"(?!(?:if|for|while|switch|catch|return|else|do|try|using|lock|function)\b)"
    rf"(?P<name>{_NAME}) ?\([^;{{}}]{{0,500}}\)[^;{{}}()=\n]{{0,80}}\s{{0,40}}\{{"
)
_CREATED = (
    r"(?i:create (?:or replace )?(?:\w+ )?(?:table|view|function|procedure|trigger|type|index)"
    rf" (?:if not exists )?)[\"`\[]?(?P<name>{_NAME})"
)
_LANGUAGES = {
    ".py .pyi .pyx": [rf"(?:async )?(?:def|class) (?P<name>{_NAME})"],
    ".rb .go .rs .kt .kts .scala .swift .php .pl .pm .ex .exs .jl .proto .zig": [_DECLARED],
    ".js .jsx .mjs .cjs .ts .tsx .mts .vue .svelte .lua .r": [_DECLARED, _ASSIGNED, _SIGNATURE],
    ".c .h .cc .cpp .cxx .hh .hpp .cu .m .mm .java .cs .dart .groovy .sh .bash .zsh .ps1": [
        _DECLARED,
        _SIGNATURE,
    ],
    ".sql": [_CREATED],
    ".toml .ini .cfg .conf": [r"\[\[?(?P<name>[^\[\]\n]{1,200})\]"],
}
_DEFINITIONS = {
    suffix: [re.compile(pattern) for pattern in patterns]
    for suffixes, patterns in _LANGUAGES.items()
    for suffix in suffixes.split()
}
_INDENTATION = re.compile(r"\n([ \t]+)\S")
_LINES = r"""^{}(?=[\w\[])|'''(?s:.*?)(?:'''|\Z)|"{{3}}(?s:.*?)(?:"{{3}}|\Z)"""
"""The starts of lines with some indentation. Long strings match too, so that they are skipped."""
_PREAMBLE = ("#", "//", "/*", "*", "@", "--", "template")
_DIRECTIVE = ("#!", "#include", "#define", "#if", "#endif", "#pragma")


def documents(file: InputFile, id: str) -> Iterator[Document]:
    text = file.text()
    headings = list(islice(_headings(text, _DEFINITIONS.get(file.suffix, [])), MOST_SECTIONS))
    # A file such as models.py is known by its whole name.
    yield replace(file_document(id, text, "", headings, first_line=1), title=id.rpartition("/")[2])


def _headings(text: str, patterns: list[re.Pattern[str]]) -> Iterator[Heading]:
    outer = list(_definitions(text, patterns, 0, len(text), "")) if patterns else []
    for heading, following in pairwise([*outer, Heading(len(text), len(text), 1, "")]):
        yield heading
        is_long = following.start - heading.start > _LONG_DEFINITION
        if is_long and (body := _INDENTATION.search(text, heading.end, following.start)):
            yield from _definitions(text, patterns, body.start(), following.start, body[1])


def _definitions(
    text: str, patterns: list[re.Pattern[str]], start: int, end: int, indentation: str
) -> Iterator[Heading]:
    for line in re.compile(_LINES.format(indentation), re.MULTILINE).finditer(text, start, end):
        if line.start() < start or line[0] != indentation:
            continue
        for pattern in patterns:
            if match := pattern.match(text, line.end(), end):
                first = _preamble_start(text, line.start(), start)
                yield Heading(first, match.end("name"), 2 if indentation else 1, match["name"])
                start = match.end()
                break


def _preamble_start(text: str, start: int, earliest: int) -> int:
    """The comments and decorators directly above a definition belong to it."""
    while start and (previous := text.rfind("\n", 0, start - 1) + 1) >= earliest:
        line = text[previous:start].lstrip()
        if not line.startswith(_PREAMBLE) or line.startswith(_DIRECTIVE):
            break
        start = previous
    return start
