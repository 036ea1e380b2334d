"""Training each model in memory, and measuring it. Nothing is written to the index."""

import logging
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace

import numpy as np

from gistdex._util.progress import Progress, notices
from gistdex.errors import UsageError
from gistdex.evaluation.report import paired_p
from gistdex.ingest.learn import Recipe, sample_corpus, train
from gistdex.models.contract import TooLittleTextError
from gistdex.models.registry import model_named
from gistdex.query.options import Ranking
from gistdex.store.model import TrainedModel
from gistdex.store.reader import Opened, Reader
from gistdex.store.segments import SegmentFiles
from gistdex.store.snapshot import Snapshot
from gistdex.tasks.common import runs
from gistdex.tasks.compare.testsets import (
    PerQueryScores,
    TestSet,
    by_judgements,
    without_judgements,
)
from gistdex.text.corpus import Corpus

_NEXT_SETTING = re.compile(r",(?=\s*[\w-]+\s*=)")
_WARM_UP_PASSAGES = 16


@dataclass(frozen=True)
class Result:
    """One measure of one model, in one mode."""

    model: str
    """As it was asked for. Empty for keyword mode, which needs none."""
    mode: str
    measure: str
    value: float
    p: float | None
    """From a paired t-test against the first model; for keyword mode, against its last mode."""
    seconds: float
    """The time to train."""
    bytes: float
    """Of code, for each document."""
    basis: str
    """What the queries are: "judgements", "labels" or "titles"."""
    queries: int


def compare(
    snapshot: Snapshot,
    models: Sequence[str],
    queries: runs.Queries | None,
    qrels: runs.Judgements | None,
    ranking: Ranking,
    exclude_self: bool,
    progress: Progress,
) -> list[Result]:
    """Each model in semantic mode and in that of `ranking`, and then keyword mode."""
    recipes = {name: recipe_of(name) for name in ([models] if isinstance(models, str) else models)}
    if not recipes:
        raise UsageError("name the models to compare, as in --model gist --model lsa")
    if (queries is None) != (qrels is None):
        raise UsageError("give both QUERIES and QRELS, or neither")
    if ranking.mode == "keyword":
        raise UsageError("keyword mode uses no model: compare in hybrid or semantic mode")
    with ExitStack() as stack:
        stack.enter_context(_each_notice_once())
        if queries is None or qrels is None:
            test_set = stack.enter_context(without_judgements(snapshot, progress))
        else:
            asked, judged = runs.load_judged(queries, qrels)
            test_set = by_judgements(snapshot, asked, judged, exclude_self, progress)
        return list(_results(test_set, recipes, ranking, progress))


def recipe_of(name: str) -> Recipe:
    """From ``NAME[:KEY=VALUE,...]``, where `bits` and `seed` count as keys."""
    model, _, listed = name.partition(":")
    settings = {}
    for pair in _NEXT_SETTING.split(listed) if listed.strip() else ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise UsageError(f"a model is NAME or NAME:KEY=VALUE,..., and {name!r} is neither")
        settings[key.strip()] = value.strip()
    try:
        bits, seed = (int(settings.pop(k)) if k in settings else None for k in ("bits", "seed"))
    except ValueError:
        raise UsageError(
            f"bits and seed take whole numbers, which {name!r} does not give"
        ) from None
    return Recipe().changed(model_named(model.strip()).name, bits, settings, seed)


def _results(
    test_set: TestSet, recipes: dict[str, Recipe], ranking: Ranking, progress: Progress
) -> Iterator[Result]:
    modes = dict.fromkeys(("semantic", ranking.mode))
    first: dict[str, PerQueryScores] = {}

    def results(
        model: str,
        mode: str,
        scores: PerQueryScores,
        other: PerQueryScores,
        seconds: float = 0,
        size: float = 0,
    ) -> Iterator[Result]:
        for measure, own in scores.items():
            p = None if scores is other else paired_p(own, other[measure])
            value = float(own.mean())
            yield Result(
                model, mode, measure, value, p, seconds, size, test_set.basis, test_set.queries
            )

    # Keywords go first, so that a mistake in the ranking options is found before any training.
    by_keyword = test_set.evaluate(
        _untuned(test_set.searched, None, progress), replace(ranking, mode="keyword")
    )
    for name, recipe in recipes.items():
        reader, seconds = _trained(test_set, recipe, progress)
        size = (
            reader.learned.code_bytes * reader.totals.passages / reader.totals.documents
            if reader.learned
            else 0
        )
        for mode in modes:
            scores = test_set.evaluate(reader, replace(ranking, mode=mode))
            yield from results(name, mode, scores, first.setdefault(mode, scores), seconds, size)
    yield from results("", "keyword", by_keyword, first[ranking.mode])


def _trained(test_set: TestSet, recipe: Recipe, progress: Progress) -> tuple[Reader, float]:
    corpus = sample_corpus(
        _untuned(test_set.training, None, progress), recipe, test_set.rows.tolist()
    )
    _warm_up(recipe, corpus)
    started = time.perf_counter()
    learned = train(corpus, recipe, progress)
    seconds = time.perf_counter() - started
    return _untuned(test_set.searched, learned, progress), seconds


def _warm_up(recipe: Recipe, corpus: Corpus) -> None:
    """So that the first model to need a library is not charged for importing it."""
    settings = recipe.model_settings()
    brief = replace(settings, steps=1) if hasattr(settings, "steps") else settings
    few = corpus.select(np.arange(min(len(corpus), _WARM_UP_PASSAGES)))
    with suppress(TooLittleTextError):
        model_named(recipe.model).train(few, brief)


@contextmanager
def _each_notice_once() -> Iterator[None]:
    """The same queries are run many times, and would draw the same remarks."""
    told: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        new = record.msg not in told
        told.add(record.msg)
        return new

    notices.addFilter(is_new)
    try:
        yield
    finally:
        notices.removeFilter(is_new)


def _untuned(snapshot: Snapshot, learned: TrainedModel | None, progress: Progress) -> Reader:
    """The documents under a model that is not stored, with their vectors in memory.

    What `tune` stored suits only the index's own model, and may have seen these judgements.
    """
    files = SegmentFiles(snapshot.connection, None, snapshot.analyzer, learned, progress)
    reader = Reader(
        snapshot, [snapshot], Opened([[*map(files.encoded, snapshot.view.segments)]], learned)
    )
    reader.settings = replace(reader.settings, keyword_weights=None, ranker=None)
    return reader
