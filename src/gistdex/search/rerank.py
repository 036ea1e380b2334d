"""Reordering the leading hits with a cross-encoder, which reads each one's best passage."""

from collections.abc import Iterator
from itertools import islice

from gistdex._util.deadline import checkpoint, paused
from gistdex.engine import leave_turn
from gistdex.engine.plan import Ranked
from gistdex.models.pretrained.embedder import located
from gistdex.models.pretrained.on_torch import DEFAULT_CROSS_ENCODER, cross_encoder_named
from gistdex.search.snippets import Highlighter
from gistdex.store.reader import Reader

RERANKED = 20
_WORDS, _LOGIT_WEIGHT = 150, 0.04


def reranked(
    reader: Reader,
    model: str | None,
    query: str,
    highlighter: Highlighter,
    hits: Iterator[Ranked],
) -> Iterator[Ranked]:
    """A leading hit gains its logit's lead over the lowest, so it stays ahead of the rest."""
    with paused():
        cross_encoder = cross_encoder_named(
            DEFAULT_CROSS_ENCODER if model is None else located(model)
        )
    leading, logits = list(islice(hits, RERANKED)), []
    leave_turn()
    found = reader.fetch([hit.row for hit in leading])
    for hit, stored in zip(leading, found, strict=True):
        checkpoint()
        document, (start, end) = stored.document, hit.places[0]
        context = dict.fromkeys([document.title, *document.locate(start).heading])
        words = highlighter.best_words(document.text[start:end], _WORDS)
        logits.append(cross_encoder.logit(query, ". ".join(filter(None, [*context, words]))))
    gains = [_LOGIT_WEIGHT * (logit - min(logits)) for logit in logits]
    scored = [
        hit._replace(score=hit.score + gain) for hit, gain in zip(leading, gains, strict=True)
    ]
    yield from sorted(scored, key=lambda hit: (-hit.score, hit.id))
    yield from hits
