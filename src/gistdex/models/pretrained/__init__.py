"""`pretrained`: any sentence-transformers model, joined with `gist`.

    v(x) = normalise([sqrt(share) transformer(x), sqrt(1 - share) gist(x)])

So a score is the two cosines, mixed. The transformer brings general language, and `gist` the
collection's own. The index keeps the transformer's name, not its weights.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import ClassVar

import numpy as np

from gistdex._util.arrays import unit_rows
from gistdex._util.progress import Progress
from gistdex.models import gist
from gistdex.models.contract import Model
from gistdex.models.pretrained.embedder import Embedder
from gistdex.models.pretrained.on_torch import TorchEmbedder
from gistdex.models.settings import setting
from gistdex.text.corpus import Corpus


@dataclass(frozen=True)
class Settings(gist.Settings):
    name: str = setting("sentence-transformers/all-MiniLM-L6-v2", "a name on the hub, or a folder")
    share: float = setting(0.6, "the transformer's share of a score", least=0.01, most=1)
    query_prompt: str = setting("auto", "what goes before a query; auto is the model's own")
    passage_prompt: str = setting("auto", "what goes before a passage; auto is the model's own")


@dataclass(frozen=True, eq=False)
class Joined(gist.WordTable):
    name: str
    share: float
    fingerprint: np.ndarray
    query_prompt: str | None = None
    passage_prompt: str | None = None

    embedder_type: ClassVar[type[Embedder]] = TorchEmbedder
    """The encoder has a field for each of its fields."""

    @cached_property
    def embedder(self) -> Embedder:
        kind = self.embedder_type
        return kind(**{field.name: getattr(self, field.name) for field in fields(kind)})

    def encode(self, corpus: Corpus) -> np.ndarray:
        return self._joined(self.embedder.passages(corpus), super().encode(corpus))

    def encode_query(self, terms: Sequence[str], text: str = "") -> np.ndarray | None:
        if not terms:
            return None
        own = super().encode_query(terms, text)
        if own is None:
            own = np.zeros(self.table.shape[1], np.float32)
        return self._joined(self.embedder.query(text or " ".join(terms)), own)

    def _joined(self, general: np.ndarray, own: np.ndarray) -> np.ndarray:
        parts = self.share**0.5 * general, (1 - self.share) ** 0.5 * own
        return unit_rows(np.concatenate(parts, axis=-1))


def joined_model(settings: type[Settings], encoder: type[Joined], bits: int) -> Model:
    """A model that trains `gist`, and joins it to the encoder's embedder."""

    def train(corpus: Corpus, settings: Settings, seed: int, progress: Progress) -> Joined:
        general = asdict(encoder.embedder_type.of(settings))
        own = gist.MODEL.trainer(corpus, settings, seed, progress)
        return encoder(own.vocabulary, **own.parameters(), **general, share=settings.share)

    return Model(settings, encoder, train, bits, embedder=encoder.embedder_type.of)


MODEL = joined_model(Settings, Joined, bits=512)
