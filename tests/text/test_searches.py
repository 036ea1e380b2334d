"""Searches of the kinds that trip search engines. Each case's `first` must lead."""

import json
from pathlib import Path

import pytest

from tests import planted

FILES = sorted(Path(__file__).parent.glob("*searches.jsonl"))
CASES = [json.loads(line) for path in FILES for line in path.read_text("utf-8").splitlines()]
FLAGS = {"--no-alter": {"alter": False}, "--all-words": {"all_words": True}}


def options_of(words):
    """As the command reads them."""
    options, words = {"syntax": True}, iter(words)
    for word in words:
        options |= FLAGS.get(word) or {word.removeprefix("--"): next(words)}
    return options


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['kind']}: {case['query']}")
def test_it_is_found_by_keywords_and_with_a_model(empty, case):
    options = options_of(case["options"])
    empty.add(case["documents"], language=case["language"])
    found = [hit.id for hit in empty.search(case["query"], **options)]
    assert found[:1] == [case["first"]]
    assert not set(found) & set(case["absent"])

    empty.add({"id": r["id"], "text": r["text"]} for r in planted.records(24))
    assert empty.learn(settings={"steps": 5, "dimensions": 16}, bits=16)
    hits = empty.search(case["query"], **options | {"mode": "hybrid"})
    assert hits[0].id == case["first"] and hits[0].is_match
    assert not {hit.id for hit in hits if hit.is_match} & set(case["absent"])
