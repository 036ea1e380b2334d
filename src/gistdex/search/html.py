"""Hits as a notebook shows them. All of a document's text is escaped."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

from gistdex.engine.plan import Span
from gistdex.search.hits import Hit

_MOST_SHOWN = 25
# Notebooks typeset what lies between dollar signs, unless it has one of these classes.
_NO_MATH = "tex2jax_ignore mathjax_ignore"


def page_html(
    hits: Sequence[Hit],
    first_rank: int,
    remarks: Iterable[str],
    total: int,
    facets: Mapping[str, Sequence[tuple[object, int]]],
) -> str:
    lines = [f"<div><em>{escape(remark)}</em></div>" for remark in remarks]
    items = "".join(f'<li style="margin: .6em 0">{_hit(hit)}</li>' for hit in hits[:_MOST_SHOWN])
    lines.append(f'<ol start="{first_rank}">{items}</ol>' if hits else "<div>No hits.</div>")
    if len(hits) > _MOST_SHOWN:
        lines.append(_faint(f"… and {len(hits) - _MOST_SHOWN:,} more: to_frame() shows them all"))
    lines.append(_faint(f"{total:,} keyword match{'' if total == 1 else 'es'}"))
    for field, counts in facets.items():
        values = ", ".join(f"{value} ({count:,})" for value, count in counts)
        lines.append(_faint(f"{field}: {values}"))
    return f'<div class="{_NO_MATH}" style="max-width: 52em">{"".join(lines)}</div>'


def _hit(hit: Hit) -> str:
    title = _marked(hit.title, hit.title_highlights) if hit.title.strip() else escape(hit.id)
    details = [hit.citation, hit.passage.heading_path, f"score {hit.score:.3f}"]
    by_meaning = not (hit.is_match or hit.coverage)
    details.append("found by meaning" if by_meaning else f"{hit.coverage:.0%} of the query")
    return (
        f'<div dir="auto"><strong>{title}</strong></div>{_faint(" · ".join(filter(None, details)))}'
        f'<div dir="auto">{_marked(hit.snippet, hit.highlights)}</div>'
    )


def _marked(text: str, spans: Iterable[Span]) -> str:
    parts, done = [], 0
    for start, end in spans:
        parts += [escape(text[done:start]), f"<mark>{escape(text[start:end])}</mark>"]
        done = end
    return "".join([*parts, escape(text[done:])])


def _faint(text: str) -> str:
    return f'<div style="opacity: .65; font-size: 90%">{escape(text)}</div>'
