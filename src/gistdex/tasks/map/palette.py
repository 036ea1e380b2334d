"""Colours that show on white and on black, given out so that neighbours differ."""

import numpy as np

GREY = "#a9afb8"
_PALETTE = [
    "#2f6fde", "#ee7c1b", "#1fa45c", "#dd3448", "#8e52d9", "#12aec2", "#e8559f", "#c4a200",
    "#8a5a3b", "#79b829", "#4f4fa8", "#0b7f7a", "#b0267a", "#f2967f", "#6aa9f0", "#5b7a22",
    "#c98be6", "#b5470f", "#4fcba4", "#56708c", "#f0b740", "#97233a", "#1b6191", "#b89468",
    "#d13bd1", "#8f8fe0", "#2a7a3f", "#c0708a", "#a5ad4c", "#6f3a86",
]  # fmt: skip


def rgb(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour[1:]))


def colours_by_number(numbers: list[int]) -> list[str]:
    """Colours for the first labels. Each goes by its label's number, which does not change."""
    wanted = numbers[: len(_PALETTE)]
    spare = (colour for number, colour in enumerate(_PALETTE, 1) if number not in wanted)
    return [_PALETTE[number - 1] if number <= len(_PALETTE) else next(spare) for number in wanted]


def colours_by_place(points: np.ndarray, group: np.ndarray) -> list[str]:
    """Colours for the first groups, unlike their neighbours'. Groups are numbered from 0."""
    count = min(int(group.max()) + 1, len(_PALETTE))
    centres = np.array([np.median(points[group == g], axis=0) for g in range(count)])
    channels = np.array([rgb(colour) for colour in _PALETTE[:count]])
    free, given = list(range(count)), list[int]()
    for g in range(count):
        nearness = 1 / (0.003 + ((centres[:g] - centres[g]) ** 2).sum(axis=1))
        likeness = 1 / (100 + ((channels[free, None] - channels[given]) ** 2).sum(axis=2))
        given.append(free.pop(int((likeness @ nearness).argmin())))
    return [_PALETTE[place] for place in given]
