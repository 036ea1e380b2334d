"""`pretrained`: any sentence-transformers model, joined with `gist`.

    v(x) = normalise([sqrt(share) transformer(x), sqrt(1 - share) gist(x)])

So a score is the two cosines, mixed. The transformer brings general language, and `gist` the
collection's own. The index keeps the transformer's name, not its weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gistdex._util.arrays import unit_rows
from gistdex._util.progress import Progress
from gistdex.models import gist
from gistdex.models.contract import Model
from gistdex.models.pretrained.loading import located
from gistdex.models.pretrained.transformer import Transformer, chosen_prompt, transformer_named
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
    """Tells whether the model of that name is still the one that made the stored codes."""
    query_prompt: str | None = None
    passage_prompt: str | None = None

    def encode(self, corpus: Corpus) -> np.ndarray:
        own = super().encode(corpus)
        if not len(corpus):
            return np.zeros((0, len(self.fingerprint) + own.shape[1]), np.float32)
        return self._joined(self._transformer.passages(corpus, self.passage_prompt), own)

    def encode_query(self, terms: Sequence[str], text: str = "") -> np.ndarray | None:
        if not terms:
            return None
        own = super().encode_query(terms, text)
        if own is None:
            own = np.zeros(self.table.shape[1], np.float32)
        general = self._transformer.query(text or " ".join(terms), self.query_prompt)
        return self._joined(general, own)

    @property
    def _transformer(self) -> Transformer:
        return transformer_named(self.name).verified(self.fingerprint)

    def _joined(self, general: np.ndarray, own: np.ndarray) -> np.ndarray:
        parts = self.share**0.5 * general, (1 - self.share) ** 0.5 * own
        return unit_rows(np.concatenate(parts, axis=-1))


def _train(corpus: Corpus, settings: Settings, seed: int, progress: Progress) -> Joined:
    name = located(settings.name)
    fingerprint = transformer_named(name).fingerprint
    own = gist.MODEL.trainer(corpus, settings, seed, progress)
    return Joined(
        own.vocabulary,
        **own.parameters(),
        name=name,
        share=settings.share,
        fingerprint=fingerprint,
        query_prompt=chosen_prompt(settings.query_prompt, name, for_e5="query: "),
        passage_prompt=chosen_prompt(settings.passage_prompt, name, for_e5="passage: "),
    )


MODEL = Model(
    name="pretrained",
    summary="a sentence-transformers model joined with gist; needs the extra 'pretrained'",
    settings=Settings,
    encoder=Joined,
    trainer=_train,
    bits=512,
)
