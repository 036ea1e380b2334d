"""The languages that gistdex knows: their names, stop words and detection."""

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

# Published English lists drop words that people search for, such as "computer" and "fire".
_ENGLISH_STOP_WORDS = """
    a about above across after again against all almost along already also although always am
    among an and another any anyone anything are aren around as at be because been before being
    below beside besides between both but by can cannot could couldn did didn do does doesn doing
    done down during each either else especially etc even ever every few for from further had hadn
    has hasn have haven having he hence her here hers herself him himself his how however i if in
    indeed instead into is isn it its itself just many may me might more moreover most much must
    my myself neither nevertheless no nor not now of off often on once only onto or other others
    otherwise our ours ourselves out over own per perhaps please quite rather same several shall
    she should shouldn since so some someone something sometimes still such than that the their
    theirs them themselves then there thereby therefore these they this those though through
    throughout thus to together too toward towards under until up upon us very via was wasn we
    were weren what whatever when whenever where whereas whereby wherever whether which while who
    whoever whom whose why will with within without would wouldn yet you your yours yourself
    yourselves
"""

# Below these, a guess is more often wrong than English is.
_FEWEST_LETTERS = 200
_LEAST_CONFIDENCE = 0.9


def language_named(name: str) -> str:
    """The language with this English name or ISO 639-1 code, in any letter case."""
    name = name.strip().lower()
    name = NAMES.get(name, name)
    if name != NO_LANGUAGE and name not in NAMES.values():
        known = ", ".join([*sorted(NAMES.values()), NO_LANGUAGE])
        raise UsageError(f"unknown language {name!r}: choose from {known}")
    return name


def stop_words(language: str) -> frozenset[str]:
    if language == "english":
        return frozenset(_ENGLISH_STOP_WORDS.split())
    import stopwordsiso

    return frozenset(
        stopwordsiso.stopwords(code for code, name in SNOWBALL.items() if name == language)
    )


def guess_language(texts: Iterable[str]) -> str:
    """The language of a sample. Too little text, or text in no clear language, is English."""
    sample = " ".join(text[:300] for text in texts)[:30_000]
    if sample.isascii() and len(sample) < _FEWEST_LETTERS:
        return "english"
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    code, confidence = identifier.classify(sample.lower())
    return NAMES.get(code, NO_LANGUAGE) if confidence >= _LEAST_CONFIDENCE else "english"
