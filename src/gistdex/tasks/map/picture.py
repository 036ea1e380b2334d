"""A map as a picture for a slide."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from gistdex._util.progress import notices
from gistdex.tasks.map.palette import GREY, rgb

if TYPE_CHECKING:
    from gistdex.tasks.map.map import Map

# It is drawn at twice its size and then shrunk, since Pillow's shapes have no smooth edges.
_OVERSIZE = 2
_WIDTH, _HEIGHT, _MARGIN, _SIDE = 4800, 3000, 130, 1200
_PAPER, _INK, _MUTED = "#ffffff", "#191d24", "#69727f"
_MOST_POINTS = 200_000
_LINE, _HALO = 76, 8

Box = tuple[float, float, float, float]
Font = ImageFont.FreeTypeFont
Pen = ImageDraw.ImageDraw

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


def picture(drawn: "Map", title: str) -> Image.Image:
    by_label = drawn.colour == "label"
    names = drawn.labels if by_label else [region.name for region in drawn.regions]
    group = drawn.label if by_label else drawn.region
    shown = names[: len(drawn.colours)]
    regular, bold = fonts_for(" ".join([title, *shown, *(r.name for r in drawn.regions)]))
    image = Image.new("RGB", (_WIDTH, _HEIGHT), _PAPER)
    pen = ImageDraw.Draw(image, "RGBA")

    room = np.array([_WIDTH - _SIDE - 4 * _MARGIN, _HEIGHT - 2 * _MARGIN])
    extent = drawn.points.max(axis=0)
    scale = (room / np.maximum(extent, 1e-3)).min()
    corner = np.array([_SIDE + 2.5 * _MARGIN, _MARGIN]) + (room - scale * extent) / 2
    _draw_points(pen, corner + scale * drawn.points, group, drawn.colours)

    taken: list[Box] = []
    fonts = bold.font_variant(size=56), regular.font_variant(size=45)
    for region in drawn.regions:
        _write_name(pen, region.name, corner + scale * np.array([region.x, region.y]), fonts, taken)

    heading = bold.font_variant(size=92)
    pen.text((_MARGIN, _MARGIN), _cut(title, heading, 2 * _SIDE), _INK, heading)
    font = regular.font_variant(size=46)
    about = f"{len(drawn.ids):,} documents"
    if by_label and drawn.predicted.any():
        about += f", {drawn.predicted.sum():,} with predicted labels"
    pen.text((_MARGIN, _MARGIN + 130), about, _MUTED, font)
    entries = list(zip(shown, drawn.colours, np.bincount(group[group >= 0]), strict=False))
    if others := len(group) - sum(count for _, _, count in entries):
        entries.append(("others", GREY, others))
    _write_legend(pen, entries, font)
    return image.reduce(_OVERSIZE)


def _draw_points(pen: Pen, points: np.ndarray, group: np.ndarray, colours: list[str]) -> None:
    order = np.random.default_rng(0).permutation(len(points))[:_MOST_POINTS]
    radius = float(np.clip(330 / len(order) ** 0.39, 3, 26))
    inks = [(*rgb(colour), 190) for colour in (*colours, GREY)]
    group = np.where(group < len(colours), group, -1)
    order = order[np.argsort(group[order] >= 0, kind="stable")]
    for (x, y), own in zip(points[order].tolist(), group[order].tolist(), strict=True):
        pen.ellipse((x - radius, y - radius, x + radius, y + radius), inks[own])


def _write_name(
    pen: Pen, name: str, middle: np.ndarray, fonts: tuple[Font, Font], taken: list[Box]
) -> None:
    """Write a region's first word over the rest, a little aside if another name is in the way."""
    bold, regular = fonts
    first, _, rest = name.partition(", ")
    first, rest = _cut(first, bold, 700), _cut(rest, regular, 700)
    half = max(bold.getlength(first), regular.getlength(rest)) / 2 + 20
    for across, down in ((0, 0), (0, -70), (0, 70), (-140, 0), (140, 0), (0, -140), (0, 140)):
        x = min(max(middle[0] + across, _MARGIN + _SIDE + half), _WIDTH - half - 20)
        y = middle[1] + down
        box = x - half, y - 66, x + half, y + (62 if rest else 8)
        if not any(a < box[2] and box[0] < c and b < box[3] and box[1] < d for a, b, c, d in taken):
            taken.append(box)
            # A halo hides fewer points than a box would.
            for text, font, base in ((rest, regular, y + 43), (first, bold, y - 10)):
                pen.text((x, base), text, _INK, font, "ms", stroke_width=_HALO, stroke_fill=_PAPER)
            return


def _write_legend(pen: Pen, entries: list[tuple[str, str, int]], font: Font) -> None:
    for line, (name, colour, count) in enumerate(entries):
        y = _MARGIN + 330 + line * _LINE
        pen.ellipse((_MARGIN, y - 19, _MARGIN + 38, y + 19), colour)
        pen.text((_MARGIN + 66, y), _cut(name, font, _SIDE - 350), _INK, font, "lm")
        pen.text((_SIDE, y), f"{count:,}", _MUTED, font, "rm")


def _cut(text: str, font: Font, width: int) -> str:
    text = " ".join(text.split())[:200]
    if font.getlength(text) <= width:
        return text
    while font.getlength(text + "…") > width:
        text = text[:-1]
    return text + "…"


def fonts_for(text: str) -> tuple[Font, Font]:
    """The regular and bold fonts of the installed family that lacks the least of the text.

    Pillow's own font lacks even é, and matplotlib's font manager does not choose by letters.
    """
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
