import gzip
import mailbox
import os
import sys
from email.message import EmailMessage

import pytest

from gistdex import Document
from gistdex.errors import InputError, MissingExtraError
from gistdex.formats.options import Reading
from gistdex.formats.reader import Reader
from gistdex.ingest.reading import read_sources


def save_pdf(path, pages, password=None):
    pypdf = pytest.importorskip("pypdf")
    pytest.importorskip("pypdfium2")
    from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

    def entries(**values):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})

    writer = pypdf.PdfWriter()
    font = entries(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for lines in pages:
        page, content = writer.add_blank_page(600, 800), DecodedStreamObject()
        page[NameObject("/Resources")] = entries(Font=entries(F=font))
        shown = " ".join(f"({line}) '" for line in lines)
        content.set_data(f"BT /F 10 Tf 12 TL 20 780 Td {shown} ET".encode())
        page.replace_contents(content)
    if password:
        writer.encrypt(password, algorithm="RC4-128")
    path.parent.mkdir(exist_ok=True)
    writer.write(path)
    return path


def test_a_folder_gives_its_documents_in_order_with_their_paths_as_ids(write, tmp_path):
    write("notes/b/é.txt.gz", gzip.compress(b"two\r\nlines\r\n"))
    write("notes/README", "read me")
    write("notes/rows.csv", "id,text\nr1,a row\n")
    for junk in (".git/config", "~$lock.docx", "program.exe", "index.gdx/store.sqlite"):
        write(f"notes/{junk}", b"\x89\0")
    os.mkfifo(tmp_path / "notes/pipe.txt")
    (tmp_path / "notes/b/loop").symlink_to(tmp_path / "notes")
    reader = Reader(Reading(label="folder"))
    found = list(read_sources(reader, [tmp_path / "notes/b/.."]))
    assert reader.unreadable[0].message.count("no field 'folder'") == 1
    assert found == [
        Document("notes/README", "read me", "README", ("notes",), {"folder": "notes"}),
        Document("notes/b/é.txt.gz", "two\nlines", "é", ("notes/b",), {"folder": "notes/b"}),
    ]


def test_unreadable_files_in_a_folder_are_noted_and_the_rest_are_read(write, tmp_path):
    save_pdf(tmp_path / "f/locked.pdf", [["secret"]], password="x")
    write("f/latin.txt", b"caf\xe9")
    for suffix in ("docx", "xlsx", "parquet", "pdf"):
        write(f"f/broken.{suffix}", b"PK\x03\x04 not really")
    (tmp_path / "f/gone.txt").symlink_to("nowhere")
    write("f/z.txt", "fine")
    reader = Reader(Reading())
    assert [document.id for document in read_sources(reader, [tmp_path / "f"])] == ["f/z.txt"]
    messages = {origin.rpartition("/")[2]: message for origin, message in reader.unreadable}
    assert len(messages) == 6  # The link leads to nothing that is read, and is passed over.
    assert all(name in message for name, message in messages.items())
    assert "password" in messages["locked.pdf"]
    assert "--encoding" in messages["latin.txt"]


def test_a_file_name_that_is_not_utf8_can_be_indexed(write, tmp_path, empty):
    write(os.fsdecode(b"f/caf\xe9.txt"), "otter")
    assert empty.index(tmp_path / "f", learn=False).added == 1
    assert empty.index(tmp_path / "f", learn=False, prune=True).unchanged == 1


def test_the_colours_of_a_log_are_not_part_of_its_words(write, read):
    assert read(write("a.log", "\x1b[1;31mERROR\x1b[0m: leak"))[0].text == "ERROR: leak"


def test_a_missing_extra_gives_the_install_command(write, read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    with pytest.raises(MissingExtraError, match=r"pip install .*\[files\]"):
        read(write("a.pdf", b"%PDF-1.4"))


def test_html_gives_what_a_browser_shows_and_its_links(write, read, tmp_path):
    page = (
        "<meta charset=iso-8859-1><title>Caf&eacute;\n notes</title><style>p {}</style>"
        "<nav><a href='../'>Home</a></nav><h1>Pumps</h1><p>un<b>believ</b>able “é”<p>next<br>line"
        "<table><tr><td>a<td>b</table><script>let x = '<p>'</script><pre>if x:\n  y</pre>"
        "<a href='b%20c.html#top'></a><a href='https://example.org/d.html'></a><a href='#top'></a>"
    )
    write("site/sub/a.html", page.encode("cp1252"))
    (document,) = read(tmp_path / "site")
    assert document.title == "Café notes"
    assert document.text == "Pumps\n\nunbelievable “é”\n\nnext\nline\n\na b\n\n```\nif x:\n  y\n```"
    assert document.fields["links"] == ["site/index.html", "site/sub/b c.html"]


def test_markdown_gives_its_text_front_matter_and_links(write, read, tmp_path):
    write("wiki/a.md", "---\ndate: 2024-01-02\ntags: [x]\n---\n# Pumps\n\nSee *the* [fan](b.md).")
    write("wiki/b.md", "---\nnot a mapping, closed\n---\nplain")
    first, second = read(tmp_path / "wiki")
    fields = {"date": "2024-01-02", "tags": ["x"], "folder": "wiki", "links": ["wiki/b.md"]}
    assert first == Document("wiki/a.md", "Pumps\n\nSee the fan.", "Pumps", fields=fields)
    assert "closed" in second.text


def test_a_pdf_passage_knows_its_page(tmp_path, empty):
    filler = ["the pump leaks at the flange under pressure"] * 45
    pages = [filler, [], filler, ["bees make ho-", "ney in hives"] * 60, filler]
    empty.index(save_pdf(tmp_path / "a.pdf", pages), learn=False)
    (hit,) = empty.search("honey", mode="keyword")
    assert (hit.id, hit.passage.page, hit.fields["pages"]) == ("a.pdf", 4, 5)


def test_a_word_document_gives_paragraphs_and_tables_in_order(tmp_path, read):
    word = pytest.importorskip("docx").Document()
    word.add_heading("Pumps")
    word.add_table(1, 1).cell(0, 0).text = "in a cell"
    word.add_paragraph("un").add_run("broken\tend")
    word.save(tmp_path / "a.docx")
    expected = Document("a.docx", "Pumps\n\nin a cell\n\nunbroken\tend", "Pumps")
    assert read(tmp_path / "a.docx") == [expected]


def message(subject, body, **content):
    made = EmailMessage()
    made["Subject"], made["From"] = subject, "Support <Help@example.org>"
    made["To"], made["Date"] = "a@example.org, b@example.org", "Tue, 02 Jan 2024 09:30:00 +0100"
    made.set_content(body, **content)
    return made


def test_a_message_gives_its_subject_body_and_people(write, read):
    mail = message("Größe", "<p>caf&eacute; größer</p>", subtype="html", charset="iso-8859-1")
    mail.add_attachment(b"\0", "application", "pdf", filename="bill.pdf")
    fields = {
        "from": "help@example.org", "from_name": "Support",
        "to": ["a@example.org", "b@example.org"],
        "attachments": ["bill.pdf"], "date": "2024-01-02T09:30:00+01:00",
    }  # fmt: skip
    assert read(write("a.eml", bytes(mail))) == [
        Document("a.eml", "café größer", "Größe", (), fields)
    ]


def test_a_message_gives_every_part_that_is_shown_once(write, read):
    mail = message("Fwd", "before")
    mail.add_alternative("<p>before</p>", subtype="html")
    mail.add_attachment(b"\0", "image", "png", disposition="inline")
    mail.add_attachment("after", disposition="inline")
    mail.add_attachment("not shown", filename="notes.txt")
    mail.add_attachment(message("Pump", "it leaks"))
    shown, attached = read(write("a.eml", bytes(mail)))
    assert shown.text == "before\n\nafter\n\nPump\n\nSupport <Help@example.org>\n\nit leaks"
    assert (attached.id, attached.text) == ("a.eml/notes.txt", "not shown")


def test_one_bad_message_is_reported_and_the_rest_of_its_mailbox_goes_in(write, empty):
    opening = b"From a@example.org Tue Jan  2 09:30:00 2024\nSubject: x\n\n"
    path = write("a.mbox", b"".join(opening + body for body in (b"one\n", b"\xe9\n", b"two\n")))
    changes = empty.index(path, learn=False)
    assert (changes.added, changes.skipped) == (2, 1)
    assert "a.mbox, message 2 is not utf-8 text" in changes.problems[0]


def test_messages_keep_their_ids_when_a_mailbox_changes(tmp_path, read):
    box = mailbox.mbox(tmp_path / "Inbox")
    first = box.add(message("one", "x"))
    box.add(message("two", "hello\nFrom here on"))
    box.flush()
    before = read(tmp_path / "Inbox")
    box.remove(first)
    box.close()
    assert [d.text for d in before] == ["x", "hello\nFrom here on"]
    assert read(tmp_path / "Inbox") == before[1:]


def test_trec_dialects(write, read):
    source = (
        "<DOC>\n<DOCNO> A-1 </DOCNO><FILEID>no</FILEID><HEADLINE><P>R&amp;D</P></HEADLINE>\n"
        "<TEXT>\n1 < 2\n</TEXT></DOC>\n<DOC id='b'>\nbare\n</DOC>\n"
        "<DOC><DOCNO>c</DOCNO><DOCHDR>http</DOCHDR><title>T</title><p>web</DOC>\n"
    )
    assert read(write("ap890101", source)) == [
        Document("A-1", "1 < 2", "R&D"), Document("b", "bare"), Document("c", "web", "T"),
    ]  # fmt: skip
    with pytest.raises(InputError, match="line 10: this <DOC> is never closed"):
        read(write("a.txt", source + "<DOC><DOCNO>d</DOCNO>"))
