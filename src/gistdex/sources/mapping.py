"""Which of a row's fields are its id, title, text and labels."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from gistdex.errors import InputError
from gistdex.sources.options import Reading
from gistdex.tabular.table import Header, column_key

USUAL_NAMES = {
    "id": ("_id", "id", "docno"),
    "title": ("title", "subject"),
    "text": ("text", "contents", "content", "body", "abstract", "description"),
    "label": (),
}
_ID_LIKE = re.compile(r"(id|key|no|nr|number|ref|code|url|uri|doi|path|slug)\.?$")
_LISTED = 30


class NoSuchField(InputError):
    """A table lacks a field that is needed, so it may not be a table of documents at all."""


class Roles(NamedTuple):
    """The keys of a row, by what they hold."""

    id: Any
    title: Any
    text: tuple[Any, ...]
    label: Any
    others: tuple[Any, ...]

    def describe(self) -> str:
        parts = {"id": self.id, "title": self.title, "labels": self.label}
        parts = {"text": " + ".join(map(str, self.text))} | parts
        used = ", ".join(f"{role} from {key}" for role, key in parts.items() if key is not None)
        return used + (f"; kept but not searched: {_listed(self.others)}" if self.others else "")


def header_for(reading: Reading) -> Header:
    named = [name for role in USUAL_NAMES for name in _named(reading, role)]
    usual = [name for names in USUAL_NAMES.values() for name in names]
    return Header({column_key(name) for name in [*named, *usual, *reading.types]})


def roles_of(keys: Sequence[Any], reading: Reading, place: str) -> Roles:
    """The fields that the options name, or else those with the usual names."""
    by_name = {column_key(key): key for key in reversed(keys)}
    found = {
        role: [by_name[key] for key in map(column_key, _named(reading, role)) if key in by_name]
        for role in USUAL_NAMES
    }
    for role, usual in USUAL_NAMES.items():
        if not found[role] and not _required(reading, role):
            taken = found["text"] + found["label"] if role == "title" else []
            found[role] = [by_name[n] for n in usual if n in by_name and by_name[n] not in taken]
            del found[role][1:]
    if not found["text"]:
        raise NoSuchField(
            f"{place}: no field is plainly the text. The fields are {_listed(keys) or 'none'}; "
            "name one with --text FIELD"
        )
    used = [key for keys_of_role in found.values() for key in keys_of_role]
    first = {role: next(iter(keys_of_role), None) for role, keys_of_role in found.items()}
    others = tuple(key for key in keys if key not in used)
    return Roles(first["id"], first["title"], tuple(found["text"]), first["label"], others)


def require_named(keys: Sequence[Any], reading: Reading, roles: Iterable[str], place: str) -> None:
    """Refuses an option that names none of a table's fields, since it is surely mistyped."""
    present = {column_key(key) for key in keys}
    for role in roles:
        for name in _named(reading, role) if _required(reading, role) else ():
            if column_key(name) not in present:
                raise NoSuchField(
                    f"{place} has no field {name!r}. The fields are {_listed(keys)}; "
                    f"name one with --{role} FIELD"
                )


def possible_ids(keys: Sequence[Any], sample: Sequence[dict[Any, Any]]) -> list[str]:
    """The columns whose values are short and all different, the likeliest first."""

    def could_serve(key: Any) -> bool:
        values = [row.get(key) for row in sample]
        short = all(type(value) in (str, int) and 0 < len(str(value)) < 200 for value in values)
        return short and len(set(values)) == len(values)

    names = [str(key) for key in keys if could_serve(key)]
    return sorted(names, key=lambda name: not _ID_LIKE.search(column_key(name)))[:3]


def _named(reading: Reading, role: str) -> tuple[str, ...]:
    option = getattr(reading, role) or ()
    return (option,) if isinstance(option, str) else option


def _required(reading: Reading, role: str) -> bool:
    return bool(_named(reading, role)) and role not in reading.remembered


def _listed(keys: Sequence[Any]) -> str:
    names = [" ".join(str(key).split())[:40] for key in keys[:_LISTED]]
    return ", ".join(names) + (f" and {len(keys) - _LISTED} more" if len(keys) > _LISTED else "")
