"""Retrieval on Reuters-21578: test stories find training ones by cosine, judged by topic."""

import functools
import time

import numpy as np

from benchmarks.labelled import DRAWS, at_random, classes_of, memberships, split
from benchmarks.report import table
from benchmarks.slides.plots import Panel, draw_lines
from benchmarks.slides.stacks import ALL, corpus, trained
from gistdex._util.arrays import unit_rows
from gistdex.models.comparison import deep
from gistdex.models.contract import Encoder
from gistdex.models.registry import model_named

NAME = "reuters"
RECALLS = np.linspace(0.01, 1, 100)
_QUERIES, _FEW, _UNITS = 1_000, 4, 100


@functools.cache
def judged() -> tuple[np.ndarray, np.ndarray]:
    """The test stories that serve as queries, and which training ones are relevant to each."""
    train, test = split(NAME, "train"), split(NAME, "test")
    asked, classes = at_random(test.labels, _QUERIES, 0), classes_of(train.labels)
    queries = memberships(test.select(asked).labels, classes).astype(np.float32)
    return asked, queries @ memberships(train.labels, classes).T > 0


def precisions(encoder: Encoder) -> np.ndarray:
    """At each of `RECALLS`, averaged over the queries."""
    asked, relevant = judged()
    stories = unit_rows(encoder.encode(corpus(NAME, "train")))
    queries = encoder.encode(corpus(NAME, "test").select(asked))
    curves = []
    for scores, own in zip(queries @ stories.T, relevant, strict=True):
        ranks = np.flatnonzero(own[np.argsort(-scores)]) + 1
        found = np.ceil(RECALLS * len(ranks)).astype(int)
        curves.append(found / ranks[found - 1])
    return np.mean(curves, axis=0)


def measured(count: int, **settings: object) -> tuple[np.ndarray, float]:
    """The curve and the seconds of training: means over the draws, if labels are drawn."""
    runs = [trained(NAME, count, seed, **settings) for seed in (DRAWS if count < ALL else [0])]
    curve = np.mean([precisions(run.stack) for run in runs], axis=0)
    return curve, float(np.mean([run.seconds for run in runs]))


def rap() -> tuple[np.ndarray, float]:
    model, stories = model_named("rap"), corpus(NAME, "train")
    start = time.process_time()
    encoder = model.train(stories, model.settings(units=_UNITS, words=deep.Settings.words))
    seconds = time.process_time() - start
    return precisions(encoder), seconds


def objectives() -> None:
    one = functools.partial(measured, layers=(_UNITS,))
    unlabelled = {"unsupervised": one(ALL, labels="ignored"), "RAP": rap()}
    few, every = (
        {"semi-supervised": one(count), "supervised": one(count, labels="alone")} | unlabelled
        for count in (_FEW, ALL)
    )
    table(
        ["Mean precision", f"{_FEW} labels a class", "All labels", "CPU seconds"],
        ([row, few[row][0].mean(), curve.mean(), f"{s:.1f}"] for row, (curve, s) in every.items()),
    )
    panels = [
        Panel(title, RECALLS, {row: curve for row, (curve, _) in results.items()})
        for title, results in ((f"{_FEW} labels a class", few), ("All labels", every))
    ]
    draw_lines("deep-objectives", "recall", "precision", panels)


def depth() -> None:
    sizes = (3, 10, 40)
    shapes = {"linear": ((), True), "nonlinear": ((), False), "deep": ((200, 100), False)}
    panels, rows = [], []
    for title, labels in (("No labels", "ignored"), ("All labels", "stages")):
        lines = {}
        for shape, (below, linear) in shapes.items():
            own = [measured(ALL, layers=(*below, n), linear=linear, labels=labels) for n in sizes]
            lines[shape] = [curve.mean() for curve, _ in own]
            rows.append([title, shape, *lines[shape], f"{own[-1][1]:.1f}"])
        panels.append(Panel(title, sizes, lines))
    table(["Mean precision", "Model", *(f"{n} units" for n in sizes), "CPU seconds at 40"], rows)
    draw_lines("deep-depth", "units in the code", "mean precision", panels)

    rows = []
    for layers in ((100, 50, 20), (1_000,)):
        none, every = measured(ALL, layers=layers, labels="ignored"), measured(ALL, layers=layers)
        rows.append(
            [",".join(map(str, layers)), none[0].mean(), every[0].mean(), f"{every[1]:.1f}"]
        )
    table(["layers=", "No labels", "All labels", "CPU seconds"], rows)
