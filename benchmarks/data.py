"""The public test collections, found through ``GISTDEX_DATA``."""

import gzip
import json
import os
import tarfile
from pathlib import Path

DATA = Path(os.environ.get("GISTDEX_DATA", Path(__file__).parents[2] / "shared" / "data"))
CACHE = Path(os.environ.get("GISTDEX_CACHE", Path.home() / ".cache" / "gistdex-benchmarks"))

SEVEN = ("cranfield", "cisi", "med", "cacm", "npl", "scifact", "nfcorpus")
ABSTRACTS = sorted((DATA / "scale" / "arxiv").glob("corpus-*.jsonl.gz"))
_ARCHIVES = {"aws": "docs", "postgres": "manual"}


def records(path: Path) -> list[dict]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def full_text(record: dict) -> str:
    return f"{record['title']}\n{record['text']}".strip()


def corpus_path(name: str) -> Path:
    return DATA / "retrieval" / name / "corpus.jsonl.gz"


def queries_path(name: str) -> Path:
    return DATA / "retrieval" / name / "queries.jsonl"


def qrels_path(name: str, split: str = "test") -> Path:
    return DATA / "retrieval" / name / "qrels" / f"{split}.tsv"


def labelled_path(name: str, split: str) -> Path:
    return DATA / "labelled" / name / f"{split}.jsonl.gz"


def working_source(name: str) -> Path:
    """The folder or file to index. Archives are unpacked into the cache once."""
    if name not in _ARCHIVES:
        return DATA / "working" / name / "tickets.csv.gz"
    folder = CACHE / name
    if not folder.exists():
        with tarfile.open(DATA / "working" / name / f"{_ARCHIVES[name]}.tar.xz") as archive:
            archive.extractall(draft := CACHE / f"{name}.partial", filter="data")
        draft.rename(folder)
    return folder / _ARCHIVES[name]
