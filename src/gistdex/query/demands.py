"""What the words, phrases and prefixes of a query's syntax ask of a document."""

import math
import re
from difflib import get_close_matches
from functools import cached_property
from itertools import product
from typing import NamedTuple

from gistdex.engine.conditions import (
    AnyOf,
    AttributeText,
    Condition,
    FieldText,
    HasWords,
    Near,
    Prefix,
    all_of,
    any_of,
)
from gistdex.limits import MOST_PREFIXES, MOST_SCANS
from gistdex.query.analysis import QueryAnalyzer
from gistdex.query.comparisons import Value, equal, stretches
from gistdex.query.completion import TERMS_OF_A_PREFIX
from gistdex.query.fields import SUBJECT, Fields
from gistdex.query.forms import Forms
from gistdex.query.lexicon import Lexicon
from gistdex.query.parsed import Query, QueryText
from gistdex.text.fields import TITLE
from gistdex.text.values import LABELS, TEXT

_MOST_FILLINGS = 40
"""How many phrases one with a * in it may stand for."""
_MOST_NOTICES, _MOST_NAMES_GUESSED, _LIKE_A_NAME = 5, 5, 0.8
_NUMBER = re.compile(r"[-+]?[0-9]{1,30}(\.[0-9]{1,30})?")


class PastLimitError(Exception):
    """Its message names the limit."""


class Scope(NamedTuple):
    """Where in a document a word must be."""

    path: str = ""
    """Empty for anywhere."""
    is_searched: bool = True
    """If false, the keyword index lacks the field's words, and its values are read instead."""
    kinds: frozenset[str] = frozenset([TEXT])
    is_id: bool = False


ANYWHERE = Scope()


class Demands:
    """Makes the conditions of one query, and gathers its scoring words on the way."""

    def __init__(self, forms: Forms, filter: Condition | None) -> None:
        self._reader, self._analyzer = forms.reader, QueryAnalyzer(forms)
        self._visible, self._fields = Lexicon(forms.reader, filter), Fields(forms.reader)
        self._scopes: dict[str, Scope | None] = {}
        self._pieces: list[QueryText] = []
        self._prefixes: list[str] = []
        self._notices: dict[str, None] = {}
        self._has_unscored = False
        self._prefixes_read = self._scans = 0

    def query(self, condition: Condition | None) -> Query:
        notices = tuple(self._notices)[:_MOST_NOTICES]
        prefixes = tuple(dict.fromkeys(self._prefixes))
        return Query(tuple(self._pieces), condition, prefixes, self._has_unscored, notices)

    def scope(self, name: str) -> Scope | None:
        """None if the name is not a field's."""
        if name not in self._scopes:
            self._scopes[name] = self._scope(name.strip("`"))
        return self._scopes[name]

    def score(
        self, text: str, start: int, scope: Scope, *, has_prefixes: bool, quoted: bool = False
    ) -> None:
        """Let the words of a wanted word, phrase or prefix count in the ranking."""
        if not scope.is_searched or scope.kinds != {TEXT}:
            self._has_unscored = True
        if not scope.is_searched:
            return
        if has_prefixes and "*" in text and any(map(self.is_prefix, chunks := text.split())):
            quoted, whole = True, []
            for chunk in chunks:
                earlier, prefix = self._split(chunk) if self.is_prefix(chunk) else ([chunk], "")
                whole += earlier
                if prefix:
                    self._prefixes.append(prefix)
            text = " ".join(whole)
        self._pieces.append(QueryText(text, start, quoted, scope.path))

    def is_prefix(self, chunk: str) -> bool:
        return chunk.endswith("*") and bool(self._reader.analyzer.words(chunk))

    def word(self, text: str, scope: Scope) -> Condition | None:
        if scope.path in ("", TITLE):
            return self._analyzer.word(text, scope.path)
        in_index = self._analyzer.word(text, scope.path) if scope.is_searched else None
        return self._in_field(text, scope, in_index)

    def all_words(self, text: str) -> Condition | None:
        return self._analyzer.all_words(text)

    def phrase(self, text: str, scope: Scope, slack: int | None) -> Condition | None:
        if not scope.is_searched:
            parts = [text] if slack is None else text.split()
            return all_of(self._in_field(part, scope, None) for part in parts if part.strip())
        fillings = self._fillings(text) if "*" in text else [text]
        phrases = [self._analyzer.phrase(filled, scope.path, slack) for filled in fillings]
        ways = (way for one in phrases for way in (one.parts if isinstance(one, AnyOf) else [one]))
        self._count_scans(sum(isinstance(way, Near) and len(way.terms) > 2 for way in ways))
        in_index = any_of(phrases) if phrases else AnyOf(())
        return in_index if scope.path in ("", TITLE) else self._in_field(text, scope, in_index)

    def prefix(self, text: str, scope: Scope) -> Condition | None:
        """The earlier words, as in ``e-mai*`` or ``err_4*``, are required as they are."""
        self._count_prefix()
        if scope.path not in ("", TITLE):
            return self._in_field(text, scope._replace(is_searched=False), None)
        earlier, start = self._split(text)
        words = (self._analyzer.word(word, scope.path) for word in earlier)
        stems = tuple(Lexicon(self._reader).terms_starting(start, TERMS_OF_A_PREFIX))
        return all_of([*words, Prefix(start, scope.path == TITLE, stems)])

    def _split(self, prefix: str) -> tuple[list[str], str]:
        *earlier, start = self._reader.analyzer.words(prefix)
        if "_" in start or not start.isascii():  # These are its own parts or n-grams.
            earlier = [word for word in earlier if word not in start]
        return earlier, start

    def _fillings(self, phrase: str) -> list[str]:
        """The phrase with each prefix replaced by the words that start so, in all combinations."""
        chunks = phrase.split()
        places = [place for place, chunk in enumerate(chunks) if self.is_prefix(chunk)]
        most = max(math.floor(_MOST_FILLINGS ** (1 / max(len(places), 1))), 1)
        choices = [[chunk] for chunk in chunks]
        for place in places:
            self._count_prefix()
            earlier, start = self._split(chunks[place])
            terms = list(self._visible.terms_starting(start, most + 1))
            if len(terms) > most:
                told = f"in a phrase, {chunks[place]} stands for its {most} commonest words alone"
                self._notices[f"{told}: give more of its letters"] = None
            held = self._visible.spelled(terms[:most]).values()
            choices[place] = [" ".join([*earlier, word]) for word in held]
        return list(map(" ".join, product(*choices)))

    def _in_field(self, text: str, scope: Scope, in_index: Condition | None) -> Condition | None:
        """A number, a date or a boolean must equal the text. A text must have its words."""
        parts = [in_index]
        if TEXT in scope.kinds and not scope.is_searched:
            self._count_scans(1)
            words = HasWords(text)
            parts.append(
                AttributeText("id", words) if scope.is_id else FieldText(scope.path, words)
            )
        value = _value(text)
        if any(s.kind != TEXT and s.value_kind in scope.kinds for s in stretches(value)):
            self._count_scans(1)
            parts.append(equal(scope.path, [value], scope.kinds))
        elif TEXT not in scope.kinds:
            told = f"{scope.path} holds no value like {text[:40]}: a filter can ask for a range"
            self._notices[told] = None
            return AnyOf(())
        return any_of(parts)

    def _scope(self, name: str) -> Scope | None:
        path = name if name in self._paths.values() else self._paths.get(name.casefold())
        if name.casefold() == TITLE or path == TITLE:
            return Scope(TITLE)
        if path is None:
            self._suggest_field(name)
            return None
        if path in ("", "id") and not self._fields.kinds(path):
            return Scope(path, not path or self._analyzer.is_searched(path), is_id=bool(path))
        kinds = self._fields.kinds(path)
        return Scope(path, TEXT in kinds and self._analyzer.is_searched(path), kinds)

    @cached_property
    def _paths(self) -> dict[str, str]:
        """By name in lower case. The id, title, text and labels also go by their columns' names."""
        reading, own = self._reader.settings.reading, list(self._fields.kinds_by_path())
        paths = {SUBJECT: TITLE}
        for key, path in ("id", "id"), ("title", TITLE), ("label", LABELS), ("text", ""):
            columns = reading.get(key) or ()
            if path != LABELS or LABELS in own:
                names = [key, columns] if isinstance(columns, str) else [key, *columns]
                paths |= dict.fromkeys(map(str.casefold, names), path)
        return paths | {path.casefold(): path for path in own}

    def _suggest_field(self, name: str) -> None:
        if len(self._scopes) < _MOST_NAMES_GUESSED:
            for close in get_close_matches(name.casefold(), self._paths, 1, _LIKE_A_NAME):
                told = f"no field is called {name!r}, so it was searched as a word"
                self._notices[f"{told}: did you mean {self._paths[close] or close!r}?"] = None

    def _count_prefix(self) -> None:
        self._prefixes_read += 1
        if self._prefixes_read > MOST_PREFIXES:
            raise PastLimitError(f"{MOST_PREFIXES} prefixes")

    def _count_scans(self, count: int) -> None:
        """The keyword index cannot answer these alone, so each reads documents or values."""
        self._scans += count
        if self._scans > MOST_SCANS:
            raise PastLimitError(f"{MOST_SCANS} clauses with ~ or on fields that are not searched")


def _value(text: str) -> Value:
    if number := _NUMBER.fullmatch(text):
        return float(text) if number[1] else int(text)
    return {"true": True, "false": False}.get(text.lower(), text)
