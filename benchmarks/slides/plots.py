"""The pictures in docs/images."""

from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure
from PIL import Image

IMAGES = Path(__file__).parents[2] / "docs" / "images"
COLOURS = ("#2f6fde", "#ee7c1b", "#1fa45c", "#dd3448", "#8e52d9", "#56708c")
_MOST_MARKED = 6


class Panel(NamedTuple):
    title: str
    x: Sequence[float]
    lines: Mapping[str, Sequence[float]]


def draw_lines(name: str, across: str, up: str, panels: Sequence[Panel]) -> None:
    """A few values of x are marked on a log scale; more make a curve."""
    figure = Figure((5 * len(panels), 3.8), layout="constrained")
    for panel, axes in zip(panels, figure.subplots(1, len(panels), sharey=True), strict=True):
        marked = len(panel.x) <= _MOST_MARKED
        for (label, y), colour in zip(panel.lines.items(), COLOURS, strict=False):
            axes.plot(panel.x, y, "o-" if marked else "-", label=label, color=colour, markersize=4)
        if marked:
            axes.set_xscale("log")
            axes.set_xticks(panel.x, [str(x) for x in panel.x])
            axes.minorticks_off()
        axes.set(title=panel.title, xlabel=across)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        axes.legend(frameon=False)
    figure.axes[0].set_ylabel(up)
    save(figure, name)


def save(figure: Figure, name: str) -> None:
    """With a palette, which makes the file a third of the size."""
    drawn = BytesIO()
    figure.savefig(drawn, dpi=110)
    Image.open(drawn).convert("RGB").quantize(128).save(IMAGES / f"{name}.png", optimize=True)
