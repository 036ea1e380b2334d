"""Which terms find the words of a query, and what each of them counts for.

A word has several forms in a collection. Their counts are pooled, as BM25F pools those of fields,
so a document gains little by writing the word in two ways. They share its *worth*, which is the idf
of all of them together, so a rare way to write a common word does not outrank the word itself.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gistdex.engine.conditions import Condition, Phrase, any_of
from gistdex.query.content_word import FUNCTION_WORD_WEIGHT, ContentWord
from gistdex.query.forms import COMPOUND_SHARE, Forms, Split, any_term
from gistdex.query.typed_words import (
    Emphasis,
    Join,
    TypedWord,
    emphasis,
    joins_of,
    typed_words,
)
from gistdex.retrieval.match_reader import Matching
from gistdex.retrieval.reader import IndexReader
from gistdex.text.fields import TITLE
from gistdex.text.terms import capitals_term, variant_term
from gistdex.text.tokens import is_unspaced, whole_word_spans

SPELLING_WEIGHT = 1.0
"""For the exact spellings of all the words together. It is twice that in quotes."""
_CLOSED_SHARE, _HYPHENATED_SHARE = 0.8, 0.15
"""For "e-mail": what "email" counts for, and what "e-mail" earns over "e mail"."""
_RUN_SHARE, _SPLIT_SHARE, _LOOSE_PART_SHARE = 0.5, 0.7, 0.3
_RUN_AMONG_MANY = 0.1
_CODE = 0.3
_SHORT_QUERY = 3
"""In a longer one, a word is split only if no document has it whole."""
_MOST_SEARCHED_FOR = 16
"""Words of one query that are looked for in compounds, or in parts."""
_LONGEST_REMEMBERED = 64


class Stretch(NamedTuple):
    """Words of a query that are all quoted or not, and all asked of one field."""

    text: str
    quoted: bool
    field: str


class QueryWord(NamedTuple):
    text: str
    """As typed."""
    term: str
    forms: tuple[str, ...]
    """The collection's terms that find it. With none, no document has the word."""
    is_function_word: bool = False


class AnalysedQuery(NamedTuple):
    terms: list[str]
    """The stems of the content words in order, with repeats. These are what a model reads."""
    weights: dict[str, float]
    """Of each term that the collection holds."""
    supporting: frozenset[str]
    """Those of the weighted terms that add to the score of a match, and never make one."""
    words: list[QueryWord]
    partial: frozenset[str] = frozenset()
    """Those of the weighted terms that make a keyword match only as `together` says."""
    together: Condition | None = None

    pooled: Mapping[str, tuple[str, float]] = {}
    """For each term of weight 0, the term that its occurrences count towards, and by what share."""

    def keyword_condition(self, terms: Sequence[str]) -> Condition | None:
        """What it takes to match one of these terms, if having it is not always enough."""
        if not self.together:
            return None
        whole = [term for term in terms if term not in self.partial]
        return any_of([self.together, any_term(whole) if whole else None])


class Weighting:
    """Of one query."""

    def __init__(self, reader: IndexReader, forms: Forms) -> None:
        self._reader, self._analyzer, self._forms = reader, reader.analyzer, forms
        self._worth, self._idf = forms.worth, forms.idf
        self._weights: dict[str, float] = defaultdict(float)
        self._pooled: dict[str, tuple[str, float]] = {}
        self._matching: set[str] = set()
        self._partial: set[str] = set()
        self._together: list[Condition] = []
        self._terms: list[str] = []
        self._searches_left = _MOST_SEARCHED_FOR
        self._content_words = 0
        self._known: dict[tuple, ContentWord] = reader.memo("content words")

    def of(self, stretches: Sequence[Stretch]) -> AnalysedQuery:
        languages = self._analyzer.likeliest_first(" ".join([one.text for one in stretches]))
        words = [typed_words(one.text, languages) for one in stretches]
        if self._analyzer.version == 1:
            return self._of_stems_alone([typed for own in words for typed in own])
        joins = [joins_of(one.text, own, languages) for one, own in zip(stretches, words)]  # noqa: B905
        readings = [word for own in words for typed in own for _, word in typed.readings]
        self._forms.read(
            [stem for word in readings for stem in (word.stem, *word.variants)]
            + [join.stem for own in joins for join in own]
        )
        self._content_words = sum(not typed.is_function_word for own in words for typed in own)
        self._content_words += sum(not join.words for own in joins for join in own)

        found: list[QueryWord] = []
        for stretch, own_words, own_joins in zip(stretches, words, joins, strict=True):
            found += self._weigh(stretch, own_words, own_joins)
        if not self._content_words and len(stretches) == 1 and not stretches[0].field:
            self._prefer_the_phrase(words[0])
        supporting = frozenset(self._weights.keys() - self._matching - self._partial)
        partial, together = frozenset(self._partial - self._matching), any_of(self._together)
        return AnalysedQuery(
            self._terms, dict(self._weights), supporting, found, partial, together, self._pooled
        )

    def _of_stems_alone(self, words: Sequence[TypedWord]) -> AnalysedQuery:
        content = [(typed.text, typed.word.stem) for typed in words if not typed.is_function_word]
        terms = [stem for _, stem in content]
        held = self._reader.statistics(terms).terms
        for term in filter(held.__contains__, terms):
            self._weights[term] += 1
        found = [QueryWord(text, stem, (stem,) if stem in held else ()) for text, stem in content]
        return AnalysedQuery(terms, dict(self._weights), frozenset(), found)

    def _weigh(
        self, stretch: Stretch, words: Sequence[TypedWord], joins: Sequence[Join]
    ) -> list[QueryWord]:
        text, in_field = stretch.text, stretch.field not in ("", TITLE)
        has_grams = not text.isascii() and any(is_unspaced(typed.text) for typed in words)
        whole_words = whole_word_spans(self._forms.without_particles(text)) if has_grams else ()
        for place, typed in enumerate(words):
            if typed.is_function_word and not in_field:
                if stretch.quoted or not self._content_words:
                    self._weigh_function_word(typed, stretch, Emphasis.ALL)
                else:
                    self._weigh_function_word(typed, stretch, emphasis(place, words, text))
            elif has_grams and is_unspaced(typed.text):
                self._weigh_word(typed, stretch, is_match=typed.span in whole_words)
            else:
                self._weigh_word(typed, stretch)
        symbols = [self._weigh_join(join, stretch) for join in joins]
        for typed in words:
            self._weigh_parts(typed, stretch)
        found = [
            QueryWord(typed.text, typed.term, tuple(typed.forms), typed.is_minor)
            for typed in words
            if typed.forms or not (has_grams and is_unspaced(typed.text))
        ]
        unfound = _unfound_characters(text, words, whole_words) if has_grams else []
        return [*found, *unfound, *filter(None, symbols)]

    def _weigh_word(self, typed: TypedWord, stretch: Stretch, *, is_match: bool = True) -> None:
        field, is_alone = stretch.field, self._content_words <= 1
        searches = 0 if stretch.quoted else min(self._searches_left, len(typed.readings))
        key = typed.text, typed.readings[0][0].name, field, is_alone, searches
        if not (word := self._known.get(key)):
            word = ContentWord.of(typed, self._forms, field, is_alone, searches)
            if len(typed.text) <= _LONGEST_REMEMBERED:
                self._known[key] = word
        self._searches_left -= word.searches
        self._forms.df.update(word.df)

        typed.term, typed.worth = word.stem, word.worth
        if field in ("", TITLE) and (is_alone or not typed.word.is_function_word):
            self._terms.append(word.stem)
        if is_match:
            typed.forms += {**word.forms, **word.pieces}
        self._add(word.forms, word.worth, is_match)
        if pieces := word.pieces:
            self._add(pieces, _LOOSE_PART_SHARE * self._worth(pieces), is_match)
        if function := word.as_function_word:
            self._add(function, self._worth(function), is_alone and not typed.forms)
        for stem, spelling in word.spellings:
            exact = SPELLING_WEIGHT * (1 + stretch.quoted) / self._content_words
            self._weights[spelling] += exact * min(self._weights[stem], 1)

    def _weigh_function_word(self, typed: TypedWord, stretch: Stretch, stress: Emphasis) -> None:
        word, df = typed.word, self._forms.df
        typed.term, typed.is_minor = word.term, not stress
        usual = {word.term: 1.0} if word.term in df else {}
        if not stress:
            typed.worth = FUNCTION_WORD_WEIGHT * self._worth(usual)
            typed.forms += usual
            self._add(usual, typed.worth, is_match=False)
            return
        is_match = stress > Emphasis.NAME
        capitals = capitals_term(word.stem, typed.text)
        if capitals in df:
            # "IT" is not "it", whereas "May" can be written "may".
            is_other_word = len(typed.text) > 1 and typed.text.isupper() and not stretch.quoted
            worth = FUNCTION_WORD_WEIGHT * self._worth(usual)
            self._add(usual, worth, is_match and not is_other_word)
            usual = {capitals: 1.0}
        others = {} if stretch.quoted else self._forms.of(word.stem, stretch.field)
        shares = usual | {term: min(share, COMPOUND_SHARE) for term, share in others.items()}
        typed.worth = self._worth(shares)
        typed.forms += shares
        self._add(shares, typed.worth, is_match)

    def _weigh_join(self, join: Join, stretch: Stretch) -> QueryWord | None:
        """A symbol is a word of its own, and is returned as one."""
        if join.words and not self._forms.family(join.stem):
            return None
        shares, variant = self._forms.of(join.stem, stretch.field), variant_term(join.stem)
        if not join.words:
            self._add(dict.fromkeys(shares, 1.0), self._worth(shares), is_match=True)
            return QueryWord(join.stem, variant, tuple(shares))
        is_code = not join.stem.isalpha()
        if join.is_punctuated:
            shares = {
                term: share * (1 if is_code else _CLOSED_SHARE) for term, share in shares.items()
            }
            if variant in shares:
                shares[variant] = 1.0 if is_code else _HYPHENATED_SHARE
            if (abbreviation := capitals_term(join.stem, join.stem.upper())) in self._forms.df:
                shares[abbreviation] = _CLOSED_SHARE  # "U.S." finds "US".
        else:
            is_needed = self._content_words <= _SHORT_QUERY or not all(w.forms for w in join.words)
            share = _RUN_SHARE if is_needed else _RUN_AMONG_MANY
            shares = {t: share * s for t, s in shares.items() if t != variant}
        if shares := {term: s for term, s in shares.items() if term not in self._weights}:
            own = self._worth(shares)
            worth = sum([typed.worth if typed.forms else own for typed in join.words])
            if (
                join.is_punctuated
                and self._content_words > _SHORT_QUERY
                and all(w.forms for w in join.words)
            ):
                worth = min(worth, own) * _CODE
            self._add(shares, worth, is_match=True)
            for typed in join.words:
                typed.forms += shares
                typed.is_joined = True
        return None

    def _weigh_parts(self, typed: TypedWord, stretch: Stretch) -> None:
        """Where documents write the word apart, or have just some of an identifier's parts."""
        if typed.is_function_word or stretch.field or not self._searches_left:
            return
        if typed.is_joined or (typed.forms and self._content_words > _SHORT_QUERY):
            return
        self._searches_left -= 1
        splits = (self._forms.split(typed.text, language) for language, _ in typed.readings)
        if split := next(filter(None, splits), None):
            self._weigh_split(typed, split)
        elif parts := typed.word.parts:
            self._forms.read(parts)
            for shares in map(self._forms.of, parts):
                self._add(shares, _LOOSE_PART_SHARE * self._worth(shares), is_match=False)

    def _weigh_split(self, typed: TypedWord, split: Split) -> None:
        """The parts share the word's worth, each by its rarity."""
        df = self._forms.df
        worth = typed.worth if typed.forms else self._idf(split.documents)
        parts = [
            {term: 1.0 for term in (part.term, variant_term(part.stem)) if term in df}
            | self._forms.of(part.stem)
            for part in split.parts
        ]
        rarities = list(map(self._worth, parts))
        for shares, rarity in zip(parts, rarities, strict=True):
            self._add(shares, _SPLIT_SHARE * worth * rarity / sum(rarities), is_match=False)
            self._partial.update(shares)
        typed.forms += parts[rarities.index(max(rarities))]
        self._together.append(split.condition)

    def _prefer_the_phrase(self, words: Sequence[TypedWord]) -> None:
        """Function words alone are a title or a quotation, if some document has them in a row."""
        terms = tuple(typed.word.term for typed in words)
        if len(terms) > 1 and self._reader.counts([Matching(None, Phrase(terms))])()[0]:
            self._partial, self._matching = self._matching, set()
            self._together.append(Phrase(terms))

    def _add(self, shares: Mapping[str, float], worth: float, is_match: bool) -> None:
        """The terms become one word of the score. One that is part of another word stays there."""
        if is_match:
            self._matching.update(shares)
        if not shares:
            return
        head = max(shares, key=shares.__getitem__)
        greatest, head = shares[head], self._pooled.get(head, (head,))[0]
        self._weights[head] += greatest * worth / self._idf(self._forms.df[head])
        for term, share in shares.items():
            if term not in self._weights:
                self._weights[term], self._pooled[term] = 0.0, (head, share / greatest)


def _unfound_characters(
    text: str,
    words: Sequence[TypedWord],
    whole_words: Sequence[tuple[int, int]] | set[tuple[int, int]],
) -> list[QueryWord]:
    """In a script without spaces, the stretches that no n-gram of the collection covers."""
    lacking = [" "] * len(text)
    for start, end in whole_words:
        lacking[start:end] = text[start:end]
    for typed in words:
        if typed.forms or not is_unspaced(typed.text):
            lacking[typed.span[0] : typed.span[1]] = " " * len(typed.text)
    return [QueryWord(run, run, ()) for run in "".join(lacking).split()]
