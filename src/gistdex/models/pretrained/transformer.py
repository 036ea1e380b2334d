"""Loading a sentence-transformers model once, and sparing it repeated work."""

import threading
from collections import OrderedDict
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import Any, Self

import numpy as np

from gistdex.errors import GistdexError, UsageError, import_extra
from gistdex.text.corpus import Corpus

_REMEMBERED = 30_000
"""Learning encodes a sample of up to 20,000 passages to fit the codes, and then all passages."""
_REMEMBERED_QUERIES = 1_024
_BATCH = 16
_PROBE = "Heat flows through a slab, and the tide turns at noon."
_SAME_MODEL = 0.999


class Transformer:
    """Its vectors have length 1. Threads take turns, as a tokeniser cannot be shared."""

    def __init__(self, name: str) -> None:
        self._name, self._model = name, _loaded(name)
        self._lock = threading.Lock()
        self._remembered: OrderedDict[bytes, np.ndarray] = OrderedDict()
        self.query = lru_cache(_REMEMBERED_QUERIES)(self._query)
        self.fingerprint = self.query(_PROBE)

    def verified(self, fingerprint: np.ndarray) -> Self:
        same_width = fingerprint.shape == self.fingerprint.shape
        if not (same_width and fingerprint @ self.fingerprint > _SAME_MODEL):
            raise GistdexError(
                f"the model {self._name} has changed since the index learned from it: "
                "put the old one back, or run gistdex learn"
            )
        return self

    def _query(self, text: str) -> np.ndarray:
        with self._lock:
            return self._encoded(self._model.encode_query, [text])[0]

    def passages(self, corpus: Corpus) -> np.ndarray:
        """Zeros for a passage with no terms."""
        if corpus.texts is None:
            raise UsageError("a pretrained model reads raw text: make the corpus with from_texts")
        vectors = np.zeros((len(corpus), len(self.fingerprint)), np.float32)
        with self._lock:
            texts, missing = corpus.texts(), []
            for position in np.flatnonzero(corpus.lengths).tolist():
                if (known := self._remembered.get(_key(texts[position]))) is None:
                    missing.append(position)
                else:
                    vectors[position] = known
            if new := [texts[position] for position in missing]:
                vectors[missing] = self._encoded(self._model.encode_document, new)
                self.remember(new, vectors[missing])
        return vectors

    def remember(self, texts: list[str], vectors: np.ndarray) -> None:
        """Take these as the vectors of passages with these texts."""
        self._remembered.update(zip(map(_key, texts), map(np.array, vectors), strict=True))
        while len(self._remembered) > _REMEMBERED:
            self._remembered.popitem(last=False)

    def _encoded(self, encode: Any, texts: list[str]) -> np.ndarray:
        # A lone surrogate is no Unicode, and the tokeniser would refuse the whole batch.
        clean = [text.encode(errors="replace").decode() for text in texts]
        found = encode(clean, batch_size=_BATCH, normalize_embeddings=True, show_progress_bar=False)
        return np.asarray(found, np.float32)


@lru_cache(2)
def transformer_named(name: str) -> Transformer:
    return Transformer(name)


def located(name: str) -> str:
    """A folder as its full path, so that the index works from any directory."""
    if not name.strip():
        raise UsageError("pretrained's name is empty: give a model's name on the hub, or a folder")
    folder = Path(name).expanduser()
    return str(folder.resolve()) if folder.is_dir() or name.startswith((".", "~")) else name


def _key(text: str) -> bytes:
    return blake2b(text.encode(errors="replace"), digest_size=16).digest()


def _loaded(name: str) -> Any:
    """From the disk if it is there, so that a search never waits for the network."""
    is_path = Path(name).is_absolute()
    if is_path and not Path(name).is_dir():
        raise GistdexError(f"there is no model folder {name}: check the path, or put it back")
    library = import_extra("sentence_transformers", "pretrained", "the model pretrained")
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    for on_disk in (True,) if is_path else (True, False):
        try:
            return library.SentenceTransformer(name, local_files_only=on_disk)
        except Exception as error:  # Each kind of module in a model fails in its own way.
            failure = error
    reason = (str(failure).strip() or type(failure).__name__).splitlines()[0]
    raise GistdexError(
        f"cannot load the model {name} ({reason}): give the name of a sentence-transformers "
        "model on the hub, or its folder"
    ) from failure
