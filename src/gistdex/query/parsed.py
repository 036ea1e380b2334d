"""A query as it was typed: the words that score, and what it requires of a hit."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple, Self

from gistdex.engine.conditions import Condition
from gistdex.errors import UsageError
from gistdex.limits import LONGEST_QUERY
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
    text: str
    """The query without its operators and its excluded words."""
    pieces: tuple[QueryText, ...]
    condition: Condition | None = None
    prefixes: tuple[str, ...] = ()
    """The starts of further words that score."""
    has_unscored_constraint: bool = False
    """Whether a document can meet the condition, and so match, with none of the scoring words."""
    notices: tuple[str, ...] = ()
    """Where the query was not read as its author probably meant it."""
    excluded: tuple[str, ...] = ()
    """What follows each minus sign or NOT, as it was typed."""
    bare: str = ""
    """The words with no operator, where others that score have one. A match has one of them."""
    verbatim: tuple[int, ...] = ()
    """The rows of the documents that have its pasted text as it stands. They lead the ranking."""
    phrases: tuple[str, ...] = ()
    """The phrases that are wanted word for word."""

    @classmethod
    def plain(cls, text: str, condition: Condition | None = None) -> Self:
        return cls(text, (QueryText(text, 0),), condition)

    @property
    def clauses(self) -> Sequence[QueryText]:
        """The pieces, with unquoted words that follow each other read together."""
        if len(self.pieces) == 1:
            return self.pieces
        clauses = []
        for (quoted, _), group in groupby(self.pieces, itemgetter(2, 3)):
            pieces = list(group)
            text = " ".join(piece.text for piece in pieces)
            clauses += pieces if quoted else [pieces[0]._replace(text=text)]
        return clauses

    @property
    def rewritable_text(self) -> str:
        if not (self.condition or self.prefixes) and len(self.pieces) == 1:
            return self.text
        return " ".join([piece.text for piece in self.pieces if piece.may_be_rewritten])


def check_query(text: str) -> None:
    if not isinstance(text, str):
        raise UsageError(f"a query is a string, not {type(text).__name__}: run takes many at once")
    if len(text) > LONGEST_QUERY:
        raise UsageError(
            f"the query has {len(text):,} characters, and the limit is {LONGEST_QUERY:,}: "
            "shorten it, or index it and use similar"
        )
