"""The options that say how files and rows become documents."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypedDict

from gistdex.errors import UsageError


class ReadingOptions(TypedDict, total=False):
    """`Reading` describes them."""

    id: str | None
    title: str | None
    text: tuple[str, ...]
    label: str | None
    label_separator: str | None
    types: dict[str, str]
    encoding: str | None


TYPES = ("number", "date", "text", "list")


NOTATIONS = ("number:point", "number:comma", "date:dmy", "date:mdy")
"""Types that also say how the values are written, for columns that could be read two ways."""


_OPTIONS = ("id", "title", "text", "label", "label_separator", "encoding")


@dataclass(frozen=True)
class Reading:
    """Which fields hold a row's id, title, text and labels. `None` leaves it to the usual names."""

    id: str | None = None
    title: str | None = None
    text: tuple[str, ...] = ()
    label: str | None = None
    label_separator: str | None = None
    types: dict[str, str] = field(default_factory=dict)
    encoding: str | None = None
    skip_bad: bool = field(default=False, compare=False)
    """Whether bad rows and bad named files are only noted. It is never remembered."""
    remembered: frozenset[str] = field(default=frozenset(), compare=False, repr=False)
    """The options that come from an earlier run. A source may lack the fields that they name."""

    def __post_init__(self) -> None:
        text = (self.text,) if isinstance(self.text, str) else tuple(self.text or ())
        object.__setattr__(self, "text", text)
        for name, kind in self.types.items():
            if kind not in TYPES + NOTATIONS:
                raise UsageError(
                    f"unknown type {kind!r} for {name}: choose from {', '.join(TYPES + NOTATIONS)}"
                )

    def to_dict(self) -> dict[str, Any]:
        options = {name: getattr(self, name) for name in _OPTIONS}
        return options | {"text": list(self.text), "types": dict(self.types)}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Reading":
        return cls(**stored, remembered=frozenset(_OPTIONS))

    def over(self, stored: "Reading") -> "Reading":
        """These options, with the stored ones wherever none is given."""
        remembered = {name: getattr(stored, name) for name in _OPTIONS if not getattr(self, name)}
        types = stored.types | self.types
        return replace(
            self, **remembered, types=types, remembered=self.remembered.union(remembered)
        )


Sources = Sequence[str | os.PathLike[str]]
