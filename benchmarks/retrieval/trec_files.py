"""npl from its raw TREC documents, topics and judgements, beside its BEIR copy.

python -m benchmarks.retrieval.trec_files
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.data import DATA, corpus_path, qrels_path, queries_path
from benchmarks.report import table
from gistdex import Index

RAW = DATA / "formats"
COPIES = {
    "TREC": (
        RAW / "docs" / "npl-doc-text.trec.gz",
        RAW / "topics" / "npl-query-text.trec",
        RAW / "qrels" / "npl-qrels",
    ),
    "BEIR": (corpus_path("npl"), queries_path("npl"), qrels_path("npl")),
}


def row(copy: str) -> list[object]:
    documents, queries, qrels = COPIES[copy]
    with TemporaryDirectory() as folder, Index.create(Path(folder, "npl")) as index:
        index.index(documents)
        means = {m.system: m.value for m in index.eval(queries, qrels) if m.measure == "MAP"}
        return [copy, f"{len(index):,}", f"{means['keyword']:.4f}", f"{means['hybrid']:.4f}"]


if __name__ == "__main__":
    table(["Files", "Documents", "Keyword MAP", "Hybrid MAP"], map(row, COPIES))
