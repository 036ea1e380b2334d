"""Sorting, collapsing and totals against plain Python, on a plain and on a sharded index."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gistdex import Document, Index
from gistdex.errors import UsageError
from gistdex.search import ordering

WORDS = ["otter", "beaver", "heron", "trout", "willow"]
VALUES = {
    "size": [-1e300, -2.5, 0, 1, 1.5, 7, 2015, 2016, 2**53, 2**53 + 1],
    "owner": ["kim", "Kim", "kimi", "lee", "Łódź", "東京", "x" * 300 + "a", "x" * 300 + "b"],
    "due": ["1969-12-31", "2020-02-29", "2020-02-29T12:00:00", "2020-03-01", "2021-01-01"],
    "open": [True, False],
}
TAGS = ["red", "green", "blue", "grey"]
COLUMNS = [*VALUES, "tags", "id", "title"]
FILTERS = {
    "": lambda record: True,
    "size >= 1": lambda record: record.get("size", 0) >= 1,
    "not owner like 'k%'": lambda record: not record.get("owner", "").lower().startswith("k"),
    "id like 'd1_' or 'red' in tags": lambda r: (
        (len(r["id"]) == 3 and r["id"][1] == "1") or "red" in r["tags"]
    ),
    "title = 'heron' and open = true": lambda r: r["title"] == "heron" and r.get("open") is True,
}


def made_up(number):
    rng = random.Random(number)
    text = " ".join(rng.choices(WORDS, k=rng.randint(1, 4)))
    fields = {name: rng.choice(pool) for name, pool in VALUES.items() if rng.random() < 0.8}
    tags = rng.sample(TAGS, rng.randrange(3))
    return {
        "id": f"d{number}",
        "title": rng.choice(["", *WORDS]),
        "text": text,
        "tags": tags,
    } | fields


RECORDS = {record["id"]: record for record in map(made_up, range(90))}


def created(path, shards):
    index = Index.create(path, shards=shards)
    index.add([*RECORDS.values(), made_up(1_000)], language="english")
    index.delete("d1000")
    return index


@pytest.fixture(scope="module", params=[None, 3], ids=["plain", "sharded"])
def index(request, tmp_path_factory):
    with created(tmp_path_factory.mktemp("ordering") / "index", request.param) as opened:
        yield opened


def values(record, column):
    value = record.get(column, "")
    return value if isinstance(value, list) else [] if value == "" else [value]


def matches(records, words, where):
    return sorted(
        id
        for id, record in records.items()
        if FILTERS[where](record)
        and (not words or set(words) & {record["title"], *record["text"].split()})
    )


OWNERS = ["Kim", "kim", "kimi", "lee", "Łódź", *VALUES["owner"][-2:], "東京"]
AS_READERS_SORT = {"owner": OWNERS.index, "id": lambda id: int(id[1:])}


def in_order(records, ids, column, descending):
    first = max if descending else min
    valued = [id for id in sorted(ids) if values(records[id], column)]
    key = AS_READERS_SORT.get(column, lambda value: value)
    valued.sort(key=lambda id: first(map(key, values(records[id], column))), reverse=descending)
    return valued + sorted(set(ids).difference(valued))


def collapsed(records, ids, column):
    seen, kept = set(), []
    for id in ids:
        if seen.isdisjoint(own := values(records[id], column)):
            seen.update(own)
            kept.append(id)
    return kept


SEARCHES = st.fixed_dictionaries(
    {
        "words": st.lists(st.sampled_from(WORDS), max_size=2),
        "where": st.sampled_from(sorted(FILTERS)),
        "sort": st.none() | st.tuples(st.sampled_from(COLUMNS), st.booleans()),
        "collapse": st.none() | st.sampled_from(COLUMNS),
        "k": st.sampled_from([0, 1, 3, 12, 200]),
        "offset": st.sampled_from([0, 0, 2, 11, 500]),
    }
).filter(lambda search: search["words"] or search["where"])


def assert_agrees(index, records, words, where, sort, collapse, k, offset):
    query, options = " ".join(words), {"mode": "keyword", "where": where}
    ranked = index.search(query, 1_000, **options)
    expected = [hit.id for hit in ranked]
    assert sorted(expected) == index.matching(query, **options) == matches(records, words, where)
    if sort:
        expected = in_order(records, expected, *sort)
        options["sort"] = sort[0] + ":desc" * sort[1]
    if collapse:
        expected = collapsed(records, expected, collapse)
    page = index.search(query, k, offset=offset, collapse=collapse, **options)
    assert [hit.id for hit in page] == expected[offset : offset + k]
    assert page.total == len(ranked)
    scores = {hit.id: hit.score for hit in ranked}
    assert [hit.score for hit in page] == pytest.approx([scores[hit.id] for hit in page])


@settings(max_examples=100)
@given(SEARCHES)
def test_a_page_is_what_plain_python_gives(index, search):
    assert_agrees(index, RECORDS, **search)


@pytest.mark.parametrize("column", ["owner", "tags", "title"])
@pytest.mark.parametrize("sort", [None, "size:desc"])
def test_searching_again_without_seen_values_changes_nothing(index, monkeypatch, column, sort):
    def search():
        return index.search("otter trout", 200, mode="keyword", collapse=column, sort=sort)

    expected = [hit.id for hit in search()]
    monkeypatch.setattr(ordering, "_MOST_DROPPED", 2)
    hits = search()
    assert [hit.id for hit in hits] == expected
    assert sort or [hit.score for hit in hits] == sorted((h.score for h in hits), reverse=True)


@pytest.mark.parametrize("column", ["title", "name", "id", "subject"])
def test_texts_sort_by_their_letters_and_numbers(empty, column):
    names = ["2 doors", "10 doors", "apple", "Ärger", "E\u0301clair", "ecology", "Lesson 2"]
    names += ["lesson 010", "Lesson 10b", "Øre", "v1.9", "v1.10", "Zebra", "ёж", "Жук"]
    empty.add(Document(name, "note", name, fields={"name": name}) for name in reversed(names))
    for sort, expected in (column, names), (f"{column}:desc", names[::-1]):
        assert [
            hit.title for hit in empty.search("note", 20, mode="keyword", sort=sort)
        ] == expected


@pytest.mark.parametrize("demand", ["open:true", "owner:lee", "+heron", '"heron trout"', "wil*"])
def test_beside_a_demand_a_match_has_a_bare_word(index, demand):
    options = {"mode": "keyword", "syntax": True}
    demanded = index.matching(demand, **options)
    expected = sorted({*demanded} & {*index.matching("otter", **options)})
    assert 0 < len(expected) < len(demanded)
    ranked = index.search(f"{demand} otter", 200, facets=["size"], **options)
    assert sorted(hit.id for hit in ranked) == demanded
    assert sorted(hit.id for hit in ranked if hit.is_match) == expected
    assert ranked.total == len(expected)
    assert sum(n for _, n in ranked.facets["size"]) == sum("size" in RECORDS[id] for id in expected)
    ordered = index.search(f"the otter {demand}", 200, sort="size", **options)
    assert [hit.id for hit in ordered] == in_order(RECORDS, expected, "size", False)
    assert index.matching(f"{demand} the", **options) == demanded


def test_facets_give_the_range_of_numbers_and_dates(index):
    results = index.search("", 0, mode="keyword", facets=["size", "due", "owner"])
    assert results.ranges == {"size": (-1e300, 2**53 + 1), "due": ("1969-12-31", "2021-01-01")}


def test_a_range_covers_values_that_are_too_rare_to_be_listed(empty):
    empty.add({"id": n, "text": "otter" if n % 2 else "heron", "size": n} for n in range(100))
    assert empty.search("otter", mode="keyword", facets=["size"]).ranges == {"size": (1, 99)}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sort": "sise"}, "did you mean 'size'"),
        ({"sort": "size:down"}, "FIELD:desc"),
        ({"sort": ["size"]}, "one field"),
        ({"collapse": "ownr"}, "did you mean 'owner'"),
        ({"sort": "size", "passages": True}, "not passages"),
    ],
)
def test_a_wrong_order_is_refused(index, options, message):
    with pytest.raises(UsageError, match=message):
        index.search("otter", mode="keyword", **options)


def test_with_a_model_sort_gives_keyword_matches_and_collapse_keeps_the_ranking(learned):
    newest = learned.search("violin", 240, sort="year:desc")
    assert sorted(hit.id for hit in newest) == learned.matching("violin")
    assert all(hit.is_match and hit.semantic is not None for hit in newest)
    best = {}
    for hit in learned.search("violin", 240):
        best.setdefault(hit.fields["topic"], hit)
    assert learned.search("violin", collapse="topic") == list(best.values())


@pytest.mark.parametrize("shards", [None, 3], ids=["plain", "sharded"])
@settings(max_examples=5)
@given(st.randoms(use_true_random=False), st.lists(SEARCHES, min_size=3, max_size=3))
def test_updates_and_deletes_by_filter_do_what_plain_python_does(shards, rng, searches):
    records = dict(RECORDS)
    with created(None, shards) as index:
        for search in searches:
            changes = [
                {"id": id, name: rng.choice([None, *VALUES[name]])}
                for id in rng.sample(sorted(records), min(10, len(records)))
                for name in [rng.choice(list(VALUES))]
            ]
            index.update(changes)
            for change in changes:
                merged = records[change["id"]] | change
                records[change["id"]] = {name: v for name, v in merged.items() if v is not None}
            where = rng.choice([one for one in FILTERS if one and not one.startswith("not")])
            gone = matches(records, [], where)
            assert index.delete(where=where) == len(gone)
            records = {id: record for id, record in records.items() if id not in gone}
            assert_agrees(index, records, **search)
