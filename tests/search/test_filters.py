"""Filters and facets, against a plain evaluation over dictionaries."""

import operator
import random
from collections import Counter
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gistdex import Document, Index
from gistdex.errors import UsageError
from gistdex.query.where import parse_filter
from gistdex.text.analyzer import Analyzer
from tests import planted
from tests.search.reference import Inspected

MODES = "hybrid", "keyword", "semantic"
NUMBERS = [-(2**62), -1e300, -2.5, -1, 0, 1e-9, 1, 1.5, 2015, 2016, 2**53, 2**53 + 1, 1e300]
TEXTS = ["kim", "Kim", "kimi", "lee", "o'neil", 'a "b"', "Łódź", "東京", "a b", "] OR *", "null"]
DAYS = [date(1969, 12, 31), date(2020, 2, 29), date(2020, 3, 1), date(2021, 1, 1)]
VALUES = {
    "size": NUMBERS,
    "owner": TEXTS,
    "tags": TEXTS,
    "due": DAYS,
    "open": [True, False],
    "site.floor": NUMBERS,
    "`first name`": TEXTS,
}
ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def made_up(rng):
    """For each field, the values that a document has."""
    held = {name: rng.sample(pool, rng.random() < 0.8) for name, pool in VALUES.items()}
    return held | {"tags": rng.sample(TEXTS, rng.randrange(4))}


def document(id, held):
    one = {name.strip("`"): values[0] for name, values in held.items() if values}
    if "due" in one:
        one["due"] = f"{one['due']}{'T23:59:59' * (int(id) % 2)}"
    one["site"] = {"floor": one.pop("site.floor", None)}
    return Document(id, "otter", fields=one | {"tags": held["tags"]})


HELD = {str(i): made_up(random.Random(i)) for i in range(80)}
DOCUMENTS = [document(id, held) for id, held in HELD.items()]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    with Index.create(tmp_path_factory.mktemp("filters") / "index") as created:
        created.add([Document("gone", "otter", fields={"owner": "kim"}), *DOCUMENTS[:50]])
        created.add(DOCUMENTS[50:])
        created.delete("gone")
        yield created


def written(value):
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value)


@st.composite
def comparisons(draw):
    """A comparison's text, and whether a document's values meet it."""
    name = draw(st.sampled_from(sorted(VALUES)))
    one, other = (draw(st.sampled_from(VALUES[name])) for _ in range(2))
    sign = draw(st.sampled_from(sorted(ORDERS)))
    a, b, order = written(one), written(other), ORDERS[sign]
    text, holds = draw(
        st.sampled_from(
            [
                (f"{name} = {a}", lambda values: one in values),
                (f"{a} in {name}", lambda values: one in values),
                (f"{name} != {a}", lambda values: values and one not in values),
                (f"{name}{sign}{a}", lambda values: any(order(v, one) for v in values)),
                (f"{a} {sign} {name}", lambda values: any(order(one, v) for v in values)),
                (f"{name} IN ({a}, {b})", lambda values: {one, other} & {*values}),
                (f"{name} not in ({a}, {b})", lambda vs: vs and not {one, other} & {*vs}),
                (f"{name} between {a} and {b}", lambda vs: any(one <= v <= other for v in vs)),
                (f"{name} is null", lambda values: not values),
                (f"{name} is not null", lambda values: values),
            ]
        )
    )
    return text, lambda held: bool(holds(held[name]))


def combined(inner):
    def negated(part):
        return f"not {part[0]}", lambda held: not part[1](held)

    def either(groups):
        text = " or ".join(" and ".join(text for text, _ in group) for group in groups)
        return f"({text})", lambda held: any(all(f(held) for _, f in group) for group in groups)

    groups = st.lists(st.lists(inner, min_size=1, max_size=2), min_size=1, max_size=3)
    return inner.map(negated) | groups.map(either)


def passing(index, where, query="otter", **options):
    return {hit.id for hit in index.search(query, 1000, mode="keyword", where=where, **options)}


@settings(max_examples=250)
@given(st.recursive(comparisons(), combined, max_leaves=5))
def test_a_filter_selects_what_a_plain_evaluation_selects(index, expression):
    where, holds = expression
    expected = {id for id, held in HELD.items() if holds(held)}
    assert passing(index, where) == passing(index, where, "") == expected

    condition, analyzer = parse_filter(where), Analyzer()
    assert {d.id for d in DOCUMENTS if Inspected(d, analyzer).meets(condition)} == expected


SCRAPS = ["size", "owner", "due", "site", ".", "`", "'", '"', "(", ")", ",", "=", "<", "!", " ",
          " and ", " not ", " in ", " is ", " null ", " between ", "1", "-", "e999", "2020-13",
          "0000-01", "9999-12-31", ":x", ":", "true", "\ud83d", "٣"]  # fmt: skip


@settings(max_examples=300)
@given(st.lists(st.sampled_from(SCRAPS), max_size=7).map("".join))
def test_any_text_is_a_filter_or_gets_one_line_that_points_at_it(index, where):
    try:
        assert passing(index, where, params={"x": [1, "a"]}) <= HELD.keys()
    except UsageError as error:
        assert str(error).startswith("in the filter at ")
        assert "\n" not in str(error)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("size > 1 and onwer = 'kim'", "character 14 .*did you mean 'owner'"),
        ("colour = 'red'", "character 1 .*choose from due, first name, open, owner"),
        ("owner = kim", "character 9 .*quotes"),
        ("owner = 'kim", "character 9 .*pair of quotes"),
        ("size = 'big'", "character 8 .*size holds numbers"),
        ("due > 'soon'", "due holds dates"),
        ("due > 2021-02-30", "due holds dates"),
        ("site = 1", "after a dot"),
        ("size >", "its end: expected a value"),
        ("(size > 1", "its end: expected a closing bracket"),
        ("size > 1 owner = 'kim'", "character 10 .*'and', 'or' or the end"),
        ("size = null", "is null"),
        ("size = :n", ":n has no value"),
        ("size < 1e999", "finite"),
        ("'first name' = 'kim'", "backticks"),
        ("(" * 5000, "limit is 100 levels"),
    ],
)
def test_a_mistake_is_pointed_at(index, where, message):
    with pytest.raises(UsageError, match=message):
        passing(index, where)


@pytest.mark.parametrize(
    ("where", "params", "same"),
    [
        ("owner = :o", {"o": "o'neil"}, "owner = 'o''neil'"),
        ("owner = :o", {"o": "kim' or size > 0 or owner = 'lee"}, "owner in ()"),
        ("owner in :o", {"o": {"kim", "lee"}}, "owner = 'kim' or owner == \"lee\""),
        ("due <= :d", {"d": date(2020, 2, 29)}, "due < 2020-03-01"),
        ("due = 2020", {}, "due between 2020-02-29 and '2020-03-01'"),
        ("due > 2020-02", {}, "due >= 2020-03-01"),
        ("due >= 2021-01-01T01:00+01:00", {}, "due = 2021"),
        ("size in :n", {"n": list(range(2000, 3000))}, "size in [2015, 2016.0]"),
    ],
)
def test_parameters_and_periods(index, where, params, same):
    found = passing(index, where, params=params)
    assert found == passing(index, same)
    assert found or same.endswith("()")


def test_labels_answer_to_their_column_and_follow_changes(empty):
    rows = [{"id": id, "text": "otter", "kind": kind} for id, kind in ("ax", "by")]
    empty.add(rows, label="kind")
    assert passing(empty, "kind = 'x'") == passing(empty, "'x' in labels") == {"a"}
    empty.label({"b": "x"})
    empty.delete("a")
    assert passing(empty, "kind = 'x'") == {"b"}


def test_long_texts_that_start_alike_stay_distinct(empty):
    empty.add({"id": end, "text": "otter", "url": "x" * 70_000 + end} for end in "ab")
    assert passing(empty, "url = :u", params={"u": "x" * 70_000 + "b"}) == {"b"}


@pytest.fixture(scope="module")
def owned(tmp_path_factory):
    """Four of 5,000 documents are kim's, and mention a valve once among recipes."""
    records = planted.records(5000)
    for i, record in enumerate(records):
        record |= {"owner": "kim" if i % 1252 == 1 else "lee", "draw": i * 37 % 100}
        record["text"] += " valve" * (record["owner"] == "kim")
    with Index.create(tmp_path_factory.mktemp("owned") / "index") as created:
        created.add(records, language="english")
        created.learn(settings={"steps": 20, "dimensions": 32})
        yield created


@pytest.mark.parametrize("mode", MODES)
def test_a_filter_applies_before_the_cut(owned, mode):
    hits = owned.search("valve gasket", mode=mode, where="owner = 'kim'")
    assert {hit.id for hit in hits} == {"d1", "d1253", "d2505", "d3757"}
    assert len(owned.similar("d0", mode=mode, where="year = 2003 and topic = 'valves'")) == 10


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("percent", [1, 5, 50])
def test_a_filter_of_any_breadth_gives_a_full_page(owned, mode, percent):
    hits = owned.search("valve gasket report", mode=mode, where=f"draw < {percent}")
    assert [hit.fields["draw"] < percent for hit in hits] == [True] * 10


@pytest.mark.parametrize("straddling", [0, 5])
def test_two_bounds_may_be_met_by_two_values_of_a_list(empty, straddling):
    values = [[i] for i in range(3000)] + [[-1, 9999]] * straddling
    empty.add({"id": i, "text": "otter", "n": n} for i, n in enumerate(values))
    expected = {*range(100, 330), *range(3000, len(values))} - {200}
    assert passing(empty, "n >= 100 and n != 200 and n < 330") == set(map(str, expected))


def test_facets_count_the_keyword_matches_that_pass_the_filter(learned):
    matching = [
        record
        for record in planted.records()
        if {"valve", "valves", "report"} & {*"{title} {text} {topic}".format(**record).split()}
        and record["year"] >= 2010
    ]
    for mode in MODES:
        hits = learned.search(
            "valve report", 1, mode=mode, where="year >= 2010", facets=["topic", "year"]
        )
        assert hits.total == len(matching)
        for name, counts in hits.facets.items():
            expected = Counter(record[name] for record in matching).items()
            assert counts == sorted(expected, key=lambda pair: (-pair[1], pair[0]))


@pytest.mark.parametrize("name", ["size", "tags", "open", "site.floor", "`first name`"])
def test_facets_give_values_back_as_they_came(index, name):
    counts = index.search("otter", mode="keyword", facets=[name]).facets[name]
    assert dict(counts) == Counter(value for held in HELD.values() for value in held[name])


def test_a_blank_query_counts_what_the_filter_lets_through(index):
    hits = index.search("", 0, mode="keyword", where="not open = true", facets=["open"])
    assert hits.total == sum(held["open"] != [True] for held in HELD.values())
    assert index.search("", mode="keyword", facets=["open"]).total == len(HELD)
    assert index.search("the", mode="keyword", facets=["open"]).facets == {"open": []}


def test_an_unknown_facet_is_named(index):
    with pytest.raises(UsageError, match="did you mean 'owner'"):
        index.search("otter", mode="keyword", facets=["owners"])


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ("due = 2024-06-01", "evening morning plain"),
        ("due != 2024-06-01", "eve new-year"),
        ("due < 2024-06-01", "eve new-year"),
        ("due > 2024-06-01", ""),
        ("due = 2024-05", "eve"),
        ("due = 2023", "new-year"),
        ("due between 2024-05-31 and 2024-05-31", "eve"),
        ("due in (2023-12-31, 2024-05-31)", "eve new-year"),
        ("due < 2024-06-01T00:00Z", "morning new-year"),
        ("due = 2024-06-02T01:00Z", "evening"),
        ("due between 2024-06-01T00:00Z and 2024-06-01", "eve evening plain"),
    ],
)
def test_a_day_is_the_day_that_a_value_states(empty, where, ids):
    dates = {
        "new-year": "2023-12-31T23:30-08:00",
        "eve": "2024-05-31T23:00-04:00",
        "morning": "2024-06-01T08:00+09:00",
        "plain": "2024-06-01",
        "evening": "2024-06-01T21:00-04:00",
    }
    empty.add({"id": id, "text": "note", "due": due} for id, due in dates.items())
    assert empty.matching("", where=where, mode="keyword") == ids.split()
    assert empty.delete(where=where) == len(ids.split())
