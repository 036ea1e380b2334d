"""The languages that gistdex knows: their names, and telling which a text is in."""

from collections import defaultdict
from collections.abc import Iterable

from gistdex.errors import UsageError

NO_LANGUAGE = "none"
"""Words are folded, but none is stemmed or dropped."""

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

# Below these, a guess is more often wrong than English is.
_FEWEST_LETTERS = 200
_LEAST_CONFIDENCE = 0.9
# About an eighth of the words of English prose, and no words of other languages.
_ONLY_ENGLISH = {"the", "and", "that", "with", "this", "from", "which", "are", "have", "you"}
_SAME_STEMS = {
    "nb": "no", "nn": "no", "hr": "sr", "bs": "sr", "ms": "id", "wuu": "zh", "yue": "zh",
    "ary": "ar", "arz": "ar",
}  # fmt: skip


def language_named(name: str) -> str:
    """The language with this English name or ISO 639-1 code, in any letter case."""
    name = name.strip().lower()
    name = NAMES.get(name, name)
    if name != NO_LANGUAGE and name not in NAMES.values():
        known = ", ".join([*sorted(NAMES.values()), NO_LANGUAGE])
        raise UsageError(f"unknown language {name!r}: choose from {known}")
    return name


def guess_language(texts: Iterable[str]) -> str:
    """The language of a sample. Too little text, or text in no clear language, is English."""
    sample = " ".join(text[:300] for text in texts)[:30_000].lower()
    if (sample.isascii() and len(sample) < _FEWEST_LETTERS) or _is_plainly_english(sample):
        return "english"
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    chances: dict[str, float] = defaultdict(float)
    for code, chance in identifier.rank(sample):
        chances[NAMES.get(_SAME_STEMS.get(code, code), NO_LANGUAGE)] += chance
    likeliest = max(chances, key=chances.__getitem__)
    in_doubt = chances[likeliest] < _LEAST_CONFIDENCE and _is_mostly_ascii(sample)
    return "english" if in_doubt else likeliest


def _is_plainly_english(sample: str) -> bool:
    """Spares the commonest case the half second that the library takes to load."""
    words = sample.split()
    telling = sum(word in _ONLY_ENGLISH for word in words)
    return _is_mostly_ascii(sample) and telling > 0.06 * len(words)


def _is_mostly_ascii(sample: str) -> bool:
    return len(sample.encode("ascii", "ignore")) > 0.95 * len(sample)
