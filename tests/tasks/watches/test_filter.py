"""Scoring documents that are not indexed."""

import json
import subprocess
import sys
import threading
import tracemalloc
from itertools import count, islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gistdex import Index
from gistdex.engine.conditions import all_of
from gistdex.errors import InputError, UsageError
from gistdex.query.forms import Forms
from gistdex.query.parser import parse_query
from gistdex.query.where import parse_filter
from gistdex.store.reader import MemoryReader
from tests import planted
from tests.inside import reader_of

WATCHES = {"leaks": "gasket leak", "baking": "oven dough yeast", "strings": "violin cello"}
FRESH = [record | {"id": f"n{i}"} for i, record in enumerate(planted.records(40, seed=5))]
LONG = {"id": "long", "text": "mast keel hull. " * 400 + "gasket leak flange valve. " * 100}


def scores(index, records, **options):
    return {(m.watch, m.id): m.score for m in index.filter(records, all=True, **options)}


def ids(index, texts, **options):
    records = [{"id": str(n), "text": text} for n, text in enumerate(texts)]
    return [texts[int(match.id)] for match in index.filter(records, **options)]


@pytest.fixture
def watched(learned):
    learned.add_watches(WATCHES)
    return learned


def test_matches_are_on_topic_and_nothing_is_indexed(watched):
    topics = {record["id"]: record["topic"] for record in FRESH}
    found = {(match.watch, topics[match.id]) for match in watched.filter(FRESH)}
    assert found == {("leaks", "valves"), ("baking", "recipes"), ("strings", "music")}
    assert len(scores(watched, FRESH)) == 3 * len(FRESH)
    assert len(watched) == 240


def test_meaning_counts_where_no_word_is_shared(watched):
    records = [{"id": "near", "text": "flange seal pump"}, {"id": "far", "text": "mast keel hull"}]
    hybrid, keyword = scores(watched, records), scores(watched, records, mode="keyword")
    assert hybrid["leaks", "near"] > hybrid["leaks", "far"] + 0.1
    assert keyword["leaks", "near"] == keyword["leaks", "far"] == 0


@pytest.mark.parametrize(
    "ranking", [{}, {"mode": "semantic"}, {"lexical": "tfidf"}, {"lexical": "lm"}]
)
def test_a_score_does_not_depend_on_the_batch(watched, ranking):
    records = [*FRESH[:5], LONG, {"id": "blank", "text": "the"}]
    alone = {k: v for record in records for k, v in scores(watched, [record], **ranking).items()}
    assert scores(watched, records + FRESH[5:], **ranking).items() >= alone.items()
    assert alone["leaks", "blank"] == 0


def test_a_model_that_scores_its_own_vectors_filters_too(watched):
    watched.learn("nntr", settings={"steps": 150, "outputs": 8, "hidden": "16"})
    found = scores(watched, FRESH, mode="semantic")
    best = max(FRESH, key=lambda record: found["baking", record["id"]])
    assert best["topic"] == "recipes"
    assert scores(watched, [best], mode="semantic")["baking", best["id"]] == pytest.approx(
        found["baking", best["id"]], abs=1e-5
    )


@pytest.mark.parametrize("lexical", ["bm25", "tfidf", "lm"])
def test_keyword_scores_are_those_of_search(watched, lexical):
    hits = watched.search(WATCHES["leaks"], 20, mode="keyword", lexical=lexical)
    found = scores(watched, planted.records(), mode="keyword", lexical=lexical)
    assert [found["leaks", hit.id] for hit in hits] == pytest.approx([hit.score for hit in hits])


def test_a_long_document_scores_as_its_best_passage(watched):
    assert scores(watched, [LONG], mode="semantic")["leaks", "long"] > 0.7


@pytest.mark.parametrize("query", ["quasar", "quasar report"])
def test_a_word_that_the_model_never_saw_matches_by_keyword(learned, query):
    assert learned.add_watch("sky", query).would_match == 0
    seen = "two quasars were seen " + planted.TOPICS["recipes"]
    assert ids(learned, [seen, "report on the oven", "zzqx"]) == [seen]


def test_a_watch_on_an_empty_index_matches_by_keyword(empty):
    empty.add_watch("sky", "distant quasar")
    assert ids(empty, ["a distant quasar", "a cake"]) == ["a distant quasar"]


def test_syntax_binds_and_demands_alone_need_no_threshold(learned):
    learned.add_watch("w", "gasket leak -pump")
    assert ids(learned, ["gasket leak", "gasket leak pump"]) == ["gasket leak"]
    learned.add_watch("w", '"gasket leak"')
    buried = "gasket leak " + planted.TOPICS["music"] * 9
    assert ids(learned, ["leak gasket", buried]) == [buried]
    learned.add_watch("w", "quasa*")
    assert ids(learned, ["Quasars", "quark"]) == ["Quasars"]


def test_a_filter_binds_even_when_all_scores_are_asked_for(watched):
    years = {record["id"]: record["year"] for record in FRESH}
    found = scores(watched, FRESH, where="year >= :y", params={"y": 2020})
    assert {years[id] for _, id in found} == set(range(2020, 2025))


@pytest.fixture(scope="module")
def held(planted_path):
    with Index.open(planted_path, read_only=True) as index, reader_of(index) as reader:
        yield reader, MemoryReader(reader.root, list(index))


words = st.sampled_from([*planted.TOPICS["valves"].split()[:6], "report", "violin", "unseen"])
atoms = st.one_of(
    words,
    words.map(lambda word: f"{word[:2]}*"),
    st.builds('"{} {}"{}'.format, words, words, st.sampled_from(["", "~0", "~3"])),
    st.builds('"{} {} {}"~4'.format, words, words, words),
)
queries = st.recursive(
    st.builds("{}{}".format, st.sampled_from(["+", "-", "title:"]), atoms),
    lambda inner: st.builds("({} {} {})".format, inner, st.sampled_from(["AND", "OR", ""]), inner),
    max_leaves=4,
)
filters = st.sampled_from(
    ["", "year > 2011", "year between 2003 and 2009", "topic != 'music'", "owner is null"]
)


@given(queries, filters)
def test_conditions_hold_outside_the_index_as_they_do_inside(held, query, where):
    reader, in_memory = held
    condition = all_of([parse_query(query, Forms(reader)).condition, parse_filter(where)])
    assert [one.id for one in in_memory.select(condition)] == [
        one.id for one in reader.select(condition)
    ]


@pytest.mark.parametrize(
    ("query", "text"), [("wifi", "The Wi-Fi drops"), ("invoice", "fetchInvoiceTotal crashes")]
)
def test_a_watch_matches_what_search_finds(learned, query, text):
    learned.add_watch("w", query)
    assert ids(learned, [text, "gasket leak"]) == [text]
    learned.add([{"id": "new", "text": text}])
    assert learned.matching(query) == [match.id for match in learned.watch_matches()] == ["new"]


def test_a_live_stream_is_answered_at_once_and_follows_new_watches(watched):
    answered = threading.Event()

    def stream():
        yield {"id": "first", "text": "gasket leak"}
        assert answered.wait(60)
        yield {"id": "second", "text": "quasar"}

    matches = watched.filter(stream(), live=True)
    assert next(matches).id == "first"
    watched.add_watch("sky", "quasar")
    answered.set()
    assert [(match.watch, match.id) for match in matches] == [("sky", "second")]


@pytest.mark.parametrize("live", [False, True])
def test_matches_before_a_bad_record_are_not_lost(watched, live):
    matches = watched.filter(iter([{"id": "good", "text": "gasket leak"}, 7]), live=live)
    assert next(matches).id == "good"
    with pytest.raises(InputError, match="record 2"):
        next(matches)


def test_memory_is_flat(watched):
    endless = ({"id": str(i), "text": "gasket leak valve"} for i in count())
    matches, used = watched.filter(endless), []
    tracemalloc.start()
    for _ in range(4):
        assert sum(1 for _ in islice(matches, 2_048)) == 2_048
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert used[-1] - used[1] < 50_000


def test_wrong_calls_fail_at_once(learned):
    with pytest.raises(UsageError, match="watch add"):
        learned.filter(FRESH)
    with pytest.raises(UsageError, match="either"):
        learned.filter()
    with pytest.raises(UsageError, match="boosted"):
        learned.filter(FRESH, boost={"year": 1})


def test_the_command_prints_a_match_while_the_pipe_is_open(watched, learned_path):
    command = [sys.executable, "-m", "gistdex", "filter", learned_path, "-", "--json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        guard = threading.Timer(120, process.kill)
        guard.start()
        for id in "ab":
            process.stdin.write(json.dumps({"id": id, "text": "gasket leak"}).encode() + b"\n")
            process.stdin.flush()
            assert json.loads(process.stdout.readline()).items() >= {("id", id), ("watch", "leaks")}
        guard.cancel()
    assert process.returncode == 0


def test_the_commands(gistdex, learned_path, tmp_path):
    assert "of 240 documents" in gistdex("watch", "add", learned_path, "gasket leak").stdout
    new = planted.write_jsonl(tmp_path / "new.jsonl", FRESH)
    gistdex("index", learned_path, new)
    # Filtered afterwards, since indexing moves each idf a little.
    filtered = gistdex("filter", learned_path, new, "--json").json
    later = gistdex("watch", "matches", learned_path, "--json").json
    assert {match["id"] for match in later} == {match["id"] for match in filtered} != set()
    assert gistdex("watch", "list", learned_path, "--json").json[0]["query"] == "gasket leak"
    gistdex("watch", "add", learned_path, status=2)
    gistdex("watch", "remove", learned_path, "other", status=1)
