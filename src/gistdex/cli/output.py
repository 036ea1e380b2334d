"""Results go to standard output; progress and notices go to standard error."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from typer import echo

from gistdex._util.json import to_json
from gistdex._util.progress import Progress, silent

# A terminal obeys these, so a document must not be able to send them.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
# JSON allows these inside strings, but many readers take them for the end of a line.
_LINE_ENDS = re.compile(r"[\x7f-\x9f\u2028\u2029]")


def printable(text: str) -> str:
    """The text with a space for each control character, so that offsets into it still hold."""
    return _CONTROLS.sub(" ", text)


def print_json(*values: Any) -> None:
    """Print each value as a line of JSON."""
    for line in (to_json(value).decode() for value in values):
        print(line if line.isascii() else _LINE_ENDS.sub(lambda m: f"\\u{ord(m[0]):04x}", line))


def report(json: bool, value: Any, *lines: str) -> None:
    """Print a result as JSON, or else its lines of text."""
    if json:
        print_json(value)
    else:
        print(*map(printable, lines), sep="\n")


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1
) -> None:
    """Print a table. The columns after the first `text_columns` hold numbers, aligned right."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, show_header=any(header))
    for place, name in enumerate(header):
        table.add_column(Text(name), justify="left" if place < text_columns else "right")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    with console.capture() as padded:
        console.print(table)
    for line in padded.get().splitlines():
        echo(line.rstrip())


def notice(message: str) -> None:
    print(printable(message), file=sys.stderr)


def as_typed(value: object) -> str:
    """A value as a filter or ``--set`` would take it."""
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for each stage, if someone is watching."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn("left:"),
        bars.TimeRemainingColumn(),
    )
    console = Console(stderr=True)
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as display:
        tasks: dict[str, bars.TaskID] = {}

        def report(stage: str, done: int, total: int | None) -> None:
            if stage not in tasks:
                for finished in tasks.values():
                    display.remove_task(finished)
                tasks.clear()
                tasks[stage] = display.add_task(stage, total=total)
            display.update(tasks[stage], completed=done, total=total)

        yield report
