"""The fields that an index has, and what is said of a name that it lacks."""

from collections.abc import Iterable

from gistdex.errors import UsageError
from gistdex.retrieval.query.comparisons import AttributeComparisons, Comparisons, FieldComparisons
from gistdex.retrieval.reader import IndexReader
from gistdex.store.conditions import ATTRIBUTES, Attribute
from gistdex.store.field_terms import LABELS
from gistdex.store.text_predicates import canonical_forms

_MOST_LISTED = 12


class Fields:
    """Unless `strict`, a name may be one that no document has had yet."""

    def __init__(self, reader: IndexReader, *, strict: bool = True) -> None:
        self._reader, self._strict = reader, strict

    def path(self, name: str) -> str:
        """Labels also answer to `label`, and to the name of the column that they came from."""
        for form in name, *sorted(canonical_forms(name) - {name}):
            if self.kinds(form):
                return form
        settings = self._reader.settings
        column = settings.reading.get("label") or LABELS
        if name.casefold() in (LABELS, "label", column.casefold()):
            return LABELS
        declared = settings.types
        if name in declared or not self._strict or not self._reader.statistics(()).documents:
            return name
        if attribute := self.attribute(name):
            raise UsageError(
                f"the {attribute} is not a field: it serves only in where, sort and collapse"
            )
        raise unknown_name("field", name, {*self._reader.field_paths(), *declared})

    def attribute(self, name: str) -> Attribute | None:
        """The id or the title, also under its column's name. A field of that name comes first."""
        for attribute in ATTRIBUTES:
            column = self._reader.settings.reading.get(attribute) or attribute
            if name.casefold() in (attribute, column.casefold()) and not self.kinds(name):
                return attribute
        return None

    def comparisons(self, name: str) -> Comparisons:
        if attribute := self.attribute(name):
            return AttributeComparisons(attribute)
        path = self.path(name)
        return FieldComparisons(path, self.kinds(path) if self._strict else None)

    def kinds(self, path: str) -> frozenset[str]:
        return self._reader.field_kinds(path)


def unknown_name(noun: str, name: str, known: Iterable[str]) -> UsageError:
    from difflib import get_close_matches

    names = {known_name.casefold(): known_name for known_name in sorted(known)}
    if close := get_close_matches(name.casefold(), names, 1):
        return UsageError(f"no {noun} is called {name!r}: did you mean {names[close[0]]!r}?")
    if not names:
        return UsageError(f"no {noun} is called {name!r}: these documents have none")
    listed = ", ".join([*names.values()][:_MOST_LISTED]) + ", …" * (len(names) > _MOST_LISTED)
    return UsageError(f"no {noun} is called {name!r}: choose from {listed}")
