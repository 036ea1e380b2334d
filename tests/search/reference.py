"""Whether a document that is in no index meets a condition."""

from functools import cached_property
from typing import NamedTuple

from gistdex.document import Document
from gistdex.engine.conditions import (
    AllOf,
    AnyOf,
    Condition,
    Near,
    Not,
    OneOf,
    Phrase,
    Prefix,
    Within,
)
from gistdex.text.analyzer import Analyzer
from gistdex.text.folding import fold_accents
from gistdex.text.terms import field_term, variant_term
from gistdex.text.tokens import regularised
from gistdex.text.values import value_terms


class DocumentTerms(NamedTuple):
    """What the index should hold of a document. No phrase runs across an empty string."""

    title: list[str]
    body: list[str]
    """All of the document, with the title."""


def document_terms(document: Document, analyzer: Analyzer) -> DocumentTerms:
    """From whole texts, where the engine goes piece by piece."""
    language = analyzer.language_of_document(document)

    def placed_and_others(text):
        placed, others = [], []
        for chunk in regularised(text).split(" "):
            words = language.sequence(chunk)
            placed += [word.term for word in words]
            others += [term for word in words for term in word.other_terms]
            others += [variant_term(stem) for stem, _ in language.joined(chunk)]
        return placed, others

    (title, title_others), (text, others) = map(placed_and_others, (document.title, document.text))
    body = [*title, "", *text, "", *title_others, "", *others]
    for path, value in analyzer.fields.values(document):
        words, variants = language.field_stems(regularised(value))
        body += ["", *(field_term(stem, path) for stem in words + variants)]
    return DocumentTerms([*title, "", *title_others], body)


def are_near(tokens, terms, slack):
    size = len(terms) + slack
    runs = [run.split() for run in " ".join(token or "|" for token in tokens).split("|")]
    return any(set(terms) <= set(run[at : at + size]) for run in runs for at in range(len(run)))


class Inspected:
    """Analyses the document once, and only as far as the conditions need."""

    def __init__(self, document: Document, analyzer: Analyzer) -> None:
        self._document, self._analyzer = document, analyzer

    def meets(self, condition: Condition | None) -> bool:
        match condition:
            case AllOf(parts):
                return all(map(self.meets, parts))
            case AnyOf(parts):
                return any(map(self.meets, parts))
            case Not(part):
                return not self.meets(part)
            case OneOf(terms):
                return not terms.isdisjoint(self._field_terms)
            case Within(stem, low, high):
                return any(stem + low <= term < stem + high for term in self._field_terms)
            case Phrase(terms, in_title):
                return f" {' '.join(terms)} " in f" {' '.join(self._terms(in_title))} "
            case Near(terms, slack, in_title):
                return are_near(self._terms(in_title), terms, slack)
            case Prefix(start, in_title):
                return self._has_prefix(start, in_title)
        return True

    def _terms(self, in_title: bool) -> list[str]:
        return self._analysed.title if in_title else self._analysed.body

    def _has_prefix(self, start: str, in_title: bool) -> bool:
        bare, analyzer, document = fold_accents(start), self._analyzer, self._document
        if any(term.startswith(bare) for term in self._terms(in_title)):
            return True
        words = analyzer.words(document.title if in_title else f"{document.title} {document.text}")
        return any(word.startswith(start) and analyzer.term(word) for word in words)

    @cached_property
    def _field_terms(self) -> set[str]:
        return {*value_terms(self._document.labels, self._document.fields), *self._analysed.body}

    @cached_property
    def _analysed(self) -> DocumentTerms:
        return document_terms(self._document, self._analyzer)
