"""The words of the documents that a search may see.

Whatever shows a word that the user did not type asks here, so that it never comes from a document
that the filter hides.
"""

from collections.abc import Collection, Sequence

from gistdex.engine.conditions import Condition
from gistdex.retrieval.match_reader import Matching
from gistdex.retrieval.reader import IndexReader
from gistdex.store.sqlite.lexicon import Spelling
from gistdex.text.folding import fold_accents

_DOCUMENTS_READ = 10
_MOST_COUNTED = 300
"""Under a filter, each term takes a count to find out whether it is visible."""


class VisibleWords:
    """With no filter, these are all the words of the collection."""

    def __init__(self, reader: IndexReader, filter: Condition | None) -> None:
        self.reader, self.filter = reader, filter

    def frequencies(self, terms: Collection[str]) -> dict[str, int]:
        """How many documents have each term. Those that none has are left out."""
        held = self.reader.statistics(terms).terms
        if not (self.filter and held):
            return {name: term.df for name, term in held.items()}
        counts = self.reader.counts([Matching([term], self.filter) for term in held])()
        return {term: count for term, count in zip(held, counts, strict=True) if count}

    def missing(self, words: Sequence[str]) -> list[str]:
        """Those of the lower-case words that no document has.

        Under a filter, a word that the model knows is taken to be there, which saves counting.
        """
        missing = self.reader.missing_words(words)
        if not self.filter:
            return missing
        terms = {word: self.reader.analyzer.term(word) for word in words}
        hidden = {term for term in terms.values() if term and not self.is_learned(term)}
        hidden.difference_update(self.frequencies(hidden))
        return sorted({*missing, *(word for word in words if terms[word] in hidden)})

    def is_learned(self, term: str) -> bool:
        learned = self.reader.learned
        return learned is not None and learned.encoder.vocabulary.columns([term])[0] >= 0

    def among(self, spellings: Sequence[Spelling]) -> list[Spelling]:
        """Those of the collection's spellings that visible documents use."""
        if not self.filter:
            return list(spellings)
        df = self.frequencies({spelling.term for spelling in spellings})
        used = {word for term in df for word in self._spellings(term)}
        return [one._replace(df=df[one.term]) for one in spellings if one.word in used]

    def spelled(self, terms: Collection[str]) -> dict[str, Spelling]:
        """A word to show for each of the terms that is visible."""
        if not self.filter:
            held = self.reader.statistics(terms).terms
            return {name: Spelling(term.word, name, term.df) for name, term in held.items()}
        return {
            term: Spelling(words[0], term, df)
            for term, df in self.frequencies(terms).items()
            if (words := self._spellings(term))
        }

    def terms_starting(self, start: str, limit: int) -> dict[str, int]:
        """The commonest terms of the words that start so, with their df."""
        if not self.filter:
            return self.reader.terms_starting(start, limit)
        df = self.frequencies(candidates := self.reader.terms_starting(start, 2 * limit))
        if len(df) < limit and len(candidates) == 2 * limit:
            df = self.frequencies(self.reader.terms_starting(start, max(_MOST_COUNTED, 2 * limit)))
        commonest = sorted(df.items(), key=lambda pair: (-pair[1], pair[0]))[:limit]
        return {term: count for term, count in commonest if self._is_spelled_from(start, term)}

    def acronyms(self, keys: Sequence[str]) -> dict[str, dict[str, int]]:
        return self.reader.acronyms(keys, self.filter)

    def _is_spelled_from(self, start: str, term: str) -> bool:
        """The only word of this stem that starts so may be a hidden one."""
        bare = fold_accents(start)
        return term.startswith(bare) or any(
            fold_accents(word).startswith(bare) for word in self._spellings(term)
        )

    def _spellings(self, term: str) -> list[str]:
        """Commonest first."""
        usages = self.reader.usages(Matching([term], self.filter), _DOCUMENTS_READ)
        found = sorted(
            (-n.estimate, usage.words) for usage, n in usages.items() if len(usage.words) == 1
        )
        return [word for _, (word,) in found]
