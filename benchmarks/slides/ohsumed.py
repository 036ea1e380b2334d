"""Ohsumed's test abstracts in a top layer of two units, beside LSA's first two dimensions."""

from collections import Counter

import numpy as np
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from benchmarks.labelled import neighbour_agreement, split
from benchmarks.report import table
from benchmarks.slides.plots import COLOURS, save
from benchmarks.slides.stacks import ALL, corpus, trained

NAME = "ohsumed"


def two_units() -> None:
    labels = split(NAME, "test").labels
    single = Counter(own for own in labels if len(own) == 1)
    classes = [own for own, _ in single.most_common(len(COLOURS))]
    shown = np.flatnonzero([own in classes for own in labels])
    test, group = corpus(NAME, "test").select(shown), np.array([labels[i][0] for i in shown])

    stack = trained(NAME, ALL, layers=(100, 10, 5, 2), words=5_000).stack
    words = [normalize(stack.vocabulary.weights(part)) for part in (corpus(NAME, "train"), test)]
    layouts = {
        "LSA, centred": PCA(2, random_state=0).fit(words[0]).transform(words[1]),
        "deep, 5000-100-10-5-2": stack.coordinates(test),
    }
    table(
        [f"{len(shown):,} abstracts", "Ten nearest in the same class"],
        ([name, neighbour_agreement(points, group)] for name, points in layouts.items()),
    )

    figure = Figure((10, 5), layout="constrained")
    for axes, (name, points) in zip(figure.subplots(1, 2), layouts.items(), strict=True):
        for (label,), colour in zip(classes, COLOURS, strict=True):
            axes.scatter(*points[group == label].T, 7, colour, alpha=0.7, lw=0, label=label)
        axes.set(title=name, xticks=[], yticks=[])
    entries = figure.axes[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=3, frameon=False, markerscale=3)
    save(figure, "deep-ohsumed")
