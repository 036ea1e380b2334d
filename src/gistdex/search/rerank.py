"""Reordering the leading hits with a cross-encoder, which reads each one's best passage."""

from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np

from gistdex.deadline import checkpoint, paused
from gistdex.models.pretrained.cross_encoder import DEFAULT_CROSS_ENCODER, cross_encoder_named
from gistdex.models.pretrained.loading import located
from gistdex.retrieval.reader import IndexReader
from gistdex.search.paging import Ranked
from gistdex.search.snippets import best_words
from gistdex.store.keys import place_of

RERANKED = 20
_WORDS, _LOGIT_WEIGHT = 150, 0.04


def reranked(
    reader: IndexReader,
    model: str | None,
    query: str,
    weights: Mapping[str, float],
    hits: Iterator[Ranked],
) -> Iterator[Ranked]:
    """A leading hit gains by how far its logit is above the lowest, so it stays ahead of the rest.

    `weights` says how much it is worth to show the model each of the query's terms.
    """
    with paused():
        cross_encoder = cross_encoder_named(
            DEFAULT_CROSS_ENCODER if model is None else located(model)
        )
    leading, logits = list(islice(hits, RERANKED)), []
    found = reader.fetch(np.array([hit.key for hit in leading], np.int64))
    for hit, stored in zip(leading, found, strict=True):
        checkpoint()
        document, (start, end) = stored.document, stored.span(place_of(hit.key) + hit.passage)
        context = dict.fromkeys([document.title, *document.locate(start).heading])
        words = best_words(document.text[start:end], weights, reader.analyzer, _WORDS)
        logits.append(cross_encoder.logit(query, ". ".join(filter(None, [*context, words]))))
    gains = [_LOGIT_WEIGHT * (logit - min(logits)) for logit in logits]
    scored = [
        hit._replace(score=hit.score + gain) for hit, gain in zip(leading, gains, strict=True)
    ]
    yield from sorted(scored, key=lambda hit: (-hit.score, hit.id))
    yield from hits
