"""Matching one table against another, and running queries in the forms that notebooks have."""

import csv
import io

import pandas as pd
import pytest

from gistdex.errors import InputError, UsageError
from tests import planted

WANTED = ["violin sonata", "mast keel", "qqqqqq", "violin sonata"]


def test_each_row_gets_the_hits_that_a_search_for_it_gets(learned):
    pairs = learned.join([{"id": f"r{i}", "text": text} for i, text in enumerate(WANTED)], k=3)
    for row, text in enumerate(WANTED):
        own = [(p.row_id, p.rank, p.id, p.score) for p in pairs if p.row == row]
        hits = [(f"r{row}", n, h.id, h.score) for n, h in enumerate(learned.search(text, 3), 1)]
        assert own == (hits or [(f"r{row}", None, None, None)])
    assert [pair.row for pair in pairs if pair.id is None] == [2]


def test_a_frame_is_matched_by_a_named_column_within_a_filter(learned):
    left = pd.DataFrame({"wish": WANTED, "price": range(4)})
    frame = learned.join(left, text="wish", where="year = 2003").to_frame()
    assert left.iloc[frame.row].wish.tolist() == frame["query"].tolist() == WANTED
    assert {learned.get(id).fields["year"] for id in frame.id.dropna()} == {2003}


def test_the_notebook_table_shows_rows_as_text(learned):
    shown = learned.join([{"text": "<script>violin</script>"}])._repr_html_()
    assert "&lt;script&gt;violin" in shown and "<script>" not in shown


def test_wrong_calls_say_what_to_give(learned):
    for records in None, "violin":
        with pytest.raises(UsageError, match="records, or sources"):
            learned.join(records)
    with pytest.raises(InputError, match=r"'long'.*--text"):
        learned.join([{"id": "long", "text": "violin " * 20_000}])


def test_the_command_prints_csv_that_a_spreadsheet_does_not_run(gistdex, planted_path, tmp_path):
    rows = planted.write_jsonl(tmp_path / "rows.jsonl", [{"id": "a", "text": "=violin sonata"}])
    (row,) = csv.DictReader(io.StringIO(gistdex("join", planted_path, rows).stdout))
    assert row["query"] == "'=violin sonata"
    assert int(row["id"][1:]) % 4 == list(planted.TOPICS).index("music")


def test_run_takes_a_list_or_a_series(learned):
    expected = learned.run({"0": "violin", "1": "keel"}, 3)
    assert learned.run(["violin", "keel"], 3) == expected
    series = pd.Series(["violin", "keel"], index=["a", "b"])
    assert learned.run(series, 3) == {"a": expected["0"], "b": expected["1"]}


@pytest.mark.parametrize(
    ("queries", "message"),
    [
        (pd.DataFrame({"text": ["violin"]}), "cannot be a DataFrame"),
        (pd.Series(["violin", "keel"], index=["a", "a"]), "same id"),
        ({"q": None}, "'q' is NoneType"),
    ],
)
def test_run_refuses_what_is_not_queries(learned, queries, message):
    with pytest.raises((InputError, UsageError), match=message):
        learned.run(queries)


@pytest.mark.parametrize("task", ["join", "classify", "filter", "learn"])
def test_a_file_that_cannot_be_read_is_reported_once(learned, tmp_path, caplog, task):
    (folder := tmp_path / "given").mkdir()
    (folder / "good.txt").write_text("violin sonata")
    (folder / "bad.jsonl").write_text("{")
    learned.add_watch("music", "violin")
    learned.label({document.id: "ab"[n % 2] for n, document in enumerate(learned)})
    answer = getattr(learned, task)(sources=[folder])
    assert task == "learn" or len(list(answer)) == 1
    (told,) = (message for message in caplog.messages if message.startswith("skipped"))
    assert "bad.jsonl" in told
