"""Query syntax, as in web search.

    query  = either*
    either = both ("OR" both)*
    both   = single ("AND" single)*
    single = ["NOT" | "-" | "+"] ["title:"] (word | prefix* | "phrase"[~N] | "(" query ")")

A bare word only scores. Everything else is a demand, which binds hits by meaning too.
"""

import re
from typing import NamedTuple

from gistdex.retrieval.query.parsed import Query, QueryText
from gistdex.store.conditions import Condition, Near, Not, Phrase, Prefix, all_of, any_of
from gistdex.text.analyzer import Analyzer

_TOKEN = re.compile(
    r"""(?P<operator>AND|OR|NOT)(?![^\s()"“])
    | (?P<close>\))
    | (?P<sign>(?<![^\s(])[-+](?=[\w("“„]))?
      (?P<title>(?i:title):(?=[^\s)]))?
      (?: (?P<open>\()
        | (?<![A-Za-z0-9])["“„](?P<phrase>[^"“”„]*)["”“](?:~(?P<slack>[0-9]{1,9}))?
        | (?P<word>[^\s()"“”„]+)
        | (?P<stray>\S))""",
    re.VERBOSE,
)
_HAS_SYNTAX = re.compile(r'["“„*:]|(?<![^\s(])[-+]|AND|OR|NOT')
_DEEPEST = _MOST_PREFIXES = 32


class _NotSyntaxError(Exception):
    pass


class _Part(NamedTuple):
    """What a stretch of the query demands, and the bare words beside that."""

    demands: tuple[Condition | None, ...] = ()
    words: tuple[Condition | None, ...] = ()

    def as_operand(self) -> Condition | None:
        """With nothing else to look for, brackets ask for any of their bare words."""
        positive = any(demand and not isinstance(demand, Not) for demand in self.demands)
        return all_of(self.demands if positive else [any_of(self.words), *self.demands])


def parse_query(text: str, analyzer: Analyzer, *, all_words: bool = False) -> Query:
    """Text that does not parse is plain words."""
    if _HAS_SYNTAX.search(text):
        try:
            return _Parser(text, analyzer, all_words).whole()
        except _NotSyntaxError:
            pass
    return Query.plain(text, analyzer, all_words=all_words)


class _Parser:
    def __init__(self, text: str, analyzer: Analyzer, all_words: bool) -> None:
        self._analyzer, self._all_words = analyzer, all_words
        self._ahead = [*_TOKEN.finditer(text)][::-1]
        self._pieces: list[QueryText] = []
        self._prefixes: list[str] = []
        self._depth = self._prefixes_read = 0
        self._negated = self._in_title = False

    def whole(self) -> Query:
        condition = all_of(self._sequence().demands)
        if self._ahead:
            raise _NotSyntaxError
        return Query(tuple(self._pieces), condition, tuple(self._prefixes))

    def _sequence(self) -> _Part:
        parts = []
        while self._ahead and not self._ahead[-1]["close"]:
            parts.append(self._either())
        return _Part(
            tuple(demand for part in parts for demand in part.demands),
            tuple(word for part in parts for word in part.words),
        )

    def _either(self) -> _Part:
        parts = [self._both()]
        while self._take("OR"):
            parts.append(self._both())
        return _Part((any_of(map(_Part.as_operand, parts)),)) if len(parts) > 1 else parts[0]

    def _both(self) -> _Part:
        parts = [self._single()]
        while self._take("AND"):
            parts.append(self._single())
        return _Part((all_of(map(_Part.as_operand, parts)),)) if len(parts) > 1 else parts[0]

    def _single(self) -> _Part:
        negative = self._take("NOT")
        if not self._ahead:
            raise _NotSyntaxError
        token = self._ahead.pop()
        negative ^= token["sign"] == "-"
        outer = self._negated, self._in_title
        self._negated ^= negative
        self._in_title |= bool(token["title"])
        part = self._atom(token)
        self._negated, self._in_title = outer
        if not (negative or token["sign"] or token["title"]):
            return part
        operand = part.as_operand()
        return _Part((Not(operand) if negative and operand else operand,))

    def _atom(self, token: re.Match[str]) -> _Part:
        if token["open"] and self._depth < _DEEPEST:
            self._depth += 1
            inner = self._sequence()
            self._depth -= 1
            if self._ahead and self._ahead.pop():
                return inner
        elif token["phrase"] is not None:
            terms = self._terms(token["phrase"], token.start("phrase"), quoted=True)
            distinct = tuple(dict.fromkeys(terms))
            if token["slack"] and len(distinct) > 1:
                return _Part((Near(distinct, int(token["slack"]), self._in_title),))
            return _Part((self._phrase(distinct if token["slack"] else terms),))
        elif text := token["word"]:
            if text.endswith("*") and (words := self._analyzer.words(text)):
                return _Part((self._prefix(words),))
            terms = self._terms(text, token.start("word"))
            if self._all_words and not (token["sign"] or self._negated):
                return _Part(tuple(self._phrase((term,)) for term in terms))
            word = self._phrase(terms)
            return _Part((word,)) if self._all_words else _Part(words=(word,))
        raise _NotSyntaxError

    def _terms(self, text: str, start: int, *, quoted: bool = False) -> tuple[str, ...]:
        terms = self._analyzer.terms(text)
        if not self._negated:
            self._pieces.append(QueryText(text, start, terms, quoted))
        return tuple(terms)

    def _phrase(self, terms: tuple[str, ...]) -> Condition | None:
        return Phrase(terms, self._in_title) if terms else None

    def _prefix(self, words: list[str]) -> Condition | None:
        """The earlier words, as in ``e-mai*`` or ``err_4*``, are required as they are."""
        *earlier, start = words
        self._prefixes_read += 1
        if self._prefixes_read > _MOST_PREFIXES:
            raise _NotSyntaxError
        if "_" in start or not start.isascii():  # These are its own parts or n-grams.
            earlier = [word for word in earlier if word not in start]
        terms = self._terms(" ".join(earlier), 0, quoted=True)
        if not self._negated:
            self._prefixes.append(start)
        return all_of([*(self._phrase((term,)) for term in terms), Prefix(start, self._in_title)])

    def _take(self, operator: str) -> bool:
        found = bool(self._ahead) and self._ahead[-1]["operator"] == operator
        if found:
            self._ahead.pop()
        return found
