"""Spellings that a reader takes for the same word are made the same string."""

import unicodedata

from gistdex._util.patterns import lazy_regex

_INVISIBLE = lazy_regex(r"\p{Cf}")
# In other scripts a combining mark is a vowel or a tone, and part of the word.
_ACCENTS = lazy_regex(r"(?<=[\p{Latin}\p{Greek}\p{Arabic}\p{Hebrew}е])\p{Mn}+|\u0301|\u0640")
_UNDECOMPOSED = str.maketrans(
    {"ı": "i", "ł": "l", "ø": "o", "đ": "d", "ħ": "h", "æ": "ae", "œ": "oe"}
)
_OTHER_DIGIT = lazy_regex(r"[^\D0-9]")
_TURKISH_CAPITALS = str.maketrans({"I": "ı", "İ": "i"})


def fold_case(word: str, *, turkish: bool = False) -> str:
    if word.isascii() and not turkish:
        return word.lower()
    word = unicodedata.normalize("NFKC", _INVISIBLE.sub("", word))
    return (word.translate(_TURKISH_CAPITALS) if turkish else word).casefold()


def fold_accents(word: str) -> str:
    if word.isascii():
        return word
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", word))
    return unicodedata.normalize("NFC", bare).translate(_UNDECOMPOSED)


def fold_digits(word: str) -> str:
    """The digits of any script become 0 to 9."""
    if word.isascii() or word.isalpha():
        return word
    return _OTHER_DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0], 0)), word)


def canonical_forms(text: str) -> set[str]:
    """The text, and its look-alikes with each accented letter as one character and as two."""
    return {text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)}
