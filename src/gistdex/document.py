"""What a user stores."""

from dataclasses import dataclass, field
from typing import Any

PAGE_BREAK = "\f"
"""Ends each page in the text of a paged document, so that a passage can tell its page."""


@dataclass(frozen=True, slots=True)
class Document:
    """`title` and `text` are searched. `fields` holds any JSON values, to show and filter on."""

    id: str
    text: str
    title: str = ""
    labels: tuple[str, ...] = ()
    fields: dict[str, Any] = field(default_factory=dict)
    parts: dict[str, tuple[int, int]] = field(default_factory=dict, compare=False, repr=False)
    """Where each field lies in `text`, if that was joined from several."""

    def to_dict(self) -> dict[str, Any]:
        """The record that `export` writes and `index` restores."""
        return {
            "id": self.id,
            "title": self.title,
            "text": self.text,
            "labels": list(self.labels),
            "fields": self.fields,
        }
