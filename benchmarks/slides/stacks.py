"""Training `deep` on a labelled collection's training documents."""

import functools
import time
from typing import Any, NamedTuple

import numpy as np

from benchmarks.labelled import per_class, split
from gistdex._util.progress import silent
from gistdex.models.comparison import deep
from gistdex.models.comparison.deep.training import Inputs, train_on
from gistdex.text.analyzer import Analyzer
from gistdex.text.corpus import Corpus

ALL = 10**6
"""More labels than any class has."""


class Trained(NamedTuple):
    stack: deep.Stack
    labelled: np.ndarray
    seconds: float
    """Of CPU time, for the stages alone."""


@functools.cache
def corpus(name: str, part: str) -> Corpus:
    return Corpus.from_texts(split(name, part).texts, Analyzer("english"))


@functools.cache
def inputs(name: str, kind: str = "counts", words: int = deep.Settings.words) -> Inputs:
    return Inputs.of(corpus(name, "train"), deep.Settings(input=kind, words=words), 0, silent)


@functools.cache
def trained(name: str, count: int, seed: int = 0, **given: Any) -> Trained:
    """With `count` labels a class. The other training documents are unlabelled."""
    labels, settings = split(name, "train").labels, deep.Settings(**given)
    labelled = per_class(labels, count, seed)
    shown = {i: labels[i] for i in labelled.tolist()}
    below = inputs(name, settings.input, settings.words)
    start = time.process_time()
    stack = train_on(below, [shown.get(i, ()) for i in range(len(labels))], settings, seed)
    return Trained(stack, labelled, time.process_time() - start)
