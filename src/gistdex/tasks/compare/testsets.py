"""What models are tested on: relevance judgements, or else the collection's labels or titles."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from gistdex._util.arrays import chunks
from gistdex._util.progress import Progress
from gistdex.document import Document
from gistdex.errors import UsageError
from gistdex.evaluation.measures import per_query
from gistdex.query.options import Ranking
from gistdex.search.searcher import Searcher, ranked_page
from gistdex.store.reader import Reader
from gistdex.store.settings import analysis_settings
from gistdex.store.snapshot import Snapshot
from gistdex.store.store import Store
from gistdex.store.transaction import Arrival, digest_of
from gistdex.tasks.common import runs

_MOST_DOCUMENTS, _FEWEST_DOCUMENTS = 20_000, 20
_MOST_QUERIES, _DOCUMENTS_PER_QUERY = 300, 5
_FEWEST_LABELLED = 100
_DEPTH = 100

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
