"""What one reader has heard of terms from the shards, so that it does not ask again."""

from collections.abc import Iterable, Sequence

from gistdex.retrieval.plan import Statistics
from gistdex.store.sqlite.lexicon import Term
from gistdex.text.terms import SPELLING, detail_of, kind_of, stem_of


class KnownTerms:
    def __init__(self) -> None:
        self.totals: Statistics | None = None
        self._terms: dict[str, Term | None] = {}

    def unknown(self, names: Sequence[str]) -> list[str]:
        return [name for name in map(_counted_as, names) if name not in self._terms]

    def note(self, asked: Iterable[str], answer: Statistics) -> None:
        """Those that were asked for, and are not in the answer, are in no shard."""
        self._terms |= {**dict.fromkeys(asked), **answer.terms}
        self.totals = answer

    def statistics(self, names: Sequence[str]) -> Statistics:
        assert self.totals
        terms = {
            name: term._replace(word=detail_of(name)) if kind_of(name) == SPELLING else term
            for name in names
            if (term := self._terms[_counted_as(name)])
        }
        return self.totals._replace(terms=terms)


def _counted_as(name: str) -> str:
    """A spelling has the counts of its stem."""
    return stem_of(name) if kind_of(name) == SPELLING else name
