"""Each label's number, which is its key in the web app. A label with one exists even if unused."""

from collections.abc import Iterable, Mapping
from itertools import count

from gistdex.errors import UsageError
from gistdex.formats.records.labels import labels_in
from gistdex.store.whole import WholeIndex, WholeSnapshot, WholeWrite
from gistdex.tasks.common.labels import count_labels, field_named

_KIND = "label keys"

Keys = dict[str, int]


def label_keys(whole: WholeSnapshot, field: str | None) -> Keys:
    """Labels in use that have no stored number get the free ones, in the order of their names."""
    return _numbered(stored_keys(whole, field), sorted(count_labels(whole, field)))


def create_labels(index: WholeIndex, names: Iterable[str], field: str | None) -> Keys:
    """A name that differs from an existing label only in case means that label."""
    cleaned = [labels_in([name], None) for name in names]
    if not all(cleaned):
        raise UsageError("a label cannot be empty: give it a name")
    with index.write() as write:
        keys, meant = label_keys(write.before, field), []
        by_fold = {name.casefold(): name for name in reversed(keys)}
        for (name,) in cleaned:
            meant.append(name if name in keys else by_fold.setdefault(name.casefold(), name))
        store_keys(write, field, keys := _numbered(keys, meant))
    return {name: keys[name] for name in meant}


def stored_keys(whole: WholeSnapshot, field: str | None) -> Keys:
    return whole.root.entry(_KIND, _entry_name(whole, field)) or {}


def store_keys(write: WholeWrite, field: str | None, keys: Keys) -> None:
    write.root.put_entry(_KIND, _entry_name(write.before, field), keys)


def exchanged(keys: Keys, old: Mapping[str, int], new: Mapping[str, int]) -> Keys:
    """Without those of `old` that it still has, and with those of `new` that are free."""
    kept = {name: number for name, number in keys.items() if old.get(name) != number}
    return {name: n for name, n in new.items() if n not in kept.values()} | kept


def _numbered(keys: Keys, names: Iterable[str]) -> Keys:
    taken = set(keys.values())
    free = (number for number in count(1) if number not in taken)
    added = zip(dict.fromkeys(name for name in names if name not in keys), free, strict=False)
    return dict(sorted([*keys.items(), *added], key=lambda pair: pair[1]))


def _entry_name(whole: WholeSnapshot, field: str | None) -> str:
    return (field and field_named(whole.root.settings, field)) or ""
