"""A pretrained network that turns text into vectors, and the cache that spares it repeats.

Embedding a passage costs far more than anything else in indexing. So an index keeps
each result, under a digest of the text, as one signed byte for each dimension.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from gistdex._util.arrays import unit_rows
from gistdex.errors import GistdexError, UsageError
from gistdex.text.corpus import Corpus, EmbeddingCache

_PROBE = "Heat flows through a slab, and the tide turns at noon."
_REMEMBERED_QUERIES = 1_024
_E5 = re.compile(r"(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?", re.IGNORECASE)


class Network(ABC):
    """A loaded model, which any number of threads may use."""

    def __init__(self) -> None:
        self.query = lru_cache(_REMEMBERED_QUERIES)(self._query)

    @abstractmethod
    def embed(self, texts: Sequence[str], prompt: str | None, are_queries: bool) -> np.ndarray:
        """Vectors of length 1. `prompt` goes before each text, and None takes the model's own."""

    def _query(self, text: str, prompt: str | None) -> np.ndarray:
        return self.embed([valid_unicode(text)], prompt, True)[0]


@dataclass(frozen=True)
class Embedder(ABC):
    """Names a network and says how it is used. It is loaded only when a text is new."""

    name: str
    query_prompt: str | None
    passage_prompt: str | None
    fingerprint: np.ndarray = field(repr=False)
    """The vector of a fixed text. It shows whether the name still leads to the same network."""

    same_network: ClassVar[float] = 0.999
    """The least cosine between two fingerprints of one network."""

    @abstractmethod
    def load(self) -> Network: ...

    @classmethod
    def of(cls, settings: Any) -> Self:
        """The embedder that a model's settings ask for. It loads the network."""
        own = {f.name: getattr(settings, f.name) for f in fields(cls) if f.name != "fingerprint"}
        own["name"] = name = located(settings.name)
        own["query_prompt"] = _prompt(settings.query_prompt, name, "query: ")
        own["passage_prompt"] = _prompt(settings.passage_prompt, name, "passage: ")
        embedder = cls(**own, fingerprint=np.empty(0))
        return replace(embedder, fingerprint=embedder.load().query(_PROBE, None))

    def query(self, text: str) -> np.ndarray:
        return self._network().query(text, self.query_prompt)

    def passages(self, corpus: Corpus) -> np.ndarray:
        """The passages' vectors, from the corpus's caches if possible. Empty ones get zeros."""
        if corpus.texts is None:
            raise UsageError("a pretrained model reads raw text: make the corpus with from_texts")
        vectors = np.zeros((len(corpus), len(self.fingerprint)), np.float32)
        texts = corpus.texts()
        if not (wanted := [i for i in np.flatnonzero(corpus.lengths).tolist() if texts[i]]):
            return vectors
        texts = [texts[i] for i in wanted]
        if not corpus.embeddings:
            vectors[wanted] = self._embedded(texts)
            return vectors
        keys, records = list(map(self.key, texts)), dict[bytes, bytes]()
        for cache in filter(self.can_trust, corpus.embeddings):
            records |= cache.find(key for key in keys if key not in records)
        records |= self.records({t for t, k in zip(texts, keys, strict=True) if k not in records})
        vectors[wanted] = _restored(map(records.__getitem__, keys), len(self.fingerprint))
        return vectors

    # What an index keeps

    def key(self, text: str) -> bytes:
        return digest(self._identity, text)

    def records(self, texts: Iterable[str]) -> dict[bytes, bytes]:
        """Embed the texts, for a cache."""
        if not (texts := list(texts)):
            return {}
        return dict(zip(map(self.key, texts), map(_rounded, self._embedded(texts)), strict=True))

    @cached_property
    def fingerprint_key(self) -> bytes:
        return digest(self._identity)

    def adopt(self, cache: EmbeddingCache) -> None:
        """Make a cache ready to be filled. It is emptied if the name has led to another network."""
        if not self.can_trust(cache):
            if cache.find([self.fingerprint_key]):
                cache.keep_only(())
            cache.add({self.fingerprint_key: self.fingerprint.tobytes()})

    def can_trust(self, cache: EmbeddingCache) -> bool:
        """Whether this same network has filled the cache."""
        stored = cache.find([self.fingerprint_key]).get(self.fingerprint_key, b"")
        return self._is_own(np.frombuffer(stored, np.float32))

    @cached_property
    def _identity(self) -> str:
        """All that a passage's vector depends on, beside its text and the network's weights."""
        return repr(replace(self, query_prompt=None))

    def _embedded(self, texts: Sequence[str]) -> np.ndarray:
        return self._network().embed(list(map(valid_unicode, texts)), self.passage_prompt, False)

    def _network(self) -> Network:
        network = self.load()
        if not self._is_own(network.query(_PROBE, None)):
            raise GistdexError(
                f"the model {self.name} has changed since the index learned from it: "
                "put the old one back, or run gistdex learn"
            )
        return network

    def _is_own(self, fingerprint: np.ndarray) -> bool:
        same_width = fingerprint.shape == self.fingerprint.shape
        return same_width and fingerprint @ self.fingerprint > self.same_network


def _rounded(vector: np.ndarray) -> bytes:
    """A signed byte for each dimension. The scale is not kept, since the length is always 1."""
    return np.rint(vector * (127 / max(np.abs(vector).max(), 1e-20))).astype(np.int8).tobytes()


def _restored(records: Iterable[bytes], width: int) -> np.ndarray:
    levels = np.frombuffer(b"".join(records), np.int8).reshape(-1, width)
    return unit_rows(levels.astype(np.float32))


def _prompt(given: str, name: str, for_e5: str) -> str | None:
    """The prompt that a setting asks for. E5 was trained with prompts that its files leave out."""
    if given == "auto":
        return for_e5 if _E5.fullmatch(Path(name).name) else None
    # The command line trims a value, so the space before the text is put back.
    return f"{given} " if given[-1:].strip() else given


def located(name: str) -> str:
    """A model's name, with a folder as its full path so that the index works from anywhere."""
    if not name.strip():
        raise UsageError("the model's name is empty: give a name on the hub, or a folder")
    folder = Path(name).expanduser()
    return str(folder.resolve()) if folder.is_dir() or name.startswith((".", "~")) else name


def is_folder(name: str) -> bool:
    """Whether a name from `located` is that of a folder, which must then be there."""
    if Path(name).is_absolute() and not Path(name).is_dir():
        raise GistdexError(f"there is no model folder {name}: check the path, or put it back")
    return Path(name).is_absolute()


def cannot_load(name: str, error: Exception, kind: str) -> GistdexError:
    reason = (str(error).strip() or type(error).__name__).splitlines()[0]
    return GistdexError(
        f"cannot load the model {name} ({reason}): give the name of {kind} on the hub, "
        "or its folder"
    )


def valid_unicode(text: str) -> str:
    """The text without lone surrogates, for one of which a tokeniser refuses a whole batch."""
    return text.encode(errors="replace").decode()


def digest(*texts: str) -> bytes:
    """A short key under which to remember what a model made of the texts."""
    return blake2b("\0".join(texts).encode(errors="replace"), digest_size=16).digest()
