"""The inverse document frequencies that rankings use. `df` is how many documents have a term."""

import math

import numpy as np


def smooth_idf(df: float, documents: int) -> float:
    """log(1 + N / df), always positive. It says which of a query's terms matter most."""
    return math.log1p(documents / df)


def bm25_idf(df: np.ndarray, documents: int) -> np.ndarray:
    """log(1 + (N - df + 0.5) / (df + 0.5)), as in Lucene."""
    return np.log1p((np.maximum(documents - df, 0) + 0.5) / (df + 0.5))


def classic_idf(df: np.ndarray, documents: int) -> np.ndarray:
    """log(N / df), as in TF-IDF."""
    return np.log(documents / np.maximum(df, 1))


def bm25l_idf(df: float, documents: int) -> float:
    """log((N + 1) / (df + 0.5)), as in BM25L."""
    return math.log((documents + 1) / (df + 0.5))
