"""Files of the kinds that other readers misread. In each, a query finds exactly one document."""

import json
from pathlib import Path

import pytest

INPUTS = Path(__file__).parent / "inputs"
CASES = list(map(json.loads, (INPUTS / "files.jsonl").read_text("utf-8").splitlines()))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_it_is_read_whole(empty, case):
    changes = empty.index(INPUTS / "files" / case["file"], language="english", learn=False)
    assert changes.added >= case.get("documents", 1) and not changes.problems
    options = {"mode": "keyword", "syntax": True, "alter": False, "where": case.get("where")}
    assert len(empty.search(case["query"], **options)) == 1


@pytest.mark.parametrize("comment", ["// Exported by hand\n", "/* [ Two\nlines */ "])
def test_comments_in_json_make_no_difference(read, write, comment):
    records = '{"id": "a", "text": "see http://pump"},\n', '{"id": "b", "text": "/* fan */"}\n'
    clean = read(write("clean.json", "[" + "".join(records) + "]"))
    commented = read(write("commented.json", comment.join(["", "[", *records, "]"])))
    assert len(clean) == 2 and commented == clean
