"""The fields that an index has, and what is said of a name that it lacks."""

from collections.abc import Iterable

from gistdex.engine.conditions import ATTRIBUTES, Attribute, Condition, all_of
from gistdex.errors import UsageError
from gistdex.query.comparisons import AttributeComparisons, Comparisons, FieldComparisons
from gistdex.retrieval.match_reader import Matching
from gistdex.retrieval.reader import IndexReader
from gistdex.store.text_predicates import canonical_forms
from gistdex.text.values import LABELS

_MOST_LISTED, _MOST_COUNTED = 12, 100


class Fields:
    """Unless `strict`, a name may be one that no document has had yet.

    In place of an unknown name, only the fields of documents that meet `visible` are suggested.
    """

    def __init__(
        self, reader: IndexReader, visible: Condition | None = None, *, strict: bool = True
    ) -> None:
        self._reader, self._strict = reader, strict
        self.visible = visible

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
        if name in declared:
            return name
        known = {*self._reader.field_paths(), *declared}
        if spelled := [other for other in known if other.casefold() == name.casefold()]:
            return min(spelled)
        if not self._strict or not self._reader.statistics(()).documents:
            return name
        if attribute := self.attribute(name):
            raise UsageError(
                f"the {attribute} is not a field: it serves only in where, sort and collapse"
            )
        raise self.unknown("field", name, known)

    def unknown(self, noun: str, name: str, known: Iterable[str]) -> UsageError:
        if self.visible is None:
            return unknown_name(noun, name, known)
        from difflib import get_close_matches

        names = sorted(known)
        names = [*get_close_matches(name, names, _MOST_LISTED), *names][:_MOST_COUNTED]
        asked = [all_of([self.visible, FieldComparisons(path).present()]) for path in names]
        counts = self._reader.counts([Matching(condition=condition) for condition in asked])()
        return unknown_name(
            noun, name, (n for n, count in zip(names, counts, strict=True) if count)
        )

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
