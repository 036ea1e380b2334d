"""Query syntax, as in web search.

    query  = either*
    either = both ("OR" both)*
    both   = single ("AND" single)*
    single = ["NOT" | "-" | "+"] [field ":"] (word | prefix* | "phrase"[~N] | "(" query ")")

A bare word only scores. Everything else is a constraint, which binds hits by meaning too. What only
looks like an operator, in text that was pasted, is masked before the query is parsed.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gistdex._util.deadline import checkpoint
from gistdex._util.patterns import lazy_re
from gistdex.engine.conditions import Condition, Not, all_of, any_of
from gistdex.query.constraints import ANYWHERE, Constraints, PastLimitError, Scope, WordConditions
from gistdex.query.forms import Forms
from gistdex.query.lexicon import Lexicon
from gistdex.query.parsed import Query
from gistdex.query.pasted import PastedText, Token
from gistdex.text.fields import TITLE
from gistdex.text.tokens import Span, plain_quotes

_TOKEN_TEMPLATE = r"""(?P<operator>AND|OR|NOT)(?![^\s()"])
    | (?P<close>\))
    | (?P<sign>(?<![^\s(])[-+](?=[\w("`]|[\#$@.][^\W\d]|\#\d))?
      (?:(?P<field>FIELD):(?=[^\s):]))?
      (?: (?P<open>\()
        | (?<![A-Za-z0-9])"(?P<phrase>[^"]*)"(?:~(?P<slack>[0-9]{1,9}))?
        | (?P<word>[^\s()"]+)
        | (?P<stray>\S))"""
_TOKEN = lazy_re(_TOKEN_TEMPLATE.replace("FIELD", r"[^\W\d][\w.-]*+|`[^`]{1,200}`"), re.VERBOSE)
_TOKEN_WITHOUT_FIELD = lazy_re(_TOKEN_TEMPLATE.replace("FIELD", "(?!)"), re.VERBOSE)
_HAS_SYNTAX = re.compile(r'["*:]|(?<![^\s(])[-+]|AND|OR|NOT')
_MASK, _NOT_SPACE = "?", lazy_re(r"\S")
_DEEPEST, _MOST_SHOWN = 32, 5


class _NotSyntaxError(Exception):
    pass


class _Part(NamedTuple):
    """What a part of the query requires, and the bare words beside that."""

    constraints: tuple[Condition | None, ...] = ()
    words: tuple[tuple[str, Scope], ...] = ()


def parse_query(
    text: str,
    forms: Forms,
    *,
    syntax: bool = True,
    all_words: bool = False,
    filter: Condition | None = None,
) -> Query:
    """Text that does not parse is plain words. Only documents that `filter` shows are consulted."""
    if not (syntax and _HAS_SYNTAX.search(regular := plain_quotes(text))):
        return _plain(text, forms, all_words)
    constraints = Constraints(forms, filter)
    tokens = list(_tokens(regular, constraints))
    pasted = PastedText(regular, tokens, Lexicon(forms.reader, filter), WordConditions(forms))
    masked = _masked(regular, pasted.spans())
    notices: tuple[str, ...] = ()
    if is_pasted := masked != regular:
        notices, constraints = _notices(text, masked, tokens), Constraints(forms, filter)
        tokens = list(_tokens(masked, constraints))
    query = None
    try:
        if _HAS_SYNTAX.search(masked):
            query = _Parser(text, tokens, constraints, all_words).parse()
    except PastLimitError as limit:
        notices = (f"the query has more than {limit}, so it was searched as plain words",)
    except _NotSyntaxError:
        pass
    query = query or _plain(text, forms, all_words)
    verbatim = pasted.rows_with(plain_quotes(query.text)) if is_pasted else ()
    return query._replace(notices=notices + query.notices, verbatim=verbatim)


def _plain(text: str, forms: Forms, all_words: bool) -> Query:
    return Query.plain(text, WordConditions(forms).all_words(text) if all_words else None)


def _tokens(text: str, constraints: Constraints) -> Iterator[Token]:
    """A colon after anything but a field's name is part of a word, as in a URL."""
    place = 0
    while token := _TOKEN.search(text, place):
        if token["field"] and not constraints.scope(token["field"]):
            token = _TOKEN_WITHOUT_FIELD.match(text, token.start()) or token
        yield token
        place = token.end()


def _masked(text: str, spans: Iterable[Span]) -> str:
    """Every character keeps its place, so the parser can take its words from the typed text."""
    characters = list(text)
    for start, end in spans:
        characters[start:end] = _NOT_SPACE.sub(_MASK, text[start:end])
    return "".join(characters)


def _notices(text: str, masked: str, tokens: Iterable[Token]) -> tuple[str, ...]:
    operators = [
        text[token.start() : token.end()][:40]
        for token in tokens
        if masked[token.start()] == _MASK
        and (token["operator"] or token["sign"] or token["field"] or token["phrase"])
    ]
    listed = ", ".join([*dict.fromkeys(operators)][:_MOST_SHOWN])
    return (f"searched as pasted text, and not as operators: {listed}",) if listed else ()


class _Parser:
    def __init__(
        self, text: str, tokens: list[Token], constraints: Constraints, all_words: bool
    ) -> None:
        self._text, self._constraints, self._all_words = text, constraints, all_words
        self._ahead, self._read = tokens[::-1], 0
        self._depth = 0
        self._negated, self._scope = False, ANYWHERE
        self._excluded: dict[str, None] = {}
        self._phrases: list[str] = []

    def parse(self) -> Query:
        constraints, words = self._sequence()
        if self._ahead:
            raise _NotSyntaxError
        query = self._constraints.query(all_of(constraints))
        has_others = len(query.pieces) > len(words) or query.has_unscored_constraint
        bare = " ".join(word for word, _ in words) if has_others else ""
        return query._replace(
            excluded=tuple(self._excluded), bare=bare, phrases=tuple(self._phrases)
        )

    def _sequence(self) -> _Part:
        parts = []
        while self._ahead and not self._ahead[-1]["close"]:
            parts.append(self._either())
        return _Part(
            tuple(constraint for part in parts for constraint in part.constraints),
            tuple(word for part in parts for word in part.words),
        )

    def _either(self) -> _Part:
        parts = [self._both()]
        while self._take("OR"):
            parts.append(self._both())
        return _Part((any_of(map(self._as_operand, parts)),)) if len(parts) > 1 else parts[0]

    def _both(self) -> _Part:
        parts = [self._single()]
        while self._take("AND"):
            parts.append(self._single())
        return _Part((all_of(map(self._as_operand, parts)),)) if len(parts) > 1 else parts[0]

    def _single(self) -> _Part:
        checkpoint()
        negative = self._take("NOT")
        if not self._ahead:
            raise _NotSyntaxError
        token = self._pop()
        negative ^= token["sign"] == "-"
        outer = self._negated, self._scope
        self._negated ^= negative
        if token["field"]:
            self._scope = self._constraints.scope(token["field"]) or ANYWHERE
        part = self._atom(token)
        self._negated, self._scope = outer
        if not (negative or token["sign"] or token["field"]):
            return part
        operand = self._as_operand(part)
        if negative and operand and not self._negated:
            typed = self._text[token.start() + bool(token["sign"]) : self._read]
            self._excluded[typed if token["field"] else token["phrase"] or typed] = None
        return _Part((Not(operand) if negative and operand else operand,))

    def _atom(self, token: Token) -> _Part:
        constraints, scope, is_wanted = self._constraints, self._scope, not self._negated
        if token["open"]:
            self._depth += 1
            if self._depth > _DEEPEST:
                raise PastLimitError(f"{_DEEPEST} levels of brackets")
            inner = self._sequence()
            self._depth -= 1
            if self._ahead and self._pop():
                return inner
        elif token["phrase"] is not None:
            text = self._text[token.start("phrase") : token.end("phrase")]
            if is_wanted:
                constraints.score(
                    text, token.start("phrase"), scope, quoted=True, has_prefixes=True
                )
            slack = int(token["slack"]) if token["slack"] else None
            is_exact = slack is None and not any(map(constraints.is_prefix, text.split()))
            if is_wanted and is_exact and scope.path in ("", TITLE):
                self._phrases.append(text)
            return _Part((constraints.phrase(text, scope, slack),))
        elif token["word"]:
            text = self._text[token.start("word") : token.end("word")]
            is_prefix = constraints.is_prefix(token["word"])
            if is_wanted:
                constraints.score(text, token.start("word"), scope, has_prefixes=is_prefix)
            if is_prefix:
                return _Part((constraints.prefix(text, scope),))
            if not self._all_words:
                return _Part(words=((text, scope),))
            if is_wanted and not (token["sign"] or scope.path):
                return _Part((constraints.words.all_words(text),))
            return _Part((constraints.word(text, scope),))
        raise _NotSyntaxError

    def _as_operand(self, part: _Part) -> Condition | None:
        """The condition of an operand. Brackets with only bare words ask for any of them."""
        if any(constraint and not isinstance(constraint, Not) for constraint in part.constraints):
            return all_of(part.constraints)
        words = (self._constraints.word(*word) for word in dict.fromkeys(part.words))
        return all_of([any_of(words), *part.constraints])

    def _take(self, operator: str) -> bool:
        found = bool(self._ahead) and self._ahead[-1]["operator"] == operator
        if found:
            self._ahead.pop()
        return found

    def _pop(self) -> Token:
        self._read = (token := self._ahead.pop()).end()
        return token
