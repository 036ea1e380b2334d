"""Which of a query's operators are only part of some text that was pasted.

The query's shape decides where it can. Words with the punctuation of a program's output make a
*message*, and nothing inside one is an operator. Otherwise the collection decides: an operator is
text if a document has it as it was typed, beside the same words.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, takewhile

from gistdex.engine.conditions import Condition, Phrase, all_of
from gistdex.query.constraints import WordConditions
from gistdex.query.lexicon import Lexicon
from gistdex.text.terms import variant_term
from gistdex.text.tokens import Span, plain_quotes
from gistdex.text.variants import is_name

Token = re.Match[str]
"""A match of the parser's pattern, with its groups."""

_OUTPUT = re.compile(r"\S[:;](?!\S)|[={}\[\]<>|\\]|^--\w|\w\(")
_CALL = re.compile(r"(?<=\w)(?<!\bAND)(?<!\bOR)(?<!\bNOT)\([^\s()]*\)?")
_CHUNK_END, _PREFIX = re.compile(r"\S*"), re.compile(r"\w\*(?!\S)")
_VALUE = re.compile(r'"[^"\n]*"|\b\d+\b')
_GAP = r"[^\S\r\n]+"
_MOST_VERBATIM = 200
"""Pasted text that more documents have does not set them apart from the rest."""
_MOST_TESTED, _DOCUMENTS_READ, _LONGEST_FLAG = 32, 20, 2
_FRAME = 3
"""How many words on each side of a quotation are compared with the documents."""


class PastedText:
    """The pasted text in one query, whose quotation marks have been made plain."""

    def __init__(
        self, text: str, tokens: Sequence[Token], visible: Lexicon, words: WordConditions
    ) -> None:
        self._text, self._tokens, self._visible, self._words = text, tokens, visible, words
        self._analyzer = visible.reader.analyzer
        self._bare = [token for place, token in enumerate(tokens) if self._is_bare(place)]
        self.is_message = len(self._bare) > 1 and any(
            _OUTPUT.search(text[token.start() : token.end() + text.startswith("(", token.end())])
            for token in self._bare
        )

    def spans(self) -> list[Span]:
        """The parts of the query in which nothing is an operator."""
        text, tokens, start, end = self._text, self._tokens, 0, 0
        if self.is_message:
            start = self._bare[0].start()
            end = _CHUNK_END.match(text, self._bare[-1].start()).end()  # type: ignore[union-attr]
            if text.count('"', start, end) % 2:  # Its last word runs on into a quotation.
                end = self._bare[-1].end()
        doubtful = (
            (place, test)
            for place, token in enumerate(tokens)
            if not start <= token.start() < end and (test := self._test_for(token))
        )
        found = [tokens[at].span() for at, test in islice(doubtful, _MOST_TESTED) if test(at)]
        return [(start, end), *found, *(call.span() for call in _CALL.finditer(text))]

    def rows_with(self, text: str) -> tuple[int, ...]:
        """The documents that have the text's words in a row, or else all but its values."""
        for runs in [text], _VALUE.split(text):
            if len(self._analyzer.terms(" ".join(runs))) < 2:
                break
            condition = all_of([self._visible.filter, *map(self._words.phrase, {*runs})])
            if found := self._visible.reader.select(condition, limit=_MOST_VERBATIM + 1):
                return tuple(one.row for one in found) if len(found) <= _MOST_VERBATIM else ()
        return ()

    def _is_bare(self, place: int) -> bool:
        token, (before, after) = self._tokens[place], self._neighbours(place)
        is_operand = before in ("AND", "OR", "NOT") or after in ("AND", "OR")
        return bool(token["word"]) and not (token["sign"] or token["field"] or is_operand)

    def _neighbours(self, place: int) -> tuple[str, str]:
        tokens, is_last = self._tokens, place + 1 == len(self._tokens)
        return tokens[place - 1][0] if place else "", "" if is_last else tokens[place + 1][0]

    def _test_for(self, token: Token) -> Callable[[int], bool] | None:
        """The other operators ask only for what the text itself has, so they lose no document."""
        if token["operator"] and self.is_message:
            return lambda _: True
        if token["operator"] == "NOT":
            return self._is_a_word
        if token["word"] and token["sign"] == "-":
            return self._is_a_flag
        if token["word"] and token["field"]:
            return self._is_beside_its_neighbours
        is_plain = token["phrase"] and not (token["sign"] or token["field"] or token["slack"])
        return self._is_a_value if is_plain and not _PREFIX.search(token["phrase"]) else None

    def _is_a_flag(self, place: int) -> bool:
        """Whether a minus sign belongs to its word, as in ``tar -xzf`` and ``returned: -5``."""
        token = self._tokens[place]
        is_odd = not (token["field"] or token["word"].isalpha())
        if is_odd and (self.is_message or "=" in token["word"]):
            return True
        joined = self._analyzer.languages[0].joined(token[0])
        names = [stem for stem, (start, _) in joined if not start and is_name(stem)]
        if not names or not self._visible.frequencies([term := variant_term(names[0])]):
            return False
        written = Phrase((term,))
        if self._is_beside_its_neighbours(place, written):
            return True
        # Matches that would go have the dash too, and not as the bullet of a list. Most of them
        # must, unless the word is as short as a flag.
        topic, word = self._topic(place), self._words.word(token["word"])
        is_short = len(token["word"]) <= _LONGEST_FLAG
        is_usual = is_short or 2 * self._count(topic, word, written) > self._count(topic, word)
        return is_usual and self._is_written(rf"\S{_GAP}{_as_typed(token[0])}", topic, written)

    def _is_a_word(self, place: int) -> bool:
        """Whether NOT is one of the text's words, as in ``IS NOT NULL``."""
        operand, capitals = self._neighbours(place)[1], self._words.word("NOT")
        if self._is_beside_its_neighbours(place, capitals, 2):
            return True
        typed = f"NOT {operand}"
        return operand.isupper() and self._is_written(
            _as_typed(typed), self._topic(place), capitals, self._words.phrase(typed)
        )

    def _is_a_value(self, place: int) -> bool:
        """Whether quotes hold a value that varies, as in ``relation "orders" does not exist``."""
        phrase = self._words.phrase(self._tokens[place]["phrase"])
        before = " ".join(self._frame(self._tokens[:place][::-1])[::-1])
        after = " ".join(self._frame(self._tokens[place + 1 :]))
        if len(self._analyzer.terms(f"{before} {after}")) > 1 or before.endswith(":"):
            pattern = rf"""{_as_typed(before)}\s*["'`][^\n]{{0,300}}?["'`]\s*{_as_typed(after)}"""
            frame = all_of(map(self._words.phrase, [before, after]))
            if self._is_written(pattern, frame):
                return not self._is_written(pattern, frame, phrase)
        is_dispensable = self.is_message or len(self._bare) >= _FRAME
        return is_dispensable and not (self._words.expects_documents or self._count(phrase))

    def _frame(self, tokens: Sequence[Token]) -> list[str]:
        """Numbers change from one message to the next, so they end it."""
        words = (token[0] if token["word"] else "" for token in tokens[:_FRAME])
        return list(takewhile(lambda word: word and not any(map(str.isdigit, word)), words))

    def _is_beside_its_neighbours(
        self, place: int, written: Condition | None = None, size: int = 1
    ) -> bool:
        """Whether a document has `size` tokens from here on, with the one before or after them."""
        for first in place - 1, place:
            if first >= 0 and len(run := self._tokens[first : first + size + 1]) > size:
                typed = self._text[run[0].start() : run[-1].end()]
                if self._is_written(_as_typed(typed), written, self._words.phrase(typed)):
                    return True
        return False

    def _topic(self, place: int) -> Condition | None:
        """What it takes to have the last bare word before this token."""
        earlier = [token[0] for token in self._bare if token.start() < self._tokens[place].start()]
        return self._words.word(earlier[-1]) if earlier else None

    def _count(self, *conditions: Condition | None) -> int:
        return self._visible.reader.count([all_of([self._visible.filter, *conditions])])[0]

    def _is_written(self, pattern: str, *conditions: Condition | None) -> bool:
        """The index has no punctuation, so some of the documents that could have it are read."""
        return any(map(re.compile(pattern, re.IGNORECASE).search, self._texts(conditions)))

    def _texts(self, conditions: Sequence[Condition | None]) -> Iterator[str]:
        for document in self._visible.documents(all_of(conditions), _DOCUMENTS_READ):
            yield plain_quotes(f"{document.title}\n{document.text}")


def _as_typed(text: str) -> str:
    """A pattern for the same words on one line, in any case but that of NOT."""
    words = ("(?-i:NOT)" if word == "NOT" else re.escape(word) for word in text.split())
    pattern = _GAP.join(words)
    return r"(?<!\w)" * text[:1].isalnum() + pattern + r"(?!\w)" * text[-1:].isalnum()
