"""Other ways to write the same word: joined, in parts, transliterated, or without an affix.

Documents and queries get their variants by the same rules, none of which depends on the language.
"""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple, Self

from gistdex._util.patterns import lazy_re, lazy_regex
from gistdex.text.tokens import Span

_MOST_PARTS, _LONGEST_IDENTIFIER = 8, 80
_FEWEST_JOINED_DIGITS = 5

_PART = lazy_regex(
    r"\d+(?:\.\d+)*"  # 2.5 in 2.5mg
    r"|\p{Lu}{2,}s(?!\p{Ll})"  # IDs in userIDs
    r"|\p{Lu}[\p{Lu}\p{M}]*(?![\p{Ll}\p{M}])"  # XML in XMLParser
    r"|\p{L}[\p{Ll}\p{Lo}\p{Lm}\p{M}]*"
)
_ASCII_PART = lazy_re(r"\d+(?:\.\d+)*|[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Za-z][a-z]*")
_HASH = lazy_re(r"[0-9a-f]{12,}|[0-9A-F]{12,}")

_JOINERS = "-_'.&@/,"  # The engine's `Builder` never cuts a text at these.
_TIGHT = "-_'’‐‑–·׳״\u200c"


class _Groups(NamedTuple):
    """Patterns of words that punctuation holds together."""

    any: re.Pattern[str]
    tight: re.Pattern[str]
    member: re.Pattern[str]

    @classmethod
    def of(cls, letter: str, compile: Callable[[str], re.Pattern[str]]) -> Self:
        word = f"{letter}++"
        return cls(
            compile(rf"(?<!{letter}){word}(?:[{_TIGHT}.&@]{word})+"),
            compile(rf"(?<!{letter}){word}(?:[{_TIGHT}]{word})+"),
            compile(rf"{word}(?:(?<=\d)\.(?=\d){word})*"),
        )


_GROUPS = _Groups.of(
    r"[[\p{L}\p{N}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]]",
    lambda pattern: lazy_regex(f"(?V1){pattern}"),
)
_ASCII_GROUPS = _Groups.of("[A-Za-z0-9]", lazy_re)
_ABBREVIATION = lazy_re(r"(?<![\w/])[A-Za-z]{1,3}/[A-Za-z]{1,3}(?![\w/])")  # I/O, km/h
_POSSESSIVE = lazy_re("['’][sS]$")
_SEPARATED_DIGITS = lazy_re(r"\d[^\w ]\d")
_NUMBER = lazy_re(
    r"(?<![\d.,])\d{1,3}(?:,\d\d)*(?:[,'’٬\u00a0\u2009\u202f]\d{3})+(?!\d)"  # 12,500
    r"|(?<![\d.,])(?P<dotted>[1-9]\d{0,2}(?:\.\d{3})+)(?!\.?\d)"  # 12.500
    r"|(?<!\d)\d+(?:[-‐‑–/]\d+)+"  # 555-010-0199, 2024-03-05
)
HYPHENATED = lazy_re(r"[A-Za-z]+(?:-[A-Za-z]+)+")
_JOINED_IN_ASCII = lazy_re(f"[A-Za-z0-9][{_JOINERS}][A-Za-z0-9]")
_NOT_DIGIT = lazy_re(r"\D")
_SYMBOL = lazy_regex(r"(?V1)\p{Regional_Indicator}{2}|[[\p{Extended_Pictographic}\p{Sc}§✓✗]--[$]]")
_NAME = lazy_re(
    r"(?<![\w#$@.&+-])(?:"
    r"(?:[#@]|--?)[^\W_]\w{0,39}(?:\.[0-9]+)?"  # #garden, @kim, --force, -0.5
    r"|[._]_?[^\W\d_]\w{0,39}"  # .NET, _id, __init__
    r"|\$[^\W\d]\w{1,39}+(?!\$)"  # $total, but not TeX's $xy$
    r"|[A-Za-z]{1,40}(?:\+\+|#)[0-9]{1,4}"  # C++17
    r")(?!\w)"
)
_SCOPED = lazy_re(r"(?<!\w)(?=(\w{1,40}(?:::|->)\w{1,40})(?!\w))")  # Each pair of a::b::c.
_SIGN = lazy_re(r"(?<!\w)[-#@._$]|[+#:>]")
"""A quick test that every text with a name passes."""
_SIGN_OF_A_NAME = re.compile("^[-@$._]|[+#>∷]")

_TRANSLITERATED = str.maketrans(
    {"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa", "þ": "th", "ð": "d"}
    | {"ی": "ي", "ى": "ي", "ک": "ك", "ة": "ه"}
)
# Each is the letters that can start the prefixes, the prefixes, and the shortest word after them.
_PREFIXES = [
    ("ושבכלמה", lazy_re("ו?(?:[כמ]?ש)?[בכלמ]?ה?"), 2),
    ("وفبكلا", lazy_re("[وف]?(?:[بكل]?ال|لل|[بكل])?"), 3),
]
_LONGEST_PREFIX = 4
KOREAN_WORD_WITH_PARTICLE = lazy_re(
    "(?<![가-힣])(?P<word>[가-힣]{1,20}?)(?P<particle>(?:에서|에게서|에게|께서|한테|으로서|으로써|으로"
    "|로서|로써|부터|까지|처럼|보다|마다|이나|이랑|하고|[에로와과의만])[은는도의]?|[은는이가을를도])"
    "(?![가-힣])"
)
SURE_PARTICLES = "은는을를"


def part_spans(token: str) -> list[Span]:
    """The parts of fetchInvoiceTotal or 500mg. A word with only one has none."""
    if token.isalpha() and token[1:] == token[1:].lower():
        return []
    if token.isascii() and (token.isdigit() or (token.isalpha() and token.isupper())):
        return []
    if "_" in token or len(token) > _LONGEST_IDENTIFIER or _HASH.fullmatch(token):
        return []
    spans = [match.span() for match in (_ASCII_PART if token.isascii() else _PART).finditer(token)]
    return spans if 1 < len(spans) <= _MOST_PARTS else []


def coded_pairs(members: list[str]) -> list[str]:
    """Letters beside digits within a longer identifier, such as K4410 in PX-K4410DW."""
    if len(members) < 3:
        return []
    return [a + b for a, b in pairwise(members) if a[-1].isdigit() != b[0].isdigit()]


def joined_forms(text: str, *, dotted_thousands: bool) -> list[tuple[str, Span]]:
    """What punctuation holds together, without it: Wi-Fi, Ph.D., OPS-417 and 12,500."""
    if text.isascii() and not _JOINED_IN_ASCII.search(text):
        return []
    if len(text) <= _LONGEST_IDENTIFIER and HYPHENATED.fullmatch(text):  # The commonest by far.
        return [(text.replace("-", ""), (0, len(text)))]
    found = list(_joined_numbers(text, dotted_thousands)) if _SEPARATED_DIGITS.search(text) else []
    patterns = _ASCII_GROUPS if text.isascii() else _GROUPS
    for group in patterns.any.finditer(text):
        if len(group[0]) <= _LONGEST_IDENTIFIER:
            found += _joined_groups(_POSSESSIVE.sub("", group[0]), group.start(), patterns)
    if "/" in text:
        found += [(m[0].replace("/", ""), m.span()) for m in _ABBREVIATION.finditer(text)]
    return found


def _joined_numbers(text: str, dotted_thousands: bool) -> Iterator[tuple[str, Span]]:
    for number in _NUMBER.finditer(text):
        digits = _NOT_DIGIT.sub("", number[0])
        is_range = len(digits) < _FEWEST_JOINED_DIGITS and not number[0][-3:].isdigit()  # 1-2
        is_decimal = number["dotted"] and number[0].count(".") == 1 and not dotted_thousands
        if not (is_range or is_decimal):
            yield digits, number.span()


def _joined_groups(group: str, start: int, patterns: _Groups) -> Iterator[tuple[str, Span]]:
    """The whole of "OPS-417.pdf", and "OPS-417" within it."""
    spans = {(0, len(group)): None}
    if "." in group or "@" in group:
        spans |= {inner.span(): None for inner in patterns.tight.finditer(group)}
    for first, last in spans:
        members = patterns.member.findall(group, first, last)
        joined = "".join(members)
        if len(members) > 1 and not joined.replace(".", "").isdigit():
            for form in (joined, *coded_pairs(members)):
                yield form, (start + first, start + last)


def names(text: str) -> list[tuple[str, Span]]:
    """Words with the symbols that make them a name, as in #garden, .NET and std::vector."""
    if not _SIGN.search(text):
        return []
    found = [(match[0], match.span()) for match in _NAME.finditer(text)]
    if "::" in text or "->" in text:  # A term has a colon only before its qualifier.
        found += [(pair[1].replace("::", "∷"), pair.span(1)) for pair in _SCOPED.finditer(text)]
    return found


def is_name(stem: str) -> bool:
    """Whether a variant is one of `names`, and not a joined form or an emoji."""
    return _SIGN_OF_A_NAME.search(stem) is not None


def symbol_spans(text: str) -> list[Span]:
    """Emoji, flags and currency signs. Skin tones and other modifiers are left out."""
    return [] if text.isascii() else [match.span() for match in _SYMBOL.finditer(text)]


def respellings(word: str) -> list[str]:
    """A lower-case word transliterated, and without what may be a Hebrew or Arabic prefix."""
    if word.isascii():
        return []
    found = [word.translate(_TRANSLITERATED)]
    for initials, prefix, shortest in _PREFIXES:
        if word[0] in initials:
            cuts = range(1, min(_LONGEST_PREFIX, len(word) - shortest) + 1)
            found += [word[cut:] for cut in cuts if prefix.fullmatch(word, 0, cut)]
    return [other for other in found if other != word]
