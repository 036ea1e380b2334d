"""Models side by side: each is trained in memory, and measured. Nothing is written to the index."""

import logging
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from gistdex._util.arrays import chunks
from gistdex._util.progress import Progress, notices
from gistdex.document import Document
from gistdex.errors import UsageError
from gistdex.evaluation.report import paired_p, per_query
from gistdex.ingest.learn import Recipe, sample_corpus, train
from gistdex.models.contract import TooLittleTextError
from gistdex.models.registry import model_named
from gistdex.query.options import Ranking
from gistdex.search.searcher import Searcher, ranked_page
from gistdex.store.model import TrainedModel
from gistdex.store.reader import Opened, Reader
from gistdex.store.segments import SegmentFiles
from gistdex.store.settings import analysis_settings
from gistdex.store.snapshot import Snapshot
from gistdex.store.store import Store
from gistdex.store.transaction import Arrival, digest_of
from gistdex.tasks.common import runs
from gistdex.text.corpus import Corpus

_NEXT_SETTING = re.compile(r",(?=\s*[\w-]+\s*=)")
_WARM_UP_PASSAGES = 16


PerQueryScores = dict[str, np.ndarray]
"""Each measure, for each query."""


@dataclass(frozen=True)
class TestSet:
    basis: str
    """ "judgements", "labels" or "titles"."""
    queries: int
    training: Snapshot
    """The index that a model learns from."""
    rows: np.ndarray
    """The documents of `training` that it may read."""
    searched: Snapshot
    """The index that the queries search."""
    evaluate: Callable[[Reader, Ranking], PerQueryScores]
    """Runs the queries on a reader of `searched` that has the model under test."""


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


# What models are tested on: relevance judgements, or else the collection's labels or titles.

_MOST_DOCUMENTS, _FEWEST_DOCUMENTS = 20_000, 20
_MOST_QUERIES, _DOCUMENTS_PER_QUERY = 300, 5
_FEWEST_LABELLED = 100
_DEPTH = 100


def by_judgements(
    snapshot: Snapshot,
    queries: Mapping[str, str],
    qrels: Mapping[str, Mapping[str, int]],
    exclude_self: bool,
    progress: Progress,
) -> TestSet:
    judged = runs.judged_queries(queries, qrels)

    def evaluate(reader: Reader, ranking: Ranking) -> PerQueryScores:
        run = runs.run_queries(
            reader, judged, ranking, runs.EVALUATED_DEPTH, exclude_self, progress
        )
        scores = per_query(runs.in_shown_order(run), qrels)
        return {measure: scores[measure] for measure in ("MAP", "nDCG@10")}

    return TestSet("judgements", len(qrels), snapshot, snapshot.rows.live(), snapshot, evaluate)


@contextmanager
def without_judgements(snapshot: Snapshot, progress: Progress) -> Iterator[TestSet]:
    """By labels if there are enough, of more than one kind; else by titles."""
    rows = np.random.default_rng(0).permutation(snapshot.rows.live())
    labels = [own for part in chunks(rows) for own, _ in snapshot.rows.labels_and_fields(part)]
    labelled = rows[np.flatnonzero(list(map(len, labels)))]
    if len(labelled) >= _FEWEST_LABELLED and len(set(filter(None, labels))) > 1:
        test_set = _by_labels(snapshot, labelled[:_MOST_DOCUMENTS], progress)
    else:
        test_set = _by_titles(snapshot, rows[:_MOST_DOCUMENTS], progress)
    with test_set as ready:
        yield ready


@contextmanager
def _by_labels(snapshot: Snapshot, rows: np.ndarray, progress: Progress) -> Iterator[TestSet]:
    """Labelled documents are the queries, left out of training. A hit must share a label."""
    documents = snapshot.rows.documents(rows)
    labels = {document.id: set(document.labels) for document in documents}
    asked = [document.id for document in documents[: _queries_for(len(documents))]]

    def evaluate(reader: Reader, ranking: Ranking) -> PerQueryScores:
        searcher, right = Searcher(reader, ranking), np.zeros((len(asked), _DEPTH))
        for number, id in enumerate(asked):
            hits = ranked_page(searcher.like(id), _DEPTH)
            right[number, : len(hits)] = [bool(labels[id] & labels[hit.id]) for hit in hits]
            progress(f"Searching ({ranking.mode})", number + 1, len(asked))
        return {"P@10": right[:, :10].mean(axis=1), "P@100": right.mean(axis=1)}

    training = np.setdiff1d(snapshot.rows.live(), rows[: len(asked)])
    with _scratch_index(snapshot, documents, progress) as searched:
        yield TestSet("labels", len(asked), snapshot, training, searched, evaluate)


@contextmanager
def _by_titles(snapshot: Snapshot, rows: np.ndarray, progress: Progress) -> Iterator[TestSet]:
    """Some titles are taken off their documents, and must find them again."""
    documents = snapshot.rows.documents(rows)
    titled = [d for d in documents if snapshot.analyzer.terms(d.title) and _body(d).strip()]
    if len(titled) < _FEWEST_DOCUMENTS:
        raise UsageError(
            f"there is nothing to compare by: give QUERIES and QRELS, or label {_FEWEST_LABELLED} "
            f"documents, or index {_FEWEST_DOCUMENTS} that have both a title and a text"
        )
    queries = {document.id: document.title for document in titled[: _queries_for(len(titled))]}
    qrels = {id: {id: 1} for id in queries}

    def evaluate(reader: Reader, ranking: Ranking) -> PerQueryScores:
        run = runs.run_queries(reader, queries, ranking, _DEPTH, False, progress)
        scores = per_query(runs.in_shown_order(run), qrels)
        return {measure: scores[measure] for measure in ("MRR", "R@100")}

    bare = (replace(d, title="", text=_body(d)) if d.id in queries else d for d in documents)
    with _scratch_index(snapshot, bare, progress) as searched:
        yield TestSet("titles", len(queries), searched, searched.rows.live(), searched, evaluate)


def _queries_for(documents: int) -> int:
    return min(_MOST_QUERIES, documents // _DOCUMENTS_PER_QUERY)


def _body(document: Document) -> str:
    """Files often open with their title, which would give the answer away."""
    return document.text.replace(document.title, " ", 1)


@contextmanager
def _scratch_index(
    like: Snapshot, documents: Iterable[Document], progress: Progress
) -> Iterator[Snapshot]:
    copies = (Document(d.id, d.text, d.title, d.labels, d.fields) for d in documents)
    with TemporaryDirectory() as folder, closing(Store.create(Path(folder))) as store:
        with store.write(progress) as batch:
            # A path or a field often repeats the title, which would give the answer away.
            batch.update_settings(**analysis_settings(like.analyzer) | {"searched_fields": {}})
            batch.add([Arrival(copy, digest_of(copy), "") for copy in copies])
        with store.read() as snapshot:
            yield snapshot
