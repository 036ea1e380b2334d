"""What a filter or a query's syntax requires of a document. All of it is hashable plain data."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_args
from unicodedata import normalize

from gistdex.text.folding import fold_accents, fold_case

Attribute = Literal["id", "title"]
ATTRIBUTES: tuple[Attribute, ...] = get_args(Attribute)


@dataclass(frozen=True)
class _Group:
    """Its hash is kept, or else each level of a nested condition would hash all below it again."""

    parts: tuple["Condition", ...]

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process hashes strings differently."""
        return type(self), (self.parts,)

    @cached_property
    def _hash(self) -> int:
        return hash((type(self), self.parts))


class AllOf(_Group):
    pass


class AnyOf(_Group):
    pass


@dataclass(frozen=True)
class Not:
    part: "Condition"


@dataclass(frozen=True)
class OneOf:
    """The document has one of these terms, of words or of values."""

    terms: frozenset[str]


@dataclass(frozen=True)
class AtRows:
    """The document is at one of these rows of the reader."""

    rows: frozenset[int]


@dataclass(frozen=True)
class Within:
    """The document has a field term that is `stem` and then a key with low <= key < high."""

    stem: str
    low: str
    high: str


@dataclass(frozen=True)
class Phrase:
    """These terms in a row. A word is a phrase of one."""

    terms: tuple[str, ...]
    in_title: bool = False


@dataclass(frozen=True)
class Near:
    """These distinct terms in any order, with at most `slack` others among them."""

    terms: tuple[str, ...]
    slack: int
    in_title: bool = False


@dataclass(frozen=True)
class Prefix:
    """The term of a word that starts so."""

    start: str
    in_title: bool = False
    stems: tuple[str, ...] = ()
    """Some that are known to be such terms, for shards and batches that lack the words."""


# Tests of a whole text, for what cannot be looked up by its terms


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


@dataclass(frozen=True)
class FieldText:
    """A text or a date in this field passes the test."""

    path: str
    predicate: TextPredicate


@dataclass(frozen=True)
class AttributeText:
    """The document's id, or its title, passes the test."""

    name: Attribute
    predicate: TextPredicate


Condition = (
    AllOf
    | AnyOf
    | Not
    | OneOf
    | AtRows
    | Within
    | Phrase
    | Near
    | Prefix
    | FieldText
    | AttributeText
)


def all_of(parts: Iterable[Condition | None]) -> Condition | None:
    """The conjunction of the parts. None is the condition that every document meets."""
    kept = tuple(dict.fromkeys(filter(None, parts)))
    return AllOf(kept) if len(kept) > 1 else kept[0] if kept else None


def any_of(parts: Iterable[Condition | None]) -> Condition | None:
    kept = tuple(dict.fromkeys(filter(None, parts)))
    return AnyOf(kept) if len(kept) > 1 else kept[0] if kept else None
