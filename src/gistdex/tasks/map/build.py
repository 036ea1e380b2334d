"""Making the map of an index: its layout, its labels and its colours."""

from collections import Counter

import numpy as np

from gistdex._util.progress import Progress
from gistdex.errors import UsageError
from gistdex.formats.options import Reading
from gistdex.models.labelled import MOST_CLASSES
from gistdex.store.whole import WholeSnapshot
from gistdex.tasks.classify import IndexClassifier
from gistdex.tasks.common.cache import cached
from gistdex.tasks.common.collection import Collection
from gistdex.tasks.common.labels import label_keys
from gistdex.tasks.common.naming import names_from
from gistdex.tasks.map.layout import anchor
from gistdex.tasks.map.map import Map, Region
from gistdex.tasks.map.palette import colours_by_number
from gistdex.tasks.map.projection import Projection, projection_of
from gistdex.tasks.map.word_index import WordIndex

LAYOUTS, COLOURS = ("neighbours", "model", "deep"), ("label", "region")


def make_map(
    whole: WholeSnapshot,
    field: str | None,
    colour: str | None,
    layout: str,
    with_words: bool,
    progress: Progress,
) -> Map:
    if layout not in LAYOUTS:
        raise UsageError(f"unknown layout {layout!r}: choose from {', '.join(LAYOUTS)}")
    if colour not in (None, *COLOURS):
        raise UsageError(f"cannot colour by {colour!r}: give label or region, or use --field")
    collection = Collection(whole, (), layout == "model", progress)
    if not len(collection):
        raise UsageError("the index has no documents to map: add some with gistdex index")
    given = collection.labels(field)
    classes = len({label for own in given for label in own})
    if not classes and (field or colour == "label"):
        lacking = f"the field {field!r}" if field else "a label"
        raise UsageError(f"no document has {lacking} to colour by: set it with gistdex label")

    projection = projection_of(collection, layout, given if layout == "deep" else None)

    first = [own[0] if own else None for own in given]
    predicted = np.zeros(len(first), bool)
    if colour != "region" and 2 <= classes <= MOST_CLASSES and None in first:
        classifier = IndexClassifier(whole, field, Reading(), progress)
        for position, guess in classifier.best_guesses():
            first[position], predicted[position] = guess, True
    labels = [label for label, _ in Counter(filter(None, first)).most_common()]
    places: dict[str | None, int] = {name: place for place, name in enumerate(labels)}
    label = np.array([places.get(name, -1) for name in first])

    colour = colour or ("label" if field or classes > 1 else "region")
    colours, word_index = projection.region_colours, None
    if colour == "label":
        colours = colours_by_number(list(map(label_keys(whole, field).__getitem__, labels)))
    if with_words:
        word_index = cached(
            whole.root, WordIndex, (), collection.key, lambda: WordIndex.of(collection)
        )
    return Map(
        name=whole.root.folder.stem,
        ids=collection.ids,
        titles=collection.headlines(np.arange(len(collection))),
        words=projection.document_words,
        points=projection.points,
        region=projection.region,
        regions=_named_regions(projection),
        label=label,
        predicted=predicted,
        labels=labels,
        colour=colour,
        colours=colours,
        _word_index=word_index,
    )


def _named_regions(projection: Projection) -> list[Region]:
    regions, words = [], projection.region_words
    for number, name in enumerate(names_from(words)):
        points = projection.points[projection.region == number]
        x, y = anchor(points).astype(float).round(5).tolist()
        regions.append(Region(name, words[number], x, y, len(points)))
    return regions
