"""The fields that an index has, and what is said of a name that it lacks."""

from collections.abc import Iterable

from gistdex.engine.conditions import ATTRIBUTES, Attribute, Condition, all_of
from gistdex.engine.plan import Kind, Lookup
from gistdex.errors import UsageError
from gistdex.query.comparisons import AttributeComparisons, Comparisons, FieldComparisons
from gistdex.store.reader import Reader
from gistdex.text.folding import canonical_forms
from gistdex.text.values import LABELS, OBJECT, PRESENT, SCALARS, path_and_kind, presence_term

SUBJECT = "subject"
"""What mail calls a title."""
_MOST_LISTED, _MOST_COUNTED = 12, 100
_MOST_FIELDS = 10_000
"""Objects that are keyed by ids have a field for each. Only the commonest are listed."""


class Fields:
    """Unless `strict`, a name may be one that no document has had yet.

    In place of an unknown name, only the fields of documents that meet `visible` are suggested.
    """

    def __init__(
        self, reader: Reader, visible: Condition | None = None, *, strict: bool = True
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
        declared = {} if self._reader.scope else settings.types
        if name in declared:
            return name
        known = {*self.kinds_by_path(), *declared}
        if spelled := [other for other in known if other.casefold() == name.casefold()]:
            return min(spelled)
        if not self._strict or not self._reader.totals.documents:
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
        counts = self._reader.count(asked)
        return unknown_name(
            noun, name, (n for n, count in zip(names, counts, strict=True) if count)
        )

    def attribute(self, name: str) -> Attribute | None:
        """The id or the title, also under its column's name. A field of that name comes first."""
        for attribute in ATTRIBUTES:
            column = self._reader.settings.reading.get(attribute) or attribute
            names = attribute, column.casefold(), SUBJECT if attribute == "title" else attribute
            if name.casefold() in names and not self.kinds(name):
                return attribute
        return None

    def comparisons(self, name: str) -> Comparisons:
        if attribute := self.attribute(name):
            return AttributeComparisons(attribute)
        path = self.path(name)
        return FieldComparisons(path, self.kinds(path) if self._strict else None)

    def kinds(self, path: str) -> frozenset[str]:
        """Of the values that the field holds."""
        known, scope = self._reader.memo("kinds"), self._reader.scope
        if (path, scope) not in known:
            terms = [presence_term(path, kind) for kind in (*SCALARS, OBJECT)]
            held = self._reader.terms(Lookup(Kind.EXACT, terms, scope))
            known[path, scope] = frozenset(term[-1] for term in held)
        return known[path, scope]

    def kinds_by_path(self) -> dict[str, frozenset[str]]:
        known, scope = self._reader.memo("fields"), self._reader.scope
        if scope not in known:
            kinds: dict[str, frozenset[str]] = {}
            for term in self._reader.terms(Lookup(Kind.PREFIX, [PRESENT], scope, _MOST_FIELDS)):
                path, kind = path_and_kind(term)
                kinds[path] = kinds.get(path, frozenset()) | {kind}
            known[scope] = kinds
        return known[scope]


def unknown_name(noun: str, name: str, known: Iterable[str]) -> UsageError:
    from difflib import get_close_matches

    names = {known_name.casefold(): known_name for known_name in sorted(known)}
    if close := get_close_matches(name.casefold(), names, 1):
        return UsageError(f"no {noun} is called {name!r}: did you mean {names[close[0]]!r}?")
    if not names:
        return UsageError(f"no {noun} is called {name!r}: these documents have none")
    listed = ", ".join([*names.values()][:_MOST_LISTED]) + ", …" * (len(names) > _MOST_LISTED)
    return UsageError(f"no {noun} is called {name!r}: choose from {listed}")
