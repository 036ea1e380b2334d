"""The slow part of a map, which is cached: its points, its regions and their words."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, diags_array

from gistdex.arrays import chunks
from gistdex.models import deep
from gistdex.models.classifier.space import Features
from gistdex.models.contract import Encoder
from gistdex.tasks.common.collection import BLOCK, Collection
from gistdex.tasks.map import layout, regions

_REGION_WORDS, _DOCUMENT_WORDS = 8, 10
_SPELLING_DOCUMENTS, _SPELLING_CHARACTERS = 3_000, 1_200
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
    sample = np.sort(np.random.default_rng(0).permutation(everyone)[: layout.LANDMARKS])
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

    wordlike = diags_array(np.array(list(map(_is_wordlike, collection.space.terms)), np.float32))
    own_words = []
    for block, part in zip(chunks(everyone, BLOCK), collection.features(everyone), strict=True):
        blank[block] = ~part.topics.any(axis=1) | (not len(sample))
        further = ~blank[block] & ~np.isin(block, sample)
        if not flat and further.any():
            points[block[further]] = layout.place(
                part.topics[further], features.topics, points[sample]
            )
        own_words.append(regions.document_words(csr_array(part.words @ wordlike), _DOCUMENT_WORDS))

    points = layout.framed(points, blank)
    region = regions.divide(points[sample], features.topics, points)
    region = _by_size(np.where(blank, -1, region))
    distinctive: list[np.ndarray] = [np.zeros(0, int)] * (region.max() + 1)
    if len(sample):
        words = csr_array(features.words @ wordlike)
        distinctive = regions.region_words(words, region[sample], len(distinctive), _REGION_WORDS)
    spell = _speller(collection)
    return Projection(
        points,
        region,
        [[spell(column) for column in best.tolist()] for best in distinctive],
        [
            " ".join(spell(c) for c in best if c >= 0)
            for part in own_words
            for best in part.tolist()
        ],
    )


def _deep_encoder(
    collection: Collection, sample: np.ndarray, labels: Sequence[tuple[str, ...]]
) -> Encoder:
    labelled = np.flatnonzero([len(own) for own in labels])[: layout.LANDMARKS]
    training = np.union1d(sample, labelled)
    corpus = replace(collection.corpus(training), labels=[labels[i] for i in training])
    return deep.MODEL.train(corpus, _DEEP, progress=collection.progress)


def _is_wordlike(term: str) -> bool:
    return any(map(str.isalpha, term)) and (len(term) > 1 or not term.isascii())


def _by_size(region: np.ndarray) -> np.ndarray:
    _, numbered, sizes = np.unique(region, return_inverse=True, return_counts=True)
    return np.argsort(np.argsort(-sizes, kind="stable"))[numbered]


def _speller(collection: Collection) -> Callable[[int], str]:
    """From a column of the space to its term's commonest spelling in a sample."""
    snapshot, terms = collection.snapshot, collection.space.terms
    pieces: Counter[str] = Counter()
    for document in collection.documents(collection.sample(_SPELLING_DOCUMENTS)):
        pieces.update(f"{document.title} {document.text[:_SPELLING_CHARACTERS]}".split())
    words: Counter[str] = Counter()
    for piece, count in pieces.items():
        for word in snapshot.analyzer.words(piece):
            words[word] += count
    spellings = {snapshot.analyzer.term(word): word for word, _ in reversed(words.most_common())}

    def spell(column: int) -> str:
        if (term := terms[column]) not in spellings:
            known = collection.whole.reader.statistics([term]).terms.get(term)
            spellings[term] = known.word if known else term
        return spellings[term]

    return spell
