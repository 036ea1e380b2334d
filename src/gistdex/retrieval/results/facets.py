"""Counting the values of fields among a query's keyword matches."""

from collections.abc import Sequence

from gistdex.retrieval.match_reader import Matching
from gistdex.retrieval.query.fields import Fields
from gistdex.retrieval.reader import IndexReader
from gistdex.retrieval.results.page import Facets
from gistdex.store.inverted.field_terms import split_term, value_of

MOST_VALUES = 20


def count_facets(reader: IndexReader, matching: Matching, names: Sequence[str]) -> Facets:
    fields = Fields(reader)
    paths = {name: fields.path(name.strip("`")) for name in names}
    counts = reader.count_values(matching, list(dict.fromkeys(paths.values())), MOST_VALUES)

    def commonest(path: str) -> list[tuple[str | float | bool, int]]:
        ranked = sorted(counts[path].items(), key=lambda pair: (-pair[1], pair[0]))
        return [(value_of(*split_term(term)[1:]), count) for term, count in ranked[:MOST_VALUES]]

    return {name: commonest(path) for name, path in paths.items()}
