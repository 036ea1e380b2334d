"""A query as it was typed: the words that score, and what it demands of a hit."""

from typing import NamedTuple, Self

from gistdex.engine.conditions import Condition
from gistdex.errors import UsageError
from gistdex.limits import LONGEST_QUERY
from gistdex.query.analysis import QueryAnalyzer
from gistdex.retrieval.reader import IndexReader
from gistdex.text.fields import TITLE


class QueryText(NamedTuple):
    text: str
    start: int
    """Where it is in the typed text."""
    quoted: bool = False
    field: str = ""
    """The field in which it was asked for, if any."""

    @property
    def may_be_rewritten(self) -> bool:
        return not self.quoted and self.field in ("", TITLE)


class Query(NamedTuple):
    pieces: tuple[QueryText, ...]
    condition: Condition | None = None
    prefixes: tuple[str, ...] = ()
    """The starts of further words that score."""
    has_unscored_demand: bool = False
    """If true, a document can meet the condition, and so match, with none of the scoring words."""
    notices: tuple[str, ...] = ()
    """Where the query was not read as its author probably meant it."""

    @classmethod
    def plain(cls, text: str, reader: IndexReader, *, all_words: bool = False) -> Self:
        condition = QueryAnalyzer(reader).all_words(text) if all_words else None
        return cls((QueryText(text, 0),), condition)

    @property
    def text(self) -> str:
        """Without operators and unwanted words."""
        return " ".join([piece.text for piece in self.pieces])

    @property
    def rewritable_text(self) -> str:
        return " ".join([piece.text for piece in self.pieces if piece.may_be_rewritten])


def check_query(text: str) -> None:
    if not isinstance(text, str):
        raise UsageError(f"a query is a string, not {type(text).__name__}: run takes many at once")
    if len(text) > LONGEST_QUERY:
        raise UsageError(
            f"the query has {len(text):,} characters, and the limit is {LONGEST_QUERY:,}: "
            "shorten it, or index it and use similar"
        )
