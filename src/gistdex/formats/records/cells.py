"""HTML in the cells of a sheet, as shops, forums and help desks export it."""

import re

from gistdex.formats.documents.html import Page

_BLOCKS = "html|body|div|p|h1|h2|h3|h4|h5|h6|ul|ol|table|blockquote|pre|span"
_FORMATTING = {
    *_BLOCKS.split("|"), "a", "b", "br", "code", "em", "font", "hr", "i", "img", "li", "strong",
    "sub", "sup", "tbody", "td", "th", "thead", "tr", "u",
}  # fmt: skip
_WRAPPED = re.compile(rf"\s*<(?:!doctype|{_BLOCKS})[\s>]", re.IGNORECASE)
_TAG = re.compile(r"</?([A-Za-z][\w:-]*)(?:\s[^<>]*)?/?>")
_PROOF = re.compile(r"</[A-Za-z]|<br\s*/?>", re.IGNORECASE)


def without_html(cell: str) -> str:
    """What a browser shows of a cell that is HTML. Text that only mentions tags stays as it is."""
    if "<" not in cell or not _PROOF.search(cell):
        return cell
    is_wrapped = _WRAPPED.match(cell) and cell.rstrip().endswith(">")
    if is_wrapped or {tag.lower() for tag in _TAG.findall(cell)} <= _FORMATTING:
        return Page(cell if is_wrapped else cell.replace("\n", "<br>")).text
    return cell
