"""Classifying 20 Newsgroups from few labels, with a linear SVM on the codes."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from benchmarks.labelled import DRAWS, micro_f1, per_class, split
from benchmarks.peers import svm
from benchmarks.report import table
from benchmarks.slides.plots import Panel, draw_lines
from benchmarks.slides.stacks import ALL, corpus, inputs, trained
from gistdex._util.arrays import unit_rows
from gistdex.models.comparison import deep
from gistdex.text.corpus import Corpus
from gistdex.text.vocabulary import Vocabulary

NAME = "20ng"
_COUNTS = (2, 5, 10)
_SMALL = (100, 20)


@functools.cache
def corpora(vocabulary: Vocabulary) -> list[Corpus]:
    """The training documents and the test ones."""
    return [vocabulary.restrict(corpus(NAME, part)) for part in ("train", "test")]


def accuracy(features: list[Any], labelled: np.ndarray) -> float:
    """`features` are those of the training documents and those of the test ones."""
    given, truth = split(NAME, "train").select(labelled).labels, split(NAME, "test").labels
    return svm.best_score(features[0][labelled], given, features[1], truth)


def codes(stack: deep.Stack, stages: int | None = None) -> list[np.ndarray]:
    """Of the top stage or a lower one, centred and of length 1 as `encode` gives them."""
    lower = replace(stack, weights=stack.weights[:stages], biases=stack.biases[:stages])
    train, test = map(lower.codes, corpora(stack.vocabulary))
    return [unit_rows(z - train.mean(axis=0)) for z in (train, test)]


def top_classifier(stack: deep.Stack) -> float:
    best = stack.probabilities(corpora(stack.vocabulary)[1]).argmax(axis=1)
    return micro_f1(np.array(stack.classes)[best, None], split(NAME, "test").labels)


def draws(count: int) -> list[np.ndarray]:
    labels = split(NAME, "train").labels
    return [per_class(labels, count, seed) for seed in (DRAWS if count < ALL else [0])]


def mean_accuracy(features: list[Any], count: int) -> float:
    return float(np.mean([accuracy(features, labelled) for labelled in draws(count)]))


def stack_accuracy(count: int, **settings: Any) -> float:
    runs = [
        trained(NAME, count, seed, layers=_SMALL, **settings) for seed in range(len(draws(count)))
    ]
    return float(np.mean([accuracy(codes(run.stack), run.labelled) for run in runs]))


def few_labels() -> None:
    vocabulary = inputs(NAME).vocabulary
    words = [normalize(vocabulary.weights(part)) for part in corpora(vocabulary)]
    runs = [[trained(NAME, count, seed) for seed in DRAWS] for count in _COUNTS]
    sizes = {
        f"{units} units": [
            np.mean([accuracy(codes(run.stack, stages), run.labelled) for run in own])
            for own in runs
        ]
        for stages, units in enumerate(deep.Settings.layers, 1)
    }
    sizes["TF-IDF, the same words"] = [mean_accuracy(words, count) for count in _COUNTS]
    top = [np.mean([top_classifier(run.stack) for run in own]) for own in runs]
    heads = {"SVM on 20 units": sizes["20 units"], "top classifier": top}
    rows = sizes | {"20 units, top classifier": top}
    table(["Labels a class", *map(str, _COUNTS)], ([row, *own] for row, own in rows.items()))
    print(f"\nSlowest training: {max(run.seconds for own in runs for run in own):.0f} CPU seconds")
    panels = [
        Panel("An SVM on each stage", _COUNTS, sizes),
        Panel("The top stage", _COUNTS, heads),
    ]
    draw_lines("deep-few-labels", "labels a class", "accuracy", panels)


def ways_of_using_labels() -> None:
    counts = (10, ALL)
    rows = {"stages": [stack_accuracy(count) for count in counts]}
    for way in ("bottleneck", "finetune", "alone"):
        rows[way] = [stack_accuracy(count, labels=way) for count in counts]
    unsupervised = codes(trained(NAME, ALL, layers=_SMALL, labels="ignored").stack)
    rows["ignored"] = [mean_accuracy(unsupervised, count) for count in counts]
    table(["labels=", "10 labels a class", "All"], ([row, *own] for row, own in rows.items()))


def on_gist() -> None:
    counts, below = (10, ALL), inputs(NAME, "gist", deep.Settings.words)
    vectors = [
        unit_rows(below.vocabulary.weights(part) @ below.table)
        for part in corpora(below.vocabulary)
    ]
    vectors = [unit_rows(part - vectors[0].mean(axis=0)) for part in vectors]
    rows = {
        "deep on counts": [stack_accuracy(count) for count in counts],
        "deep on gist": [stack_accuracy(count, input="gist") for count in counts],
        "gist alone": [mean_accuracy(vectors, count) for count in counts],
    }
    table(["Features", "10 labels a class", "All"], ([row, *own] for row, own in rows.items()))
