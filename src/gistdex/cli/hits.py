"""Printing hits, and what a search reports beside them."""

import shutil
import textwrap
from collections.abc import Sequence

from typer import echo, style

from gistdex.cli.output import as_typed, notice, print_json, print_table, printable
from gistdex.search.hits import Hit
from gistdex.search.page import Results
from gistdex.search.snippets import Span

_INDENT = " " * 4
_WIDEST, _NARROWEST = 100, 16
_MOST_PLACES = _MOST_COPIES = 3
# Private marks for highlights while the text is wrapped; `printable` has removed any of its own.
_OPEN, _CLOSE = "\x01", "\x02"


def print_results(
    results: Results, offset: int, explain: bool, json: bool, query: str = ""
) -> None:
    # Where every word of the query is missing, "no hits" says it all.
    is_all_missing = len(results.missing) >= len(query.split())
    has_remarks = query and (results or results.alterations or not is_all_missing)
    for remark in results.remarks() if has_remarks else results.notices:
        notice(remark)
    if results.alterations:
        notice("(--no-alter searches for the query as it was typed)")
    if not results:
        notice("no hits")
    for rank, hit in enumerate(results, offset + 1):
        if json:
            print_json(hit)
        else:
            _print_hit(hit, rank, explain)


def print_summary(results: Results, json: bool, asked: bool) -> None:
    """The facets and the total. In JSON, whose other lines are hits, the total must be `asked`."""
    for field, counts in results.facets.items():
        if json:
            values = [{"value": value, "count": count} for value, count in counts]
            extent = {"range": results.ranges[field]} if field in results.ranges else {}
            print_json({"facet": field, "total": results.total, "values": values} | extent)
        else:
            print()
            rows = [(as_typed(value), f"{count:,}") for value, count in counts]
            print_table((field, f"of {results.total:,}"), rows)
    if json and asked:
        names = "total", "missing", "nothing_relevant", "corrected", "notices", "excluded"
        print_json({name: getattr(results, name) for name in names})
    elif not json and (asked or (results and not results.facets)):
        total = results.total
        echo(style(f"{total:,} keyword match{'' if total == 1 else 'es'}", dim=True))


def _print_hit(hit: Hit, rank: int, explain: bool) -> None:
    file = hit.document.derived.get("file", "")  # A row's id does not name its file.
    source = printable(hit.citation + ("" if file in hit.id else f" in {file}"))
    line = style(source, bold=True)
    if hit.title.strip() not in ("", hit.id):
        title = _marked(printable(hit.title), hit.title_highlights).strip()
        line = f"{_styled(title, bold=True)}  {style(source, dim=True)}"
    is_by_meaning = not (hit.is_match or hit.coverage or hit.semantic is None)
    by_meaning = style("  (by meaning)", fg="cyan") if is_by_meaning else ""
    echo(f"{rank:>2}. {line}{by_meaning}")
    if hit.passage.heading not in ((), (hit.title,)):
        echo(_INDENT + style(printable(hit.passage.heading_path), fg="green"))
    if hit.excerpt.text:
        echo(_wrapped(*hit.excerpt))
    for place in hit.places[1:_MOST_PLACES]:
        also = style(f"also {printable(hit.at(place).citation)}", dim=True)
        if place.heading not in ((), hit.passage.heading):
            echo(f"{_INDENT}{also}  {style(printable(place.heading_path), fg='green')}")
        elif hit.at(place).citation != hit.citation:
            echo(_INDENT + also)
    if hit.copies:
        more = len(hit.copies) - _MOST_COPIES
        names = ", ".join(hit.copies[:_MOST_COPIES]) + f" and {more:,} more" * (more > 0)
        echo(_INDENT + style(f"copies: {printable(names)}", dim=True))
    if explain:
        semantic = "none" if hit.semantic is None else f"{hit.semantic:.3f}"
        parts = f"score {hit.score:.3f}, keyword {hit.keyword:.3f}, semantic {semantic}"
        echo(_INDENT + style(f"{parts}, coverage {hit.coverage:.2f}", dim=True))


def _wrapped(text: str, highlights: Sequence[Span]) -> str:
    """The text, styled and wrapped to the terminal. A wrapped line keeps its indentation."""
    width = min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST)
    lines = []
    for line in _marked("\n".join(map(printable, text.split("\n"))), highlights).split("\n"):
        words = line.lstrip(" ")
        indent = _INDENT + line.removesuffix(words)
        parts = textwrap.wrap(words, max(width - len(indent), _NARROWEST), break_on_hyphens=False)
        lines += [indent + part for part in parts]
    return _styled("\n".join(lines))


def _marked(text: str, highlights: Sequence[Span]) -> str:
    for start, end in reversed(highlights):
        text = f"{text[:start]}{_OPEN}{text[start:end]}{_CLOSE}{text[end:]}"
    return text


def _styled(marked: str, bold: bool | None = None) -> str:
    parts = marked.replace(_CLOSE, _OPEN).split(_OPEN)
    return "".join(
        style(part, fg="yellow", bold=True) if place % 2 else style(part, bold=bold)
        for place, part in enumerate(parts)
        if part
    )
