"""Every model with its defaults: retrieval on the seven, and similar documents on two more sets.

Each model has a process of its own, so that its memory can be measured. No model sees a label.
Trained models are kept, and ``--resume`` measures those again and trains only what is missing.

python -m benchmarks.models.compare [--resume] [MODEL]...
"""

import json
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
from gistdex.models.codes.scorer import signs
from gistdex.store.vectors.model_files import load_model, save_model

from benchmarks.data import CACHE, SEVEN, corpus_path
from benchmarks.labelled import Split, classes_of, memberships, split
from benchmarks.models.matrices import Matrices
from benchmarks.report import table
from benchmarks.retrieval.seven import measured
from gistdex import Index
from gistdex._util.arrays import unit_rows
from gistdex._util.progress import silent
from gistdex.ingest.learn import install
from gistdex.models.registry import MODEL_NAMES
from gistdex.text.corpus import Corpus

LABELLED = ("20ng", "reuters")
HEADER = (
    *("Model", "bytes", *SEVEN, "mean MAP", "med, real values", "hybrid nDCG@10"),
    *("20ng P@100", "reuters P@100", "seconds", "MB"),
)
_QUERIES = 2_000
_KEPT = CACHE / "models"


def build(folder: Path) -> None:
    for name in SEVEN:
        with Index.create(folder / name) as index:
            index.index(corpus_path(name), learn=False)
    for name in LABELLED:
        with Index.create(folder / name) as index:
            index.add(split(name, "train").documents)


@contextmanager
def learned_copy(path: Path, model: str) -> Iterator[tuple[Index, list[float]]]:
    """The index under a model, and the CPU seconds and megabytes that learning it took."""
    kept = _KEPT / model / path.name
    with TemporaryDirectory() as folder, Index.open(shutil.copytree(path, f"{folder}/i")) as index:
        if (kept / "cost.json").exists():
            install(index._store, load_model(kept), silent, {})
        else:
            started = time.process_time()
            index.learn(model)
            cost = time.process_time() - started, peak_megabytes()
            shutil.rmtree(kept, ignore_errors=True)
            kept.parent.mkdir(parents=True, exist_ok=True)
            with index._store.read() as snapshot:
                save_model(snapshot.learned, kept)
            (kept / "cost.json").write_text(json.dumps(cost))
        yield index, json.loads((kept / "cost.json").read_text())


def precision_at_100(index: Index, name: str) -> float:
    """Test documents look for their likes among the training ones, by the codes alone."""
    train, test = split(name, "train"), split(name, "test").sample(_QUERIES)
    with index._store.read() as snapshot:
        learned, analyzer = snapshot.learned, snapshot.analyzer
        stored = snapshot.code_store.mean_vectors(snapshot.rows.live(), learned.codec)
    asked = learned.encoder.encode(Corpus.from_texts(test.texts, analyzer))
    if learned.codec.is_binary:
        stored, asked = (signs(learned.codec.encode(vectors)) for vectors in (stored, asked))
    return share_of_likes(asked, stored, test, train)


def share_of_likes(asked: np.ndarray, stored: np.ndarray, test: Split, train: Split) -> float:
    """How many of the 100 stored vectors with the highest cosine share a label with the query."""
    nearest = np.argpartition(-asked @ unit_rows(stored).T, 100, axis=1)[:, :100]
    classes = classes_of(train.labels)
    own, others = memberships(test.labels, classes), memberships(train.labels, classes)
    return float((others[nearest] & own[:, None]).any(axis=2).mean())


def row_of(model: str, folder: Path) -> list:
    with learned_copy(folder / "20ng", model) as (index, cost):
        size, alike = index.info()["code_bytes"], [precision_at_100(index, "20ng")]
    with learned_copy(folder / "reuters", model) as (index, _):
        alike.append(precision_at_100(index, "reuters"))
    alone, hybrid = [], []
    for name in SEVEN:
        with learned_copy(folder / name, model) as (index, _):
            matrices = Matrices(index, name)
            alone.append(matrices.average_precisions(matrices.semantic()).mean())
            hybrid.append(measured(index, name, 10)["nDCG@10"])
            if name == "med":
                real = matrices.average_precisions(matrices.semantic(coded=False)).mean()
    means = np.mean(alone), real, np.mean(hybrid)
    return [f"`{model}`", size, *alone, *means, *alike, *(f"{value:,.0f}" for value in cost)]


def peak_megabytes() -> float:
    """Linux's own count, because `getrusage` would include the parent's peak."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def rows(models: list[str], resume: bool) -> Iterator[list]:
    with TemporaryDirectory() as folder:
        build(Path(folder))
        for model in models:
            if not resume:
                shutil.rmtree(_KEPT / model, ignore_errors=True)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                yield pool.submit(row_of, model, Path(folder)).result()


if __name__ == "__main__":
    asked = [argument for argument in sys.argv[1:] if argument != "--resume"]
    every = [name for name in MODEL_NAMES if name not in ("pretrained", "mpca")]
    table(HEADER, rows(asked or every, "--resume" in sys.argv))
