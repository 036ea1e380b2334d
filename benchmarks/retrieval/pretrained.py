"""`pretrained` with all-MiniLM-L6-v2 on the seven, at 16 and 64 bytes a passage.

The documents' MiniLM vectors come from the cache that the peers use, so no time is reported.

python -m benchmarks.retrieval.pretrained
"""

import numpy as np

from benchmarks.data import SEVEN, corpus_path, full_text, records
from benchmarks.peers import minilm
from benchmarks.report import table
from benchmarks.retrieval.seven import built, measured
from gistdex.models.pretrained.transformer import transformer_named

BITS = (128, 512)
MODES = ("semantic", "hybrid")


def measures_of(name: str) -> list[float]:
    texts = list(map(full_text, records(corpus_path(name))))
    transformer_named(minilm.NAME).remember(texts, minilm.cached_vectors(texts))
    found = []
    with built(name, learn=False) as index:
        for bits in BITS:
            index.learn("pretrained", bits=bits, settings={"name": minilm.NAME})
            found += [measured(index, name, 10, mode=mode)["nDCG@10"] for mode in MODES]
    return found


if __name__ == "__main__":
    systems = [f"{bits // 8} bytes, {mode}" for bits in BITS for mode in MODES]
    columns = np.transpose([measures_of(name) for name in SEVEN])
    rows = ([system, *own, own.mean()] for system, own in zip(systems, columns, strict=True))
    table(["nDCG@10", *SEVEN, "mean"], rows)
