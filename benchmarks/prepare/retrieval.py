"""The judged collections, each into BEIR's layout."""

import gzip
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from benchmarks.prepare.files import (
    Judgement,
    member,
    members,
    one_line,
    write_queries,
    write_records,
    write_table,
)


def cranfield(download: Path, folder: Path) -> None:
    """Its judgements number the queries by position, and grade from 1, the best, to 4."""
    texts = _smart_queries(download, "cran.qry").values()
    queries = {str(place): text for place, text in enumerate(texts, 1)}
    rows = _numbers(download, "cranqrel")
    graded = [(q, d, 5 - int(code)) for q, d, code in rows if 1 <= int(code) <= 4]
    _write(folder, _smart_documents(download, "cran.all.1400"), queries, graded)


def cisi(download: Path, folder: Path) -> None:
    judged = [(row[0], row[1], 1) for row in _numbers(download, "CISI.REL")]
    _write(
        folder, _smart_documents(download, "CISI.ALL"), _smart_queries(download, "CISI.QRY"), judged
    )


def med(download: Path, folder: Path) -> None:
    judged = [(row[0], row[2], 1) for row in _numbers(download, "MED.REL")]
    _write(
        folder, _smart_documents(download, "MED.ALL"), _smart_queries(download, "MED.QRY"), judged
    )


def cacm(download: Path, folder: Path) -> None:
    judged = [(row[0], row[1], 1) for row in _numbers(download, "qrels.text")]
    _write(
        folder,
        _smart_documents(download, "cacm.all"),
        _smart_queries(download, "query.text"),
        judged,
    )


def npl(download: Path, folder: Path) -> None:
    """In each of its files a record is a number and words, up to a line with a slash."""

    def records(name: str) -> dict[str, str]:
        blocks = re.split(r"(?m)^\s*/\s*$", member(download, name).decode("latin-1"))
        return {words[0]: " ".join(words[1:]) for block in blocks if (words := block.split())}

    documents = [{"_id": id, "title": "", "text": text} for id, text in records("doc-text").items()]
    judged = [(query, id, 1) for query, ids in records("rlv-ass").items() for id in ids.split()]
    _write(folder, documents, records("query-text"), judged)


def beir(download: Path, folder: Path) -> None:
    (folder / "corpus.jsonl.gz").write_bytes(gzip.compress(member(download, "corpus.jsonl")))
    (folder / "queries.jsonl").write_bytes(member(download, "queries.jsonl"))
    (folder / "qrels").mkdir()
    for path, content in members(download, "qrels/*.tsv"):
        (folder / "qrels" / path.name).write_bytes(content)


def xquad(language: str, download: Path, folder: Path) -> None:
    """Each paragraph is a document, and the one right answer to its questions."""
    documents, queries, judged = [], {}, []
    for a, article in enumerate(json.loads(member(download, f"xquad.{language}.json"))["data"]):
        for p, paragraph in enumerate(article["paragraphs"]):
            documents.append({"_id": f"a{a}p{p}", "title": "", "text": paragraph["context"]})
            for question in paragraph["qas"]:
                queries[question["id"]] = question["question"]
                judged.append((question["id"], f"a{a}p{p}", 1))
    _write(folder, documents, queries, judged)


def _smart(download: Path, name: str) -> Iterator[tuple[str, str, str]]:
    """Ids, titles and texts in SMART's format, where a line such as ".T" starts each field."""
    _, *pieces = re.split(r"(?m)^\.I +(\d+)\s*$", member(download, name).decode("latin-1"))
    for id, record in zip(pieces[::2], pieces[1::2], strict=True):
        _, *parts = re.split(r"(?m)^\.([A-Z])[ \t\r]*$", record)
        fields = list(zip(parts[::2], parts[1::2], strict=True))
        title, text = (one_line(" ".join(v for f, v in fields if f == name)) for name in "TW")
        yield str(int(id)), title, text


def _smart_documents(download: Path, name: str) -> list[dict]:
    return [{"_id": id, "title": title, "text": text} for id, title, text in _smart(download, name)]


def _smart_queries(download: Path, name: str) -> dict[str, str]:
    queries = {id: f"{title} {text}".strip() for id, title, text in _smart(download, name)}
    return {id: text for id, text in queries.items() if text}


def _numbers(download: Path, name: str) -> list[list[str]]:
    """The first three columns of a file of judgements, without leading zeros."""
    lines = member(download, name).decode().splitlines()
    return [[str(int(cell)) for cell in line.split()[:3]] for line in lines if line.strip()]


def _write(
    folder: Path, documents: list[dict], queries: Mapping[str, str], judged: Iterable[Judgement]
) -> None:
    write_records(folder / "corpus.jsonl.gz", documents)
    write_queries(folder, queries)
    write_table(folder / "qrels" / "test.tsv", "score", judged)
