"""Counting the values of fields among a query's keyword matches."""

from collections.abc import Sequence

from gistdex.query.fields import Fields
from gistdex.retrieval.match_reader import Matching
from gistdex.retrieval.reader import IndexReader
from gistdex.search.page import Facets, Ranges
from gistdex.text.values import DATE, NUMBER, split_term, value_of

MOST_VALUES = 20


def count_facets(
    reader: IndexReader, matching: Matching, names: Sequence[str], fields: Fields
) -> tuple[Facets, Ranges]:
    paths = {name: fields.path(name.strip("`")) for name in names}
    counts = reader.count_values(matching, list(dict.fromkeys(paths.values())), MOST_VALUES)
    facets: Facets = {}
    ranges: Ranges = {}
    for name, path in paths.items():
        ranked = sorted(counts[path].items(), key=lambda pair: (-pair[1], pair[0]))[:MOST_VALUES]
        facets[name] = [(_value(term), count) for term, count in ranked]
        if fields.kinds(path) & {NUMBER, DATE}:
            is_all = len(ranked) < MOST_VALUES
            terms = sorted(counts[path] if is_all else reader.extreme_terms(matching, path))
            for kind in NUMBER, DATE:  # A field that has both gets the range of its dates.
                if own := [term for term in terms if split_term(term)[1] == kind]:
                    ranges[name] = _value(own[0]), _value(own[-1])
    return facets, ranges


def _value(term: str) -> str | float | bool:
    return value_of(*split_term(term)[1:])
