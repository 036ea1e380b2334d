"""Every model with its defaults, on the seven. No model sees a label.

python -m benchmarks.models.compare [MODEL]... [--on COLLECTION...]
"""

import argparse
import time
from collections.abc import Iterator
from contextlib import ExitStack
from statistics import fmean

from benchmarks.data import SEVEN
from benchmarks.report import table
from benchmarks.retrieval.seven import built, measured
from gistdex.models.registry import MODEL_NAMES


def rows(models: list[str], names: list[str]) -> Iterator[list]:
    """The time is that of `learn` on the last collection, when the libraries have been imported."""
    with ExitStack() as stack:
        indexes = {name: stack.enter_context(built(name, learn=False)) for name in names}
        for model in models:
            semantic, hybrid = [], []
            for name, index in indexes.items():
                started = time.process_time()
                index.learn(model)
                seconds = time.process_time() - started
                semantic.append(measured(index, name, 10, mode="semantic")["nDCG@10"])
                hybrid.append(measured(index, name, 10)["nDCG@10"])
            size = index.info()["code_bytes"]
            yield [f"`{model}`", size, *semantic, fmean(hybrid), f"{seconds:.0f}"]


if __name__ == "__main__":
    every = [name for name in MODEL_NAMES if name not in ("onnx", "pretrained", "mpca")]
    parser = argparse.ArgumentParser()
    parser.add_argument("models", nargs="*", default=every)
    parser.add_argument("--on", nargs="+", default=SEVEN)
    given = parser.parse_args()
    table(["Model", "bytes", *given.on, "hybrid", "CPU seconds"], rows(given.models, given.on))
