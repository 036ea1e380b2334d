"""The options that say how files and rows become documents."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypedDict

from gistdex._util.files import FilePath
from gistdex.errors import UsageError

TYPES = ("number", "date", "text", "list")
NOTATIONS = ("number:point", "number:comma", "date:dmy", "date:mdy")
"""Types that also say how the values are written, for columns that could be read two ways."""

BLANK_PAGE, BLANK_PICTURE = "a page with no text", "a picture with no text"
"""The reasons for passing over what `ocr` may be able to read."""

_OPTIONS = ("id", "title", "text", "label", "label_separator", "encoding", "literal", "ocr")


class ReadingOptions(TypedDict, total=False):
    """How rows and files become documents. An index remembers them for later runs.

    Attributes:
        id: The field that holds the id. By default it is found by its name; "" means none.
        title: The same for the title.
        label: The same for the labels.
        text: The fields that hold the text.
        label_separator: What separates several labels in one value.
        types: By field: "number", "date", "text" or "list"; or "number:point", "number:comma",
            "date:dmy" or "date:mdy", which also say how the values are written.
        encoding: That of the files that are not UTF-8.
        literal: Whether to take tables as they stand. Cells keep their HTML, merged cells and
            repeated columns are not filled in or joined, and no id or title is taken from an
            exporter's name for it, such as "Issue key", or from a frame's index.
        ocr: Whether to read scanned pages and pictures, which needs the program Tesseract.
    """

    id: str | None
    title: str | None
    text: tuple[str, ...]
    label: str | None
    label_separator: str | None
    types: dict[str, str]
    encoding: str | None
    literal: bool | None
    ocr: bool | None


@dataclass(frozen=True)
class Reading:
    """The `ReadingOptions` of one run."""

    id: str | None = None
    title: str | None = None
    text: tuple[str, ...] = ()
    label: str | None = None
    label_separator: str | None = None
    types: dict[str, str] = field(default_factory=dict)
    encoding: str | None = None
    literal: bool | None = None
    ocr: bool | None = None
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
        """The stored options. Those of an earlier format are `literal` if they lack "edition"."""
        options = dict(stored)
        if options and not options.pop("edition", None):
            options.setdefault("literal", True)
        return cls(**options, remembered=frozenset(_OPTIONS))

    def over(self, stored: "Reading") -> "Reading":
        """These options, with the stored ones wherever none is given."""
        unset = [name for name in _OPTIONS if getattr(self, name) in (None, ())]
        return replace(
            self,
            **{name: getattr(stored, name) for name in unset},
            types=stored.types | self.types,
            remembered=self.remembered.union(unset),
        )


Sources = Sequence[FilePath]
