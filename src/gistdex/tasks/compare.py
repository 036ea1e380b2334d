"""Models side by side: each is trained in memory, and measured. Nothing is written to the index."""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from gistdex._util.arrays import chunks
from gistdex._util.progress import Progress, captured_notices, repeat
from gistdex.document import Document
from gistdex.errors import UsageError
from gistdex.evaluation.report import Qrels, paired_p, per_query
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

_NEXT_SETTING = re.compile(r",(?=\s*[\w-]+\s*=)")
_WARM_UP_PASSAGES = 16
_MOST_DOCUMENTS, _FEWEST_DOCUMENTS, _FEWEST_LABELLED = 20_000, 20, 100
_MOST_QUERIES, _DOCUMENTS_PER_QUERY = 300, 5
_DEPTH = 100

Scores = dict[str, np.ndarray]
"""Each measure, for each query."""


@dataclass(frozen=True)
class Result:
    """One measure of one model, in one mode."""

    model: str
    """The model's name as it was given. It is empty for keyword mode."""
    mode: str
    measure: str
    value: float
    p: float | None
    """The p-value of a paired t-test against the first model, which itself has None."""
    seconds: float
    """The time to train."""
    bytes: float
    """The mean size of a document's codes."""
    basis: str
    """What the queries are: "judgements", "labels" or "titles"."""
    queries: int


class _Test(NamedTuple):
    """What the models are tested on: judgements, or else the collection's labels or titles."""

    basis: str
    training: Snapshot
    """The index that a model learns from."""
    searched: Snapshot
    """The index that the queries search."""
    evaluate: Callable[[Reader, Ranking], Scores]
    """Runs the queries on a reader of `searched` that has the model under test."""
    held_out: Sequence[int] = ()
    """The rows of `training` that a model may not read."""


def compare(
    snapshot: Snapshot,
    models: Sequence[str],
    queries: runs.Queries | None,
    qrels: runs.Judgements | None,
    ranking: Ranking,
    exclude_self: bool,
    progress: Progress,
) -> list[Result]:
    """Measure each model in semantic mode and in that of `ranking`, and then keyword mode."""
    recipes = {name: recipe_of(name) for name in ([models] if isinstance(models, str) else models)}
    if not recipes:
        raise UsageError("name the models to compare, as in --model gist --model lsa")
    if (queries is None) != (qrels is None):
        raise UsageError("give both QUERIES and QRELS, or neither")
    if ranking.mode == "keyword":
        raise UsageError("keyword mode uses no model: compare in hybrid or semantic mode")
    with ExitStack() as stack:
        # The same queries are run many times, and each remark on them is wanted only once.
        stack.callback(lambda: repeat(remarks))
        remarks = stack.enter_context(captured_notices())
        if queries is None or qrels is None:
            test = _by_labels(snapshot, stack, progress) or _by_titles(snapshot, stack, progress)
        else:
            judged, measures = runs.load_judged(queries, qrels), ("MAP", "nDCG@10")
            evaluate = _evaluator(*judged, measures, runs.EVALUATED_DEPTH, exclude_self, progress)
            test = _Test("judgements", snapshot, snapshot, evaluate)
        return list(_results(test, recipes, ranking, progress))


def recipe_of(name: str) -> Recipe:
    """Read ``NAME[:KEY=VALUE,...]``, where `bits` and `seed` count as keys."""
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
    test: _Test, recipes: dict[str, Recipe], ranking: Ranking, progress: Progress
) -> Iterator[Result]:
    def results(
        model: str, mode: str, scores: Scores, other: Scores, seconds: float = 0, size: float = 0
    ) -> Iterator[Result]:
        for measure, own in scores.items():
            value, p = float(own.mean()), None if scores is other else paired_p(own, other[measure])
            yield Result(model, mode, measure, value, p, seconds, size, test.basis, len(own))

    # Keywords go first, so that a mistake in the ranking options is found before any training.
    no_model = _untuned(test.searched, None, progress)
    by_keyword = test.evaluate(no_model, replace(ranking, mode="keyword"))
    passages_each = no_model.totals.passages / max(no_model.totals.documents, 1)
    first: dict[str, Scores] = {}
    for name, recipe in recipes.items():
        learned, seconds = _timed_training(test, recipe, progress)
        reader = _untuned(test.searched, learned, progress)
        size = learned.code_bytes * passages_each
        for mode in dict.fromkeys(("semantic", ranking.mode)):
            scores = test.evaluate(reader, replace(ranking, mode=mode))
            yield from results(name, mode, scores, first.setdefault(mode, scores), seconds, size)
    yield from results("", "keyword", by_keyword, first[ranking.mode])


def _timed_training(test: _Test, recipe: Recipe, progress: Progress) -> tuple[TrainedModel, float]:
    rows = np.setdiff1d(test.training.rows.live(), test.held_out).tolist()
    corpus = sample_corpus(_untuned(test.training, None, progress), recipe, rows)
    # A brief run comes first, so that no model is charged for importing a library.
    settings = recipe.model_settings()
    brief = replace(settings, steps=1) if hasattr(settings, "steps") else settings
    few = corpus.select(np.arange(min(len(corpus), _WARM_UP_PASSAGES)))
    with suppress(TooLittleTextError):
        model_named(recipe.model).train(few, brief)
    started = time.perf_counter()
    return train(corpus, recipe, progress), time.perf_counter() - started


def _untuned(snapshot: Snapshot, learned: TrainedModel | None, progress: Progress) -> Reader:
    """A reader with a model that is not stored, whose vectors are kept in memory.

    What `tune` stored suits only the index's own model, and may have seen these judgements.
    """
    files = SegmentFiles(snapshot.connection, None, snapshot.analyzer, learned, progress)
    reader = Reader(
        snapshot, [snapshot], Opened([[*map(files.encoded, snapshot.view.segments)]], learned)
    )
    reader.settings = replace(reader.settings, keyword_weights=None, ranker=None)
    return reader


def _evaluator(
    queries: Mapping[str, str],
    qrels: Qrels,
    measures: Sequence[str],
    depth: int,
    exclude_self: bool,
    progress: Progress,
) -> Callable[[Reader, Ranking], Scores]:
    judged = runs.judged_queries(queries, qrels)

    def evaluate(reader: Reader, ranking: Ranking) -> Scores:
        run = runs.run_queries(reader, judged, ranking, depth, exclude_self, progress)
        scores = per_query(runs.in_shown_order(run), qrels)
        return {measure: scores[measure] for measure in measures}

    return evaluate


def _by_labels(snapshot: Snapshot, stack: ExitStack, progress: Progress) -> _Test | None:
    """Labelled documents are the queries, and a hit must share a label. None if labels are few."""
    rows = _shuffled(snapshot)
    given = [own for part in chunks(rows) for own, _ in snapshot.rows.labels_and_fields(part)]
    rows = rows[np.flatnonzero(list(map(len, given)))][:_MOST_DOCUMENTS]
    if len(rows) < _FEWEST_LABELLED or len(set(filter(None, given))) < 2:
        return None
    documents = snapshot.rows.documents(rows)
    labels = {document.id: set(document.labels) for document in documents}
    asked = _some_of(documents)

    def evaluate(reader: Reader, ranking: Ranking) -> Scores:
        searcher, right = Searcher(reader, ranking), np.zeros((len(asked), _DEPTH))
        for number, query in enumerate(asked):
            hits = ranked_page(searcher.like(query.id), _DEPTH)
            right[number, : len(hits)] = [bool(labels[query.id] & labels[hit.id]) for hit in hits]
            progress(f"Searching ({ranking.mode})", number + 1, len(asked))
        return {"P@10": right[:, :10].mean(axis=1), "P@100": right.mean(axis=1)}

    searched = stack.enter_context(_scratch_index(snapshot, documents, progress))
    return _Test("labels", snapshot, searched, evaluate, rows[: len(asked)].tolist())


def _by_titles(snapshot: Snapshot, stack: ExitStack, progress: Progress) -> _Test:
    """Some titles are taken off their documents, and must find them again."""
    documents = snapshot.rows.documents(_shuffled(snapshot)[:_MOST_DOCUMENTS])
    titled = [d for d in documents if snapshot.analyzer.terms(d.title) and _body(d).strip()]
    if len(titled) < _FEWEST_DOCUMENTS:
        raise UsageError(
            f"there is nothing to compare by: give QUERIES and QRELS, or label {_FEWEST_LABELLED} "
            f"documents, or index {_FEWEST_DOCUMENTS} that have both a title and a text"
        )
    queries = {document.id: document.title for document in _some_of(titled)}
    qrels = {id: {id: 1} for id in queries}
    evaluate = _evaluator(queries, qrels, ("MRR", "R@100"), _DEPTH, False, progress)
    bare = (replace(d, title="", text=_body(d)) if d.id in queries else d for d in documents)
    searched = stack.enter_context(_scratch_index(snapshot, bare, progress))
    return _Test("titles", searched, searched, evaluate)


def _shuffled(snapshot: Snapshot) -> np.ndarray:
    return np.random.default_rng(0).permutation(snapshot.rows.live())


def _some_of(documents: list[Document]) -> list[Document]:
    """The first of the documents, which serve as queries."""
    return documents[: min(_MOST_QUERIES, len(documents) // _DOCUMENTS_PER_QUERY)]


def _body(document: Document) -> str:
    """The text without the title that files often open with, which would give the answer away."""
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
