import csv
import gzip
import io
import json
import os
import threading
from dataclasses import replace
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gistdex import Document, Index
from gistdex.errors import InputError, UsageError
from gistdex.formats.options import Reading
from gistdex.formats.reader import Reader
from gistdex.formats.records.labels import read_labels
from gistdex.ingest.reading import read_sources
from tests import planted

CLEAN = 'id,title,text\n007,Café,"Leaks, badly.\nSays ""drip""."\n7,Fan,Noisy\n'
EXPECTED = [Document("007", 'Leaks, badly.\nSays "drip".', "Café"), Document("7", "Noisy", "Fan")]
TABBED = 'id\ttitle\ttext\n007\tCafé\t"Leaks, badly.\nSays ""drip""."\n7\tFan\tNoisy\n'
RECORDS = [{"id": d.id, "title": d.title, "text": d.text} for d in EXPECTED]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
SAVED = {
    "clean.csv": CLEAN,
    "mark.csv": "\ufeff" + CLEAN,
    "windows.csv": CLEAN.replace("\n", "\r\n"),
    "old-mac.csv": CLEAN.replace("\n", "\r"),
    "semicolons.csv": "sep=;\n" + TABBED.replace("\t", ";"),
    "titled.csv": "Tickets, all teams\nDescription,An export\n,,\n\n" + CLEAN + ",,\n\n",
    "capitals.CSV": CLEAN.replace("id,title,text", " ID ,Subject,BODY"),
    "spaced.csv": 'id, title, text\n007, Café, "Leaks, badly.\nSays ""drip""."\n7, Fan, Noisy',
    "joined.csv": CLEAN.replace("\n7,", "\n\ufeffid,title,text\n7,"),
    "tabs.tsv": TABBED,
    "unicode.csv": TABBED.encode("utf-16"),
    "tabs.xls": TABBED,
    "tabs.csv": TABBED,
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "lines.jsonl": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
    "lines.json": LINES,
    "lines": LINES,
    "array.json": json.dumps(RECORDS, indent=2),
    "array.jsonl": json.dumps(RECORDS),
    "fenced.csv": f"```csv\n{CLEAN}```\n",
    "by-id.json": json.dumps({d.id: {"title": d.title, "text": d.text} for d in EXPECTED}),
    "columns.json": json.dumps({k: dict(enumerate(r[k] for r in RECORDS)) for k in RECORDS[0]}),
    "wrapped.json": json.dumps({"count": 2, "results": RECORDS}),
}


@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them_give_the_same_documents(name, write, read):
    assert read(write(name, SAVED[name])) == EXPECTED


def test_five_formats_give_the_same_documents_and_hits(tmp_path):
    pandas, openpyxl = pytest.importorskip("pandas"), pytest.importorskip("openpyxl")
    pytest.importorskip("pyarrow")
    rows = planted.records(200)
    for i, row in enumerate(rows):
        row.update(id=f"{i:03}", text=row["text"] + '; "é",\nmore', day=date(2024, 3, 1 + i % 28))
    frame = pandas.DataFrame(rows)
    frame.to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "b.csv").write_text("Report\n\n" + frame.to_csv(sep=";", index=False), "utf-8")
    (tmp_path / "c.json").write_text(json.dumps(rows, default=str))
    frame.to_parquet(tmp_path / "d.parquet")
    book = openpyxl.Workbook()
    for cells in [rows[0].keys(), *(row.values() for row in rows)]:
        book.active.append(list(cells))
    book.save(tmp_path / "e.xlsx")

    results = []
    for source in sorted(tmp_path.iterdir()):
        with Index.create(f"{source}.gdx") as index:
            index.index(source, learn=False)
            index.learn(settings={"steps": 3})
            hits = [(hit.id, hit.score) for hit in index.search("valve tide")]
            results.append((list(index.export()), hits, index.info()["types"]))
    assert len(results) == 5
    assert all(result == results[0] for result in results)
    assert [(d.id, d.text) for d in results[0][0]] == [(r["id"], r["text"]) for r in rows]
    assert results[0][2] == {"topic": "text", "year": "number", "day": "date"}


@given(
    texts=st.lists(st.text(' ,;\t|"\né\u2028x', max_size=12), min_size=1, max_size=4),
    separator=st.sampled_from(",;\t|"),
)
def test_any_text_survives_a_delimited_file(tmp_path_factory, texts, separator):
    saved = io.StringIO()
    csv.writer(saved, delimiter=separator).writerows([("id", "text"), *enumerate(texts)])
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(saved.getvalue().encode())
    assert [document.text for document in read_sources(Reader(Reading()), [path])] == texts


def test_quotes_in_an_unquoted_tsv_are_text(write, read):
    documents = read(write("a.tsv", 'id\ttext\n1\t"Stop" he said\n2\t"open\n3\tplain\n'))
    assert [d.text for d in documents] == ['"Stop" he said', '"open', "plain"]


@pytest.mark.parametrize("aside", [",,5", "Total:,,5", ",,(EUR)"])
def test_a_row_of_totals_or_units_is_passed_over_with_a_notice(aside, write, read, caplog):
    path = write("a.csv", f"id,text,cost\n1,pump,5\n{aside}\n")
    assert read(path) == [Document("1", "pump", fields={"cost": 5})]
    assert "line 3 has no id, title or text" in caplog.text


def test_a_workbook_gives_every_sheet_of_documents_and_ids_as_shown(tmp_path, read, caplog):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["made by", "when"])
    book.active.append(["accounts", "today"])
    for number in (7, 8):
        sheet = book.create_sheet()
        for cells in (["Tickets"], [], ["Id", "Text"], [number, "one_x000D_\ntwo"]):
            sheet.append(cells)
        sheet["A4"].number_format = "000"
    book.save(tmp_path / "a.xlsx")
    *rows, notes = read(tmp_path / "a.xlsx")
    assert rows == [Document("007", "one\ntwo"), Document("008", "one\ntwo")]
    assert notes.id == "a.xlsx/Sheet"
    assert notes.text == "Sheet\n\n| made by | when |\n|---|---|\n| accounts | today |"
    assert "sheet 'Sheet'" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "key,notes\n1,x\n", "fields are key, notes; name one with --text"),
        ("a.csv", 'id,text\n1,ok\n2,"open\n3,x\n', "a.csv, line 3: a quoted cell"),
        ("a.csv", "id,text\n1,ok\n2,a,b\n", "a.csv, line 3 has 3 cells"),
        ("a.csv", b"id,text\n" + b"1,ok\n" * 5000 + b"2,caf\xe9\n", "line 5002: .*--encoding"),
        ("a.csv", CLEAN.replace("é", "e").encode("utf-16-le"), "line 1.*--encoding"),
        ("a.jsonl", LINES + '{"id": 3, "text": \n', "a.jsonl, line 3 is not valid JSON"),
        ("a.jsonl", LINES + '{"id": 3}\n', "line 3: no field is plainly the text"),
        ("a.jsonl", LINES + '"words"\n', "line 3 is str, not a record"),
        ("a.json", '[\n{"text": "a"}\n{"text": "b"}]', "a.json, line 3 is not valid JSON"),
        ("a.json", '[{"text": "a"},', "a.json, line 1 is not valid JSON"),
        ("a.jsonl.gz", gzip.compress(LINES.encode())[:-12], "damaged or cut short"),
        ("a.jsonl.gz", gzip.compress(b"")[:10] + b"\xff" * 20, "damaged or cut short"),
        ("a.zip", b"PK\x03\x04\xff", "cannot be read as a zip archive"),
        ("a.doc", b"\xd0\xcf\x11\xe0", "save it as .docx"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_refused_with_its_place(name, content, message, write, read):
    with pytest.raises(InputError, match=message) as refusal:
        read(write(name, content))
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "mac_roman"])
def test_a_named_encoding_is_used(encoding, write, read):
    assert read(write("a.csv", CLEAN.encode(encoding)), encoding=encoding) == EXPECTED


def test_a_wrong_encoding_never_garbles_utf8(write, read):
    assert read(write("a.csv", CLEAN), encoding="cp1252") == EXPECTED
    with pytest.raises(UsageError, match="unknown encoding"):
        read(write("a.csv", CLEAN), encoding="rot13")


def test_what_python_writes_as_json_can_be_stored(write, read):
    path = write(
        "a.jsonl",
        json.dumps({"id": 2**70, "text": "a", "size": 2**64 + 1})
        + "\n"
        + json.dumps({"id": 7.0, "text": "cut \ud83d", "cost": float("nan")}),
    )
    assert read(path) == [
        Document(str(2**70), "a", fields={"size": str(2**64 + 1)}),
        Document("7", "cut \ufffd"),
    ]


def test_options_name_fields_and_texts_are_joined(write, read):
    path = write("a.csv", "Key,Head,Ask,Reply,Tags\n1,h,why,because,a| b\n2,h,,so,\n")
    options = {"id": "key", "title": "head", "text": ("ask", "reply"), "label": "tags"}
    first, second = read(path, **options, label_separator="|")
    assert first == Document("1", "why\n\nbecause", "h", ("a", "b"))
    assert first.parts == {"Ask": (0, 3), "Reply": (5, 12)}
    assert second == Document("2", "so", "h")


def test_a_mistyped_option_is_refused_but_a_remembered_one_may_be_absent(write):
    path, given = write("a.csv", CLEAN), Reading(text=("notes",), label="team", literal=True)
    with pytest.raises(InputError, match=r"no field 'notes'\. The fields are id, title, text"):
        list(read_sources(Reader(given.over(Reading())), [path]))
    remembered = Reading().over(Reading.from_dict(given.to_dict()))
    assert remembered == given
    assert list(read_sources(Reader(remembered), [path])) == EXPECTED


def test_rows_without_ids_are_hashed_and_a_column_is_suggested(write, read, caplog):
    documents = read(write("a.csv", "team,ticket no,text\nx,A1,pump\nx,A2,pump\n"))
    again = read(write("b.jsonl", '{"text": "pump", "ticket no": "A2", "team": "x"}'))
    assert documents[0].id != documents[1].id == again[0].id
    assert "--id 'ticket no' could serve" in caplog.text


@pytest.mark.parametrize("header", ["", "id,text\n"])
def test_a_pipe_yields_each_row_as_it_arrives(header, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    first_was_read, waited = threading.Event(), []

    def feed():
        with pipe.open("w", buffering=1) as stream:
            stream.write(header + ("1,a\n" if header else '{"id": 1, "text": "a"}\n'))
            waited.append(first_was_read.wait(10))
            stream.write("2,b\n" if header else '{"id": 2, "text": "b"}\n')

    threading.Thread(target=feed).start()
    stream = read_sources(Reader(Reading()), [pipe])
    assert next(stream) == Document("1", "a")
    first_was_read.set()
    assert [document.id for document in stream] == ["2"]
    assert waited == [True]


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frames_are_read_with_their_missing_values(library):
    columns = {
        "id": [1, 2],
        "text": ["a", None],
        "cost": [1.5, None],
        "day": [date(2024, 1, 2), None],
    }
    frame = pytest.importorskip(library).DataFrame(columns)
    if library == "pandas":
        frame = frame.astype({"day": "datetime64[ns]", "cost": "Float64"}).set_index("id")
    assert [sourced.document for sourced in Reader(Reading()).records(frame)] == [
        Document("1", "a", fields={"cost": 1.5, "day": "2024-01-02"}),
        Document("2", ""),
    ]


def test_an_exported_record_is_restored_whatever_the_options(write, read):
    fields = {"zip": "007", "n": "5", "when": "01/02/2024", "none": None, "deep": {"a": [1]}}
    documents = [Document(" a ", "x", "t", ("p;q",), fields), Document("b", "", fields={"n": 5})]
    path = write("a.jsonl", "\n".join(json.dumps(d.to_dict()) for d in documents))
    assert read(path, text=("body",), label="zip", label_separator=";") == documents
    assert read(write("b.jsonl", '{"id": 1, "text": "x", "labels": ["p"]}')) == [
        replace(Document("1", "x"), fields={"labels": ["p"]})
    ]


@pytest.mark.parametrize(
    "content",
    [
        "id,label\n007,bug\n007,ui\n8,\n",
        "007\tbug\r\n007\tui\r\n8\t\r\n",
        "Labels so far\n\nCategory;Note;ID\nbug|ui;x;007\n;y;8\n",
        "ticket,label\n007,bug|ui\n8,\n",
        '{"id": "007", "labels": ["bug", "ui"]}\n{"id": 8, "labels": []}',
    ],
)
def test_label_files_with_and_without_a_header(content, write):
    labels = read_labels(write("labels", content), Reading(label_separator="|"))
    assert labels == {"007": ("bug", "ui"), "8": ()}


def test_labels_come_from_the_sheet_that_has_them_and_accents_make_one_class(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["Exported by", "accounts"])
    sheet = book.create_sheet()
    for cells in (["id", "label"], [1, "caf\u00e9"], [2, "cafe\u0301"]):
        sheet.append(cells)
    book.save(tmp_path / "a.xlsx")
    assert read_labels(tmp_path / "a.xlsx", Reading()) == {"1": ("café",), "2": ("café",)}
