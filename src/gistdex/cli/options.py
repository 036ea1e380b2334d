"""Arguments and groups of options that several commands take."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from gistdex.errors import UsageError
from gistdex.formats.options import ReadingOptions

IndexPath = Annotated[Path, Argument(metavar="INDEX", help="The index's folder.")]
IndexOrFolder = Annotated[
    Path,
    Argument(metavar="INDEX", help="An index, or a plain folder, which is indexed in the cache."),
]
Hidden = Annotated[bool, Option("--hidden", help="In a plain folder, read hidden files too.")]
Json = Annotated[bool, Option("--json", help="Print JSON Lines.")]
K = Annotated[int, Option("-k", min=0, help="How many to print.")]
Encoding = Annotated[
    str | None, Option("--encoding", metavar="NAME", help="The files' encoding, if not UTF-8.")
]

Language = Annotated[
    str | None,
    Option("--language", metavar="NAME,NAME", help="The documents' languages; guessed at first."),
]
SearchedFields = Annotated[
    list[str] | None,
    Option(
        "--search",
        metavar="FIELD[^WEIGHT]",
        help="A field for keywords to find, beside the title and the text; repeatable.",
    ),
]
Scheduler = Annotated[
    str | None,
    Option(
        "--scheduler",
        metavar="ADDRESS",
        help="A Dask scheduler to share out a sharded index's work, or local to start one.",
    ),
]

Command = Callable[..., object]


def with_options(**groups: Callable[..., Any]) -> Callable[[Command], Command]:
    """Give a command each group's options, and pass it the group's result under that name."""

    def decorate(command: Command) -> Command:
        own = [p for p in inspect.signature(command).parameters.values() if p.name not in groups]
        added = {name: inspect.signature(group).parameters for name, group in groups.items()}

        @functools.wraps(command)
        def wrapper(**values: Any) -> None:
            results = {
                name: group(**{key: values.pop(key) for key in added[name]})
                for name, group in groups.items()
            }
            command(**values, **results)

        parameters = [*own, *(p for group in added.values() for p in group.values())]
        vars(wrapper)["__signature__"] = inspect.Signature(
            [p.replace(kind=p.KEYWORD_ONLY) for p in parameters]
        )
        wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
        return wrapper

    return decorate


def pairs(option: str, given: list[str] | None) -> dict[str, str]:
    """The values of a repeatable ``KEY=VALUE`` option."""
    found = {}
    for pair in given or ():
        key, equals, value = pair.partition("=")
        if not (key and equals):
            raise UsageError(f"{option} takes NAME=VALUE, and {pair!r} is not of that form")
        found[key.strip()] = value.strip()
    return found


def _reading(name: str, about: str, metavar: str | None = "FIELD") -> Any:
    return Option(name, metavar=metavar, help=about, rich_help_panel="Reading")


def reading_options(
    id: Annotated[str | None, _reading("--id", "The field that holds the id.")] = None,
    title: Annotated[str | None, _reading("--title", "The field that holds the title.")] = None,
    text: Annotated[
        list[str] | None, _reading("--text", "A field of the text; repeatable.")
    ] = None,
    label: Annotated[str | None, _reading("--label", "The field that holds labels.")] = None,
    label_separator: Annotated[
        str | None, _reading("--label-separator", "What separates the labels in one value.", "S")
    ] = None,
    types: Annotated[
        list[str] | None,
        _reading("--type", "Read a field as number, date, text or list.", "FIELD=TYPE"),
    ] = None,
    encoding: Annotated[
        str | None, _reading("--encoding", "That of the files that are not UTF-8.", "NAME")
    ] = None,
    literal: Annotated[
        bool | None,
        _reading("--literal/--no-literal", "Take tables as they stand, with their HTML.", None),
    ] = None,
    ocr: Annotated[
        bool | None, _reading("--ocr/--no-ocr", "Read scans and pictures with Tesseract.", None)
    ] = None,
) -> ReadingOptions:
    return ReadingOptions(
        id=id,
        title=title,
        text=tuple(text or ()),
        label=label,
        label_separator=label_separator,
        types=pairs("--type", types),
        encoding=encoding,
        literal=literal,
        ocr=ocr,
    )
