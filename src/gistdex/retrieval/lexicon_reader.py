"""What the rewriting of a query asks about the collection's words."""

from collections.abc import Sequence
from typing import Protocol

from gistdex.store.snapshot import Snapshot
from gistdex.store.sqlite.lexicon import Spelling

_REMEMBERED_WORDS = 100_000


class LexiconReader(Protocol):
    def missing_words(self, words: Sequence[str]) -> list[str]: ...

    def spellings(self, words: Sequence[str]) -> list[Spelling]:
        """Those of the words that the collection uses."""

    def spellings_near(self, word: str, start: str) -> list[Spelling]:
        """The collection's words that start so, within two edits of this one."""

    def initials(self) -> str:
        """The characters that start the collection's words."""

    def terms_starting(self, start: str, limit: int) -> dict[str, int]:
        """The commonest terms of the words that start so, with their df."""

    def acronyms(self, keys: Sequence[str]) -> dict[str, dict[str, int]]:
        """For the terms of an acronym or a meaning, how often each other side is defined."""


class LocalLexicon:
    """The `LexiconReader` of one snapshot."""

    snapshot: Snapshot

    def missing_words(self, words: Sequence[str]) -> list[str]:
        met: set[str] = self.snapshot.remember("words", set)
        if not (new := [word for word in words if word not in met]):
            return []
        missing = self.snapshot.lexicon.missing_words(new)
        if len(met) < _REMEMBERED_WORDS:
            met.update(set(new).difference(missing))
        return missing

    def spellings(self, words: Sequence[str]) -> list[Spelling]:
        return self.snapshot.lexicon.spellings(words)

    def spellings_near(self, word: str, start: str) -> list[Spelling]:
        from rapidfuzz.distance import OSA

        found = self.snapshot.lexicon.spellings_starting(start, len(word) - 2, len(word) + 2)
        return [spelling for spelling in found if OSA.distance(word, spelling.word) <= 2]

    def initials(self) -> str:
        return self.snapshot.remember("initials", self.snapshot.lexicon.initials)

    def terms_starting(self, start: str, limit: int) -> dict[str, int]:
        return self.snapshot.lexicon.commonest_starting(start, limit)

    def acronyms(self, keys: Sequence[str]) -> dict[str, dict[str, int]]:
        return self.snapshot.lexicon.acronyms(keys)
