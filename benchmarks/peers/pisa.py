"""PISA, a keyword engine in C++, through its Python bindings."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from pyterrier_pisa import PisaIndex


class Pisa:
    def __init__(self, texts: Iterable[str], folder: Path) -> None:
        """The index is kept in the folder, and the texts are read only the first time."""
        index = PisaIndex(str(folder), text_field="text")
        if not index.built():
            index.index({"docno": str(place), "text": text} for place, text in enumerate(texts))
        self._bm25 = index.bm25(k1=1.2, b=0.75, num_results=10, query_algorithm="maxscore")

    def top_ten(self, *queries: str) -> pd.DataFrame:
        return self._bm25(pd.DataFrame({"qid": range(len(queries)), "query": queries}))
