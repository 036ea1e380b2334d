"""The languages that gistdex knows: their names, and telling which a text is in."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import Any

from gistdex.errors import UsageError
from gistdex.text.stop_words import stop_words

NO_LANGUAGE = "none"
"""Words are folded, but none is stemmed, and none is a function word."""

SNOWBALL = {
    "ar": "arabic", "hy": "armenian", "eu": "basque", "ca": "catalan", "cs": "czech",
    "da": "danish", "nl": "dutch", "en": "english", "eo": "esperanto", "et": "estonian",
    "fi": "finnish", "fr": "french", "de": "german", "el": "greek", "hi": "hindi",
    "hu": "hungarian", "id": "indonesian", "ga": "irish", "it": "italian", "lt": "lithuanian",
    "ne": "nepali", "no": "norwegian", "fa": "persian", "pl": "polish", "pt": "portuguese",
    "ro": "romanian", "ru": "russian", "sr": "serbian", "st": "sesotho", "es": "spanish",
    "sv": "swedish", "ta": "tamil", "tr": "turkish", "yi": "yiddish",
}  # fmt: skip
UNSPACED = {"zh": "chinese", "ja": "japanese", "ko": "korean", "th": "thai"}
NAMES = SNOWBALL | UNSPACED

SAMPLE = 600
"""How many of a text's first characters tell its language."""

# Below these, a guess is more often wrong than English is.
_FEWEST_LETTERS = 200
_LEAST_CONFIDENCE = 0.9
# What it takes for one text to have a say in a mixture, and for a language to be part of one.
_FEWEST_LETTERS_OF_A_TEXT, _LEAST_SHARE = 30, 0.1
_WORD = re.compile(r"\w+")
# About an eighth of the words of English prose, and no words of other languages.
_ONLY_ENGLISH = {"the", "and", "that", "with", "this", "from", "which", "are", "have", "you"}
_SAME_STEMS = {
    "nb": "no", "nn": "no", "hr": "sr", "bs": "sr", "ms": "id", "wuu": "zh", "yue": "zh",
    "ary": "ar", "arz": "ar",
}  # fmt: skip


def language_named(names: str) -> str:
    """The languages as gistdex names them, from names or ISO 639-1 codes parted by commas."""
    given = (name.strip().lower() for name in names.split(","))
    found = dict.fromkeys(NAMES.get(name, name) for name in given)
    for name in found:
        if name != NO_LANGUAGE and name not in NAMES.values():
            known = ", ".join([*sorted(NAMES.values()), NO_LANGUAGE])
            raise UsageError(f"unknown language {name!r}: choose from {known}")
    return ",".join(found)


def guess_language(texts: Iterable[str]) -> str:
    """The language of a sample, or its languages with the commonest first.

    Too little text, or text in no clear language, is English.
    """
    starts = [text[:300].lower() for text in texts]
    sample = " ".join(starts)[:30_000]
    if sample.isascii() and len(sample) < _FEWEST_LETTERS:
        return "english"
    if len(mixture := _mixture(starts)) > 1:
        return ",".join(mixture)
    if _is_plainly_english(sample):
        return "english"
    likeliest, chance = _likeliest(sample)
    return "english" if chance < _LEAST_CONFIDENCE and _is_mostly_ascii(sample) else likeliest


def by_function_words(function_words: Sequence[frozenset[str]], text: str) -> int | None:
    """Which of some languages a text is clearly in: by its function words, or else its letters."""
    words = _WORD.findall(text[:SAMPLE].lower())
    for signs, known in [(words, function_words), ("".join(words), map(_letters, function_words))]:
        sets = list(known)
        shared = frozenset.intersection(*sets)
        votes = [sum(map((own - shared).__contains__, signs)) for own in sets]
        second, most = sorted(votes)[-2:]
        if most > 2 * second:
            return votes.index(most)
    return None


def likeliest_of(names: Collection[str], text: str) -> str:
    chances = _chances(text.lower())
    return max(names, key=chances.__getitem__)


@cache
def _letters(words: frozenset[str]) -> frozenset[str]:
    """The letters of these words that English lacks."""
    return frozenset(letter for word in words for letter in word if not letter.isascii())


def _mixture(texts: Sequence[str]) -> list[str]:
    """The languages that a fair share of the texts are surely in."""
    texts = [
        text for text in texts if len(text.encode(errors="replace")) >= _FEWEST_LETTERS_OF_A_TEXT
    ]
    doubtful = [text for text in texts if _ONLY_ENGLISH.isdisjoint(text.split())]
    foreign = list(filter(_may_be_foreign, doubtful))
    if len(texts) < 2 or len(foreign) < _LEAST_SHARE * len(texts):
        return []
    counts = Counter(english=len(texts) - len(doubtful))
    counts.update(filter(None, map(_sure_language, foreign)))
    return [name for name, count in counts.most_common() if count >= _LEAST_SHARE * len(texts)]


def _may_be_foreign(text: str) -> bool:
    """Whether a text has foreign letters or function words. The library is too sure of others."""
    if not _is_mostly_ascii(text):
        return True
    words = set(_WORD.findall(text))
    return any(len(words & own) >= 2 for own in _foreign_function_words())


def _sure_language(text: str) -> str | None:
    words = set(_WORD.findall(text))
    name, chance = _likeliest(text)
    has_evidence = not _is_mostly_ascii(text) or len(words & stop_words(name)) >= 2
    return name if chance >= _LEAST_CONFIDENCE and has_evidence and name != NO_LANGUAGE else None


@cache
def _foreign_function_words() -> list[frozenset[str]]:
    return [stop_words(name) - stop_words("english") for name in SNOWBALL.values()]


def _likeliest(text: str) -> tuple[str, float]:
    return max(_chances(text).items(), key=lambda item: item[1])


def _chances(text: str) -> dict[str, float]:
    chances: dict[str, float] = defaultdict(float)
    for code, chance in _identifier().rank(text):
        chances[NAMES.get(_SAME_STEMS.get(code, code), NO_LANGUAGE)] += chance
    return chances


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def _is_plainly_english(sample: str) -> bool:
    """Whether function words show English. The library, which loads slowly, is then not needed.

    Source code has fewer English function words than prose, and hardly any of another language.
    """
    words = sample.split()
    telling = sum(word in _ONLY_ENGLISH for word in words)
    if not _is_mostly_ascii(sample) or telling <= 0.03 * len(words):
        return False
    others = (sum(word in own for word in words) for own in _foreign_function_words())
    return telling > 0.06 * len(words) or telling > max(others)


def _is_mostly_ascii(sample: str) -> bool:
    return len(sample.encode("ascii", "ignore")) > 0.95 * len(sample)
