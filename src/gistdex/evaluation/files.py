"""Reading queries, judgements and runs, and writing runs."""

import html
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from gistdex._util.files import FilePath
from gistdex.errors import InputError
from gistdex.formats.opening import InputFile, open_input
from gistdex.formats.tables.columns import TABLE_READERS, read_columns
from gistdex.formats.tables.table import cell_text

_QUERY_IDS = ("query-id", "query_id", "query id", "queryid", "qid", "topic")
_QUERY_COLUMNS = {
    "id": ("id", "_id", *_QUERY_IDS, "num", "number"),
    "query": ("text", "query", "question", "title"),
}
_JUDGEMENT_COLUMNS = {
    "query": (*_QUERY_IDS, "query"),
    "document": ("corpus-id", "corpus_id", "doc_id", "doc-id", "docid", "docno", "document", "id"),
    "grade": ("score", "relevance", "rel", "grade", "label"),
}


def read_queries(path: FilePath, encoding: str | None = None) -> dict[str, str]:
    """Each query's text by its id, from TREC topics or from rows of id and text."""
    queries: dict[str, str] = {}
    with open_input(path, encoding) as file:
        for place, id, text in _queries_in(file):
            if not id:
                raise InputError(f"{place}: this query has no id; give it one")
            if queries.setdefault(id, text) != text:
                raise InputError(f"{place}: two queries have the id {id!r}; change one")
    if not queries:
        raise InputError(f"{file.name} has no queries: give rows of id and text, or TREC topics")
    return queries


def read_qrels(path: FilePath, encoding: str | None = None) -> dict[str, dict[str, int]]:
    """Grades by query and document, from TREC's four columns or from BEIR's three."""
    qrels: dict[str, dict[str, int]] = {}
    with open_input(path, encoding) as file:
        for place, cells in _judgements_in(file):
            query, document = cell_text(cells[0]), cell_text(cells[1])
            grade = _number(place, "grade", cells[2])
            if not (query and document and grade.is_integer()):
                raise InputError(f"{place}: give a query id, a document id and a whole grade")
            qrels.setdefault(query, {})[document] = int(grade)
    if not qrels:
        raise InputError(f"{file.name} has no judgements: give rows of query, document and grade")
    return qrels


def read_run(path: FilePath, encoding: str | None = None) -> dict[str, dict[str, float]]:
    """Scores by query and document. As in trec_eval, the ranks are not read."""
    run: dict[str, dict[str, float]] = {}
    with open_input(path, encoding) as file:
        for place, cells in _spaced_rows(file):
            if len(cells) < 5:
                raise InputError(f"{place}: write a run as: query Q0 document rank score tag")
            scores = run.setdefault(cells[0], {})
            if cells[2] in scores:
                raise InputError(f"{place}: query {cells[0]} ranks {cells[2]} twice; remove one")
            scores[cells[2]] = _number(place, "score", cells[4])
    return run


def run_lines(
    query_id: str, ranking: Iterable[tuple[str, float]], tag: str = "gistdex"
) -> Iterator[str]:
    """The lines of a TREC run, without their newlines, for hits given best first.

    Evaluation tools sort again, by single-precision score and then by id descending. So that
    the order survives, a score that ties with the one before is printed one step lower.
    """
    _refuse_spaces("query", query_id)
    previous, floor = np.float32(np.inf), np.float32(-np.inf)
    for rank, (id, score) in enumerate(ranking, 1):
        _refuse_spaces("document", id)
        rounded = np.float32(score)
        previous = rounded if rounded < previous else np.nextafter(previous, floor)
        yield f"{query_id} Q0 {id} {rank} {float(previous):.9g} {tag}"


def _queries_in(file: InputFile) -> Iterator[tuple[str, str, str]]:
    if file.opening.startswith("<"):
        return topics_in(file.name, file.text())
    rows = read_columns(file, _QUERY_COLUMNS)
    return ((place, cell_text(id), cell_text(text)) for place, (id, text) in rows)


def _judgements_in(file: InputFile) -> Iterator[tuple[str, list[Any]]]:
    first = next(iter(file.opening.splitlines()), "").split()
    spaced = len(first) == 4 or (len(first) == 3 and file.suffix not in TABLE_READERS)
    if not (spaced and first[-1].lstrip("-").isdigit()) or first[0][-1] in ",;":
        yield from read_columns(file, _JUDGEMENT_COLUMNS)
        return
    for place, cells in _spaced_rows(file):
        if len(cells) != len(first):
            raise InputError(f"{place}: write a judgement as: query 0 document grade")
        yield place, [cells[0], *cells[-2:]]


def _spaced_rows(file: InputFile) -> Iterator[tuple[str, list[str]]]:
    for number, line in file.numbered_lines():
        if (cells := line.split()) and cells[0] != "#":
            yield f"{file.name}, line {number}", cells


def _number(place: str, role: str, cell: Any) -> float:
    try:
        if not math.isnan(number := float(cell)):
            return number
    except (TypeError, ValueError):
        pass
    raise InputError(f"{place}: the {role} {cell_text(cell)!r} is not a number; correct it")


def _refuse_spaces(kind: str, id: str) -> None:
    if id.split() != [id]:
        raise InputError(
            f"a TREC run cannot hold the {kind} id {id!r}, which has white space: "
            "use ids without any, or eval, which needs no run file"
        )


# TREC topics. The older dialects leave their tags open, so they are not XML.

_TOPIC = re.compile(r"<(top|topic)(\s[^<>]*)?>(.*?)(?:</\1>|(?=<\1[\s>])|\Z)", re.S | re.I)
_FIELD = re.compile(r"<(\w[\w-]*)(?:\s[^<>]*)?>((?:[^<]|<(?![/\w]))*)")
_NUMBER = re.compile(r"""\b(?:number|id)\s*=\s*["']?([^"'\s>]+)""", re.I)
_CAPTION = re.compile(r"^(?:Number|Topic|Description):\s*", re.I)
_QUERY_FIELDS = ("title", "query", "en-title", "question", "desc", "description")


def topics_in(name: str, source: str) -> Iterator[tuple[str, str, str]]:
    """Each topic's place, number and short query: its title, as is the custom."""
    line, counted = 1, 0
    for topic in _TOPIC.finditer(source):
        line, counted = line + source.count("\n", counted, topic.start()), topic.start()
        place = f"{name}, line {line}"
        fields = {
            tag.lower(): _CAPTION.sub("", " ".join(html.unescape(text).split()))
            for tag, text in _FIELD.findall(topic[3])
        }
        attribute = _NUMBER.search(topic[2] or "")
        number = fields.get("num") or (attribute[1] if attribute else "")
        query = next(filter(None, map(fields.get, _QUERY_FIELDS)), "")
        if not number or not query:
            raise InputError(f"{place}: this topic needs a <num> and a <title>; add what it lacks")
        # The topic numbered 051 is usually judged as 51, and other tools read a run by that id.
        yield place, (number.lstrip("0") or "0") if number.isdigit() else number, query
