"""Snowball's stemmers, each given a word with the accents that it needs."""

import threading

import Stemmer as snowball

from gistdex.text import languages
from gistdex.text.folding import fold_accents

# These read the accents of endings, so they must see a word before it loses them.
_READ_ACCENTS = {
    "catalan", "czech", "esperanto", "estonian", "finnish", "french", "hungarian", "italian",
    "lithuanian", "polish", "portuguese", "romanian", "spanish", "turkish",
}  # fmt: skip
# Text in another script borrows its Latin words mostly from English.
_OTHER_SCRIPTS = {
    "arabic", "armenian", "greek", "hindi", "nepali", "persian", "russian", "tamil", "yiddish",
}  # fmt: skip
# Where a word is typed without its accents, the commonest endings can be given theirs back.
_ACCENTED_ENDINGS = {
    "french": "ée ées ité ités ière ières èrent",
    "portuguese": "ção ções ência ências ância âncias ável áveis ível íveis",
    "spanish": "ía ías ían íamos logía logías",
}


def stemmer_version() -> str:
    """Snowball's version. An index records it, because another can give other stems."""
    return snowball.version()


class Stemmer:
    """One language's stemmer, which is safe to share between threads. Stems have no accents."""

    def __init__(self, language: str) -> None:
        name = "english" if language in languages.UNSPACED.values() else language
        self._stemmer = None if name == languages.NO_LANGUAGE else snowball.Stemmer(name, 0)
        borrows = language in _OTHER_SCRIPTS
        self._latin_stemmer = snowball.Stemmer("english", 0) if borrows else self._stemmer
        self._lock = threading.Lock()
        self._endings = {
            fold_accents(end): end for end in _ACCENTED_ENDINGS.get(language, "").split()
        }
        self.reads_accents = language in _READ_ACCENTS

    def stem(self, word: str) -> str:
        """The stem of a word in lower case."""
        bare = word if word.isascii() else fold_accents(word)
        stemmer = self._latin_stemmer if bare.isascii() else self._stemmer
        if stemmer is None or "_" in bare:
            return bare
        spelled = word if self.reads_accents else bare
        if self._endings and spelled == bare:
            plain = max(filter(bare.endswith, self._endings), key=len, default=None)
            spelled = bare.removesuffix(plain) + self._endings[plain] if plain else bare
        with self._lock:
            stem = stemmer.stemWord(spelled)
        return (fold_accents(stem) if self.reads_accents or self._endings else stem) or bare

    def stems(self, words: list[str]) -> list[str]:
        """As `stem`, and several times quicker for plain words."""
        together = "".join(words)
        if self._endings or not (self._latin_stemmer and together.isascii() and together.isalnum()):
            return list(map(self.stem, words))
        with self._lock:
            stems = self._latin_stemmer.stemWords(words)
        return stems if all(stems) else list(map(self.stem, words))
