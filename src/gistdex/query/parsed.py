"""A query as it was typed: the words that score, and what it demands of a hit."""

from itertools import groupby
from operator import itemgetter
from typing import NamedTuple, Self

from gistdex.engine.conditions import Condition
from gistdex.errors import UsageError
from gistdex.limits import LONGEST_QUERY
from gistdex.query.analysis import QueryAnalyzer
from gistdex.query.forms import Forms
from gistdex.query.weighting import Clause
from gistdex.text.fields import TITLE
from gistdex.text.tokens import regularised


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
    excluded: tuple[str, ...] = ()
    """What follows each minus sign or NOT, as it was typed."""
    bare: str = ""
    """The words with no operator, where others that score have one. A match has one of them."""
    verbatim: tuple[int, ...] = ()
    """The rows of the documents that have its pasted text as it stands. They lead the ranking."""

    @classmethod
    def plain(cls, text: str, forms: Forms, *, all_words: bool = False) -> Self:
        condition = QueryAnalyzer(forms).all_words(text) if all_words else None
        return cls((QueryText(text, 0),), condition)

    @property
    def text(self) -> str:
        """Without operators and unwanted words."""
        return " ".join([piece.text for piece in self.pieces])

    @property
    def clauses(self) -> list[Clause]:
        """Unquoted words that follow each other are read together."""
        clauses = []
        for (quoted, field), pieces in groupby(self.pieces, itemgetter(2, 3)):
            texts = list(map(itemgetter(0), pieces))
            for text in texts if quoted else [" ".join(texts)]:
                clauses.append(Clause(regularised(text), quoted, field))
        return clauses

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
