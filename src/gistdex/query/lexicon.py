"""The words of the documents that a search may see.

Whatever shows a word that the user did not type asks here, so that it never comes from a document
that the filter hides.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from gistdex._util.deadline import checkpoint
from gistdex.document import Document
from gistdex.engine.conditions import Condition, all_of
from gistdex.engine.plan import Counts, Kind, Lookup
from gistdex.query.forms import commonest_spelling
from gistdex.store.reader import Reader
from gistdex.text.folding import fold_accents
from gistdex.text.terms import detail_of, spelling_term, stem_of
from gistdex.text.values import ACRONYM

_FETCHED_TOGETHER, _CHARACTERS_READ = 20, 240_000


class Spelling(NamedTuple):
    word: str
    term: str
    df: int
    """How many documents have the term."""


class Lexicon:
    """The words of the documents that pass a filter or, with none, of the whole collection."""

    def __init__(self, reader: Reader, filter: Condition | None = None) -> None:
        self.reader, self.filter = reader, filter

    def frequencies(self, terms: Collection[str]) -> dict[str, int]:
        """How many documents have each term, in this order. Those that none has are left out."""
        found = self._terms(Kind.EXACT, list(terms))
        return {term: found[term].df for term in terms if term in found}

    def missing(self, words: Sequence[str]) -> list[str]:
        """The lower-case words that no text spells so.

        Under a filter, one that the model knows need only be in some text, which saves counting.
        """
        languages = self.reader.analyzer.languages
        tokens = {word: [one.words[word].token for one in languages] for word in words}
        held = set(Lexicon(self.reader).frequencies([t for own in tokens.values() for t in own]))
        if self.filter:
            doubtful = [term for term in held if not self.is_learned(stem_of(term))]
            held -= set(doubtful) - self.frequencies(doubtful).keys()
        return [word for word in words if held.isdisjoint(tokens[word])]

    def is_learned(self, term: str) -> bool:
        learned = self.reader.learned
        return learned is not None and term in learned.query.columns

    def spellings_near(self, word: str, edits: int, fixed: int = 0) -> list[Spelling]:
        """The other words within so many edits, which share the first `fixed` characters."""
        found = self.reader.terms(Lookup(Kind.NEAR, [word], self.filter, None, edits, fixed))
        df = self.frequencies(set(map(stem_of, found)))
        spellings = (
            Spelling(detail_of(t), stem_of(t), df.get(stem_of(t), 1)) for t in sorted(found)
        )
        return [spelling for spelling in spellings if spelling.word != word]

    def spelled(self, terms: Collection[str]) -> dict[str, str]:
        """The word to show for each of the terms that is visible."""
        families: dict[str, dict[str, Counts]] = {term: {} for term in self.frequencies(terms)}
        starts = [spelling_term(stem_of(term), "") for term in families]
        for term, counts in self._terms(Kind.PREFIX, starts).items():
            families.get(stem_of(term), {})[term] = counts
        return {term: commonest_spelling(stem_of(term), own) for term, own in families.items()}

    def terms_starting(self, start: str, limit: int) -> dict[str, int]:
        """The commonest stems of the words that start so, with their df."""
        known, key = self.reader.memo("prefixes"), (start, limit, self.filter)
        if key not in known:
            lookup = Lookup(Kind.COMPLETIONS, [start, fold_accents(start)], self.filter, limit)
            known[key] = {term: counts.df for term, counts in self.reader.terms(lookup).items()}
        return known[key]

    def acronyms(self, keys: Sequence[str]) -> dict[str, dict[str, int]]:
        """How many documents give each meaning of an acronym, or each acronym of a meaning."""
        found: dict[str, dict[str, int]] = {}
        for term, counts in self._terms(Kind.PREFIX, [f"{ACRONYM}{key}>" for key in keys]).items():
            key, _, words = term[len(ACRONYM) :].partition(">")
            found.setdefault(key, {})[words] = counts.df
        return found

    def defined_from(self, terms: Sequence[str]) -> set[tuple[str, ...]]:
        """The first two terms of each key of `acronyms` that starts with one of these."""
        starts = [f"{ACRONYM}{term}{end}" for term in terms for end in " >"]
        found = self._terms(Kind.PREFIX, starts)
        return {(*term[len(ACRONYM) :].partition(">")[0].split(" ", 2)[:2],) for term in found}

    def documents(self, condition: Condition | None, most: int) -> Iterator[Document]:
        """An even sample of those that meet the condition. Of long ones, fewer are read."""
        placed, characters = self.reader.select(all_of([self.filter, condition]), limit=most), 0
        for start in range(0, len(placed), _FETCHED_TOGETHER):
            checkpoint()
            for stored in self.reader.fetch([p.row for p in placed[start:][:_FETCHED_TOGETHER]]):
                yield stored.document
                if (characters := characters + len(stored.document.text)) > _CHARACTERS_READ:
                    return

    def _terms(self, kind: Kind, keys: list[str]) -> dict[str, Counts]:
        return self.reader.terms(Lookup(kind, keys, self.filter))
