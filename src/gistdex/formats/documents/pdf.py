"""PDF files. Each page is a section, under the headings of the file's bookmarks."""

import ctypes
import re
import threading
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby, islice
from typing import Any

from gistdex.document import MOST_SECTIONS, PAGE_BREAK
from gistdex.errors import import_extra
from gistdex.formats.documents.common import (
    MINOR,
    BlankPage,
    Found,
    Heading,
    file_document,
    stated_title,
)
from gistdex.formats.documents.pictures import recognised
from gistdex.formats.opening import InputFile, too_long
from gistdex.formats.records.values import whole_characters
from gistdex.limits import LONGEST_DOCUMENT

_PDFIUM_LOCK = threading.Lock()  # the library is not safe in two threads, even on two files
_BREAK = "\ufffe"  # how PDFium marks a hyphen at the end of a line
_WORD = re.compile(r"[^\W\d_]+(?:[-\ufffe][^\W\d_]+)*")
_NO_WORD = re.compile(
    r"^..\ufffe|\ufffe.?(tion|sion|ment|[ae]nce|ness|ity|ing|ous|ive|ung|ly|ed)s?$"
)
_CUT_AT_END = re.compile(r"(?<=[^\W\d_])[-\ufffe]((?:\n\W*\d+\W*)?)\Z")  # or before a page number
_REST_OF_WORD = re.compile(r"([^\W\d_]+\S*)\s*")
# TeX's older fonts set an accent as a character of its own, before its letter.
_COMBINING = "\u0308\u0301\u0300\u0302\u0303\u030c\u0306\u030a\u0327\u030b\u0307"
_ACCENTS = dict(zip("¨´`ˆ˜ˇ˘˚¸˝˙", _COMBINING, strict=True))
_LOOSE_ACCENT = re.compile(
    r"([¨ˆ˜ˇ˘˚¸˝˙]|(?<=[^\W\d])[´`](?=[aeiouıAEIOUcnz])|\B´(?=[AEIOUe]))([a-zA-Zı])"
)


_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]")
_LONGEST_STAMP = 100
"""Characters that a scanner or an archive adds to a scanned page, such as its name or a number."""
_DOTS_PER_POINT, _MOST_DOTS = 300 / 72, 6_000


def read_pdf(file: InputFile, id: str, ocr: bool = False) -> Iterator[Found]:
    pdfium = import_extra("pypdfium2", "files", f"reading {file.name}")
    pages, notes, blank, length = [], [], [], 0
    with _PDFIUM_LOCK, closing(pdfium.PdfDocument(file.seekable())) as pdf:
        pdf.init_forms()
        title, author = pdf.get_metadata_value("Title"), pdf.get_metadata_value("Author")
        for page in pdf:
            with closing(page), closing(page.get_textpage()) as characters:
                text = _cleaned(_page_text(characters))
                is_blank = not text or (len(text) < _LONGEST_STAMP and _is_scan(page))
                if is_blank and ocr:
                    scale = min(_DOTS_PER_POINT, _MOST_DOTS / max(page.get_size()))
                    seen = recognised(page.render(scale, grayscale=True).to_pil())
                    text, is_blank = seen if text in seen else f"{seen}\n\n{text}".strip(), not seen
                pages.append(text)
                notes.append([_cleaned(note) for note in dict.fromkeys(_annotations(pdf, page))])
            if is_blank and not any(notes[-1]):
                blank.append(BlankPage(len(pages)))
            if (length := length + len(pages[-1]) + sum(map(len, notes[-1]))) > LONGEST_DOCUMENT:
                raise too_long(file.name)
        bookmarks = _bookmarks(pdf)
    pages = _with_whole_words(pages)
    pages = [
        "\n\n".join(filter(None, [page, *own])) for page, own in zip(pages, notes, strict=True)
    ]
    text = "".join(page + PAGE_BREAK for page in pages)
    headings = list(_headings(pages, bookmarks))
    yield file_document(id, text, stated_title(title), headings, author=author, pages=len(pages))
    yield from blank


def _is_scan(page: Any) -> bool:
    """Whether pictures cover most of the page."""
    from pypdfium2 import raw

    bounds = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE], 1))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return 2 * covered > page.get_width() * page.get_height()


def _page_text(characters: Any) -> str:
    """A page's text. PDFium reverses the letters of Arabic's ligatures, and that is undone."""
    text = characters.get_text_range()
    if not _RIGHT_TO_LEFT.search(text):
        return text
    from pypdfium2 import raw

    def glyph(place: int) -> Any:
        index = raw.FPDFText_GetCharIndexFromTextIndex(characters, place)
        is_letter = index >= 0 and text[place].isalpha() and _RIGHT_TO_LEFT.match(text[place])
        return characters.get_charbox(index) if is_letter else place

    glyphs = ([text[place] for place in run] for _, run in groupby(range(len(text)), glyph))
    return "".join("".join(reversed(letters)) for letters in glyphs)


def _cleaned(text: str) -> str:
    text = re.sub(f"\r\n?|{PAGE_BREAK}", "\n", whole_characters(text))
    text = text.replace("\0", "").replace("\x02", _BREAK).strip()
    return _LOOSE_ACCENT.sub(_accented, text)


def _accented(match: re.Match[str]) -> str:
    letter = unicodedata.normalize("NFC", match[2].replace("ı", "i") + _ACCENTS[match[1]])
    return letter if len(letter) == 1 else match[0]


def _annotations(pdf: Any, page: Any) -> Iterator[str]:
    """What has been typed into the page's forms, and its notes and comments."""
    from pypdfium2 import raw

    fields = raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX
    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, number)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind == raw.FPDF_ANNOT_WIDGET:
            if pdf.formenv and raw.FPDFAnnot_GetFormFieldType(pdf.formenv, annotation) in fields:
                yield _string(raw.FPDFAnnot_GetFormFieldValue, pdf.formenv, annotation)
        elif kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            yield _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
        raw.FPDFPage_CloseAnnot(annotation)


def _string(function: Any, *arguments: Any) -> str:
    """The string from one of PDFium's functions, which gives first a size and then UTF-16."""
    size = function(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    function(*arguments, ctypes.cast(buffer, ctypes.POINTER(ctypes.c_ushort)), size)
    return buffer.raw[:-2].decode("utf-16-le", "replace")


def _with_whole_words(pages: list[str]) -> list[str]:
    """Mends the words that are broken over two lines or pages.

    Whether the hyphen is the word's own, as in "third-party", is told from how the file writes that
    word elsewhere, or from one part being too little for a word, or else from how many of the
    file's other such hyphens only break a word.
    """
    for number in range(len(pages) - 1):
        cut = _CUT_AT_END.search(pages[number], max(len(pages[number]) - 100, 0))
        if cut and (rest := _REST_OF_WORD.match(pages[number + 1])) and rest[1][0].islower():
            pages[number] = pages[number][: cut.start()] + _BREAK + rest[1] + cut[1]
            pages[number + 1] = pages[number + 1][rest.end() :]
    if not any(_BREAK in page for page in pages):
        return pages
    words = {word for page in pages for word in _WORD.findall(page.lower())}
    hyphens = {word: _known_hyphen(word, words) for word in words if _BREAK in word}
    votes = Counter(hyphens.values())
    usual = "" if votes[""] > votes["-"] else "-"

    def mended(match: re.Match[str]) -> str:
        if _BREAK not in (word := match[0]):
            return word
        hyphen = hyphens.get(word.lower())
        return word.replace(_BREAK, usual if hyphen is None else hyphen)

    return [_WORD.sub(mended, page).replace(_BREAK, "-") for page in pages]


def _known_hyphen(broken: str, words: set[str]) -> str | None:
    """The hyphen that a broken word keeps: "-" or "", or None if nothing tells."""
    if broken.replace(_BREAK, "") in words or _NO_WORD.search(broken):
        return ""
    are_words = all(len(part) > 3 and part in words for part in re.split("[-\ufffe]", broken))
    return "-" if are_words or broken.replace(_BREAK, "-") in words else None


def _bookmarks(pdf: Any) -> dict[int, list[tuple[int, str]]]:
    """The levels and titles of the bookmarks, by page from 0."""
    found = defaultdict(list)
    for bookmark in islice(pdf.get_toc(), MOST_SECTIONS):
        if (target := bookmark.get_dest()) and (page := target.get_index()) is not None:
            found[page].append((bookmark.level + 1, bookmark.get_title()))
    return found


def _headings(pages: list[str], bookmarks: dict[int, list[tuple[int, str]]]) -> Iterator[Heading]:
    start = 0
    for number, page in enumerate(pages):
        anchor, position, lowered = f"page={number + 1}", 0, page.lower()
        yield Heading(start, start, MINOR, "", anchor)
        for level, title in bookmarks.get(number, ()):
            # A heading starts at the line that ends with its title, if there is one.
            end = position
            if (found := f"{lowered}\n".find(title.strip().lower() + "\n", position)) >= 0:
                position = max(page.rfind("\n", 0, found) + 1, position)
                end = found + len(title.strip())
            yield Heading(start + position, start + end, level, title, anchor)
        start += len(page) + len(PAGE_BREAK)
