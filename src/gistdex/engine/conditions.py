"""What a filter or a query's syntax demands of a document. All of it is hashable plain data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_args

from gistdex.store.text_predicates import TextPredicate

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
    """The document has one of these field terms."""

    terms: frozenset[str]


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

    def holds(self, tokens: Sequence[object], wanted: Sequence[object]) -> bool:
        """`wanted` is `terms`, in the form that `tokens` has them."""
        latest = dict.fromkeys(wanted, -1)
        for place, token in enumerate(tokens):
            if token in latest:
                latest[token] = place
                first = min(latest.values())
                if first >= 0 and place - first < len(latest) + self.slack:
                    return True
        return False


@dataclass(frozen=True)
class Prefix:
    """The term of a word that starts so."""

    start: str
    in_title: bool = False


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
    AllOf | AnyOf | Not | OneOf | Within | Phrase | Near | Prefix | FieldText | AttributeText
)


def all_of(parts: Iterable[Condition | None]) -> Condition | None:
    """None stands for no demand."""
    kept = tuple(dict.fromkeys(filter(None, parts)))
    return AllOf(kept) if len(kept) > 1 else kept[0] if kept else None


def any_of(parts: Iterable[Condition | None]) -> Condition | None:
    kept = tuple(dict.fromkeys(filter(None, parts)))
    return AnyOf(kept) if len(kept) > 1 else kept[0] if kept else None
