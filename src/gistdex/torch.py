"""`gist` and `deep` as PyTorch modules, to train inside a larger network."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gistdex.errors import UsageError
from gistdex.index import Index
from gistdex.models.comparison.deep.stack import PICTURE_UNITS, Stack, log_counts
from gistdex.models.contract import Encoder, import_torch_extra
from gistdex.models.encoders import TextEncoder
from gistdex.models.gist import WordTable
from gistdex.models.sklearn_base import text_list
from gistdex.text.analyzer import Analyzer
from gistdex.text.corpus import Corpus
from gistdex.text.vocabulary import Vocabulary

torch: Any = import_torch_extra("torch", "torch", "gistdex.torch")

__all__ = ["DeepModule", "GistModule", "as_module"]


def as_module(source: Index | TextEncoder) -> "GistModule | DeepModule":
    """A copy of an index's model, or of a fitted `GistEncoder` or `DeepEncoder`.

    Called on a list of texts, it gives the encoder's vectors: (texts, dimensions).
    """
    encoder: Encoder | None
    if isinstance(source, Index):
        with source._backend.root.read() as root:
            encoder, analyzer = root.learned.encoder if root.learned else None, root.analyzer
    else:
        encoder, analyzer = getattr(source, "encoder_", None), getattr(source, "analyzer_", None)
    if type(encoder) is WordTable:  # A subclass encodes in its own way.
        return GistModule(analyzer, encoder.vocabulary, encoder.word_vectors())
    if isinstance(encoder, Stack):
        return DeepModule(analyzer, encoder)
    raise UsageError("only gist and deep become torch modules: learn or fit one of them first")


class GistModule(torch.nn.Module):
    """normalise(sum_w log(1 + n(w)) idf(w) E[w]), where E is `table`."""

    def __init__(self, analyzer: Analyzer, vocabulary: Vocabulary, table: np.ndarray) -> None:
        super().__init__()
        self.analyzer, self.vocabulary = analyzer, vocabulary
        self.table = _parameter(table)

    def forward(self, texts: Sequence[str]) -> Any:
        corpus = Corpus.from_texts(text_list(texts), self.analyzer)
        return _unit_rows(_product(self.vocabulary.weights(corpus), self.table))


class DeepModule(torch.nn.Module):
    """The stack of encoders, without the decoders and classifiers that trained it."""

    def __init__(self, analyzer: Analyzer, stack: Stack) -> None:
        super().__init__()
        self.analyzer, self.vocabulary = analyzer, stack.vocabulary
        self.linear, self.normalised = stack.linear, len(stack.mean) > PICTURE_UNITS
        self.most_count, self.below = stack.most_count, None
        if stack.table is not None:
            self.below = GistModule(analyzer, stack.vocabulary, stack.table)
        self.weights = torch.nn.ParameterList(map(_parameter, stack.weights))
        self.biases = torch.nn.ParameterList(map(_parameter, stack.biases))
        self.register_buffer("mean", torch.tensor(stack.mean))

    def forward(self, texts: Sequence[str]) -> Any:
        texts = text_list(texts)
        counts = self.vocabulary.counts(Corpus.from_texts(texts, self.analyzer))
        x = log_counts(counts, self.most_count) if self.below is None else self.below(texts)
        for weights, bias in zip(self.weights, self.biases, strict=True):
            x = (x @ weights if torch.is_tensor(x) else _product(x, weights)) + bias
            x = x if self.linear else x.sigmoid()
        x = _unit_rows(x - self.mean) if self.normalised else x - self.mean
        return x * x.new_tensor(np.diff(counts.indptr) > 0)[:, None]


def _parameter(array: np.ndarray) -> Any:
    return torch.nn.Parameter(torch.tensor(array))


def _product(bags: Any, table: Any) -> Any:
    """A SciPy CSR matrix times a tensor."""
    words, offsets = (
        torch.tensor(part, dtype=torch.int64, device=table.device)
        for part in (bags.indices, bags.indptr[:-1])
    )
    return torch.nn.functional.embedding_bag(
        words, table, offsets, mode="sum", per_sample_weights=table.new_tensor(bags.data)
    )


def _unit_rows(x: Any) -> Any:
    return torch.nn.functional.normalize(x, dim=1)
