"""A sentence-transformers model, loaded once and spared repeated work."""

import re
import threading
from collections import OrderedDict
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from gistdex.errors import GistdexError, UsageError
from gistdex.models.pretrained.loading import digest, load, valid_unicode
from gistdex.text.corpus import Corpus

_REMEMBERED = 30_000
"""Learning encodes a sample of up to 20,000 passages to fit the codes, and then all passages."""
_REMEMBERED_QUERIES = 1_024
_BATCH = 16
_PROBE = "Heat flows through a slab, and the tide turns at noon."
_SAME_MODEL = 0.999
_E5 = re.compile(r"(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?", re.IGNORECASE)


class Transformer:
    """Its vectors have length 1. Threads take turns, as a tokeniser cannot be shared.

    A `prompt` goes in front of the text. None takes the one in the model's own files, if any.
    """

    def __init__(self, name: str) -> None:
        self._name, self._model = name, load("SentenceTransformer", name)
        self._lock = threading.Lock()
        self._remembered: OrderedDict[bytes, np.ndarray] = OrderedDict()
        self.query = lru_cache(_REMEMBERED_QUERIES)(self._query)
        self.fingerprint = self.query(_PROBE, None)

    def verified(self, fingerprint: np.ndarray) -> Self:
        same_width = fingerprint.shape == self.fingerprint.shape
        if not (same_width and fingerprint @ self.fingerprint > _SAME_MODEL):
            raise GistdexError(
                f"the model {self._name} has changed since the index learned from it: "
                "put the old one back, or run gistdex learn"
            )
        return self

    def _query(self, text: str, prompt: str | None) -> np.ndarray:
        with self._lock:
            return _encoded(self._model.encode_query, [text], prompt)[0]

    def passages(self, corpus: Corpus, prompt: str | None) -> np.ndarray:
        """Zeros for a passage with no terms."""
        if corpus.texts is None:
            raise UsageError("a pretrained model reads raw text: make the corpus with from_texts")
        vectors = np.zeros((len(corpus), len(self.fingerprint)), np.float32)
        with self._lock:
            texts, missing = corpus.texts(), []
            for position in np.flatnonzero(corpus.lengths).tolist():
                if (known := self._remembered.get(digest(repr(prompt), texts[position]))) is None:
                    missing.append(position)
                else:
                    vectors[position] = known
            if new := [texts[position] for position in missing]:
                vectors[missing] = _encoded(self._model.encode_document, new, prompt)
                self.remember(new, vectors[missing], prompt)
        return vectors

    def remember(self, texts: list[str], vectors: np.ndarray, prompt: str | None = None) -> None:
        """Take these as the vectors of passages with these texts."""
        keys = (digest(repr(prompt), text) for text in texts)
        self._remembered.update(zip(keys, map(np.array, vectors), strict=True))
        while len(self._remembered) > _REMEMBERED:
            self._remembered.popitem(last=False)


@lru_cache(2)
def transformer_named(name: str) -> Transformer:
    return Transformer(name)


def chosen_prompt(given: str, name: str, for_e5: str) -> str | None:
    """The prompt that a setting asks for. E5 was trained with prompts that its files leave out."""
    if given == "auto":
        return for_e5 if _E5.fullmatch(Path(name).name) else None
    # The command line trims a value, so the space before the text is put back.
    return f"{given} " if given[-1:].strip() else given


def _encoded(encode: Any, texts: list[str], prompt: str | None) -> np.ndarray:
    found = encode(
        list(map(valid_unicode, texts)),
        prompt=prompt,
        batch_size=_BATCH,
        normalize_embeddings=True,
        show_progress_bar=False,
    )
    return np.asarray(found, np.float32)
