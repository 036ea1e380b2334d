"""An index's model as it is stored: one file, with a section for each of its arrays.

A search with the usual model reads it through the engine alone. So NumPy and the model's own code
are imported only by the methods that need them.
"""

import os
import re
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import orjson

from gistdex._util.deadline import checkpoint
from gistdex.engine import (
    Candidates,
    File,
    QueryModel,
    Vectors,
    fine_vectors,
    grouped,
    leave_turn,
    pack,
)
from gistdex.engine.plan import Plan

if TYPE_CHECKING:
    import numpy as np

    from gistdex.models.codes import Codec
    from gistdex.models.contract import Encoder
    from gistdex.models.near import NearWords
    from gistdex.text.corpus import Corpus

LOST = "?"
"""Starts the name that stands for a term of deleted documents."""

_SCORED_AT_ONCE = 16_384
_FEWEST_POSTED = 1_000
"""If the postings of sparse codes give fewer passages than this, all the codes are scored."""


class TrainedModel:
    """All that turns text into codes, and scores a query against them."""

    def __init__(self, file: File) -> None:
        self.file = file
        self.name: str = file.facts["name"]
        self.fingerprint: str = file.facts["fingerprint"]
        """Tells this model from others. Unlike its generation's number, it outlasts `compact`."""
        self.identity: str = file.facts["identity"]
        """Names the files of its vectors. It differs even between two equal models."""
        self.code_bytes: int = file.facts["code bytes"]
        self.is_binary: bool = file.facts["codec"] == "BinaryCodec"
        self.keyword_weight: float | None = file.facts.get("keyword weight")

    @classmethod
    def of(
        cls,
        name: str,
        encoder: "Encoder",
        codec: "Codec",
        background: "np.ndarray",
        near: "NearWords | None",
    ) -> Self:
        """`background` is the codes of a random sample of passages."""
        import hashlib

        import numpy as np

        from gistdex.models.codes import BinaryCodec
        from gistdex.models.gist import WordTable

        sections: dict[str, Any] = {"terms": orjson.dumps(list(encoder.vocabulary.terms))}
        parts = {
            "idf": encoder.vocabulary.idf,
            "background": background,
            "centre": np.float32(codec.decode(background).mean(axis=0)),
            "near": near
            and {"columns": np.int32(near.columns), "weights": np.float32(near.weights)},
            "encoder": encoder.parameters(),
            "coder": vars(codec),
        }
        if type(encoder) is WordTable and encoder.scales is not None:
            parts["word weights"] = None if encoder.vocabulary.phrases else encoder.word_weights
        if encoder.dot_product and isinstance(codec, BinaryCodec):
            parts["bit weights"] = np.float32(codec.decoder.T)
        facts = {
            "name": name,
            "fingerprint": hashlib.sha256(background.tobytes()).hexdigest()[:16],
            "identity": os.urandom(4).hex(),
            "codec": type(codec).__name__,
            "code bytes": codec.code_bytes,
            "keyword weight": encoder.keyword_weight,
            "parts": {key: _described(part, key, sections) for key, part in parts.items()},
        }
        return cls(File(b"".join(pack(facts, sections)), "the new model"))

    def pieces(self, lost_terms: Collection[str] = ()) -> list[Any]:
        """The pieces of its file. Lost terms keep their places, under names that no text gives."""
        terms = [
            re.sub(r"[^ ]+", f"{LOST}{place}", term) if term in lost_terms else term
            for place, term in enumerate(self.query.terms)
        ]
        sections = {name: self.file.read(name) for name in self.file.names}
        return pack(self.file.facts, sections | {"terms": orjson.dumps(terms)})

    @cached_property
    def query(self) -> QueryModel:
        return QueryModel(self.file)

    @cached_property
    def encoder(self) -> "Encoder":
        from gistdex.models.registry import model_named
        from gistdex.text.vocabulary import Vocabulary

        vocabulary = Vocabulary(self.query.terms, self._part("idf"))
        return model_named(self.name).encoder(vocabulary, **self._part("encoder"))

    @cached_property
    def codec(self) -> "Codec":
        return codec_named(self.file.facts["codec"])(**self._part("coder"))

    @cached_property
    def centre(self) -> "np.ndarray":
        """The mean vector of the collection."""
        return self._part("centre")

    def encode_query(self, terms: Sequence[str], text: str = "") -> Any:
        """A query's vector, for `Plan.vector`. None if the model knows none of the terms."""
        if self.query.embeds:
            return self.query.embed(terms)
        leave_turn()
        vector = self.encoder.encode_query(terms, text)
        return vector if vector is None else vector.astype("f")

    def code_of_mean(self, corpus: "Corpus") -> "np.ndarray | None":
        """The code of the passages' mean, for `Plan.like`. None if it knows none of the words."""
        vectors = self.encoder.encode(corpus)
        known = vectors[vectors.any(axis=1)]
        return self.codec.encode(known.mean(axis=0, keepdims=True))[0] if len(known) else None

    def mean_score(self, query: "np.ndarray") -> float:
        """The query's mean score over the collection."""
        return float(self.encoder.score(query, self.codec.decode(self._part("background"))).mean())

    # A segment's vectors

    def encode(self, corpus: "Corpus") -> tuple[bytes, bytes]:
        """The passages' codes and fine vectors. Binary codes are padded to whole 64-bit words."""
        import numpy as np

        vectors = np.ascontiguousarray(self.encoder.encode(corpus), np.float32)
        padding = -self.code_bytes % 8 if self.is_binary else 0
        codes = np.pad(self.codec.encode(vectors), [(0, 0), (0, padding)])
        return codes.tobytes(), fine_vectors(vectors, self.centre)

    def vector_sections(self, codes: bytes, fine: bytes, passages: int) -> dict[str, Any]:
        """The sections of a file of vectors: what `encode` gave, and what speeds up a search."""
        sections: dict[str, Any] = {"codes": codes, "fine": fine}
        if self.is_binary:
            return sections | grouped(codes, passages)
        if postings := getattr(self.codec, "postings", None):
            sections["term starts"], sections["postings"] = postings(self.codes_in(codes))
        return sections

    def codes_in(self, section: Any) -> "np.ndarray":
        import numpy as np

        width = self.code_bytes + (-self.code_bytes % 8 if self.is_binary else 0)
        return np.frombuffer(section, np.uint8).reshape(-1, width)[:, : self.code_bytes]

    # Scoring what the engine cannot

    def coarse_scores(self, plan: Plan, vectors: Sequence[Vectors]) -> tuple[list[Any], Any]:
        """Each passage's score by its code, in the form that the engine's `SemanticQuery` takes."""
        import numpy as np

        from gistdex.models.codes import RealCodec, SparseCodec

        codec, query = self.codec, np.asarray(plan.vector)

        def score(codes: np.ndarray) -> np.ndarray:
            if plan.like is not None:
                return codec.likeness(codes, plan.like)
            if isinstance(codec, SparseCodec):
                return codec.products(codes, query)
            return self.encoder.score(query, codec.decode(codes))

        is_final = plan.like is not None or not self.encoder.dot_product
        is_final |= isinstance(codec, RealCodec)
        scores = []
        for own in vectors:
            codes = self.codes_in(own.file.read("codes"))
            wanted = np.arange(len(codes))
            if isinstance(codec, SparseCodec) and not (is_final or plan.condition):
                starts = np.frombuffer(own.file.read("term starts"), np.int64)
                posted = codec.posted(query, starts, np.frombuffer(own.file.read("postings"), "i"))
                wanted = posted if len(posted) >= _FEWEST_POSTED else wanted
            scores.append(_scores_at(wanted, codes, score))
        return scores, float(score(self._part("background")).mean()) if is_final else None

    def refine(self, plan: Plan, candidates: Candidates) -> None:
        """Scores that are no dot products come from the fine vectors too, where codes are bits."""
        if self.is_binary and plan.like is None and not self.encoder.dot_product:
            candidates.rescore(
                semantic=self.encoder.score(plan.vector, self.vectors_of(candidates))
            )

    def vectors_of(self, candidates: Candidates) -> "np.ndarray":
        """(candidates, dimensions). One that has none gets the collection's mean."""
        import numpy as np

        return np.reshape(candidates.vectors(), (-1, len(self.centre))) + self.centre

    def _part(self, name: str) -> Any:
        import numpy as np

        return with_arrays(
            self.file.facts["parts"][name],
            lambda a: np.frombuffer(self.file.read(a["$array"]), a["type"]).reshape(a["shape"]),
        )


def codec_named(name: str) -> "Callable[..., Codec]":
    from gistdex.models.codes import BinaryCodec, RealCodec, SparseCodec

    return {codec.__name__: codec for codec in (BinaryCodec, RealCodec, SparseCodec)}[name]


def _scores_at(
    positions: "np.ndarray", codes: "np.ndarray", score: "Callable[[np.ndarray], np.ndarray]"
) -> "np.ndarray":
    import numpy as np

    from gistdex._util.arrays import chunks

    scores = np.full(len(codes), -np.inf, np.float32)
    for block in chunks(positions, _SCORED_AT_ONCE):
        checkpoint()
        scores[block] = score(codes[block])
    return scores


def _described(value: Any, name: str, sections: dict[str, Any]) -> Any:
    """The value as JSON. Each array in it becomes one of the sections."""
    if getattr(value, "ndim", 0):
        sections[name] = value.tobytes()
        return {"$array": name, "type": value.dtype.str, "shape": value.shape}
    if isinstance(value, dict):
        return {key: _described(part, f"{name}.{key}", sections) for key, part in value.items()}
    if isinstance(value, tuple | list):
        return [_described(part, f"{name}.{i}", sections) for i, part in enumerate(value)]
    return value


def with_arrays(value: Any, read: "Callable[[dict[str, Any]], np.ndarray]") -> Any:
    """The reverse of `_described`. `read` gives an array from its description."""
    if isinstance(value, list):
        return tuple(with_arrays(part, read) for part in value)
    if not isinstance(value, dict):
        return value
    if "$array" in value:
        return read(value)
    return {key: with_arrays(part, read) for key, part in value.items()}
