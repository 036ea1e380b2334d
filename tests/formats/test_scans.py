"""Scans and pictures: found by name, counted, and read by Tesseract if that is asked for."""

from pathlib import Path

import pypdf
import pytest
from PIL import Image, ImageDraw, ImageFont

from gistdex.errors import MissingExtraError

TYPED = Path(__file__).parent / "inputs/files/pdf-hyphen.pdf"


def page(text):
    image = Image.new("L", (500, 100), "white")
    ImageDraw.Draw(image).text((20, 30), text, font=ImageFont.load_default(32))
    return image


@pytest.fixture
def papers(tmp_path):
    (folder := tmp_path / "papers").mkdir()
    page("The boiler was replaced").save(folder / "lease.pdf", resolution=200)
    page("Three spare gaskets").save(folder / "receipt.jpg")
    mixed = pypdf.PdfWriter(clone_from=TYPED)
    page("Signed at the harbour").save(scan := tmp_path / "scan.pdf", resolution=200)
    mixed.append(scan)
    mixed.pages[1].merge_page(pypdf.PdfReader(TYPED).pages[0])  # A stamp, off the picture.
    mixed.write(folder / "mixed.pdf")
    return folder


def found(index, query):
    return [hit.citation for hit in index.search(query, mode="keyword", alter=False)]


def test_they_are_found_by_name_and_counted_in_every_sync(papers, empty):
    for _ in range(2):
        changes = empty.index(papers, learn=False)
        assert (changes.problems, changes.without_text) == ([], {"pages": 2, "pictures": 1})
    assert f"{papers / 'mixed.pdf'}, page 2" in dict(changes.passed_over)
    assert found(empty, "lease")[0].startswith("papers/lease.pdf")
    assert found(empty, "receipt") == ["papers/receipt.jpg"]


def test_ocr_reads_them_once_and_is_remembered(papers, empty, monkeypatch):
    empty.index(papers, learn=False)
    changes = empty.index(papers, ocr=True, learn=False)
    assert (changes.replaced, changes.without_text) == (3, {"pages": 0, "pictures": 0})
    assert found(empty, "harbour") == ["papers/mixed.pdf, page 2"]
    assert found(empty, "gaskets") == ["papers/receipt.jpg"]
    page("one").save(papers / "fax.tif", save_all=True, append_images=[page("The second page")])
    assert empty.index(learn=False).added == 1
    assert found(empty, "second") == ["papers/fax.tif, page 2"]

    monkeypatch.setenv("PATH", "")
    (papers / "lease.pdf").touch()
    changes = empty.index(learn=False)
    assert (changes.unchanged, changes.problems) == (4, [])


def test_ocr_without_tesseract_says_how_to_install_it(papers, empty, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(MissingExtraError, match="apt install tesseract-ocr"):
        empty.index(papers, ocr=True, learn=False)


def test_the_command_counts_them_and_shows_the_option(papers, gistdex, tmp_path):
    path = tmp_path / "a.gdx"
    summary = gistdex(
        "index", path, papers, "--no-learn", "--no-ocr", "--encoding", "cp1252"
    ).stdout
    assert summary.startswith("3 added; no text in 2 pages and 1 picture")
    assert "--encoding cp1252 --no-ocr" in gistdex("sources", path).stdout
