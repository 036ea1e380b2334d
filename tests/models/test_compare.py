"""`compare` measures what `learn` and `eval` would, and changes nothing."""

import hashlib

import pytest

from gistdex.errors import UsageError
from gistdex.tasks.compare import recipe_of
from tests import planted

GOOD, POOR = "lsa:dimensions=4", "nplm:rate=0,steps=1,dimensions=2"
QUERIES = {
    f"{topic}{n}": words.split()[n] for topic, words in planted.TOPICS.items() for n in range(3)
}
QRELS = {
    query: {record["id"]: 1 for record in planted.records() if record["topic"] == query[:-1]}
    for query in QUERIES
}


def by_key(results):
    return {(result.model, result.mode, result.measure): result for result in results}


def contents(folder):
    files = [p for p in folder.rglob("*") if p.is_file() and not p.name.endswith(("-shm", "-wal"))]
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in files}


def test_with_judgements_it_agrees_with_learn_and_eval(learned):
    pytest.importorskip("torch")
    learned.delete("d0", "d5")
    results = by_key(learned.compare([POOR, f"{GOOD},bits=16"], QUERIES, QRELS))
    better = results[f"{GOOD},bits=16", "semantic", "MAP"]
    assert (better.basis, better.queries, better.bytes) == ("judgements", 12, 2)
    assert better.p < 0.001
    assert results[POOR, "semantic", "MAP"].p is None

    learned.learn("lsa", bits=16, settings={"dimensions": 4})
    for measured in learned.eval(QUERIES, QRELS):
        if measured.measure in ("MAP", "nDCG@10") and measured.system != "keyword":
            own = results[f"{GOOD},bits=16", measured.system, measured.measure]
            assert own.value == pytest.approx(measured.value)


def test_the_command_leaves_the_index_as_it_is(gistdex, learned_path, tmp_path):
    queries = planted.write_jsonl(
        tmp_path / "queries.jsonl", [{"_id": id, "text": text} for id, text in QUERIES.items()]
    )
    qrels = tmp_path / "qrels.txt"
    qrels.write_text("".join(f"{q} 0 {id} 1\n" for q, own in QRELS.items() for id in own))
    before = contents(learned_path)
    done = gistdex("compare", learned_path, queries, qrels, "--model", GOOD, "--model", "lsa")
    assert contents(learned_path) == before
    lines = done.stdout.splitlines()
    assert lines[0] == "By the judgements of 12 queries."
    assert [line.split()[0] for line in lines[3:]] == [GOOD, "lsa", "(keywords", "*"]
    assert lines[3].split()[1] == "1.0000"


def test_without_judgements_it_uses_labels(learned):
    pytest.importorskip("torch")
    learned.label({record["id"]: record["topic"] for record in planted.records(120)})
    results = by_key(learned.compare([GOOD, POOR], mode="semantic"))
    good, poor = (results[model, "semantic", "P@10"] for model in (GOOD, POOR))
    assert (good.basis, good.queries, good.value) == ("labels", 24, 1)
    assert poor.value < good.value
    assert results[GOOD, "semantic", "P@100"].value == pytest.approx(0.29)


def test_without_labels_titles_must_find_documents_that_have_lost_them(empty):
    """The title's words are nowhere else, so a model or keywords that find it have cheated."""
    records = planted.records()
    secrets = [f"secret{n} code{n}" for n in range(len(records))]
    titled = [
        r | {"title": s, "text": f"{s}\n{r['text']}"} for r, s in zip(records, secrets, strict=True)
    ]
    empty.add(titled, language="english")
    results = empty.compare([GOOD], alter=False)
    assert {(result.basis, result.queries, result.value) for result in results} == {
        ("titles", 48, 0)
    }


def test_titles_find_their_topic_by_meaning(learned):
    results = by_key(learned.compare([GOOD]))
    assert results[GOOD, "semantic", "R@100"].value == 1
    assert results["", "keyword", "R@100"].value < 1


def test_a_name_carries_settings_bits_and_a_seed():
    recipe = recipe_of("NNTR: hidden=64,32, bits=16,word-hidden=8,seed=3")
    assert (recipe.model, recipe.bits, recipe.seed) == ("nntr", 16, 3)
    assert recipe.settings == {"hidden": "64,32", "word-hidden": "8"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([[]], "name the models"),
        ([["lsa", "word2vec"]], "choose from gist"),
        ([["lsa:size=3"]], "choose from dimensions"),
        ([["lsa:3"]], "NAME:KEY=VALUE"),
        ([["lsa:bits=many"]], "whole numbers"),
        ([["lsa"], QUERIES], "both QUERIES and QRELS"),
        ([["lsa"]], "nothing to compare by"),
    ],
)
def test_wrong_calls(empty, arguments, message):
    with pytest.raises(UsageError, match=message):
        empty.compare(*arguments)
