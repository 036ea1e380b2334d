"""Every model with its defaults: retrieval on three collections, and similar documents on 20ng.

Each model has a process of its own, so that its memory can be measured. No model sees a label.

python -m benchmarks.models.compare [MODEL]...
"""

import multiprocessing
import shutil
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.data import corpus_path
from benchmarks.labelled import Split, classes_of, memberships, split
from benchmarks.report import table
from benchmarks.retrieval.seven import measured
from gistdex import Index
from gistdex._util.arrays import unit_rows
from gistdex.models.registry import MODEL_NAMES
from gistdex.text.corpus import Corpus

JUDGED = "cranfield", "med", "scifact"
HEADER = "Model", "bytes", *JUDGED, "hybrid", "20ng P@100", "seconds", "MB"
_QUERIES = 2_000


def build(folder: Path) -> None:
    for name in JUDGED:
        with Index.create(folder / name) as index:
            index.index(corpus_path(name), learn=False, search=[])
    with Index.create(folder / "20ng") as index:
        index.add(split("20ng", "train").documents)


@contextmanager
def learned_copy(path: Path, model: str) -> Iterator[tuple[Index, list[float]]]:
    """The index under a model, and the CPU seconds and megabytes that learning it took."""
    with TemporaryDirectory() as folder, Index.open(shutil.copytree(path, f"{folder}/i")) as index:
        started = time.process_time()
        index.learn(model)
        yield index, [time.process_time() - started, peak_megabytes()]


def precision_at_100(index: Index) -> float:
    """Test documents look for their likes among the training ones, by the codes alone."""
    train, test = split("20ng", "train"), split("20ng", "test").sample(_QUERIES)
    with index._store.read() as snapshot:
        learned, analyzer = snapshot.learned, snapshot.analyzer
    stored = index.vectors([document["id"] for document in train.documents])
    asked = learned.encoder.encode(Corpus.from_texts(test.texts, analyzer))
    if learned.is_binary:
        stored, asked = (
            2.0 * np.unpackbits(learned.codec.encode(vectors), axis=1) - 1
            for vectors in (stored, asked)
        )
    return share_of_likes(asked, stored, test, train)


def share_of_likes(asked: np.ndarray, stored: np.ndarray, test: Split, train: Split) -> float:
    """How many of the 100 stored vectors with the highest cosine share a label with the query."""
    nearest = np.argpartition(-asked @ unit_rows(stored).T, 100, axis=1)[:, :100]
    classes = classes_of(train.labels)
    own, others = memberships(test.labels, classes), memberships(train.labels, classes)
    return float((others[nearest] & own[:, None]).any(axis=2).mean())


def row_of(model: str, folder: Path) -> list:
    with learned_copy(folder / "20ng", model) as (index, cost):
        size, alike = index.info()["code_bytes"], precision_at_100(index)
    semantic, hybrid = [], []
    for name in JUDGED:
        with learned_copy(folder / name, model) as (index, _):
            semantic.append(measured(index, name, 10, mode="semantic")["nDCG@10"])
            hybrid.append(measured(index, name, 10)["nDCG@10"])
    return [f"`{model}`", size, *semantic, np.mean(hybrid), alike, *(f"{n:,.0f}" for n in cost)]


def peak_megabytes() -> float:
    """Linux's own count, because `getrusage` would include the parent's peak."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def rows(models: list[str]) -> Iterator[list]:
    with TemporaryDirectory() as folder:
        build(Path(folder))
        for model in models:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                yield pool.submit(row_of, model, Path(folder)).result()


if __name__ == "__main__":
    every = [name for name in MODEL_NAMES if name not in ("onnx", "pretrained", "mpca")]
    table(HEADER, rows(sys.argv[1:] or every))
