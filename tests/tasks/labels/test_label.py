"""Giving labels."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gistdex._util.spreadsheet import inert, unguarded, write_csv
from gistdex.errors import GistdexError
from tests import planted

FILES = {
    "plain.csv": b"id,label\nd20,red\nd21,blue\n",
    "excel.csv": "\ufeffID;Label\r\nd20;red\r\nd21;blue\r\n\r\n".encode(),
    "quoted.tsv": b'"id"\t"label"\r\n"d20"\t"red"\r\n"d21"\t"blue"\r\n',
    "reordered.csv": b"note,category,id\nx, red ,d20\ny,blue,d21",
    "bare.tsv": b"d20\tred\nd21\tblue\n",
    "rows.jsonl": b'{"id": "d20", "labels": ["red"]}\n{"id": "d21", "labels": ["blue"]}\n',
}


@pytest.mark.parametrize("name", FILES)
def test_files_as_people_save_them(learned, tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    assert learned.label(tmp_path / name) == 2
    assert [learned.get(id).labels for id in ("d20", "d21")] == [("red",), ("blue",)]


def test_several_labels_come_from_rows_or_from_a_separator(learned, tmp_path):
    (file := tmp_path / "labels.csv").write_text("id,label\nd1,a\nd1,b\nd2,b|c\n")
    learned.label(file, label_separator="|")
    assert learned.labels() == {"b": 2, "a": 1, "c": 1}


def test_unknown_ids_are_named_and_nothing_is_labelled(gistdex, learned_path, learned, tmp_path):
    (file := tmp_path / "labels.csv").write_text("id,label\nd1,a\nnope,b\n")
    message = gistdex("label", learned_path, file, status=1).stderr
    assert "labels.csv" in message and "'nope'" in message and "1 of the 2" in message
    assert learned.labels() == {}


def test_one_class_is_kept_but_cannot_classify(learned):
    learned.label({"d1": "urgent", "d2": "urgent"})
    with pytest.raises(GistdexError, match=r"two classes.*every label is 'urgent'"):
        learned.classify()


def test_labels_outlast_a_replacement_and_can_be_taken_off(index):
    index.add([planted.records()[0] | {"text": "rewritten"}])
    assert index.get("d0").labels == ("valves",)
    index.label({"d0": None})
    assert index.get("d0").labels == ()
    assert index.labels()["valves"] == 1


def test_a_field_is_apart_from_the_labels_and_can_be_filtered_on(index):
    before = index.labels()
    index.label({"d0": "high", "d1": "low"}, field="priority")
    assert index.labels() == before
    assert index.labels("Priority") == {"high": 1, "low": 1}
    assert [hit.id for hit in index.search("valve pump", where="priority = 'high'")] == ["d0"]


@given(st.text(st.sampled_from("=+-@' \t\r\n;,\"a1＝"), max_size=6))
def test_a_cell_is_never_a_formula(text):
    write_csv(file := io.StringIO(newline=""), ["cell"], [[text]])
    _, (cell,) = csv.reader(io.StringIO(file.getvalue(), newline=""))
    assert not cell.lstrip().startswith(("=", "+", "-", "@", "＝"))
    assert cell == inert(text)
    assert text.startswith("'") or unguarded(cell) == text
