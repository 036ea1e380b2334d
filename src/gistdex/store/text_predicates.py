"""Tests of a whole text value, for what the inverted index cannot look up by its terms."""

import re
from dataclasses import dataclass
from functools import cached_property
from unicodedata import normalize

from gistdex.text.folding import fold_accents, fold_case


def canonical_forms(text: str) -> set[str]:
    """An accented letter can be stored as one character or as two, and a reader cannot tell."""
    return {text} if text.isascii() else {text, normalize("NFC", text), normalize("NFD", text)}


@dataclass(frozen=True)
class Equals:
    values: frozenset[str]
    """Composed, as in NFC."""

    def holds(self, text: str) -> bool:
        return normalize("NFC", text) in self.values


@dataclass(frozen=True)
class Between:
    """low <= text < high, by code point. An empty text is missing, and is in no range."""

    low: str = ""
    high: str | None = None

    def holds(self, text: str) -> bool:
        text = normalize("NFC", text)
        return bool(text) and self.low <= text and (self.high is None or text < self.high)


@dataclass(frozen=True)
class Like:
    """SQL's: % is any run of characters, _ is any one, and case does not count."""

    pattern: str
    escape: str = ""
    """The character after this one stands for itself."""

    def holds(self, text: str) -> bool:
        return bool(text and self._regex.fullmatch(normalize("NFC", text)))

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        segments, characters = [""], iter(normalize("NFC", self.pattern))
        for character in characters:
            if character == self.escape:
                segments[-1] += re.escape(next(characters, character))
            elif character == "%":
                segments.append("")
            else:
                segments[-1] += "." if character == "_" else re.escape(character)
        first, *rest = segments
        # The earliest place for an inner segment is the best, so there is no need to backtrack.
        inner = "".join(f"(?>.*?{segment})" for segment in rest[:-1] if segment)
        return re.compile(first + inner + (f".*{rest[-1]}" if rest else ""), re.I | re.S)


@dataclass(frozen=True)
class HasWords:
    """The words stand in the text as typed, but for case and accents. A final * is any ending."""

    words: str

    def holds(self, text: str) -> bool:
        return bool(self._regex.search(_folded(text)))

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        words = r"\s+".join(map(re.escape, _folded(self.words.rstrip("*")).split()))
        return re.compile(rf"(?<!\w){words}" + ("" if self.words.endswith("*") else r"(?!\w)"))


TextPredicate = Equals | Between | Like | HasWords


def _folded(text: str) -> str:
    return fold_accents(fold_case(text))
