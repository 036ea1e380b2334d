"""Words inside words, for the languages that write a compound as one: Strom in Stromrechnung."""

from collections.abc import Iterator

from gistdex.text.folding import fold_accents
from gistdex.text.words import Language, Word

LANGUAGES = {
    "danish", "dutch", "esperanto", "estonian", "finnish", "german", "hungarian", "norwegian",
    "swedish",
}  # fmt: skip
SHORTEST_PART = 3

_LINKS = ("", "s", "e", "n", "en", "es", "er")
# A part as long as these is seldom inside another word by chance: at an end, and in the middle.
_TELLING_AT_AN_END, _TELLING_ANYWHERE = 5, 7
_ANY_FIRST_PART = "lomalom"


def mark_of(word: Word, language: Language) -> str:
    """The letters that the stem of every compound with this word contains.

    Stemmers cut more from a long word, so a word can lose more as the end of a compound.
    """
    as_ending = language.stem(_ANY_FIRST_PART + word.text).removeprefix(_ANY_FIRST_PART)
    is_cut_more = len(as_ending) >= SHORTEST_PART and word.stem.startswith(as_ending)
    return as_ending if is_cut_more else word.stem


def rest_of(compound: str, word: Word, language: Language) -> str | None:
    """What the compound has beside the word. None if it lacks the word, and "" if it surely has it.

    Any other answer has to be a word too, if the compound is to count.
    """
    bare, size = fold_accents(compound), len(word.stem)
    is_telling = len(word.text) >= _TELLING_AT_AN_END
    whole = fold_accents(word.text)
    for at in range(SHORTEST_PART, len(bare) - SHORTEST_PART + 1):
        if bare[at] == whole[0] and language.stem(bare[at:]) == word.stem:
            return "" if is_telling else bare[:at]
    for start in (whole, word.stem):
        if bare.startswith(start) and len(language.stem(bare)) - len(start) >= SHORTEST_PART:
            return "" if is_telling and start == whole else bare[len(start) :]
    return "" if size >= _TELLING_ANYWHERE and word.stem in bare[SHORTEST_PART:] else None


def unlinked(part: str) -> Iterator[str]:
    """The part without each letter that may link it to the one before, or to the one after."""
    for link in _LINKS:
        if len(part) - len(link) >= SHORTEST_PART:
            yield from {part.removeprefix(link): 0, part.removesuffix(link): 0}


def halves(word: str) -> Iterator[tuple[str, str]]:
    """The ways to cut a word in two, the most even first."""
    cuts = range(SHORTEST_PART + 1, len(word) - SHORTEST_PART)
    for cut in sorted(cuts, key=lambda cut: abs(2 * cut - len(word))):
        for first in dict.fromkeys(word[:cut].removesuffix(link) for link in _LINKS):
            if len(first) > SHORTEST_PART:
                yield first, word[cut:]
