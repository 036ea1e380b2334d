"""The keyword arguments of every method that reads documents."""

from typing import TypedDict


class ReadingOptions(TypedDict, total=False):
    """`Reading` describes them."""

    id: str | None
    title: str | None
    text: tuple[str, ...]
    label: str | None
    label_separator: str | None
    types: dict[str, str]
    encoding: str | None
