"""Pictures, and reading the text in them with the program Tesseract."""

import io
import os
import shutil
import subprocess
from collections.abc import Iterator
from functools import cache
from typing import Any

from gistdex.document import PAGE_BREAK
from gistdex.errors import MissingExtraError
from gistdex.formats.documents.common import MINOR, BlankPage, Blocks, Found, file_document
from gistdex.formats.opening import InputFile

_MOST_LANGUAGES = 4
"""Each one slows Tesseract down, and some systems install over a hundred."""
_SECONDS_FOR_A_PAGE = 600


def read_picture(file: InputFile, id: str, ocr: bool = False) -> Iterator[Found]:
    """A picture's document. Without `ocr` it is not opened, and is found by its name alone."""
    pages = [""]
    if ocr and file.suffix not in (".heic", ".heif"):  # Pillow has no decoder for these.
        from PIL import Image, ImageOps, ImageSequence

        with Image.open(file.seekable()) as image:
            # A TIFF's frames are pages. Those of other formats are an animation.
            frames = ImageSequence.Iterator(image) if image.format == "TIFF" else [image]
            pages = [recognised(ImageOps.exif_transpose(frame)) for frame in frames]
    blocks = Blocks()
    for page in pages:
        blocks.begin(MINOR)
        blocks.write(page + PAGE_BREAK * (len(pages) > 1))
    yield file_document(id, blocks.text, "", blocks.headings)
    yield from (BlankPage(number) for number, page in enumerate(pages, 1) if not page)


def recognised(image: Any) -> str:
    """The text in an image of Pillow's."""
    if image.mode not in ("1", "L", "RGB"):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.save(content := io.BytesIO(), "PNG", compress_level=1)
    # Mode 1 first turns a page that was scanned sideways or upside down.
    text = _tesseract("-", "-", "-l", _languages(), "--psm", "1", content=content.getvalue())
    return text.replace(PAGE_BREAK, "\n").strip()


def require_tesseract() -> str:
    if not (program := shutil.which("tesseract")):
        raise MissingExtraError(
            "--ocr needs the program Tesseract: install it with apt install tesseract-ocr, "
            "brew install tesseract or winget install UB-Mannheim.TesseractOCR, or pass --no-ocr"
        )
    return program


def _languages() -> str:
    return os.environ.get("GISTDEX_OCR_LANGUAGES") or _installed_languages()


@cache
def _installed_languages() -> str:
    names = [name for name in _tesseract("--list-langs").splitlines()[1:] if name != "osd"]
    return "+".join(names) if 0 < len(names) <= _MOST_LANGUAGES else "eng"


def _tesseract(*arguments: str, content: bytes = b"") -> str:
    done = subprocess.run(
        [require_tesseract(), *arguments],
        input=content,
        capture_output=True,
        timeout=_SECONDS_FOR_A_PAGE,
        env=os.environ | {"OMP_THREAD_LIMIT": "1"},  # Files are read in parallel already.
    )
    if done.returncode:
        raise ValueError(f"Tesseract says: {done.stderr.decode(errors='replace')}")
    return done.stdout.decode(errors="replace")
