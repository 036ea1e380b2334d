"""Finding an installed font that can write a map's words.

Pillow's built-in font has 110 characters, and lacks even é and ü. matplotlib's font manager is a
10 MB download, and chooses by a family's name, not by the letters that it has.
"""

from collections.abc import Iterator
from contextlib import suppress

from PIL import ImageFont

from gistdex._util.progress import notices

Font = ImageFont.FreeTypeFont

# Regular and bold files that Linux, macOS or Windows may have. Pillow knows where to look.
_FAMILIES = [
    ("Inter-Regular.otf", "Inter-SemiBold.otf"),
    ("segoeui.ttf", "seguisb.ttf"),
    ("Arial.ttf", "Arial Bold.ttf"),
    ("LiberationSans-Regular.ttf", "LiberationSans-Bold.ttf"),
    ("NotoSans-Regular.ttf", "NotoSans-Bold.ttf"),
    ("DejaVuSans.ttf", "DejaVuSans-Bold.ttf"),
    ("NotoSansCJK-Regular.ttc", "NotoSansCJK-Bold.ttc"),
    ("wqy-microhei.ttc", "wqy-microhei.ttc"),
    ("msyh.ttc", "msyhbd.ttc"),
    ("Arial Unicode.ttf", "Arial Unicode.ttf"),
    ("FreeSerif.ttf", "FreeSerif.ttf"),
]
_SIZE = 16
_NO_CHARACTER = "\U0010fffd"


def fonts_for(text: str) -> tuple[Font, Font]:
    """The regular and bold fonts of the installed family that lacks the least of the text."""
    characters = set("".join(text.split()))

    def lacking(family: tuple[Font, Font]) -> int:
        box = bytes(family[0].getmask(_NO_CHARACTER))
        return sum(bytes(family[0].getmask(character)) == box for character in characters)

    family = min(_installed(), key=lacking)
    if lacking(family):
        notices.warning(
            "no font here has all of the map's letters: install Noto Sans for its script, "
            "or write the map as .html"
        )
    return family


def _installed() -> Iterator[tuple[Font, Font]]:
    for regular, bold in _FAMILIES:
        with suppress(OSError):
            yield ImageFont.truetype(regular, _SIZE), ImageFont.truetype(bold, _SIZE)
    own = ImageFont.load_default(_SIZE)
    if isinstance(own, Font):
        yield own, own
