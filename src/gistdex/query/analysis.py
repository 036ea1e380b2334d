"""What it takes for a document to have a query's words and phrases."""

import re
from collections.abc import Sequence

from gistdex.engine.conditions import Condition, Near, Phrase, all_of, any_of
from gistdex.query.forms import Forms, any_term
from gistdex.query.typed_words import TypedWord, emphasis, typed_text
from gistdex.text.fields import TITLE
from gistdex.text.terms import FIELD, capitals_term, detail_of, field_term, kind_of, variant_term
from gistdex.text.tokens import Span, is_unspaced, regularised
from gistdex.text.variants import is_name, part_spans
from gistdex.text.words import Language

_LONGEST_JOINED = 3
"""A phrase of up to so many words also matches them written as one."""
_MOST_SEARCHED_FOR = 32
_TAG = re.compile(r"[#$@]\w+")
"""Where documents have such a name, its word alone does not meet a demand for it."""


class QueryAnalyzer:
    """Conditions name a word's usual terms even where the index lacks them, for new documents."""

    def __init__(self, forms: Forms) -> None:
        self._forms, self._analyzer = forms, forms.reader.analyzer
        self._searches_left = _MOST_SEARCHED_FOR
        self.expects_documents = forms.expects_documents

    def word(self, text: str, field: str = "") -> Condition | None:
        """What it takes to have an unquoted word, in any of its forms."""
        text = regularised(text)
        words = typed_text(text, self._analyzer.languages).words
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
        """Function words are not demanded, unless their capitals show that they are meant."""
        text = self._forms.without_particles(regularised(text))
        query = typed_text(text, self._analyzer.languages)
        self._forms.read(word.stem for typed in query.words for _, word in typed.readings)
        joined = self._analyzer.languages[0].joined(text)
        demands = [
            self._with_joined(typed, query.spans[place][0], joined)
            for place, typed in enumerate(query.words)
            if not any(word.is_function_word for _, word in typed.readings)
            or (emphasis(place, query) and (place or typed.text.isupper()))
        ]
        symbols = (
            stem for stem, (start, _) in joined if not (text[start].isalnum() or is_name(stem))
        )
        return all_of([*demands, *(any_term(self._terms_of(stem, "")) for stem in symbols)])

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
            return [field_term(stem, field)]
        return [stem, variant_term(stem), *self._forms.of(stem, field)]

    def _ways(
        self, text: str, language: Language, field: str, slack: int | None
    ) -> list[Condition]:
        """In the title or the text, in each field that has all the words, and written as one."""
        words, in_title = language.sequence(text), field == TITLE
        if slack is not None:
            content = [word for word in words if not word.is_function_word]
            words = list({word.term: word for word in content or words}.values())
        stems = [word.stem for word in words]
        if field not in ("", TITLE):
            rows = [[field_term(stem, field) for stem in stems]]
        else:
            rows = [[word.term for word in words]]
            if not field and slack is None:
                rows += [[field_term(s, path) for s in stems] for path in self._fields_with(stems)]
        if slack is not None and len(words) > 1:
            return [Near(tuple(rows[0]), slack, in_title)]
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
