"""Marks follow phrases and whole identifiers, and a snippet shows them."""

import pickle
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gistdex.search.snippets import marker_of
from gistdex.text.analyzer import Analyzer


def marked(text, spans):
    return [text[start:end] for start, end in spans]


def only_hit(index, text, query, language="english"):
    index.add([{"id": "a", "text": text}], language=language)
    (hit,) = index.search(query, mode="keyword", syntax=True)
    return hit


@pytest.mark.parametrize(
    ("query", "text", "marks"),
    [
        ('"pipe leak"', "A leak, a pipe, two pipes leaking, a pipe. No leak", "pipes leaking"),
        ('"pipe leak" valve', "A valve, a leak and a pipe leak", "valve pipe leak"),
        ('"pipe leak" leak', "A pipe, a leak and a pipe leak", "leak pipe leak"),
        ('"pipe leak"~2', "The leak in a pipe", "leak pipe"),
        ('"pipe lea*"', "The pipe leaks", "pipe leaks"),
        ('"not in use"', "It is in stock, not new, and not in use", "not in use"),
        ('"very very hot"', "Very hot, so very very very hot", "very very hot"),
        ('"can\'t open"', "We can open it, but he can't open it", "can't open"),
        ('"tenant\'s deposit"', "The tenant got the tenant's deposit", "tenant deposit"),
        ('"wal_size limit"', "The wal size limit is the wal_size limit", "wal_size limit"),
        ('"Wi-Fi"', "The wifi drops", "wifi"),
        ('"数据库"', "数据很多。我们升级了数据库，据库说。", "数据库"),
        ('"ภาษาไทย"', "ภาษาลาว ภาษาไทย", "ภาษาไทย"),
        (
            "wal_checkpoint_v2",
            "A wal checkpoint: wal_checkpoint_v2 or wal_hook",
            "wal_checkpoint_v2",
        ),
        ("wal_checkpoint_v2", "A wal checkpoint", "wal checkpoint"),
        ("wal wal_checkpoint", "The wal, a checkpoint, wal_checkpoint", "wal wal_checkpoint"),
        ("fetchInvoice", "Fetch invoices with fetchInvoice", "fetchInvoice"),
        ("OPS-417", "OPS-12 in room 417 is OPS-417", "OPS-417"),
        ("std::vector", "A vector in std is a std::vector<int>", "std::vector"),
        ("#garden", "The garden #garden", "#garden"),
        ("#标签", "一个 #标签", "标签"),
    ],
)
def test_what_is_marked(empty, query, text, marks):
    hit = only_hit(empty, text, query)
    assert marked(text, hit.text_highlights) == marks.split()
    assert marked(hit.snippet, hit.highlights) == marks.split()
    assert pickle.loads(pickle.dumps(hit)).text_highlights == hit.text_highlights


@pytest.mark.parametrize("wanted", ['"write ahead log"', '"ahead of the log"', "write_ahead_log"])
@pytest.mark.parametrize("at", [0, 17, 39])
def test_a_long_document_shows_the_one_place_that_has_it(empty, wanted, at):
    rng, written = random.Random(at), wanted.strip('"')
    fillers = [
        "Write the log.",
        "Ahead lies a log.",
        "Log ahead, and write.",
        "It is one of the many.",
    ]
    paragraphs = [" ".join(rng.choices(fillers, k=100)) for _ in range(40)]
    paragraphs[at] = f"{'Nothing else here. ' * 50}Keep a {written} too. {'So it goes. ' * 80}"
    hit = only_hit(empty, text := "\n\n".join(paragraphs), wanted)
    assert " ".join(marked(text, hit.text_highlights)) == written
    assert " ".join(marked(hit.snippet, hit.highlights)) == written
    assert written in hit.passage.text and hit.places[0] == hit.passage


PIECES = [*"東京大学のか한국。， ", "Docker", "wi-fi", "XMLParser", "x2y", "か\u3099", "a_b", "17"]
LATIN = [*'--  "?({', "net", "works", "Network", "ing", "the", "XMLParser", "e", "mail"]


@given(
    st.one_of(*(st.lists(st.sampled_from(p), max_size=12) for p in (PIECES, LATIN))).map("".join),
    st.data(),
)
def test_the_engine_marks_what_an_analysis_of_each_chunk_finds(text, data):
    analyzer = Analyzer()
    found = [
        (n, term) for n, chunk in enumerate(text.split()) for term, *_ in analyzer.marks[chunk]
    ]
    terms = sorted({term for _, term in found})
    wanted = data.draw(st.sets(st.sampled_from(terms), max_size=3)) if terms else set()
    expected = [(n, term) for n, term in found if term in wanted]
    assert sorted(marker_of(wanted, analyzer).holding(text)) == sorted(expected)


def test_the_marks_that_are_remembered_are_bounded_in_any_script():
    analyzer, rng = Analyzer(), random.Random(0)
    marker = marker_of(["東京"], analyzer)
    for _ in range(200):
        marker.spans("".join(rng.choices("東京大学。", k=60)))
    assert sum(map(len, analyzer.marks.values())) == 0
    analyzer.marks._capacity = 1_000
    for _ in range(50):
        marker.spans("".join(rng.choices("กขคงจฉ", k=60)))
    assert 0 < sum(map(len, analyzer.marks.values())) < 1_200


def test_a_snippet_is_of_the_text_as_it_was_updated(empty):
    empty.add([{"id": "a", "text": "", "title": "An old valve"}])
    empty.update([{"id": "a", "title": "A new valve"}])
    assert empty.search("valve", mode="keyword")[0].snippet == "A new valve"


def test_a_snippet_leaves_out_the_line_under_a_tables_header(empty):
    empty.add([{"id": "a", "text": "| part | cost |\n|---|---|\n| valve | 7 |"}], learn=False)
    (hit,) = empty.search("valve", mode="keyword")
    assert hit.snippet == "| part | cost | | valve | 7 |"
    assert [hit.snippet[start:end] for start, end in hit.highlights] == ["valve"]
