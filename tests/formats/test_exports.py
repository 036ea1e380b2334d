"""What people export from reference managers, mail programs, calendars and the like."""

import base64
import json
import struct
import subprocess
from email.message import EmailMessage

import pytest

from gistdex.errors import InputError

# Lists of references

LIBRARIES = {
    "a.ris": """Provider: a database\n\n1.\nTY  - JOUR\nT1  - Gasket wear in Malmö\nA1  - Pérez, Ana
A1  - Holm, Ida\nY1  - 2019/03//\nN2  - Seals harden by 50%\nbelow freezing.\nKW  - rubber\ncold
JF  - Pump Letters\nJA  - Pump Lett\nDO  - https://doi.org/10.1000/a_b\nZZ  - odd\nER  -\n\n2.
TY  - BOOK\nTI  - Fans\n""",
    "a.nbib": """\nPMID- 1\nDP  - 2019 Mar\nTI  - Gasket wear\n      in Malmö\nLID - S01 [pii]
LID - 10.1000/a_b [doi]\nAB  - Seals harden by 50% \n      below freezing.\nFAU - Pérez, Ana
AU  - Perez A\nFAU - Holm, Ida\nAU  - Holm I\nJT  - Pump Letters\nMH  - *rubber\nOT  - cold\n
PMID- 2\nTI  - Fans\n""",
    "a.ciw": """FN Web of Science\nVR 1.0\nPT J\nAU Perez, A\n   Holm, I\nAF Pérez, Ana
   Holm, Ida
TI Gasket wear\n   in Malmö\nSO Pump Letters\nDE rubber; cold
AB Seals harden by 50% below freezing.
PY 2019\nDI 10.1000/a_b\nER\n\nPT B\nTI Fans\nER\n\nEF""",
    "a.enw": """%0 Journal Article\n%T Gasket wear in Malmö\n%A Pérez, Ana\n%A Holm, Ida\n%D 2019
%J Pump Letters\n%K rubber\ncold\n%X Seals harden by 50% below freezing.\n%R 10.1000/a_b\n
%0 Book\n%T Fans\n""",
    "a.bib": r"""% Saved by a program
@Article{first, journal = {none}, year = 1}
@string{pl = "Pump"}
@Article{first,
  Title = "{G}asket \texttt{wear} in Malm{\"o}",
  author = {P{\'e}rez, Ana and
            Holm, Ida},
  % note = {an old one},
  journaltitle = PL # { Letters}, date = {2019-03}, doi = {10.1000/a_b},
  abstract = {Seals harden by 50% below \emph{freezing}.}, keywords = {rubber, cold},
}
@comment{jabref-meta: databaseType:bibtex;}
@book(second, title = {Fans})
""",
}
SAVINGS = {
    "clean": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "padded": lambda text: text.replace("\n", " \n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "cp1252": lambda text: text.encode("cp1252"),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", LIBRARIES)
def test_each_reference_is_a_document_with_the_same_fields(write, read, name, saving):
    content = SAVINGS[saving](LIBRARIES[name])
    *_, first, second = found = read(write(name, content), encoding="cp1252")
    assert (first.title, first.text) == (
        "Gasket wear in Malmö",
        "Seals harden by 50% below freezing.",
    )
    assert first.fields.items() >= {
        "authors": ["Pérez, Ana", "Holm, Ida"], "year": 2019, "journal": "Pump Letters",
        "keywords": ["rubber", "cold"], "doi": "10.1000/a_b",
    }.items()  # fmt: skip
    assert second.title == "Fans" and len({one.id for one in found}) == len(found)
    as_text = read(write("saved.txt", content), encoding="cp1252")
    assert [one.title for one in as_text][-2:] == [first.title, "Fans"]


def test_a_reference_keeps_its_id_and_label_as_its_library_changes(write, empty):
    entries = [f"TY  - JOUR\nTI  - Paper {n}\nER  - \n" for n in range(1_000)]
    assert empty.index(write("a.ris", "".join(entries)), learn=False).added == 1_000
    (hit,) = empty.search("777", mode="keyword", where="title = 'Paper 777'")
    empty.label({hit.id: "read"})
    changes = empty.index(write("a.ris", "".join(reversed(entries[1:]))), learn=False)
    assert (changes.unchanged, changes.set_aside, empty.get(hit.id).labels) == (999, 1, ("read",))


def test_a_broken_entry_is_reported_by_its_line_and_the_others_are_read(write, empty):
    path = write("in/a.bib", "@misc{a, title={A}}\n@misc{b, title={B}\n@misc{c, title={C}}")
    changes = empty.index(path.parent, learn=False)
    assert [one.id for one in empty.export()] == ["in/a.bib#a", "in/a.bib#c"]
    assert "a.bib, line 2" in changes.problems[0]


def test_a_list_that_has_been_through_a_word_processor_is_read(write, read):
    source = LIBRARIES["a.ris"].replace("T1  - ", "T1  – ").replace("N2  - ", "N2\xa0\xa0-\xa0")
    assert read(write("a.ris", source)) == read(write("a.ris", LIBRARIES["a.ris"]))


def test_abbreviations_that_expand_without_end_are_refused(write, read):
    doubling = "".join(f"@string{{s{n + 1} = s{n} # s{n}}}\n" for n in range(60))
    with pytest.raises(InputError, match="expands past the limit"):
        read(write("a.bib", doubling))


def test_a_note_that_quotes_a_reference_is_one_document(write, read):
    text = "How to export. " * 9 + "\nTY  - JOUR\nTI  - Fans\nER  - \n"
    assert [one.text for one in read(write("a.txt", text))] == [text.strip()]


def test_tex_accents_are_letters_and_the_rest_is_as_written(write, read):
    source = r"Pr\"ufung, \emph{\'el\`eve}, Stra\ss e, Fran\c{c}ois, {\O}re, na\"{\i}ve \\o \item"
    expected = r"Prüfung, \emph{élève}, Straße, François, Øre, naïve \\o \item"
    assert read(write("a.tex", source))[0].text == expected


# Mail


def mail(*headers, body="VGhlIHBvbnRvb24="):
    usual = ["From: ida@harbour.example", "Subject: Mooring", "Content-Transfer-Encoding: base64"]
    return "\n".join([*headers, *usual, "", body, ""])


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("cur/1710406800.M1P2.mail.example.org:2,S", "X-Spam: no"),
        ("new/1710406800.M1P2.example.md", "MIME-Version: 1.0"),
        (".Sent/cur/1710406800.M1P2.host", "Bcc: ben@harbour.example"),
        ("inbox/17", "DKIM-Signature: a" + "\n\tb" * 2_000 + "\nTo: ben@harbour.example"),
        ("inbox/17.", "Date: Thu, 14 Mar 2024 09:00:00 +0000"),
    ],
    ids=range(5),
)
def test_mail_is_known_whatever_its_name_and_first_header(write, read, tmp_path, name, header):
    write(f"box/{name}", mail(header))
    write("box/dovecot-uidlist", "3 V1 N2")
    assert [(one.title, one.text) for one in read(tmp_path / "box")] == [("Mooring", "The pontoon")]


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("suffix", ["eml", "emlx", "mbox"])
def test_mail_has_its_date_and_labels_however_it_was_saved(write, read, saving, suffix):
    labels = 'X-Gmail-Labels: Inbox,"Boats, old",=?utf-8?q?B=C3=BCro?='
    source = f"Date: 2024-03-14T09:00:00+01:00\n{labels}\nContent-Type: text/plain; charset=latin1"
    source += "\n\nCafé\n"
    source = {
        "eml": source,
        "emlx": f"{len(source)}   \n{source}<?xml version='1.0'?>\n<plist><dict/></plist>\n",
        "mbox": f"From 1@xxx Thu Mar 14 09:00:00 +0000 2024\n{source}",
    }[suffix]
    (one,) = read(write(f"a.{suffix}", SAVINGS[saving](source)))
    assert (one.text, one.fields["date"]) == ("Café", "2024-03-14T09:00:00+01:00")
    assert one.fields["tags"] == ["Inbox", "Boats, old", "Büro"]


@pytest.mark.parametrize("saving", SAVINGS)
def test_an_encoded_body_is_decoded_however_it_was_saved(write, read, saving):
    printable = "Content-Transfer-Encoding: quoted-printable\n\nThe pon=\ntoon\n"
    for source in mail(), printable:
        assert read(write("a.eml", SAVINGS[saving](source)))[0].text == "The pontoon"


def winmail(body, name, content):
    def attribute(level, tag, data):
        checksum = struct.pack("<H", sum(data) & 0xFFFF)
        return struct.pack("<BII", level, tag, len(data)) + data + checksum

    return b"".join(
        [
            b"\x78\x9f\x3e\x22\x01\x00",
            attribute(1, 0x69007, struct.pack("<II", 1252, 0)),
            attribute(1, 0x2800C, body.encode("cp1252") + b"\0"),
            attribute(2, 0x69002, bytes(14)),
            attribute(2, 0x18010, name.encode("cp1252") + b"\0"),
            attribute(2, 0x6800F, content),
        ]
    )


def test_winmail_gives_its_body_and_its_files(write, read):
    message, content = EmailMessage(), winmail("Grüße", "Prüfung.txt", b"skylight")
    message.add_attachment(content, "application", "octet-stream", filename="ATT0001.dat")
    for path in write("a.eml", bytes(message)), write("winmail.dat", content):
        shown, attached = read(path)
        assert (shown.text, shown.fields["attachments"]) == ("Grüße", ["Prüfung.txt"])
        assert (attached.id, attached.text) == (f"{path.name}/Prüfung.txt", "skylight")


@pytest.mark.parametrize("options", [[], ["-nodetach"], ["-nodetach", "-stream"]], ids=str)
def test_a_signed_message_gives_what_was_signed(write, read, tmp_path, options):
    def openssl(*arguments):
        subprocess.run(["openssl", *arguments], cwd=tmp_path, check=True, capture_output=True)

    inner = EmailMessage()
    inner.set_content("The deposit")
    inner.add_attachment("three months", filename="terms.txt")
    write("inner", bytes(inner))
    key = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key"
    openssl("req", "-x509", *key, "-subj", "/CN=a", "-out", "certificate")
    signer = "-signer", "certificate", "-inkey", "key"
    openssl("smime", "-sign", *options, *signer, "-in", "inner", "-out", "a.eml")
    assert [one.text for one in read(tmp_path / "a.eml")] == ["The deposit", "three months"]


@pytest.mark.parametrize("name", ["a.mht", "a.doc", "a.xls", "page"])
def test_a_saved_page_is_one_document_without_its_pictures_and_styles(write, read, name):
    page = "<meta charset=cp1252><title>Dépôt</title><h2>Alarm</h2>Turn it off."
    parts = [("text/html", page.encode("cp1252")), ("text/css", b"p {}"), ("image/png", b"x")]
    source = (
        "From: <Saved by Blink>\nMIME-Version: 1.0\nContent-Type: multipart/related; boundary=b\n"
    )
    for kind, content in parts:
        source += f"\n--b\nContent-Type: {kind}\nContent-Transfer-Encoding: base64\n\n"
        source += base64.b64encode(content).decode()
    (one,) = read(write(name, source + "\n--b--\n"))
    assert (one.title, one.text, one.derived["kind"]) == ("Dépôt", "Alarm\n\nTurn it off.", "html")


# Calendars, subtitles and XML


def test_each_event_of_a_calendar_is_a_document(write, read):
    source = """BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:1\nSUMMARY:Walk\\, café
DTSTART;TZID=Europe/Berlin:20240314T090000\nDESCRIPTION:<b>Bring</b> a hel\n met\\nboots
ATTENDEE;CN=Ida:mailto:ida@harbour.example\nCATEGORIES:site,work
BEGIN:VALARM\nDESCRIPTION:Reminder\nEND:VALARM\nEND:VEVENT
BEGIN:VEVENT\nUID:1\nRECURRENCE-ID:20240321T080000Z\nSUMMARY:Moved\nDTSTART:soon\nEND:VEVENT
BEGIN:VTODO\nSUMMARY:Pay\nDUE;VALUE=DATE:20240401\nEND:VTODO\nEND:VCALENDAR\n"""
    folded_within_a_letter = source.encode().replace(b"\xc3\xa9", b"\xc3\r\n \xa9")
    walk, moved, task = read(write("a.ics", folded_within_a_letter))
    assert (walk.title, walk.text) == ("Walk, café", "Bring a helmet\nboots")
    assert walk.fields == {
        "date": "2024-03-14T09:00:00+01:00",
        "attendees": ["Ida <ida@harbour.example>"],
        "tags": ["site", "work"],
    }
    assert (moved.title, task.fields) == ("Moved", {"date": "2024-04-01"}) and moved.id != walk.id
    assert read(write("a.ics", source.replace("EVENT\n", "EVENT \n"))) == [walk, moved, task]
    with pytest.raises(InputError, match=r"a\.ics"):
        read(write("a.ics", source[:100]))


SUBTITLES = {
    "a.srt": """1\n00:00:01,000 --> 00:00:03,000\n{\\an8}Ida: <i>move</i> the\nspare\n
2\n00:00:03,000 --> 00:00:05,000\nfan & pump.\n\n3\n00:02:05,000 --> 00:02:06,000\n1984\n""",
    "a.vtt": """WEBVTT\n\nNOTE unseen\n\nintro\n00:01.000 --> 00:03.000 align:start\n\x20
<v Ida>move<00:02.000><c> the</c>\nspare\n\nNOTE unseen\n\nsecond\n00:03.000 --> 00:05.000
spare\nfan &amp; pump.\n\n02:05.000 --> 02:06.000\n1984\n""",
    "a.sbv": """0:00:01.000,0:00:03.000\nIda: move the\nspare\n\n0:00:03.000,0:00:05.000
fan & pump.\n\n0:02:05.000,0:02:06.000\n1984\n""",
    "a.ass": """[Script Info]\nScriptType: v4.00+\n\n[V4+ Styles]\n\n[Events]
Dialogue: 0,0:00:01.00,0:00:03.00,Default,,0,0,0,,Ida: {\\i1}move{\\i0} the\\Nspare
Comment: 0,0:00:01.00,0:00:03.00,Default,,0,0,0,,unseen
Dialogue: 0,0:00:03.00,0:00:05.00,Default,,0,0,0,,fan & pump.
Dialogue: 0,0:02:05.00,0:02:06.00,Default,,0,0,0,,1984\n""",
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", SUBTITLES)
def test_subtitles_are_running_text_that_knows_its_time(write, read, name, saving):
    (one,) = read(write(name, SAVINGS[saving](SUBTITLES[name])))
    assert " ".join(one.text.split()) == "Ida: move the spare fan & pump. 1984"
    _, heading, _, anchor = one.locate(one.text.index("1984"))
    assert (heading, anchor) == (("0:02:05",), "t=125")


def test_xml_gives_its_words_on_their_lines(write, read):
    source = """\n<?xml version="1.0" encoding="windows-1252"?>\n<rss xmlns="http://a.example">
<a>H<sub>2</sub>O</a><b2>cr&egrave;che&#x21; €</b2>\n<!-- unseen -->\n<sms body="lentils"/>
<d>\n<![CDATA[<p>Tom &amp; co</p>]]></d></rss>"""
    (one,) = read(write("a.xml", source.encode("cp1252")))
    assert one.text.split() == ["H2O", "crèche!", "€", "lentils", "Tom", "&", "co"]
    assert [one.locate(one.text.index(word)).line for word in ("H2O", "lentils", "Tom")] == [
        4,
        6,
        8,
    ]


def test_xml_reads_no_other_file_and_does_not_explode(write, read):
    other = write("other.txt", "hidden")
    source = f'<!DOCTYPE a [<!ENTITY x SYSTEM "{other.as_uri()}">]><a>one &x;</a>'
    assert read(write("a.xml", source))[0].text == "one"
    levels = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    source = f'<!DOCTYPE a [<!ENTITY e0 "{"x" * 1000}">{levels}]><a>&e10;</a>'
    assert read(write("b.xml", source))[0].text == source


def test_xml_in_a_repository_keeps_its_tags(write, read):
    path = write("app/pom.xml", "<artifactId>gson</artifactId>")
    assert read(path.parent)[0].text == path.read_text()


# Notes and records


@pytest.mark.parametrize(
    ("source", "tags"),
    [
        (
            "#garden and #to/do, #Küche. Not a#b, #1, #ff0000 or \\#this",
            ["garden", "to/do", "Küche"],
        ),
        ("---\ntags: home, garden\n---\n- #garden #2nd", ["home", "garden", "2nd"]),
        ("# Title\n`#code` [#link](#a)\n```\n#include\n```\n\n    #define", None),
    ],
)
def test_tags_in_markdown_join_those_of_its_front_matter(write, read, source, tags):
    assert read(write("a.md", source))[0].fields.get("tags") == tags


def test_records_are_not_replaced_by_what_the_first_one_holds(write, empty):
    records = [{"files": [{"id": 1, "text": "a picture"}]}, {"text": "the crane"}]
    changes = empty.index(write("in/a.json", json.dumps(records)).parent, learn=False)
    assert [one.text for one in empty.export()] == ["the crane"]
    assert "a.json, record 1" in changes.problems[0]


@pytest.mark.parametrize("name", ["Abstract Note", "Card Description", "full_text"])
def test_the_one_column_that_is_named_like_a_text_is_the_text(write, read, name):
    (one,) = read(write("a.csv", f"Content Type,{name}\nbook,the crane"))
    assert (one.text, one.fields) == ("the crane", {"Content Type": "book"})
    with pytest.raises(InputError, match="name one with --text"):
        read(write("a.csv", f"Alt Text,{name}\nbook,the crane"))


def test_a_record_with_a_title_may_lack_the_text_that_others_have(write, read):
    records = [{"id": "a", "title": "Fans"}, {"id": "b", "title": "Seals", "abstract": "They leak"}]
    found = read(write("a.json", json.dumps(records)))
    assert [(one.title, one.text) for one in found] == [("Fans", ""), ("Seals", "They leak")]


def test_a_json_file_has_its_letters_and_keeps_its_lines(write, read):
    (one,) = read(write("a.json", json.dumps({"note": "Café\nrice 😀 C:\\new"}, indent=0)))
    assert one.text == '{\n"note": "Café rice 😀 C:\\\\new"\n}'


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("<p>The cr&egrave;che</p>", "The crèche"),
        ("The cr&egrave;che &amp; a?b&copy=1", "The crèche & a?b&copy=1"),
        ("<p>&amp;lt;</p>", "&lt;"),
        ("Write &nbsp; in a <td>", "Write &nbsp; in a <td>"),
    ],
)
def test_html_in_a_record_is_read_as_shown_and_its_id_stays(write, read, empty, given, shown):
    path = write("a.jsonl", json.dumps({"text": given}))
    (one,), (literal,) = read(path), read(path, literal=True)
    assert (one.text, literal.text, one.id) == (shown, given, literal.id)
    empty.add([{"id": "a", "text": given}])
    assert empty.get("a").text == given


@pytest.mark.parametrize("encoding", ["cp1252", "shift_jis", "utf-16-le", "iso2022_jp"])
def test_an_encoding_is_only_for_the_files_that_are_not_utf8(write, read, tmp_path, encoding):
    word = "café" if encoding == "cp1252" else "会議"
    write("in/1.txt", word)
    write("in/2.txt", f"a {word}".encode(encoding))
    write("in/3.html", "<meta charset=koi8-r>да".encode("koi8-r"))
    write("in/4.eml", f"Subject: a\n\n{word}")
    texts = [one.text for one in read(tmp_path / "in", encoding=encoding)]
    assert texts == [word, f"a {word}", "да", word]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("before", [3, 65_534, 65_535, 65_536, 131_071, 200_000])
@pytest.mark.parametrize("after", ["", " olé"])
def test_the_first_accent_may_come_anywhere(write, read, encoding, before, after):
    text = "a" * before + "é" + after
    assert read(write("a.txt", text.encode(encoding)), encoding="cp1252")[0].text == text
