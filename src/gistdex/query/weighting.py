"""Which terms find the words of a query, and what each of them counts for.

Each word has a `Meaning` of its own. Then come the words that documents write as one, and the words
that they write apart. All of these give pools of terms, which are added up into the weights.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, compress, count
from operator import attrgetter, itemgetter, not_
from typing import Any, NamedTuple

from gistdex.engine import Weights
from gistdex.engine.conditions import Condition, OneOf, Phrase, any_of
from gistdex.engine.plan import Role
from gistdex.query.forms import Forms, Split
from gistdex.query.meanings import (
    LOOSE_PART_SHARE,
    Emphasis,
    Join,
    Meaning,
    TypedText,
    TypedWord,
    content_word,
    emphasis,
    function_word,
    punctuated_joins,
    spaced_joins,
)
from gistdex.query.parsed import Query, QueryText
from gistdex.text.fields import TITLE
from gistdex.text.terms import capitals_term, variant_term
from gistdex.text.tokens import Span, is_unspaced, regularised, token_spans, whole_word_spans
from gistdex.text.variants import is_name

SPELLING_WEIGHT = 1.0
"""The weight of the exact spellings of all the words together. It is twice that in quotes."""

_CLOSED_SHARE, _HYPHENATED_SHARE = 0.8, 0.15
"""For "e-mail": what "email" counts for, and what "e-mail" earns over "e mail"."""
_RUN_SHARE, _SPLIT_SHARE = 0.5, 0.7
_JOINED_AMONG_MANY = 0.3
_SHORT_QUERY = 3
"""In a longer one, words are split or run together only where no document has them as typed."""
_MOST_SEARCHED_FOR = 16
"""Words of one query that are looked for in compounds, or in parts."""
_LONGEST_REMEMBERED = 64
_FORMS, _STEMS = attrgetter("forms"), attrgetter("stems")
_TERM, _IS_READ, _IS_FUNCTION_WORD = map(attrgetter, ["term", "is_read", "is_function_word"])


class Identifier(NamedTuple):
    """An identifier, or any words that are written as one."""

    terms: Collection[str]
    parts: Collection[str]
    """The terms that find just a part of it."""


class WeightedQuery:
    def __init__(self, query: Query, forms: Forms) -> None:
        self._forms, self._sum = forms, (total := Weights())
        self._searches_left, self._content_words = _MOST_SEARCHED_FOR, 0
        self.weights = total.weights
        """The weight of each term that the collection holds."""
        self.pooled = total.pooled
        """The term that each term of weight 0 counts towards, and by what share."""
        self.roles = total.roles
        """The roles of the terms that do more than support."""
        self.counts = total.counts
        self.together: list[Condition] = []
        """What it takes for parts to make a match."""
        self.identifiers: list[Identifier] = []
        self.words: list[Meaning] = []
        self._languages = forms.reader.analyzer.likeliest_first(query.text)
        clauses = self._read(query.clauses)
        for clause, typed, joins in clauses:
            self.words += self._weigh(clause, typed, joins)
        if not self._content_words and len(clauses) == 1 and not clauses[0][0].field:
            self._prefer_the_phrase(clauses[0][1].words)
        self.supporting = total.supporting()
        """The terms that add to the score of a match, and never make one."""
        self.terms = list(map(_TERM, filter(_IS_READ, self.words)))
        """The stems of the content words in order, with repeats. These are what a model reads."""
        del self._forms, self._sum, self._languages  # Hits keep the result, and outlive the index.

    def matches(self, terms: Collection[str]) -> Condition | None:
        """What it takes to be a keyword match: `OneOf` some terms, or `AnyOf` that and more."""
        if not self.together:
            return OneOf(frozenset(terms))
        whole = frozenset(term for term in terms if self.roles.get(term) != Role.PART)
        return any_of([OneOf(whole), *self.together])

    def _read(self, clauses: Iterable[QueryText]) -> list[tuple[QueryText, TypedText, list[Join]]]:
        found = []
        for clause in clauses:
            typed = TypedText(regularised(clause.text), self._languages)
            found.append((clause, typed, joins := punctuated_joins(typed, self._languages)))
            self._content_words += len(typed.words) - sum(map(_IS_FUNCTION_WORD, typed.words))
            for _, places, _ in joins:
                self._content_words += not places
        for _, typed, joins in found if self._content_words <= _SHORT_QUERY else ():
            joins += spaced_joins(typed, self._languages)
        return found

    def _weigh(self, clause: QueryText, typed: TypedText, joins: list[Join]) -> list[Meaning]:
        text, forms = typed.text, self._forms
        has_grams = not text.isascii() and any(is_unspaced(one.text) for one in typed.words)
        whole_words = whole_word_spans(forms.without_particles(text)) if has_grams else None
        words = self._meanings(clause, typed, joins, whole_words)
        self._sum.add_words(
            words, SPELLING_WEIGHT * (1 + clause.quoted) / (self._content_words or 1)
        )
        if "_" in text:
            self.identifiers += _identifiers(typed, words)
        doubtful: Sequence[int] = range(len(words))
        if self._content_words > _SHORT_QUERY:
            doubtful = (
                () if all(map(_FORMS, words)) else [p for p in doubtful if not words[p].forms]
            )
            if doubtful:
                spaced, lacking = spaced_joins(typed, self._languages), set(doubtful)
                joins += [join for join in spaced if not lacking.isdisjoint(join[1])]
                forms.read(map(itemgetter(0), joins))
        symbols, joined = [], set[int]()
        for join in joins:
            if not join[1]:
                symbols.append(self._symbol(join[0], clause.field))
            elif forms.family(join[0]) and self._join(join, words, clause):
                joined.update(join[1])
        for place in () if clause.field else doubtful:
            if place not in joined and self._searches_left:
                words[place] = self._with_parts(typed.words[place], words[place])
        if whole_words is not None:
            unfound = _uncovered(typed, words, whole_words)
            words = [word for word in words if word.forms or not is_unspaced(word.text)] + unfound
        return words + symbols

    def _meanings(
        self,
        clause: QueryText,
        typed: TypedText,
        joins: list[Join],
        whole_words: Collection[Span] | None,
    ) -> list[Meaning]:
        """The meaning of each word. Most mean the same wherever they stand, and are remembered."""
        is_alone = self._content_words <= 1
        stress = Emphasis.ALL if clause.quoted or not self._content_words else Emphasis.NONE
        usual = self._forms.reader.memo(
            (self._forms.expects_documents, clause[2:], is_alone, stress)
        )
        words = list(map(usual.get, typed.words))
        new = [] if all(words) else list(compress(count(), map(not_, words)))
        if new or joins:  # The collection is asked about all of them at once.
            stems = map(_STEMS, map(typed.words.__getitem__, new))
            self._forms.read(chain(*stems, map(itemgetter(0), joins)))
        for place in new:
            one = typed.words[place]
            words[place], is_usual = self._meaning(clause, typed, place, stress, whole_words)
            if is_usual and len(one.text) <= _LONGEST_REMEMBERED:
                usual[one] = words[place]
        return words  # type: ignore[return-value]

    def _meaning(
        self,
        clause: QueryText,
        typed: TypedText,
        place: int,
        stress: Emphasis,
        whole_words: Collection[Span] | None,
    ) -> tuple[Meaning, bool]:
        """The word at a place, and whether it means the same at any other."""
        one, (_, _, quoted, path), memo = typed.words[place], clause, self._forms.memo
        if one.is_function_word and path in ("", TITLE):
            is_usual = bool(stress) or one.text.islower()
            make: Callable[..., Meaning] = function_word
            context: tuple[Any, ...] = path, quoted, stress if is_usual else emphasis(place, typed)
        else:
            is_gram = whole_words is not None and is_unspaced(one.text)
            is_match = not is_gram or typed.spans[place] in (whole_words or ())
            searches = 0 if quoted else min(self._searches_left, len(one.readings))
            is_usual = not is_gram and (quoted or searches == len(one.readings))
            make, context = content_word, (path, self._content_words <= 1, searches, is_match)
        if not (word := memo.get(key := (one.readings, context))):
            word = make(self._forms, one, *context)
            if len(one.text) <= _LONGEST_REMEMBERED:
                memo[key] = word
        elif word.text != one.text:  # It was typed in another case before.
            word = Meaning(one.text, *word[1:])
        self._searches_left -= word.searches
        return word, is_usual and not word.searches

    def _symbol(self, stem: str, path: str) -> Meaning:
        shares = self._forms.of(stem, path)
        self._add(dict.fromkeys(shares, 1.0), self._forms.pooled_idf(shares), Role.MATCH)
        return Meaning(stem, variant_term(stem), tuple(shares))

    def _join(self, join: Join, words: list[Meaning], clause: QueryText) -> bool:
        """Give the words the forms in which they are one. False if there are none."""
        (stem, places, is_punctuated), forms = join, self._forms
        shares, variant = forms.of(stem, clause.field), variant_term(stem)
        members = [words[place] for place in places]
        is_needed = self._content_words <= _SHORT_QUERY or not all(map(_FORMS, members))
        factor = _RUN_SHARE if not is_punctuated else _CLOSED_SHARE if stem.isalpha() else 1.0
        shares = {term: factor * share for term, share in shares.items()}
        if shares.pop(variant, 0) and is_punctuated:
            shares[variant] = _HYPHENATED_SHARE if stem.isalpha() else 1.0
        if is_punctuated and forms.df(abbreviation := capitals_term(stem, stem.upper())):
            shares[abbreviation] = _CLOSED_SHARE  # "U.S." finds "US".
        for term in shares.keys() & self._sum.weights.keys():
            del shares[term]
        if not shares:
            return False
        own = forms.pooled_idf(shares)
        idf = sum([word.idf if word.forms else own for word in members])
        if is_punctuated and is_name(stem):  # Its symbols set it apart from its words.
            idf += own
        self._add(
            shares,
            min(idf, own) * _JOINED_AMONG_MANY if is_punctuated and not is_needed else idf,
            Role.MATCH,
        )
        if is_punctuated and not is_unspaced(members[0].text):
            self.identifiers.append(
                Identifier(shares, [*chain.from_iterable(map(_FORMS, members))])
            )
        for place, word in zip(places, members, strict=True):
            words[place] = Meaning(word.text, word.term, (*word.forms, *shares), *word[3:])
        return True

    def _with_parts(self, typed: TypedWord, word: Meaning) -> Meaning:
        """Where documents write the word apart, or have just some of an identifier's parts."""
        if typed.is_function_word:
            return word
        self._searches_left -= 1
        for language, _ in typed.readings:
            if split := self._forms.split(typed.text, language):
                return self._with_split(word, split)
        self._forms.read(typed.word.parts)
        for shares in map(self._forms.of, typed.word.parts):
            self._add(shares, LOOSE_PART_SHARE * self._forms.pooled_idf(shares), Role.SUPPORT)
        return word

    def _with_split(self, word: Meaning, split: Split) -> Meaning:
        """The parts share the word's idf, each by its own."""
        forms = self._forms
        idf = word.idf if word.forms else forms.idf(split.documents)
        parts = [
            {term: 1.0 for term in (part.term, variant_term(part.stem)) if forms.df(term)}
            | forms.of(part.stem)
            for part in split.parts
        ]
        rarities = list(map(forms.pooled_idf, parts))
        for shares, rarity in zip(parts, rarities, strict=True):
            self._add(shares, _SPLIT_SHARE * idf * rarity / sum(rarities), Role.PART)
        self.together.append(split.condition)
        self.identifiers.append(Identifier(word.forms, [*chain.from_iterable(parts)]))
        return word._replace(forms=(*word.forms, *parts[rarities.index(max(rarities))]))

    def _prefer_the_phrase(self, words: Sequence[TypedWord]) -> None:
        """Function words alone are a title or a quotation, if some document has them in a row."""
        phrase = Phrase(tuple(typed.word.term for typed in words))
        if len(words) > 1 and self._forms.reader.count([phrase])[0]:
            self._sum.roles.update(dict.fromkeys(self._sum.roles, Role.PART))
            self.together.append(phrase)

    def _add(self, shares: dict[str, float], idf: float, role: int) -> None:
        self._sum.add(self._forms.pools(shares, idf, role))


def _identifiers(typed: TypedText, words: Sequence[Meaning]) -> Iterator[Identifier]:
    """The identifiers with underscores. Among the words, each follows its parts."""
    for place, word in enumerate(typed.words):
        if "_" in word.text:
            parts = words[place - len(word.text.replace("_", " ").split()) : place]
            yield Identifier(words[place].forms, [*chain.from_iterable(map(_FORMS, parts))])


def _uncovered(
    typed: TypedText, words: Sequence[Meaning], whole_words: Iterable[Span]
) -> list[Meaning]:
    """In a script without spaces, the runs that no long n-gram of the collection covers.

    No document has such a run, unless it is a short n-gram, or too short to be any.
    """
    lacking = [" "] * len(typed.text)
    for start, end in whole_words:
        lacking[start:end] = typed.text[start:end]
    for word, (start, end) in zip(words, typed.spans, strict=True):
        if word.forms or not is_unspaced(word.text):
            lacking[start:end] = " " * (end - start)
    by_span, found = dict(zip(typed.spans, words, strict=True)), []
    for run in re.finditer(r"\S+", "".join(lacking)):
        if gram := by_span.get(run.span()):
            terms = tuple(term for pool in gram.pools for term, *_ in pool[3])
            found.append(gram._replace(forms=terms, is_read=False))
        elif len(token_spans(run[0])) > 1:
            found.append(Meaning(run[0], run[0], ()))
    return found
