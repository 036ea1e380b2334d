"""The fields that an index has, and what is said of a name that it lacks."""

from collections.abc import Iterable

from gistdex.errors import UsageError
from gistdex.retrieval.reader import IndexReader
from gistdex.store.inverted.field_terms import LABELS

_MOST_LISTED = 12


class Fields:
    """Unless `strict`, a name may be one that no document has had yet."""

    def __init__(self, reader: IndexReader, *, strict: bool = True) -> None:
        self._reader, self._strict = reader, strict

    def path(self, name: str) -> str:
        """Labels also answer to `label`, and to the name of the column that they came from."""
        if self.kinds(name):
            return name
        settings = self._reader.settings
        column = settings.reading.get("label") or LABELS
        if name.casefold() in (LABELS, "label", column.casefold()):
            return LABELS
        declared = settings.types
        if name in declared or not self._strict or not self._reader.statistics(()).documents:
            return name
        raise unknown_name("field", name, {*self._reader.field_paths(), *declared})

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
