"""The slow part of a map, which is cached: its points, its regions and their words.

People learn where things are on a map. So while most documents stay, so does the layout, and new
documents join their nearest neighbours.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from gistdex._util.arrays import chunks
from gistdex.models.comparison import deep
from gistdex.models.contract import Encoder
from gistdex.tasks.common.cache import cached, digest
from gistdex.tasks.common.collection import BLOCK, Collection
from gistdex.tasks.common.naming import KeyWords, numbered_by_size
from gistdex.tasks.map import layout
from gistdex.tasks.map.palette import colours_by_place

_DEEP = deep.Settings(layers=(100, 20, 2), input="gist", dropout=0.3)
_MOST_CHANGED = 0.25
"""The share of the documents that may come, go or change before the map is laid out afresh."""


@dataclass(frozen=True, eq=False)
class Projection:
    basis: str
    """A digest of what it depends on beside the documents: the model, or the labels."""
    ids: list[str]
    arrivals: np.ndarray
    """When each document's text came."""
    points: np.ndarray
    region: np.ndarray
    """Numbered by their falling size when they were laid out."""
    region_words: list[list[str]]
    region_colours: list[str]
    document_words: list[str]
    changes: int = 0
    """How many documents have come, gone or changed since it was laid out."""


def projection_of(
    collection: Collection, variant: str, labels: Sequence[tuple[str, ...]] | None
) -> Projection:
    basis = digest(collection.model, labels)
    return cached(
        collection.snapshot,
        Projection,
        variant,
        digest(collection.key, basis),
        lambda: _project(collection, labels, basis),
        lambda earlier: _updated(collection, earlier) if earlier.basis == basis else None,
    )


def _updated(collection: Collection, earlier: Projection) -> Projection | None:
    """The earlier layout with the present documents, or None if too many have changed."""
    places = {id: place for place, id in enumerate(earlier.ids)}
    old = np.array([places.get(id, -1) for id in collection.ids])
    is_same = (old >= 0) & (earlier.arrivals[old] == collection.arrivals)
    changed, same = np.flatnonzero(~is_same), np.flatnonzero(is_same)
    changes = earlier.changes + len(changed) + len(earlier.ids) - int((old >= 0).sum())
    if changes > _MOST_CHANGED * len(collection):
        return None
    points, region = earlier.points[old], earlier.region[old]
    own_words = [earlier.document_words[place] for place in old.tolist()]
    if len(changed):
        sample = np.random.default_rng(0).permutation(same)[: layout.LANDMARKS]
        landmarks = np.concatenate([part.topics for part in collection.features(sample)])
        key_words, tree = KeyWords(collection), KDTree(points[sample])
        for block, part in zip(chunks(changed, BLOCK), collection.features(changed), strict=True):
            points[block] = layout.place(part.topics, landmarks, points[sample]).clip(0, 1)
            region[block] = region[sample[tree.query(points[block])[1]]]
            for position, words in zip(block, key_words.of_documents(part.words), strict=True):
                own_words[position] = " ".join(words)
    left, region = np.unique(region, return_inverse=True)
    return Projection(
        earlier.basis,
        collection.ids,
        collection.arrivals,
        points,
        region,
        [_still_used(collection, earlier.region_words[number]) for number in left],
        [earlier.region_colours[n] for n in left if n < len(earlier.region_colours)],
        own_words,
        changes,
    )


def _still_used(collection: Collection, words: list[str]) -> list[str]:
    """The words that some document still has, so that a name keeps no deleted text."""
    terms = {word: collection.snapshot.analyzer.terms(word) for word in words}
    held = collection.whole.reader.statistics({t for own in terms.values() for t in own}).terms
    return [word for word in words if all(term in held for term in terms[word])]


def _project(
    collection: Collection, labels: Sequence[tuple[str, ...]] | None, basis: str
) -> Projection:
    """Lay the map out afresh. With `labels`, even empty ones, a `deep` model gives the points.

    Otherwise they come from t-SNE, unless the collection's model has two dimensions already.
    """
    everyone = np.arange(len(collection))
    sample = collection.random_positions(layout.LANDMARKS)
    features = collection.joined_features(sample)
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
    region = layout.divide(points[sample], features.topics, points)
    region = numbered_by_size(np.where(blank, -1, region))
    region_words = key_words.of_groups(features.words, region[sample], region.max() + 1)
    colours = colours_by_place(points, region)
    return Projection(
        basis, collection.ids, collection.arrivals, points, region, region_words, colours, own_words
    )


def _deep_encoder(
    collection: Collection, sample: np.ndarray, labels: Sequence[tuple[str, ...]]
) -> Encoder:
    labelled = np.flatnonzero([len(own) for own in labels])[: layout.LANDMARKS]
    training = np.union1d(sample, labelled)
    corpus = replace(collection.corpus(training), labels=[labels[i] for i in training])
    return deep.MODEL.train(corpus, _DEEP, progress=collection.progress)
