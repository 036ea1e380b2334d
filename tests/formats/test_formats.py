"""Office files as LibreOffice saves them, notebooks, Outlook's mail, and archives of them all."""

import io
import json
import zipfile
from email.message import EmailMessage
from pathlib import Path

import pytest

from gistdex.errors import InputError
from gistdex.limits import DEEPEST_CONTAINER

FORMATS = Path(__file__).parent / "inputs" / "formats"
SAVED = sorted(FORMATS.iterdir())


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def only_hit(index, query):
    (hit,) = index.search(query, mode="keyword", syntax=True, alter=False)
    return hit


@pytest.mark.parametrize("suffix", ["odt", "rtf", "epub"])
def test_a_text_document_gives_its_title_paragraphs_and_tables(read, suffix):
    (document,) = read(FORMATS / f"manual.{suffix}")
    assert document.title == "Pump manual"
    places = [document.text.index(word) for word in ("café", "casing", "forty newtons", "yearly")]
    assert places == sorted(places)


@pytest.mark.parametrize("suffix", ["pptx", "odp"])
def test_a_hit_in_slides_knows_its_slide(empty, suffix):
    empty.index(FORMATS / f"talk.{suffix}", learn=False)
    passage = only_hit(empty, "warranty").passage
    assert (passage.page, passage.heading) == (2, ("Servicing",))


@pytest.mark.parametrize("suffix", ["xls", "ods"])
def test_a_workbook_gives_what_its_csv_gives(read, suffix):
    assert read(FORMATS / f"parts.{suffix}") == read(FORMATS / "parts.csv")


def test_an_outlook_message_gives_its_people_and_attachments(empty):
    empty.index(FORMATS / "service.msg", learn=False)
    message = only_hit(empty, "from_name:harbour")
    assert (message.title, message.fields["to"]) == ("Pump service", ["workshop@harbour.example"])
    assert only_hit(empty, "gasket").fields["container"] == message.id


def test_a_notebook_gives_its_prose_and_code_and_no_pictures(read, write):
    picture = {"output_type": "display_data", "metadata": {}, "data": {"image/png": "iVBORw0KGgo"}}
    cells = [
        {
            "cell_type": "markdown",
            "metadata": {},
            "source": ["# Tides\n", "A *neap* tide is weak."],
        },
        {
            "cell_type": "code",
            "metadata": {},
            "source": "plot(heights)",
            "outputs": [picture],
            "execution_count": 1,
        },
    ]
    content = {"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells}
    (document,) = read(write("tides.ipynb", json.dumps(content)))
    assert document.title == "Tides"
    assert "A neap tide" in document.text and "plot(heights)" in document.text
    assert "iVBOR" not in document.text


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.name)
def test_a_file_reads_the_same_in_capitals_zipped_or_attached(read, write, path):
    def texts(source):
        return [document.text for document in read(source)]

    content, message = path.read_bytes(), EmailMessage()
    message.set_content("See the attachment.")
    message.add_attachment(content, "application", "octet-stream", filename=path.name)
    assert texts(write(path.name.upper(), content)) == texts(path)
    assert texts(write("all.zip", zipped({f"inner/{path.name}": content}))) == texts(path)
    attached = texts(write("mail.eml", message.as_bytes()))[1:]
    if path.stem == "parts":  # An attached table is one document.
        assert all(text in attached[0] for text in texts(path))
    else:
        assert attached == texts(path)


@pytest.mark.parametrize("path", [p for p in SAVED if p.suffix not in (".csv", ".rtf")], ids=str)
def test_a_file_that_is_cut_short_is_refused_by_name(read, write, path):
    with pytest.raises(InputError, match=path.name):
        read(write(path.name, path.read_bytes()[:900]))


def test_a_name_in_an_archive_is_never_a_path(empty, write, tmp_path):
    archive = write("deep/all.zip", zipped({"../out.txt": "otter", f"{tmp_path}/abs.txt": "heron"}))
    assert empty.index(archive, learn=False).added == 2
    assert only_hit(empty, "otter").fields["container"].endswith("all.zip")
    assert not list(tmp_path.rglob("*.txt"))


def test_the_limits_hold_inside_containers(empty, write):
    nested = zipped({"a.txt": "otter"})
    for _ in range(DEEPEST_CONTAINER + 1):
        nested = zipped({"a.zip": nested})
    write("in/nested.zip", nested)
    write("in/bomb.zip", zipped({"a.zip": zipped({"a.txt": b" " * 80_000_000})}))
    changes = empty.index(write("in/fine.txt", "heron").parent, learn=False)
    assert changes.added == 1
    assert ["bomb.zip" in changes.problems[0], "nested.zip" in changes.problems[1]] == [True, True]


def test_front_matter_that_nests_without_end_is_refused(read, write):
    nested = "".join(f"{' ' * depth}key:\n" for depth in range(200))
    with pytest.raises(InputError, match="front matter"):
        read(write("deep.md", f"---\n{nested}---\nText"))
    brackets = "[" * 20_000 + "]" * 20_000  # Too long to be YAML.
    assert read(write("long.md", f"---\nkey: {brackets}\n---\nText"))[0].fields["key"] == brackets


@pytest.mark.parametrize(
    ("name", "content", "heading", "line"),
    [
        ("a.md", "# Pumps\n\n{}\n\n## Seals\n\nAn otter.\n", ("Pumps", "Seals"), 5),
        ("a.rst", "Pumps\n=====\n\n{}\n\nSeals\n-----\n\nAn otter.\n", ("Pumps", "Seals"), 6),
        ("a.py", 'def pumps():\n    "{}"\n\n\ndef seals():\n    return "otter"\n', ("seals",), 5),
        (
            "a.html",
            "<h1>Pumps</h1><p>{}</p><h2 id='s'>Seals</h2><p>An otter.</p>",
            ("Pumps", "Seals"),
            None,
        ),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_passage_knows_its_heading_and_line(empty, write, name, content, heading, line, newline):
    empty.index(
        write(name, content.format("Check the valve. " * 150).replace("\n", newline)), learn=False
    )
    passage = only_hit(empty, "otter").passage
    assert (passage.heading, passage.line) == (heading, line)
    assert name != "a.html" or passage.anchor == "s"


def test_mail_keeps_its_thread_and_deleted_mail_is_left_out(read, write):
    def message(number, *headers):
        start = f"From a@x.example Mon Mar  4 10:00:00 2024\nMessage-ID: <{number}@x.example>"
        return "\n".join(
            [start, "From: Help Desk <a@x.example>", *headers, "", f"Body {number}", "", ""]
        )

    box = (
        message(1) + message(2, "In-Reply-To: <1@x.example>") + message(3, "X-Mozilla-Status: 0009")
    )
    first, reply = read(write("inbox.mbox", box))
    assert first.fields["thread"] == reply.fields["thread"]
    assert reply.fields["from_name"] == "Help Desk"
