"""What the rewriting of a query asks about the collection's words."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, Protocol

import numpy as np

from gistdex.engine.conditions import AllOf, Condition, Phrase
from gistdex.search.usages import sample_documents
from gistdex.store.inverted.filter import FilterBitmap, filter_bitmap
from gistdex.store.snapshot import Snapshot
from gistdex.store.sqlite.lexicon import Spelling, Term
from gistdex.text.definitions import definitions

_REMEMBERED_PREFIXES = 10_000
_MOST_MEANINGS, _DEFINITIONS_READ = 20, 20
_RAREST_DEFINITION = 1_000
"""One that has more uses than this for each time that it is given is not worth counting again."""


class Lookups(NamedTuple):
    """The arguments of `LexiconReader.missing_words` and `LexiconReader.acronyms`."""

    words: Sequence[str] = ()
    acronyms: Sequence[str] = ()
    among: Condition | None = None


class LexiconReader(Protocol):
    def expect(self, lookups: Callable[[], Lookups]) -> None:
        """A hint of later questions, whose answers shards can send with an earlier one."""

    def memo(self, name: str) -> dict[Any, Any]:
        """As `Snapshot.memo`."""

    def families(self, stems: Sequence[str]) -> Mapping[str, Mapping[str, int]]:
        """For each stem, the df of it and of each term that qualifies it, apart from spellings."""

    def terms_containing(self, part: str) -> Mapping[str, Term]:
        """The longer terms whose stems have this in them."""

    def missing_words(self, words: Sequence[str]) -> list[str]: ...

    def spellings(self, words: Sequence[str]) -> list[Spelling]:
        """Those of the words that the collection uses."""

    def spellings_near(self, word: str, start: str) -> list[Spelling]:
        """The collection's words that start so, within two edits of this one."""

    def initials(self) -> str:
        """The characters that start the collection's words."""

    def terms_starting(self, start: str, limit: int) -> dict[str, int]:
        """The commonest terms of the words that start so, with their df."""

    def acronyms(
        self, keys: Sequence[str], among: Condition | None = None
    ) -> dict[str, dict[str, int]]:
        """For the terms of an acronym or a meaning, how many documents define each other side."""


class LocalLexicon:
    """The `LexiconReader` of one snapshot."""

    snapshot: Snapshot
    _terms: dict[str, Term | None]

    def expect(self, lookups: Callable[[], Lookups]) -> None:
        """Here a question costs no round trip."""

    def memo(self, name: str) -> dict[Any, Any]:
        return self.snapshot.memo(name)

    def families(self, stems: Sequence[str]) -> Mapping[str, Mapping[str, int]]:
        known = self.memo("families")  # Most stems that have none are never asked for again.
        if new := [stem for stem in stems if stem not in known]:
            for stem, family in self.snapshot.lexicon.families(new).items():
                known[stem] = {name: term.df for name, term in family.items()}
                self._terms.update(family)  # The search asks for these next.
        return {stem: known.get(stem, {}) for stem in stems}

    def terms_containing(self, part: str) -> Mapping[str, Term]:
        return self.snapshot.lexicon.containing(part)

    def missing_words(self, words: Sequence[str]) -> list[str]:
        met = self.memo("words")
        if not (new := [word for word in words if word not in met]):
            return []
        missing = self.snapshot.lexicon.missing_words(new)
        met.update(dict.fromkeys(set(new).difference(missing)))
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
        if (start, limit) not in (found := self.snapshot.memo("prefixes", _REMEMBERED_PREFIXES)):
            found[start, limit] = self.snapshot.lexicon.commonest_starting(start, limit)
        return found[start, limit]

    def acronyms(
        self, keys: Sequence[str], among: Condition | None = None
    ) -> dict[str, dict[str, int]]:
        defined = self.snapshot.lexicon.acronyms(keys)
        if not (among and defined):
            return defined
        visible = filter_bitmap(self.snapshot, among)
        found = {
            key: visible.remember(key, partial(self._defined_among, visible.mask, key, counts))
            for key, counts in defined.items()
        }
        return {key: counts for key, counts in found.items() if counts}

    def _defined_among(
        self, visible: np.ndarray, key: str, counts: dict[str, int]
    ) -> dict[str, int]:
        """Definitions are counted for the whole collection, so these documents are read again."""
        snapshot, terms = self.snapshot, self.snapshot.analyzer.terms
        uses = min((term.df for term in snapshot.lexicon.look_up(key.split()).values()), default=0)
        found = {}
        for words, count in Counter(counts).most_common(_MOST_MEANINGS):
            if count * _RAREST_DEFINITION < uses:
                break
            sides = sorted([key.split(), terms(words)])
            both = AllOf(tuple(Phrase((term,)) for side in sides for term in side))
            rows = FilterBitmap(snapshot, both).rows
            documents, weight = sample_documents(snapshot, rows[visible[rows]], _DEFINITIONS_READ)
            defining = sum(
                any(
                    words in pair and sorted(map(terms, pair)) == sides
                    for pair in chain(definitions(document.title), definitions(document.text))
                )
                for document in documents
            )
            if defining:
                found[words] = round(defining * weight)
        return found
