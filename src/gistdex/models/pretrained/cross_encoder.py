"""A cross-encoder: a transformer that reads a query and a text together, and scores the pair."""

import threading
from collections import OrderedDict
from functools import lru_cache

from gistdex.errors import UsageError
from gistdex.models.pretrained.loading import digest, load, valid_unicode

DEFAULT_CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
_MOST_TOKENS = 256
_REMEMBERED = 100_000
_SCORING_HEADS = "ForSequenceClassification", "ForCausalLM"


class CrossEncoder:
    """Threads take turns, as a tokeniser cannot be shared."""

    def __init__(self, name: str) -> None:
        self._model = load("CrossEncoder", name, max_length=_MOST_TOKENS)
        self._lock = threading.Lock()
        self.remembered: OrderedDict[bytes, float] = OrderedDict()
        """Recent logits, so that a query's second page costs nothing."""
        # Any other transformer loads too, with a scoring layer of random weights.
        config = self._model.config
        has_head = any(kind.endswith(_SCORING_HEADS) for kind in config.architectures or ())
        if not has_head or self._model.num_labels != 1:
            raise UsageError(
                f"{name} does not give a query and a text one score, so it cannot rerank: "
                f"choose a cross-encoder such as {DEFAULT_CROSS_ENCODER}"
            )

    def logit(self, query: str, text: str) -> float:
        """Higher for a text that answers the query better.

        Pairs are read one at a time. On a CPU a batch is no faster, and its padding would make the
        last digits of a logit depend on the other texts.
        """
        key = digest(query, text)
        with self._lock:
            if key not in self.remembered:
                pair = valid_unicode(query), valid_unicode(text)
                (logit,) = self._model.predict(
                    [pair], activation_fn=lambda logits: logits, show_progress_bar=False
                )
                self.remembered[key] = float(logit)
                if len(self.remembered) > _REMEMBERED:
                    self.remembered.popitem(last=False)
            return self.remembered[key]


@lru_cache(2)
def cross_encoder_named(name: str) -> CrossEncoder:
    return CrossEncoder(name)
