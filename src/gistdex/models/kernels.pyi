import numpy as np
from scipy.sparse import csr_array

from gistdex.models.gist.training import Batch

def aligned(*shape: int) -> np.ndarray: ...

class Sparse:
    def __init__(self, matrix: csr_array) -> None: ...
    def multiply(self, dense: np.ndarray, out: np.ndarray, rows: slice) -> None: ...

class Bags:
    def __init__(self, batch: Batch, tokens: np.ndarray, idf: np.ndarray) -> None: ...
    def embed(
        self, table: np.ndarray, vectors: np.ndarray, norms: np.ndarray, first: int, last: int
    ) -> None: ...
    def update(
        self, table: np.ndarray, moments: np.ndarray, gradients: np.ndarray, rate: float, step: int
    ) -> None: ...

def through_norm(gradients: np.ndarray, vectors: np.ndarray, norms: np.ndarray) -> None: ...

class Nearest:
    products: memoryview
    others: memoryview
    def __init__(self, count: int, k: int) -> None: ...
    def offer(self, tile: np.ndarray, top: int, left: int) -> None: ...

def svm_pass(
    words: Sparse,
    dense: np.ndarray,
    truth: np.ndarray,
    ridges: np.ndarray,
    order: np.ndarray,
    duals: np.ndarray,
    word_weights: np.ndarray,
    dense_weights: np.ndarray,
) -> float: ...
def log_likelihood(counts: Sparse, shares: np.ndarray, topics: np.ndarray) -> float: ...
def e_step(
    counts: Sparse,
    shares: np.ndarray,
    topics: np.ndarray,
    by_passage: np.ndarray,
    by_word: np.ndarray,
) -> None: ...
