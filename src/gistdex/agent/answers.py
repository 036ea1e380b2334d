"""The tools' answers: plain text, which costs an agent fewer tokens than JSON, within a limit."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import chain, islice
from typing import Any

import orjson

from gistdex.agent.citations import line_at
from gistdex.document import Document
from gistdex.errors import UsageError
from gistdex.index import Index
from gistdex.limits import LONGEST_AGENT_ANSWER
from gistdex.search.hits import Hit
from gistdex.search.page import Results

_ROOM = LONGEST_AGENT_ANSWER - 300  # The rest is for a caveat, and for how to get more.
_LONGEST_ID = 1_000
_LONGEST_LINE = 400
_LONGEST_VALUE = 60
_MOST_LISTED = 30
_MOST_PLACES = 3
_OF_EVERY_FILE = {"folder", "kind", "modified", "links"}
"""Fields that would repeat in every hit, and seldom help to choose one."""


def search_answer(results: Results, offset: int, sort: str | None = None) -> str:
    notes = [f"Note: {remark}." for remark in results.remarks()[-8:]]
    if results:
        notes.append(f"Keyword matches: {results.total:,}.")
    else:
        notes.append("No more hits." if offset else "No hits.")
    opening = "\n".join(shortened(note) for note in notes)
    hidden = _OF_EVERY_FILE - {(sort or "").partition(":")[0]}
    entries = (_entry(n, hit, _match(hit), hidden) for n, hit in enumerate(results, offset + 1))
    blocks = _fitting([opening, *entries], "\n\n")
    if (shown := len(blocks) - 1) < len(results):
        blocks.append(f"[Cut at the size limit. For more, use offset={offset + shown}.]")
    return "\n\n".join(blocks)


def similar_answer(hits: Sequence[Hit]) -> str:
    blocks = _fitting((_entry(rank, hit, "") for rank, hit in enumerate(hits, 1)), "\n\n")
    if len(blocks) < len(hits):
        blocks.append("[Cut at the size limit.]")
    return "\n\n".join(blocks) or "No hits."


def read_answer(document: Document, first: int | None, last: int | None, column: int) -> str:
    end = line_at(document, len(document.text))
    first = max(first or 1, document.first_line)
    if first > end:
        raise UsageError(f"start_line is {first}, and the document ends at line {end}")
    if last is not None and last < first:
        raise UsageError(f"end_line is {last}, which is before the first line to read, {first}")
    about = [shortened(document.title), _details(document, _LONGEST_LINE, 3_000, set())]
    name = shortened(document.id, _LONGEST_ID)
    opening = "\n".join([f"{name} (lines {document.first_line}-{end})", *filter(None, about)])
    lines = document.lines(first, last).split("\n")
    lines[0] = lines[0][column - 1 :]
    numbered = (f"{number}\t{line}" for number, line in enumerate(lines, first))
    blocks = _fitting(chain([opening], numbered), "\n")
    if not (shown := len(blocks) - 1):
        room = _ROOM - len(opening)
        blocks.append(f"{first}\t{lines[0][:room]}")
        rest = f"start_line={first}, start_column={column + room}"
    else:
        rest = f"start_line={first + shown}" if shown < len(lines) else ""
    return "\n".join(blocks) + (f"\n[Cut at the size limit. Go on with {rest}.]" if rest else "")


def describe_answer(index: Index) -> str:
    info = index.info()
    ranking = "keywords and meaning" if info["model"] else "keywords alone"
    lines = [f"Documents: {info['documents']:,}. Language: {info['language']}. Ranks by {ranking}."]
    sources = [f"{source.name} ({source.documents:,})" for source in index.sources()]
    labels = [f"{label} ({count:,})" for label, count in index.labels().items()]
    ids = [document.id for document in islice(index, 3)]
    for name, items in ("Sources", sources), ("Labels", labels), ("Some ids", ids):
        if items:
            lines.append(f"{name}: {_listed(items)}")
    lines.append(
        "To filter or sort on: id, title" + (", and these fields." if info["types"] else ".")
    )
    lines += _fields(index, info["types"])
    blocks = _fitting(lines, "\n")
    return "\n".join(blocks + ["[Cut at the size limit.]"] * (len(blocks) < len(lines)))


def shortened(text: str, length: int = _LONGEST_LINE) -> str:
    """The text on one line, so that a document cannot pass for another part of the answer."""
    line = " ".join(text[: 4 * length].splitlines())
    return line if len(line) <= length else line[: length - 1] + "…"


def _entry(rank: int, hit: Hit, remark: str, hidden: Set[str] = _OF_EVERY_FILE) -> str:
    document, heading = hit.document, hit.passage.heading
    if hit.title not in heading and not hit.id.endswith(hit.title):
        heading = hit.title, *heading
    lines = [
        f"{rank}. {_place(hit, remark)}",
        shortened(" > ".join(heading)),
        _details(document, _LONGEST_VALUE, _LONGEST_LINE, hidden if document.sections else set()),
        # The bar keeps a document's lines from passing for other parts of the answer.
        *(f"| {line}" for line in hit.excerpt.text.splitlines()),
    ]
    for other in map(hit.at, hit.places[1:_MOST_PLACES]):
        is_named = other.passage.heading != hit.passage.heading and other.passage.heading_path
        lines.append(f"Also {_place(other)}: {shortened(is_named or other.snippet, 120)}")
    if hit.copies:
        lines.append(shortened(f"Copies: {_listed(hit.copies)}"))
    return "\n   ".join(filter(None, lines))


def _place(hit: Hit, remark: str = "") -> str:
    """The citation, and the lines that `read` would give for the passage."""
    passage = hit.passage
    line = line_at(hit.document, passage.end - len(passage.text.lstrip()))
    last_line = line + passage.text.strip().count("\n")
    remarks = [f"lines {line}-{last_line}" if last_line > line or line > 1 else "", remark]
    file = hit.document.derived.get("file", "")  # A row's id does not name its file.
    about = ", ".join(filter(None, ["" if file in hit.id else f"in {file}", *remarks]))
    return shortened(hit.citation, _LONGEST_ID) + (f" ({about})" if about else "")


def _match(hit: Hit) -> str:
    if not hit.is_match:
        return "by meaning only"
    return f"has {hit.coverage:.0%} of the query" if hit.coverage < 0.995 else ""


def _details(document: Document, longest_value: int, longest: int, hidden: Set[str]) -> str:
    values = ({"labels": document.labels} if document.labels else {}) | document.fields
    pairs = (
        f"{name}={shortened(_json(value), longest_value)}"
        for name, value in values.items()
        if name not in hidden
    )
    return shortened(" ".join(pairs), longest)


def _fields(index: Index, types: Mapping[str, str]) -> Iterator[str]:
    """Each field with its commonest values, from which an agent can write a filter."""
    described = list(types)[:_MOST_LISTED]
    facets = index.search("", 0, facets=described, mode="keyword").facets if described else {}
    for name, kind in types.items():
        values = [shortened(_json(value), _LONGEST_VALUE) for value, _ in facets.get(name, ())[:5]]
        yield shortened(f"- {name} ({kind})" + f", such as {', '.join(values)}" * bool(values))


def _listed(items: Sequence[str]) -> str:
    more = f", and {len(items) - _MOST_LISTED:,} more" if len(items) > _MOST_LISTED else ""
    return ", ".join(shortened(item, 100) for item in items[:_MOST_LISTED]) + more


def _json(value: Any) -> str:
    return orjson.dumps(value).decode()


def _fitting(blocks: Iterable[str], separator: str) -> list[str]:
    """The leading blocks that fit in an answer when they are joined."""
    kept, length = [], 0
    for block in blocks:
        if (length := length + len(block) + len(separator)) > _ROOM:
            break
        kept.append(block)
    return kept
