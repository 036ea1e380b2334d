"""Judgements and clicks, as queries with the gain of each document that answered them."""

from collections import defaultdict
from collections.abc import Mapping
from numbers import Integral

from gistdex._util.progress import notices
from gistdex.errors import InputError, StorageError, UsageError
from gistdex.limits import LONGEST_QUERY
from gistdex.search.query_log import wording
from gistdex.store.snapshot import Snapshot
from gistdex.store.sqlite import clicks
from gistdex.tasks.common.runs import judged_queries

TrainingQrels = dict[str, dict[str, float]]
"""A query's text to document id to its gain, which is above 0."""

_DEEPEST_POSITION = 2**31
_SHRINKAGE, _NOISE = 5, 0.1


def record_click(snapshot: Snapshot, query: str, document_id: str, position: int) -> None:
    if snapshot.read_only:
        raise StorageError(f"{snapshot.folder} is open read-only: open it without that to write")
    if not (isinstance(position, Integral) and 1 <= position < _DEEPEST_POSITION):
        raise UsageError(f"a position is a whole number, and the first is 1, not {position!r}")
    if not isinstance(query, str) or len(query) > LONGEST_QUERY:
        raise UsageError(f"a click's query is text, of at most {LONGEST_QUERY:,} characters")
    storable = query.encode(errors="replace").decode()
    clicks.record(snapshot.folder, storable, document_id, int(position))


def from_judgements(
    snapshot: Snapshot, queries: Mapping[str, str], qrels: Mapping[str, Mapping[str, int]]
) -> TrainingQrels:
    """The judged queries. A file of queries often holds those of other splits too."""
    asked = judged_queries({id: queries[id] for id in qrels if id in queries}, qrels)
    texts = _first_texts(snapshot, list(asked.values()))
    training: TrainingQrels = defaultdict(dict)
    for query_id, text in asked.items():
        grades = {id: float(grade) for id, grade in qrels[query_id].items() if grade > 0}
        training[texts[text]] |= grades
    kept = among_indexed(snapshot, training)
    if not kept:
        raise InputError("no relevant document is in the index: check that the ids are the index's")
    if lost := sum(map(len, training.values())) - sum(map(len, kept.values())):
        notices.warning("%s judgements are of documents that the index lacks", f"{lost:,}")
    return kept


def from_clicks(snapshot: Snapshot) -> TrainingQrels:
    """The clicked queries, without the idle clicks that lie far below a query's best.

    A square root keeps the most clicked answer from drowning the others.
    """
    training = {}
    for text, gains in corrected_clicks(snapshot, _SHRINKAGE).items():
        least = _NOISE * max(gains.values())
        training[text] = {id: value**0.5 for id, value in gains.items() if value >= least}
    return training


def corrected_clicks(snapshot: Snapshot, shrinkage: int = 0) -> TrainingQrels:
    """The clicked queries, in which a document's gain is its clicks, corrected for position.

    The correction makes much of a stray click far down, so `shrinkage` discounts rare clicks.
    """
    log = clicks.clicks_by_query(snapshot.folder)
    texts = _first_texts(snapshot, [query for query, *_ in log])
    training: TrainingQrels = defaultdict(lambda: defaultdict(float))
    for query, document_id, count, corrected in log:
        training[texts[query]][document_id] += corrected * (count / (count + 1)) ** shrinkage
    return among_indexed(snapshot, training)


def among_indexed(snapshot: Snapshot, training: Mapping[str, Mapping[str, float]]) -> TrainingQrels:
    indexed = set(filter(snapshot.rows.find, {id for gains in training.values() for id in gains}))
    kept = {
        text: {id: value for id, value in gains.items() if id in indexed}
        for text, gains in training.items()
    }
    return {text: gains for text, gains in kept.items() if gains}


def _first_texts(snapshot: Snapshot, texts: list[str]) -> dict[str, str]:
    """For each text, the first that has the same words, so that twins fall in the same fold."""
    firsts: dict[str, str] = {}
    return {
        text: firsts.setdefault(wording(text, snapshot.analyzer), text)
        for text in dict.fromkeys(texts)
    }
