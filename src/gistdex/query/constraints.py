"""What the words, phrases and prefixes of a query's syntax ask of a document."""

import math
import re
from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import NamedTuple

from gistdex.document import DERIVED_TYPES
from gistdex.engine.conditions import (
    AnyOf,
    AttributeText,
    Condition,
    FieldText,
    HasWords,
    Near,
    Phrase,
    Prefix,
    all_of,
    any_of,
)
from gistdex.limits import MOST_PREFIXES, MOST_SCANS
from gistdex.query.completion import TERMS_OF_A_PREFIX
from gistdex.query.fields import SUBJECT, Fields, Value, equal, key_ranges
from gistdex.query.forms import Forms, any_term
from gistdex.query.lexicon import Lexicon
from gistdex.query.meanings import TypedText, TypedWord, emphasis
from gistdex.query.parsed import Query, QueryText
from gistdex.text.fields import TITLE, fields_meant
from gistdex.text.terms import FIELD, capitals_term, detail_of, field_term, kind_of, variant_term
from gistdex.text.tokens import Span, is_unspaced, regularised
from gistdex.text.values import LABELS, TEXT
from gistdex.text.variants import is_name, part_spans
from gistdex.text.words import Language

_LONGEST_JOINED = 3
"""A phrase of up to so many words also matches them written as one."""
_MOST_SEARCHED_FOR = 32
_TAG = re.compile(r"[#$@]\w+")
"""Where documents have such a name, its word alone does not meet a constraint for it."""
_MOST_FILLINGS = 40
"""How many phrases one with a * in it may stand for."""
_MOST_NOTICES, _MOST_NAMES_GUESSED, _LIKE_A_NAME = 5, 5, 0.8
_NUMBER = re.compile(r"[-+]?[0-9]{1,30}(\.[0-9]{1,30})?")


class PastLimitError(Exception):
    """Its message names the limit."""


class Scope(NamedTuple):
    """Where in a document a word must be."""

    path: str = ""
    """The field's path, which is empty for anywhere."""
    is_searched: bool = True
    """Whether the field's words are indexed. If they are not, its values are read instead."""
    kinds: frozenset[str] = frozenset([TEXT])
    is_id: bool = False


ANYWHERE = Scope()


class WordConditions:
    """What it takes for a document to have words and phrases.

    A condition names a word's usual terms even where the index lacks them, for new documents.
    """

    def __init__(self, forms: Forms) -> None:
        self._forms, self._analyzer = forms, forms.reader.analyzer
        self._searches_left = _MOST_SEARCHED_FOR
        self.expects_documents = forms.expects_documents

    def word(self, text: str, field: str = "") -> Condition | None:
        """What it takes to have an unquoted word, in any of its forms."""
        text = regularised(text)
        words = TypedText(text, self._analyzer.languages).words
        if len(words) != 1 or _TAG.fullmatch(text):
            return self.phrase(text, field)
        return self._in_any_form(words[0], field)

    def phrase(self, text: str, field: str = "", slack: int | None = None) -> Condition | None:
        """What it takes to have these words in a row, or with `slack` near each other."""
        text = regularised(text)
        if _TAG.fullmatch(text):
            for stem, _ in self._analyzer.languages[0].joined(text):
                if is_name(stem) and (terms := self._forms.of(stem, field)):
                    return any_term(terms, field == TITLE)
        ways = [
            way for one in self._analyzer.languages for way in self._ways(text, one, field, slack)
        ]
        return any_of(ways)

    def all_words(self, text: str) -> Condition | None:
        """Function words are not required, unless their capitals show that they are meant."""
        text = self._forms.without_particles(regularised(text))
        query = TypedText(text, self._analyzer.languages)
        self._forms.read(word.stem for typed in query.words for _, word in typed.readings)
        joined = self._analyzer.languages[0].joined(text)
        constraints = [
            self._with_joined(typed, query.spans[place][0], joined)
            for place, typed in enumerate(query.words)
            if not any(word.is_function_word for _, word in typed.readings)
            or (emphasis(place, query) and (place or typed.text.isupper()))
        ]
        symbols = (
            stem for stem, (start, _) in joined if not (text[start].isalnum() or is_name(stem))
        )
        return all_of([*constraints, *(any_term(self._terms_of(stem, "")) for stem in symbols)])

    def is_searched(self, field: str) -> bool:
        return field == TITLE or bool(self._analyzer.fields.weight(field))

    def _with_joined(
        self, typed: TypedWord, at: int, joined: Sequence[tuple[str, Span]]
    ) -> Condition | None:
        """A document with "email" has both words of "e-mail"."""
        around = [s for s, (start, end) in joined[:_MOST_SEARCHED_FOR] if start <= at < end]
        wholes = [any_term(self._terms_of(stem, "")) for stem in around]
        return any_of([self._in_any_form(typed, ""), *wholes])

    def _in_any_form(self, typed: TypedWord, field: str) -> Condition | None:
        terms: list[str] = []
        splits = []
        for language, word in typed.readings:
            if word.is_function_word and field in ("", TITLE):
                capitals = capitals_term(word.stem, typed.text)
                is_marked = typed.text.isupper() and capitals in self._forms.family(word.stem)
                terms.append(capitals if is_marked and len(typed.text) > 1 else word.term)
                terms += self._forms.of(word.stem, field) if word.capitals else ()
                continue
            terms += [
                t for stem in (word.stem, *word.variants) for t in self._terms_of(stem, field)
            ]
            if self._searches_left and not is_unspaced(typed.text):
                self._searches_left -= 1
                terms += self._forms.compounds_with(word, language, field)
                if not field and (split := self._forms.split(typed.text, language)):
                    splits.append(split.condition)
        return any_of([any_term(terms, field == TITLE), *splits])

    def _terms_of(self, stem: str, field: str) -> list[str]:
        if field not in ("", TITLE):
            return [field_term(stem, path) for path in fields_meant(field)]
        return [stem, variant_term(stem), *self._forms.of(stem, field)]

    def _ways(
        self, text: str, language: Language, field: str, slack: int | None
    ) -> list[Condition]:
        """The ways to have a phrase: in the title or the text, in a field, or as one word."""
        words, in_title = language.sequence(text), field == TITLE
        if slack is not None:
            content = [word for word in words if not word.is_function_word]
            words = list({word.term: word for word in content or words}.values())
        stems = [word.stem for word in words]
        if field not in ("", TITLE):
            rows = [[field_term(stem, path) for stem in stems] for path in fields_meant(field)]
        else:
            rows = [[word.term for word in words]]
            if not field and slack is None:
                rows += [[field_term(s, path) for s in stems] for path in self._fields_with(stems)]
        if slack is not None and len(words) > 1:
            return [Near(tuple(row), slack, in_title) for row in rows]
        ways: list[Condition] = [Phrase(tuple(row), in_title) for row in rows if row]
        for stem in self._as_one_word(text, language):
            ways.append(any_term(self._terms_of(stem, field), in_title))
        if len(words) == 1 and words[0].parts and field in ("", TITLE):
            parts = language.sequence(" ".join(text[a:b] for a, b in part_spans(text)))
            ways += [Phrase(tuple(part.term for part in parts), in_title)] if parts else []
        return ways

    def _as_one_word(self, text: str, language: Language) -> list[str]:
        """The stem of "Wi-Fi" or "500 mg" without the gap, or of a symbol."""
        words, joined = language.sequence(text), language.joined(text)
        if not words:
            return [stem for stem, _ in joined]
        bare = text.strip(" .,;:!?")
        whole = [stem for stem, (start, end) in joined if text[start:end] == bare]
        has_digits = any(word.text.isdigit() for word in words)
        has_letters = any(word.text.isalpha() and not is_unspaced(word.text) for word in words)
        if has_digits and has_letters and len(words) <= _LONGEST_JOINED:
            whole.append(language.stem("".join(word.text for word in words)))
        return whole[:1] or ([words[0].stem] if len(words) == 1 and words[0].text.isdigit() else [])

    def _fields_with(self, stems: Sequence[str]) -> list[str]:
        if not stems:
            return []
        self._forms.read(stems)
        paths = [
            {detail_of(term) for term in self._forms.of(stem) if kind_of(term) == FIELD}
            for stem in set(stems)
        ]
        return sorted(set.intersection(*paths) - {TITLE})


class Constraints:
    """Makes the conditions of one query, and gathers its scoring words on the way."""

    def __init__(self, forms: Forms, filter: Condition | None) -> None:
        self._reader, self.words = forms.reader, WordConditions(forms)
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
        text = " ".join(piece.text for piece in self._pieces)
        return Query(text, tuple(self._pieces), condition, prefixes, self._has_unscored, notices)

    def scope(self, name: str) -> Scope | None:
        """Where the words after ``name:`` must be, or None if that is no field's name."""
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
            return self.words.word(text, scope.path)
        in_index = self.words.word(text, scope.path) if scope.is_searched else None
        return self._in_field(text, scope, in_index)

    def phrase(self, text: str, scope: Scope, slack: int | None) -> Condition | None:
        if not scope.is_searched:
            parts = [text] if slack is None else text.split()
            return all_of(self._in_field(part, scope, None) for part in parts if part.strip())
        fillings = self._fillings(text) if "*" in text else [text]
        phrases = [self.words.phrase(filled, scope.path, slack) for filled in fillings]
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
        words = (self.words.word(word, scope.path) for word in earlier)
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
            if scope.is_id:
                parts.append(AttributeText("id", words))
            else:
                parts += (FieldText(path, words) for path in fields_meant(scope.path))
        value = _value(text)
        if any(s.kind != TEXT and s.value_kind in scope.kinds for s in key_ranges(value)):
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
            return Scope(path, not path or self.words.is_searched(path), is_id=bool(path))
        kinds = self._fields.kinds(path)
        is_searched = self.words.is_searched(path) and path.casefold() not in DERIVED_TYPES
        return Scope(path, TEXT in kinds and is_searched, kinds)

    @cached_property
    def _paths(self) -> dict[str, str]:
        """Fields' paths by name in lower case. The id, title, text and labels go by column too."""
        reading, own = self._reader.settings.reading, list(self._fields.kinds_by_path())
        paths = {SUBJECT: TITLE}
        for key, path in ("id", "id"), ("title", TITLE), ("label", LABELS), ("text", ""):
            columns = reading.get(key) or ()
            if path != LABELS or LABELS in own:
                names = [key, columns] if isinstance(columns, str) else [key, *columns]
                paths |= dict.fromkeys(map(str.casefold, names), path)
        return paths | {path.casefold(): path for path in own}

    def _suggest_field(self, name: str) -> None:
        from difflib import get_close_matches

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
