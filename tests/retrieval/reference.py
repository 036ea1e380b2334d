"""Whether a document that is in no index meets a condition."""

from functools import cached_property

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
from gistdex.text.analyzer import Analyzer, DocumentTerms
from gistdex.text.folding import fold_accents
from gistdex.text.values import field_terms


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
            case Near(terms, _, in_title):
                return condition.holds(self._terms(in_title), terms)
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
        return field_terms(self._document.labels, self._document.fields)

    @cached_property
    def _analysed(self) -> DocumentTerms:
        return self._analyzer.document_terms(self._document)
