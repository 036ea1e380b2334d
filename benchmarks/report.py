"""Tables in Markdown, as the docs hold them."""

from collections.abc import Iterable, Sequence


def figure(value: float) -> str:
    """A measure between 0 and 1, as papers print it."""
    return f"{value:.3f}".removeprefix("0")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Rows are printed as they come. Floats are measures: format any other number yourself."""
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        cells = (figure(cell) if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
