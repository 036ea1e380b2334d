"""Query syntax, against a plain evaluation over lists of words."""

import shutil
from functools import partial
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gistdex import Document, Index
from gistdex.query.forms import Forms
from gistdex.query.parser import parse_query
from gistdex.text.analyzer import Analyzer
from gistdex.text.fields import SearchedFields
from tests import planted
from tests.inside import reader_of
from tests.search.reference import Inspected

RECORDS = planted.records()
ANALYZER = Analyzer(fields=SearchedFields({}))
WORDS = st.sampled_from((planted.TOPICS["valves"] + " " + planted.COMMON).split())


@pytest.fixture(scope="module")
def index(planted_path, tmp_path_factory):
    """Only its titles and texts are searched."""
    with Index.open(shutil.copytree(planted_path, tmp_path_factory.mktemp("syntax") / "i")) as copy:
        copy.reanalyse(search=[])
        yield copy


def words_of(record, in_title):
    title = record["title"].split()
    return title if in_title else [*title, None, *record["text"].split()]


def has_phrase(words, phrase):
    return any(words[i : i + len(phrase)] == phrase for i in range(len(words)))


def has_near(words, wanted, slack):
    """Like a phrase, it stays within the title or within the text."""
    if None in words:
        gap = words.index(None)
        return has_near(words[:gap], wanted, slack) or has_near(words[gap + 1 :], wanted, slack)
    places = [[i for i, word in enumerate(words) if word == one] for one in wanted]
    return any(max(some) - min(some) < len(wanted) + slack for some in product(*places))


@st.composite
def atoms(draw):
    """The text of a demand, and whether a record meets it."""
    in_title = draw(st.integers(0, 4)) == 0
    source = draw(st.sampled_from(RECORDS))
    source = [word for word in words_of(source, in_title) if word]
    start = draw(st.integers(0, len(source) - 1))
    word, run = source[start], source[start : start + draw(st.integers(1, 3))]
    near = draw(st.lists(st.sampled_from(source), min_size=1, max_size=4, unique=True))
    slack, prefix = draw(st.integers(0, 6)), word[: draw(st.integers(1, 4))]
    text, holds = draw(
        st.sampled_from(
            [
                (word, lambda words: word in words),
                (f'"{" ".join(run)}"', lambda words: has_phrase(words, run)),
                (f'"{" ".join(near)}"~{slack}', lambda words: has_near(words, near, slack)),
                (f"{prefix}*", lambda words: any(w and w.startswith(prefix) for w in words)),
            ]
        )
    )
    return "title:" * in_title + text, lambda record: holds(words_of(record, in_title))


def combined(inner):
    def joined(operator, quantifier):
        return st.lists(inner, min_size=2, max_size=3).map(
            lambda parts: (
                f"({f' {operator} '.join(text for text, _ in parts)})",
                lambda record: quantifier(holds(record) for _, holds in parts),
            )
        )

    negated = st.tuples(st.sampled_from(["-", "NOT "]), inner).map(
        lambda pair: (f"({pair[0]}{pair[1][0]})", lambda record: not pair[1][1](record))
    )
    return joined("AND", all) | joined("OR", any) | negated


DEMANDS = st.lists(st.tuples(st.sampled_from("+-"), st.recursive(atoms(), combined, max_leaves=5)),
                   min_size=1, max_size=2)  # fmt: skip


@settings(max_examples=120)
@given(WORDS, DEMANDS)
def test_demands_select_what_a_plain_evaluation_selects(index, word, demands):
    query = " ".join([word, *(sign + text for sign, (text, _) in demands)])
    expected = {
        record["id"]
        for record in RECORDS
        if all(holds(record) == (sign == "+") for sign, (_, holds) in demands)
    }
    hits = index.run({"q": query}, mode="semantic", syntax=True, alter=False)["q"]
    assert hits.keys() == expected, query

    with reader_of(index) as reader:
        condition = parse_query(query, Forms(reader)).condition
    for record in RECORDS[:40]:
        document = Document(record["id"], record["text"], record["title"])
        assert Inspected(document, ANALYZER).meets(condition) == (record["id"] in expected)


SCRAPS = [*'"“”()+-*~:  é\0\ud83d', "~3", "title:", " AND ", " OR ", " NOT "]
SCRAPS += ["valve", "the", "se", "東京", "a_b", "C++"]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(SCRAPS), max_size=12).map("".join), st.booleans())
def test_no_text_is_refused(index, query, all_words):
    hits = index.search(query, 3, syntax=True, all_words=all_words, facets=["topic"])
    assert len(hits) <= 3


@pytest.mark.parametrize(
    "query",
    [
        '"valve gasket',
        "(valve -gasket",
        "valve -gasket)",
        "valve AND",
        "OR valve -gasket",
        '5" valve -gasket',
        "(" * 500 + "valve -gasket" + ")" * 500,
        " ".join(f"v{i}*" for i in range(100)) + " valve",
    ],
)
def test_text_that_does_not_parse_is_searched_as_words(index, query):
    hits = index.search(query, syntax=True)
    assert hits
    assert hits == index.search(query)


@pytest.fixture
def found(empty):
    empty.add(
        {"id": id, "title": title, "text": text}
        for id, title, text in [
            ("otter", "River otters", "The otter swims in cold water"),
            ("beaver", "Dams", "A beaver dams the river; water is cold"),
            ("mail", "E-mail", "Send e-mail about ERR_42 to the café"),
            ("post", "Post", "Mail with an e in it, from 東京都"),
            ("kyoto", "", "京都と東北"),
        ]
    )

    def search(query, **options):
        hits = empty.search(query, **{"mode": "keyword", "syntax": True, **options})
        return " ".join(sorted(hit.id for hit in hits))

    return search


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ('"cold water"', "otter"),
        ("“cold water”", "otter"),
        ('"cold water"~0', "otter"),
        ('"cold water"~1', "beaver otter"),
        ('"swims in cold"', "otter"),
        ('"swims in the cold"', ""),
        ('"otters otter"', ""),
        ("water -beaver", "otter"),
        ("water NOT beavers", "otter"),
        ("water - beaver", "beaver otter"),
        ("+dams otter", "beaver"),
        ("otter OR beaver AND dams", "beaver otter"),
        ("(otter OR beaver) AND dams", "beaver"),
        ("otter and beaver", "beaver otter"),
        ("+(otter mail) -send", "otter post"),
        ("title:river", "otter"),
        ("title:(dams OR post)", "beaver post"),
        ("bea*", "beaver"),
        ("swims*", "otter"),
        ("CAFE*", "mail"),
        ("err_4*", "mail"),
        ("e-mail", "mail post"),
        ("+e-mail", "mail"),
        ('"東京"', "post"),
        ("+京都 -東京", "kyoto"),
        ("+zzqx water", ""),
        ("water -zzqx +is", "beaver"),
        ("-water", "kyoto mail post"),
    ],
)
def test_examples(found, query, ids):
    assert found(query) == ids


@pytest.mark.parametrize("syntax", [False, True])
def test_all_words_asks_for_every_word_in_any_order(found, syntax):
    assert found("the river beaver", all_words=True, syntax=syntax) == "beaver"
    assert found("water-cold +river", all_words=True, syntax=syntax) == "beaver otter"
    assert found("river zzqx", all_words=True, syntax=syntax) == ""


def test_a_query_and_a_filter_folded_from_a_list_select_what_flat_ones_do(empty):
    empty.add({"id": str(n), "text": f"valve x{n}y", "year": n} for n in range(40))
    query = "(" * 30 + "valve" + "".join(f") AND -x{n}y" for n in range(30))
    where = "(" * 30 + "year >= 0" + "".join(f") and not year = {n}" for n in range(30))
    search = partial(empty.search, k=40, mode="keyword", syntax=True)
    rest = set(map(str, range(30, 40)))
    assert {hit.id for hit in search(query)} == rest
    assert {hit.id for hit in search("valve", where=where)} == rest


def test_the_library_takes_plain_words_unless_asked(found):
    assert found("water -beaver", syntax=False) == "beaver otter"


def test_an_unwanted_word_neither_scores_nor_is_marked(index):
    plain = index.search("valve", mode="keyword", k=100)
    narrowed = index.search("valve -violin", mode="keyword", k=100, syntax=True)
    assert [(h.id, h.keyword, h.highlights) for h in narrowed] == [
        (h.id, h.keyword, h.highlights) for h in plain
    ]


def test_a_mark_covers_the_word_and_markup_stays_text(empty):
    empty.add([{"id": "a", "text": "Ça 🙂 running <b>"}], language="english")
    for query in "run", '"run"', "run*":
        (hit,) = empty.search(query, mode="keyword", syntax=True)
        assert hit.snippet == "Ça 🙂 running <b>"
        assert [hit.snippet[start:end] for start, end in hit.highlights] == ["running"]


@pytest.mark.parametrize(
    ("query", "excluded"),
    [
        ("water", []),
        ("water -beaver NOT Otters", ["beaver", "Otters"]),
        ('water -"cold water" -title:dams', ["cold water", "title:dams"]),
        ("water -(beaver OR -otter)", ["(beaver OR -otter)"]),
        ("water NOT -beaver", []),
        ("Error: cold -water in = river", []),
    ],
)
def test_an_answer_says_what_it_excluded(found, empty, query, excluded):
    results = empty.search(query, mode="keyword", syntax=True)
    assert results.excluded == excluded
    told = f"excluded the documents that have {', '.join(excluded)}"
    assert (told in results.remarks()) == bool(excluded)


def test_only_visible_documents_can_make_an_operator_text(empty):
    texts = {"secret": "run tar -xzf now", "open": "tar and xzf", "roads": "tar roads"}
    empty.add({"id": id, "text": text} for id, text in texts.items())
    search = partial(empty.search, "tar -xzf", mode="keyword", syntax=True)
    assert search().notices == ["searched as pasted text, and not as operators: -xzf"]
    hidden = search(where="id != 'secret'")
    assert ([hit.id for hit in hidden], hidden.excluded, hidden.notices) == (["roads"], ["xzf"], [])


PASTED = [*'-+"()*=;', " ", " ", " ", ": ", "NOT ", " AND ", "title:", "valve", "seal", "x", "17"]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(PASTED), max_size=10).map("".join))
def test_a_message_that_is_pasted_whole_finds_its_document_first(middle):
    message = f"Error: pump {middle} stopped"
    with Index.create() as own:
        texts = [f"Since Monday we have seen {message} every night", "Pump error: stopped"]
        own.add([{"id": n, "text": text} for n, text in enumerate(texts)], language="english")
        results = own.search(message, mode="keyword", syntax=True)
    assert (results[0].id, results.excluded) == ("0", [])


@pytest.mark.parametrize(
    ("query", "files"),
    [
        ("from:holm", "a"),
        ("from:kh", "a"),
        ("to:holm", "b"),
        ("cc:berg", "a"),
        ('from:"ida holm" boiler', "a"),
        ('from:"holm ida"~1', "a"),
        ("from:hol*", "a"),
        ("boiler -from:holm", "b"),
    ],
)
def test_the_people_of_mail_are_found_by_name_or_address(empty, write, query, files):
    one, other = "Ida Holm <kh@x.example>", "Jon Berg <jb@x.example>"
    write("mail/a.eml", f"From: {one}\nTo: all@x.example\nCc: {other}\n\nThe boiler leaks.")
    folder = write("mail/b.eml", f"From: {other}\nTo: {one}\n\nThe boiler is mended.").parent
    empty.index(folder, learn=False)
    results = empty.search(query, mode="keyword", syntax=True)
    assert [hit.id for hit in results] == [f"mail/{name}.eml" for name in files]
    assert (results.total, results.missing) == (1, [])
