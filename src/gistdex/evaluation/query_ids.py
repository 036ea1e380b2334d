"""Matching judgements to queries. TREC's files call one topic 051 or 51, as they please."""

from collections.abc import Iterable

from gistdex.evaluation.measures import Qrels


def under_ids_of(queries: Iterable[str], qrels: Qrels) -> Qrels:
    """The judgements, each under the id of the query with its number. Equal ids come first."""
    asked = dict.fromkeys(queries)
    unjudged = {_unpadded(id): id for id in asked if id not in qrels}
    return {
        id if id in asked else unjudged.pop(_unpadded(id), id): grades
        for id, grades in qrels.items()
    }


def _unpadded(id: object) -> str:
    text = str(id)
    return text.lstrip("0") or "0" if text.isdigit() else text
