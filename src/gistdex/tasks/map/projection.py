"""The slow part of a map, which is cached: its points, its regions and their words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gistdex._util.arrays import chunks
from gistdex.models.classifier.space import Features
from gistdex.models.comparison import deep
from gistdex.models.contract import Encoder
from gistdex.tasks.common.collection import BLOCK, Collection
from gistdex.tasks.common.naming import KeyWords, numbered_by_size
from gistdex.tasks.map import layout, regions

_DEEP = deep.Settings(layers=(100, 20, 2), input="gist", dropout=0.3)


@dataclass(frozen=True, eq=False)
class Projection:
    points: np.ndarray
    region: np.ndarray
    """Numbered by falling size."""
    region_words: list[list[str]]
    document_words: list[str]


def project(collection: Collection, labels: Sequence[tuple[str, ...]] | None) -> Projection:
    """With `labels`, even empty ones, the points come from a `deep` model trained here.

    Otherwise they come from t-SNE, unless the collection's model has two dimensions already.
    """
    everyone = np.arange(len(collection))
    sample = collection.random_positions(layout.LANDMARKS)
    features = Features.joined(list(collection.features(sample)))
    readable = features.topics.any(axis=1)
    sample, features = sample[readable], features.select(np.flatnonzero(readable))
    points, blank = np.zeros((len(collection), 2)), np.ones(len(collection), bool)
    collection.progress("Laying out", 0, None)
    flat = collection.encoder if features.topics.shape[1] == 2 else None
    if labels is not None and len(sample):
        flat = _deep_encoder(collection, sample, labels)
    if flat:
        locate = flat.coordinates if isinstance(flat, deep.Stack) else flat.encode
        for block in chunks(everyone, BLOCK):
            points[block] = locate(collection.corpus(block))
    else:
        points[sample] = layout.embed(features.topics)

    key_words, own_words = KeyWords(collection), list[str]()
    for block, part in zip(chunks(everyone, BLOCK), collection.features(everyone), strict=True):
        blank[block] = ~part.topics.any(axis=1) | (not len(sample))
        further = ~blank[block] & ~np.isin(block, sample)
        if not flat and further.any():
            points[block[further]] = layout.place(
                part.topics[further], features.topics, points[sample]
            )
        own_words += map(" ".join, key_words.of_documents(part.words))

    points = layout.framed(points, blank)
    region = regions.divide(points[sample], features.topics, points)
    region = numbered_by_size(np.where(blank, -1, region))
    region_words = key_words.of_groups(features.words, region[sample], region.max() + 1)
    return Projection(points, region, region_words, own_words)


def _deep_encoder(
    collection: Collection, sample: np.ndarray, labels: Sequence[tuple[str, ...]]
) -> Encoder:
    labelled = np.flatnonzero([len(own) for own in labels])[: layout.LANDMARKS]
    training = np.union1d(sample, labelled)
    corpus = replace(collection.corpus(training), labels=[labels[i] for i in training])
    return deep.MODEL.train(corpus, _DEEP, progress=collection.progress)
