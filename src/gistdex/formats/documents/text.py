"""Plain text with its headings, source code, subtitles and XML."""

import html
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from functools import cache
from itertools import islice
from typing import Any
from xml.parsers import expat

from gistdex.document import MOST_SECTIONS, Document
from gistdex.errors import import_extra
from gistdex.formats.documents.common import Blocks, Heading, file_document
from gistdex.formats.documents.html import without_html
from gistdex.formats.opening import InputFile
from gistdex.text.outline import outline

_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")  # as a terminal's output has, glued to its words
_UNDERLINE = re.compile(r"""\n([-=~^"'`#*+_:.])\1{2,}+[ \t]*(?=\n|\Z)""")
_PROSE = re.compile(r"^[^\s.:|]", re.MULTILINE)  # not a directive, a comment or a field
_TEX_LEVELS = ("title", "part", "chapter", "section", "subsection", "subsubsection")
_MARKED = {
    ".adoc": re.compile(r"^(={1,6}) +(\S.*)", re.MULTILINE),
    ".org": re.compile(r"^(\*{1,9}|#\+(?i:title):) +(\S.*)", re.MULTILINE),
    ".tex": re.compile(rf"^\\({'|'.join(_TEX_LEVELS)})\*?\{{([^{{}}\n]+)\}}", re.MULTILINE),
}
_MARKED[".asciidoc"] = _MARKED[".adoc"]
_TEX_LETTER = (
    r"""\\(?:["'`^~=.] ?|[cvuHkr](?=[ {]) ?)(?:\{(?:\\[ij]|[A-Za-z])\}|\\[ij]\b ?|[A-Za-z])"""
    r"|\\(?:ss|ae|AE|oe|OE|aa|AA|[oOlLi])(?![A-Za-z])(?:\{\}| )?"
)
_TEX_ACCENT = re.compile(rf"({_TEX_LETTER}|\{{(?:{_TEX_LETTER})\}})|(\\\\|\\[A-Za-z]+\{{?)")
_TEX_SIGN = re.compile(rf"{_TEX_LETTER}|\\[%&_#$]|---?|~|``|''")
_TEX_SPECIAL = re.compile(r"(?<!\\)(?:[%&]|\$(?=\d[^$]*$))")  # People forget to escape them.
_TEX_LINK = re.compile(r"\\href\{[^{}]*\}")
_TEX_LOGO = re.compile(r"\\(\w*TeX)\b")


def read_text(file: InputFile, id: str) -> Iterator[Document]:
    text = without_colours(file.text())
    if file.suffix == ".tex":
        text = _TEX_ACCENT.sub(lambda match: match[2] or _tex_sign(match[0]), text)
    if pattern := _MARKED.get(file.suffix):
        found = islice(pattern.finditer(text), MOST_SECTIONS)
        headings = [Heading(*match.span(), _level(match[1]), match[2]) for match in found]
        title = headings[0].title if headings and headings[0].level == 0 else ""
    else:
        headings = [] if file.suffix == ".log" else list(islice(_underlined(text), MOST_SECTIONS))
        has_title = headings and (
            file.suffix == ".rst" or not _PROSE.search(text, 0, headings[0][0])
        )
        title = headings[0].title if has_title else ""
    yield file_document(id, text, title, headings, first_line=1)


def without_colours(text: str) -> str:
    return _COLOUR.sub("", text)


def tex_as_text(source: str) -> str:
    """What TeX prints for a phrase, such as a reference's title."""
    if not re.search(r"[\\$]", _TEX_SIGN.sub("", source)):
        # The library takes milliseconds for a paragraph, and most need only single signs replaced.
        text = _TEX_SIGN.sub(lambda sign: _tex_sign(sign[0]), source)
        return text.replace("{", "").replace("}", "")
    source = _TEX_LINK.sub("", _TEX_LOGO.sub(r"{\1}", source))
    return _tex_converter().latex_to_text(_TEX_SPECIAL.sub(r"\\\g<0>", source))


@cache
def _tex_sign(source: str) -> str:
    return _tex_converter().latex_to_text(source)


@cache
def _tex_converter() -> Any:
    tex = import_extra("pylatexenc.latex2text", "files", "reading TeX's accents")
    context = tex.get_default_latex_context_db()
    context.set_unknown_macro_spec(tex.MacroTextSpec("", discard=False))  # Keeps their arguments.
    return tex.LatexNodes2Text(context)


def _level(mark: str) -> int:
    if mark in _TEX_LEVELS:
        return _TEX_LEVELS.index(mark)
    return 0 if mark.startswith("#") else len(mark) - mark.startswith("=")


def _underlined(text: str) -> Iterator[Heading]:
    """Underlined headings. As in reStructuredText, each new style of line is one level lower."""
    styles: list[tuple[str, bool]] = []
    for match in _UNDERLINE.finditer(text):
        rule = match[0].strip()
        start = text.rfind("\n", 0, match.start()) + 1
        before = text.rfind("\n", 0, max(start - 1, 0)) + 1
        line, previous = text[start : match.start()], text[before:start].strip()
        is_overlined = previous == rule
        if not (is_overlined or (not previous and not line[:1].isspace())):
            continue
        title = line.strip().replace("``", "")
        if len(rule) >= len(title) * 2 // 3 and any(map(str.isalnum, title)):
            if (style := (rule[0], is_overlined)) not in styles:
                styles.append(style)
            start = before if is_overlined else start
            yield Heading(start, match.end(), styles.index(style) + 1, title, _anchor(title))


def _anchor(title: str) -> str | None:
    """The id that docutils gives a section."""
    letters = unicodedata.normalize("NFKD", title.lower()).encode("ascii", "ignore").decode()
    return re.sub("[^a-z0-9]+", "-", letters).lstrip("-0123456789").rstrip("-") or None


# Subtitles

_CUE = re.compile(r"^.*-->.*(?:\n[ \t]+$)?(?:\n(?!.*-->).*\S.*)*", re.MULTILINE)
_CUE_MARKUP = re.compile(r"</?(?:[a-zA-Z]+(?:[. ][^<>]*)?|[\d:.]+)>|\{\\[^{}]*\}|\\[Nnh]")
_DRAWING = re.compile(r"\\p[1-9]")
_SECTION_MS = 60_000


def read_subtitles(file: InputFile, id: str) -> Iterator[Document]:
    """The speech as running text, in sections of about a minute that are headed by their times."""
    pysubs2 = import_extra("pysubs2", "files", f"reading {file.name}")
    source, blocks = file.text(), Blocks()
    if file.suffix in (".ass", ".ssa"):
        cues = pysubs2.SSAFile.from_string(source)
    elif file.suffix == ".vtt":
        # The library takes notes and the names of cues for speech, and drops the speakers.
        timed = "\n\n".join(_CUE.findall(source))
        cues = pysubs2.SSAFile.from_string(timed, "vtt", keep_html_tags=True)
    else:
        cues = pysubs2.SSAFile.from_string(source, "srt", keep_html_tags=True)
    if source.strip() and not cues and not source.startswith("WEBVTT"):
        raise ValueError("it has no timed lines")
    last, since = "", None
    for cue in (cue for cue in cues if not (cue.is_comment or _DRAWING.search(cue.text))):
        # A section ends with a sentence, unless the speech has no punctuation.
        length = _SECTION_MS * (1 if last.endswith(tuple(".?!。？！")) else 3)
        if since is None or cue.start - since > length:
            blocks.write("" if since is None else "\n\n")
            since, seconds = cue.start, cue.start // 1000
            blocks.begin(1, str(timedelta(seconds=seconds)), f"t={seconds}")
        for line in re.sub(r"<v\S* ([^<>]+)>", r"\1: ", cue.text).split("\\N"):
            line = " ".join(html.unescape(_CUE_MARKUP.sub("", line.replace("\\h", " "))).split())
            if line and line != last:  # Automatic captions show each line twice as they scroll.
                blocks.write((last := line) + " ")
    yield file_document(id, blocks.text, "", blocks.headings)


# XML

_INLINE = {"b", "i", "u", "em", "strong", "sub", "sup", "span", "italic", "bold", "sc", "hi"}
_NOT_PROSE = re.compile(r"xmlns|xsi:|xml:")


def read_xml(file: InputFile, id: str) -> Iterator[Document]:
    """The text of the elements and the values of the attributes, each on its line of the file."""
    source = file.text()
    margin = len(source) - len(source.lstrip())
    parser = expat.ParserCreate()  # It reads no other file, and limits how far entities expand.
    parser.UseForeignDTD()  # So that HTML's entities, which feeds use undeclared, are no error.
    parts: list[str] = []
    run: list[str] = []
    line = first_line = 1

    def end_run(name: str, attributes: dict[str, str] | None = None) -> None:
        nonlocal line, first_line
        if name.rpartition(":")[2] in _INLINE:
            return
        values = (value for key, value in (attributes or {}).items() if not _NOT_PROSE.match(key))
        texts = [(first_line, without_html("".join(run)).rstrip())]
        for start, text in [*texts, (parser.CurrentLineNumber, " ".join(" ".join(values).split()))]:
            if text:
                parts.append(("\n" * (start - line) or " ") + text)
                line = max(line, start) + text.count("\n")
        run.clear()

    def add(text: str) -> None:
        nonlocal first_line
        if not run:
            first_line, text = parser.CurrentLineNumber, text.lstrip()
        run.extend([text] if text else [])

    parser.StartElementHandler = parser.EndElementHandler = end_run
    parser.CharacterDataHandler = add
    parser.SkippedEntityHandler = lambda name, _: add(html.unescape(f"&{name};"))
    try:
        parser.Parse(source[margin:], True)
    except expat.ExpatError:  # What is not well-formed is still found, with its tags.
        parts, margin = [source], 0
    yield file_document(id, "".join(parts), first_line=source.count("\n", 0, margin) + 1)


# Source code and configuration files, with a section for each definition.


def read_code(file: InputFile, id: str) -> Iterator[Document]:
    # The text is kept from its first character, so that its lines are the file's.
    text = file.text().rstrip(" \t\n")
    # A file such as models.py is known by its whole name.
    title = id.rpartition("/")[2]
    yield replace(
        file_document(id, ""), text=text, title=title, sections=outline(text, file.suffix)
    )
