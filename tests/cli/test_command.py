"""The command, run as a user runs it."""

import gzip
import json
import re
import subprocess
import sys

import pytest

from tests import planted

HIT_KEYS = {
    "id",
    "score",
    "keyword",
    "semantic",
    "title",
    "fields",
    "snippet",
    "highlights",
    "passage",
}


def test_from_a_file_to_a_search_and_back_to_a_file(gistdex, tmp_path):
    source, index = tmp_path / "source.jsonl.gz", tmp_path / "i.gdx"
    source.write_bytes(gzip.compress("\n".join(map(json.dumps, planted.records(80))).encode()))
    (counts,) = gistdex("index", index, source, "--json").json
    assert counts.items() >= {"added": 80, "replaced": 0, "unchanged": 0, "skipped": 0}.items()
    (info,) = gistdex("info", index, "--json").json
    assert (info["documents"], info["model"], info["code_bytes"]) == (80, "gist", 16)

    hits = gistdex("search", index, "violin", "-k", 20, "--json").json
    assert all(hit.keys() >= HIT_KEYS and hit["fields"]["topic"] == "music" for hit in hits)
    assert gistdex("delete", index, "d3", "nothing").stdout == "1 deleted\n"

    exported = gistdex("export", index).stdout
    gistdex("index", tmp_path / "copy.gdx", "-", "--no-learn", input=exported)
    assert gistdex("export", tmp_path / "copy.gdx").stdout == exported
    assert len(exported.splitlines()) == 79


def test_text_for_people(gistdex, planted_path):
    shown = gistdex("search", planted_path, "violin", "-k", 60, "--explain").stdout
    assert len(re.findall(r"keyword \d.*semantic -?\d", shown)) == 60
    assert "(by meaning)" in shown
    assert gistdex("similar", planted_path, "d1", "-k", 1).stdout.startswith(" 1. ")
    assert gistdex("words", planted_path, "violin").stdout.split()[1] in planted.TOPICS["music"]


def test_any_text_comes_back_unchanged_in_the_c_locale(gistdex, tmp_path):
    odd = "Łódź 🦦\u2028x"
    source = planted.write_jsonl(tmp_path / "s.jsonl", [{"id": odd, "text": odd, odd: odd}])
    c_locale = {"LC_ALL": "C", "LANG": "C"}
    gistdex("index", tmp_path / "i", source, env=c_locale)
    (document,) = gistdex("get", tmp_path / "i", odd, env=c_locale).json
    assert (document["id"], document["text"], document["fields"]) == (odd, odd, {odd: odd})
    assert "Łódź 🦦" in gistdex("search", tmp_path / "i", "łódź", env=c_locale).stdout


def test_a_document_cannot_command_the_terminal(gistdex, learned, learned_path):
    hostile = "otter \x1b]0;owned\x07 \x9b2J [bold]as typed[/bold]"
    learned.add([{"id": hostile, "title": hostile, "text": hostile}])
    shown = gistdex("search", learned_path, "otter", "-k", 1).stdout
    assert not set(shown) & set("\x1b\x07\x9b") and "[bold]as typed[/bold]" in shown


@pytest.mark.parametrize(
    "query", ["what's new: C++ (2024", '"', "https://example.org/a?b=c", '"valve"', "note: apple"]
)
def test_any_query_searches(gistdex, planted_path, query):
    hits = gistdex("search", planted_path, query, "--json").json
    assert bool(hits) == ("valve" in query or "note" in query)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"id": "a", "text": "otter"}\n{"id": "b", "text": \n{"id": "c", "text": "x"}', "line 2"),
        ('{"id": "a", "colour": "red", "shape": "round"}\n', "--text"),
        ('{"id": "a", "text": "otter"}\n{"id": "a", "text": "stoat"}\n', "line 2"),
    ],
)
def test_bad_input_gives_one_line_and_writes_nothing(gistdex, learned, tmp_path, content, message):
    source = tmp_path / "bad.jsonl"
    source.write_text(content)
    for index in (tmp_path / "new.gdx", tmp_path / "learned.gdx"):
        error = gistdex("index", index, source, status=1).stderr.splitlines()[-1]
        assert error.startswith("error: ") and "bad.jsonl" in error and message in error
    assert not (tmp_path / "new.gdx").exists()
    assert len(learned) == 240


@pytest.mark.parametrize(("lines", "status"), [("the mast\n", 0), ("the mast, bent\noven\n", 1)])
def test_plain_lines_in_a_pipe_are_told_how_to_pass(gistdex, learned, learned_path, lines, status):
    learned.add_watch("boats", "mast", threshold=0.1)
    done = gistdex("filter", learned_path, "-", input=lines, status=status)
    assert not done.stdout and "send the line 'text' first" in done.stderr
    done = gistdex("filter", learned_path, "-", "--json", input=f"text\n{lines}")
    assert done.json[0]["title"] == lines.splitlines()[0] and "first" not in done.stderr


def test_exit_statuses(gistdex, planted_path, tmp_path):
    assert "not a gistdex index" in gistdex("search", tmp_path, "x", status=1).stderr
    assert "it is a file" in gistdex("search", __file__, "x", status=1).stderr
    assert gistdex("get", planted_path, "d1", "nothing", status=1).stdout == ""
    assert "choose from" in gistdex("search", planted_path, "x", "--mode", "y", status=2).stderr
    gistdex("search", planted_path, status=2)


def test_eval_counts_a_query_with_no_hits_and_leaves_out_an_unjudged_one(
    gistdex, planted_path, tmp_path
):
    asked = {"1": "violin", "2": "mast", "3": "zzqx", "unjudged": "oven"}
    queries = planted.write_jsonl(
        tmp_path / "q.jsonl", [{"_id": k, "text": v} for k, v in asked.items()]
    )
    qrels = tmp_path / "qrels"
    topics = {"1": 3, "2": 2, "3": 0}
    qrels.write_text(
        "".join(f"{q} 0 d{i} 1\n" for q, t in topics.items() for i in range(t, 240, 4))
    )

    done = gistdex("eval", planted_path, queries, qrels, "--json")
    values = {(row["system"], row["measure"]): row["value"] for row in done.json}
    assert values["hybrid", "MAP"] == values["semantic", "MAP"] == pytest.approx(2 / 3)
    assert values["keyword", "MAP"] < 0.5
    assert "unjudged" in done.stderr

    (tmp_path / "run").write_text(gistdex("run", planted_path, queries, "--mode", "keyword").stdout)
    for row in gistdex("eval", "--run", tmp_path / "run", qrels, "--json").json:
        assert row["value"] == pytest.approx(values["keyword", row["measure"]])


def test_run_refuses_an_id_with_a_space(gistdex, learned, learned_path, tmp_path):
    learned.add([{"id": "a b", "text": "otter"}])
    queries = planted.write_jsonl(tmp_path / "q.jsonl", [{"_id": "1", "text": "violin otter"}])
    done = gistdex("run", learned_path, queries, status=1)
    assert done.stdout == "" and "'a b'" in done.stderr


def test_a_search_imports_nothing_heavy(planted_path):
    command = [sys.executable, "-X", "importtime", "-m", "gistdex", "search", planted_path, "valve"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip().split(".")[0] for line in log.splitlines()}
    assert "sqlite3" in imported
    assert not imported & {"numpy", "regex", "multiprocessing", "torch", "fastapi", "dask"}
