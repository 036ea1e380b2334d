"""From a condition to the documents that meet it. This is the one walk over a condition."""

import weakref
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gistdex import engine
from gistdex._util.deadline import checkpoint
from gistdex.engine import Mask
from gistdex.engine.conditions import (
    AllOf,
    AnyOf,
    AtRows,
    Attribute,
    AttributeText,
    Condition,
    Equals,
    FieldText,
    Near,
    Not,
    OneOf,
    Phrase,
    Prefix,
    Within,
)
from gistdex.engine.plan import Kind, Lookup
from gistdex.store.sqlite.stored import Stored
from gistdex.text import values
from gistdex.text.folding import canonical_forms, fold_accents

if TYPE_CHECKING:
    from gistdex.store.reader import Reader

_READ_TOGETHER = 500


class Matcher:
    """Evaluates conditions. Only tests of ids, titles and long texts need the `documents`.

    It reads a field's texts once, however many of a condition's leaves test them.
    """

    def __init__(self, reader: engine.Reader, documents: "Reader | None" = None) -> None:
        self._engine = reader
        # They hold this matcher, and a cycle would keep replaced segments open until a collection.
        self._documents: Reader | None = documents and weakref.proxy(documents)
        self._texts: dict[str, tuple[dict[str, str], list[tuple[int, str]]]] = {}
        self._attributes: dict[str, list[tuple[int, str]]] = {}

    def meeting(self, condition: Condition | None, among: Mask) -> Mask:
        """The documents that meet it. Each part is tested only on those that are still in doubt."""
        checkpoint()
        match condition:
            case None:
                return among
            case OneOf(terms):
                return self._engine.with_terms(terms, False, among)
            case AtRows(rows):
                return self._engine.with_rows(list(rows)) & among
            case AllOf(parts):
                for part in parts:
                    among = self.meeting(part, among)
                return among
            case AnyOf(parts):
                others = among
                for part in parts:
                    others -= self.meeting(part, others)
                return among - others
            case Not(part):
                return among - self.meeting(part, among)
            case Within(start, low, high):
                return self._engine.with_range(start + low, start + high, among)
            case Prefix(start, in_title, stems):
                return self._engine.with_prefix(
                    [start, fold_accents(start)], stems, in_title, among
                )
            case Phrase(terms) | Near(terms) if len(terms) < 2:
                return self._engine.with_terms(terms, condition.in_title, among)
            case Phrase(terms, in_title):
                return self._engine.with_phrase(terms, None, in_title, among)
            case Near(terms, slack, in_title):
                return self._engine.with_phrase(terms, slack, in_title, among)
            case FieldText():
                return self._with_text(condition, among)
            case AttributeText():
                return self._with_attribute(condition) & among

    def estimate(self, condition: Condition | None, sample: int) -> int:
        """How many documents meet it, judged from a sample of those that have its words."""
        possible = self.meeting(_unordered(condition), self._engine.everything)
        if not (read := possible.sample(sample)):
            return 0
        return round(len(self.meeting(condition, read)) * len(possible) / len(read))

    def attributes(self, name: Attribute, mask: Mask) -> list[str]:
        """The ids or the titles of the documents, in the order of their rows."""
        if name == "id":
            return self._engine.ids(mask)
        return [one.document.title for one in self._stored(mask, texts=True)]

    def _with_attribute(self, leaf: AttributeText) -> Mask:
        if leaf.name == "id" and isinstance(leaf.predicate, Equals):
            assert self._documents
            ids = {form for id in leaf.predicate.values for form in canonical_forms(id)}
            return self._engine.with_rows(self._documents.rows_of(ids))
        if leaf.name not in self._attributes:
            everything = self._engine.everything
            texts = self.attributes(leaf.name, everything)
            self._attributes[leaf.name] = [*zip(self._engine.rows(everything), texts, strict=True)]
        holds = leaf.predicate.holds
        return self._engine.with_rows([r for r, text in self._attributes[leaf.name] if holds(text)])

    def _with_text(self, leaf: FieldText, among: Mask) -> Mask:
        if leaf.path not in self._texts:
            self._texts[leaf.path] = self._read_texts(leaf.path)
        (by_term, by_row), holds = self._texts[leaf.path], leaf.predicate.holds
        found = self._engine.with_terms(
            [t for t, text in by_term.items() if holds(text)], False, among
        )
        return found | self._engine.with_rows([row for row, text in by_row if holds(text)]) & among

    def _read_texts(self, path: str) -> tuple[dict[str, str], list[tuple[int, str]]]:
        """A field's texts by term, and by row those that are too long for a term to hold."""
        starts = [values.path_key(path) + kind for kind in (values.TEXT, values.DATE)]
        terms = self._engine.terms(Lookup(Kind.PREFIX, starts), None)
        cut = {term for term in terms if values.is_cut(term[len(starts[0]) :])}
        mask = self._engine.with_terms(cut, False, self._engine.everything)
        by_row = [
            (row, value)
            for row, one in zip(
                self._engine.rows(mask), self._stored(mask, texts=False), strict=True
            )
            for value in values.values_at(*one.description, path)
            if isinstance(value, str)
        ]
        return {term: str(values.value_of(term)) for term in terms if term not in cut}, by_row

    def _stored(self, mask: Mask, texts: bool) -> Iterator[Stored]:
        assert self._documents
        rows = self._engine.rows(mask)
        for start in range(0, len(rows), _READ_TOGETHER):
            checkpoint()
            yield from self._documents.fetch(rows[start : start + _READ_TOGETHER], texts=texts)


def _unordered(condition: Condition | None) -> Condition | None:
    """The same, but content with the words of a phrase wherever they stand."""
    match condition:
        case Phrase(terms):
            return AllOf(tuple(Phrase((term,)) for term in terms))
        case AllOf(parts) | AnyOf(parts):
            return type(condition)(tuple(filter(None, map(_unordered, parts))))
    return condition
