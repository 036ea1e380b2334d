"""Rich Text Format."""

import re
from collections.abc import Iterator

from gistdex.document import Document
from gistdex.errors import import_extra
from gistdex.formats.documents.common import file_document, stated_title
from gistdex.formats.opening import InputFile
from gistdex.formats.records.values import whole_characters

_EIGHT_BIT = re.compile("[\x80-\xff]")
_HEX_DATA = re.compile(r"(?:[0-9a-fA-F]{64,}+\s*+)++")
_TITLE = re.compile(r"\{\\title ((?:[^{}\\]|\\.){0,2000})\}")
_CODE_PAGE = re.compile(r"\\ansicpg\d+")
# striprtf leaves these out, as it does the groups that hold no text.
_HIDDEN_TEXT = re.compile(r"\{(?:\\\*)?\\(?:footnote|annotation|shptxt|(?:header|footer)[lrf]?)\b")
_UNSEEN = re.compile(r"\\(?:deleted|v)\b")
_TOKEN = re.compile(r"\\([a-z]+)(-?\d+)? ?|\\'..|\\.|[{}]|[^\\{}]+", re.DOTALL)


def read_rtf(file: InputFile, id: str) -> Iterator[Document]:
    content = file.stream.read()
    if not content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{\\rtf"):
        raise ValueError("it does not start as RTF does")
    title, text = rtf_title_and_text(content, file.name)
    yield file_document(id, text, stated_title(title))


def rtf_title_and_text(content: bytes, name: str) -> tuple[str, str]:
    convert = import_extra("striprtf.striprtf", "files", f"reading {name}").rtf_to_text
    source = content[max(content.find(b"{"), 0) :].decode("latin-1")
    if "\\bin" not in source:  # which gives the length of the bytes after it
        # Bytes past ASCII are in the document's code page, as their escapes are. Pictures are slow.
        source = _EIGHT_BIT.sub(lambda byte: f"\\'{ord(byte[0]):02x}", _HEX_DATA.sub("", source))
    source = _without_unseen(source) if _UNSEEN.search(source) else source
    title = ""
    if stated := _TITLE.search(source):
        code_page = "".join(_CODE_PAGE.findall(source, 0, 200))
        title = convert(f"{{\\rtf1{code_page} {stated[1]}}}", errors="replace")
    text = convert(_HIDDEN_TEXT.sub(r"{\\line ", source), errors="replace")
    return whole_characters(title), whole_characters(text).replace("\0", "")


def _without_unseen(source: str) -> str:
    """The source without hidden text and tracked deletions, which striprtf would keep."""
    kept, groups = [], [frozenset[str]()]
    for token in _TOKEN.finditer(source):
        word = token[1]
        if token[0] == "{":
            groups.append(groups[-1])
        elif token[0] == "}":
            del groups[max(len(groups) - 1, 1) :]
        elif word in ("deleted", "v"):
            groups[-1] = groups[-1] - {word} if token[2] == "0" else groups[-1] | {word}
        elif word == "plain":
            groups[-1] = frozenset()
        elif groups[-1]:
            continue
        kept.append(token[0] + " " * bool(word and not token[0].endswith(" ")))
    return "".join(kept)
