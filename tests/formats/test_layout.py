"""Tables, blocks of code, and what else a reader sees on a page or does not."""

import json
import zipfile

import docx
import openpyxl
import pptx
import pytest
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml.ns import qn
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.comments import Comment

from gistdex.formats.documents.html import Page
from gistdex.formats.documents.markdown import Rendering

ROWS = [["Mode", "Share", "Update"], ["read", "", "X"], ["a|b", "X", ""]]
TABLE = "| Mode | Share | Update |\n|---|---|---|\n| read |  | X |\n| a\\|b | X |  |"


def html_table(rows):
    cells = ("".join(f"<td><p>{cell or '&nbsp;'}</p></td>" for cell in row) for row in rows)
    return "<table>\n<tr>" + "\n<tr>".join(cells) + "</table>"


def filled(table):
    for row, cells in zip(table.rows, ROWS, strict=True):
        for cell, text in zip(row.cells, cells, strict=True):
            cell.text = text


def open_document(path, body):
    spaces = " ".join(f'xmlns:{n}="urn:oasis:{n}:1.0"' for n in ("office", "table", "text"))
    with zipfile.ZipFile(path, "w") as archive:
        content = f"<office:content {spaces}><office:body>{body}</office:body></office:content>"
        archive.writestr("content.xml", content)


def open_table(rows):
    cell = "<table:table-cell><text:p>{}</text:p></table:table-cell>".format
    lines = (f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    return f"<table:table>{''.join(lines)}</table:table>"


def test_a_table_keeps_its_rows_columns_and_empty_cells_in_every_format(write, read, tmp_path):
    write("in/a.html", html_table(ROWS))
    write("in/a.md", "Mode|Share|Update\n:-|-|-:\n*read*||X\n`a\\|b`|X\n")
    write("in/b.md", html_table(ROWS))
    word, slides = docx.Document(), pptx.Presentation()
    filled(word.add_table(3, 3))
    word.save(tmp_path / "in/a.docx")
    filled(
        slides.slides.add_slide(slides.slide_layouts[6]).shapes.add_table(3, 3, 0, 0, 9, 9).table
    )
    slides.save(tmp_path / "in/a.pptx")
    open_document(tmp_path / "in/a.odt", f"<office:text>{open_table(ROWS)}</office:text>")
    assert [one.text.strip() for one in read(tmp_path / "in")] == [TABLE] * 6


@given(st.lists(st.lists(st.sampled_from(["", "a", "b c"]), min_size=3, max_size=3), min_size=1))
def test_a_stored_table_is_markdown_that_reads_as_itself(rows):
    text = Page(html_table([ROWS[0], *rows])).text
    cells = [[cell.strip() for cell in line[1:-1].split("|")] for line in text.split("\n")[2:]]
    assert cells == list(filter(any, rows))
    assert Rendering(text).text == text


def test_a_cell_stays_in_its_column_beside_those_that_span(read, tmp_path):
    markup = "<table><tr><th rowspan=2>a<th colspan=2>b<th>c<tr><td>d<td>e<td>f</table>"
    expected = "| a | b |  | c |\n|---|---|---|---|\n|  | d | e | f |"
    assert Page(markup).text == expected
    table = (word := docx.Document()).add_table(2, 4)
    table.cell(0, 0).merge(table.cell(1, 0))
    table.cell(0, 1).merge(table.cell(0, 2))
    for place, text in zip([(0, 0), (0, 1), (0, 3), (1, 1), (1, 2), (1, 3)], "abcdef", strict=True):
        table.cell(*place).text = text
    word.save(tmp_path / "a.docx")
    assert read(tmp_path / "a.docx")[0].text == expected


def test_a_table_that_lays_a_page_out_is_read_as_the_page():
    page = Page(f"<table><tr><td>Menu<td><h2>Locks</h2>{html_table(ROWS)}<tr><td>End</table>")
    assert page.text == f"Menu\n\nLocks\n\n{TABLE}\n\nEnd"
    assert [page.text[one.start : one.end] for one in page.headings] == ["Locks"]


def test_code_lies_between_fences_with_its_blank_lines():
    page = Page("Run:<pre>\n<b>if</b> a:\n\n<i>  </i>```<br>b\n</pre><h2>Next</h2>")
    assert page.text == "Run:\n\n````\nif a:\n\n  ```\nb\n````\n\nNext"
    assert page.text[page.headings[0].start :] == "Next"


def test_markdown_keeps_its_lines_around_tables_and_code():
    source = "a\n\n~~~py\nb\n\n~~~\n\n> c|d\n> -|-\n> e|f\n\n- ```\n  g\n  ```\n\nh\n```\ni"
    lines = Rendering(source).text.split("\n")
    assert lines[:6] == ["a", "", "```", "b", "", "```"]
    for number, line in enumerate(source.split("\n")):
        assert line[-1:] not in list("abdfghi") or line[-1] in lines[number]


def test_a_comment_on_a_cell_belongs_to_its_row_and_leaves_its_id(read, tmp_path):
    sheet = (book := openpyxl.Workbook()).active
    for row in ["text"], ["fan"], ["pump"]:
        sheet.append(row)
    book.save(path := tmp_path / "a.xlsx")
    before = read(path)
    sheet["A3"].comment = Comment("bankrupt", "a")
    book.save(path)
    note = "</text:p><office:annotation><text:p>bankrupt</text:p></office:annotation><text:p>"
    table = open_table([["text"], ["fan"], [f"pump{note}"]]).replace("<text:p></text:p>", "")
    open_document(tmp_path / "a.ods", f"<office:spreadsheet>{table}</office:spreadsheet>")
    for after in read(path), read(tmp_path / "a.ods"):
        assert [one.fields for one in after] == [{}, {"cell comments": ["bankrupt"]}]
        assert [one.id for one in after] == [one.id for one in before]


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("text/html", b"<p>caf&eacute;</p>"),
        ("application/rtf", rb"{\rtf1 caf\'e9}"),
        ("message/rfc822", b"Content-Type: text/html\n\ncaf&eacute;"),
        ("text/plain", "café".encode()),
    ],
)
def test_a_file_that_word_would_convert_is_read_in_its_place(read, tmp_path, kind, content):
    word = docx.Document()
    first, _ = word.add_paragraph("before")._p, word.add_paragraph("after")
    part = Part(PackURI("/word/chunk.dat"), kind, content, word.part.package)
    link = word.part.relate_to(part, docx.opc.constants.RELATIONSHIP_TYPE.A_F_CHUNK)
    first.addnext(first.makeelement(qn("w:altChunk"), {qn("r:id"): link}))
    word.save(tmp_path / "a.docx")
    assert read(tmp_path / "a.docx")[0].text == "before\n\ncafé\n\nafter"


def test_deleted_and_hidden_text_in_rtf_is_left_out(write, read):
    source = rb"{\rtf1 a {\deleted\revauthdel1 b\'e9{\b c}}d \deleted e\deleted0 f \v g\plain h}"
    assert read(write("a.rtf", source))[0].text == "a d f h"


def test_a_notebook_gives_all_of_its_output(write, read):
    frame = {"text/plain": "Mode ...", "text/html": html_table(ROWS)}
    outputs = [
        {"output_type": "stream", "name": "stdout", "text": ["step\n"] * 1_000 + ["diverged"]},
        {"output_type": "display_data", "metadata": {}, "data": frame},
    ]
    cell = {"cell_type": "code", "metadata": {}, "source": "fit()", "outputs": outputs}
    notebook = {"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [cell]}
    assert read(write("a.ipynb", json.dumps(notebook)))[0].text.endswith(f"diverged\n\n{TABLE}")
