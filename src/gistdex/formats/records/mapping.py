"""Which of a row's fields are its id, title, text and labels."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from gistdex.errors import InputError
from gistdex.formats.opening import InputFile
from gistdex.formats.options import Reading
from gistdex.formats.tables.jsonrows import first_record
from gistdex.formats.tables.table import FRAME_INDEX, Header, column_key

USUAL_NAMES = {
    "id": ("_id", "id", "docno"),
    "title": ("title", "subject"),
    "text": ("text", "contents", "content", "body", "abstract", "description"),
    "label": (),
}
_EXPORTED_NAMES = {
    "id": ("issue key", "work item key", "issue id", "ticket id", "bug id", "sys_id", "pmid"),
    "title": ("display_name", "headline", "short description", "short_description", "summary"),
}
"""The names that Jira, OpenAlex and the like give to ids and titles."""
_LIKE_TEXT = re.compile(r"(?:^|[ _])(?:text|body|content|description)$|\babstract\b")
"""A name such as Card Description, full_text or Zotero's Abstract Note."""
_COMMENT = re.compile(r"^\s*/[/*]", re.MULTILINE)
_ID_LIKE = re.compile(r"(id|key|no|nr|number|ref|code|url|uri|doi|path|slug)\.?$")
_LISTED = 30


class NoSuchField(InputError):
    """A table lacks a field that is needed, so it may not be a table of documents at all."""


class NoTextField(NoSuchField):
    """No field was named as the text, and none has a usual name."""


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
        parts["id"] = "the frame's index" if self.id == FRAME_INDEX else self.id
        used = ", ".join(f"{role} from {key}" for role, key in parts.items() if key is not None)
        return used + (f"; other fields: {_listed(self.others)}" if self.others else "")


def header_for(reading: Reading) -> Header:
    named = [name for role in USUAL_NAMES for name in _named(reading, role)]
    usual = [name for names in USUAL_NAMES.values() for name in names]
    names = {column_key(name) for name in [*named, *usual, *reading.types]}
    texts = {column_key(name) for name in reading.text or USUAL_NAMES["text"]}
    return Header(names, complete=not reading.literal, texts=texts)


def holds_records(file: InputFile, reading: Reading) -> bool:
    """Whether a JSON file has records, and is not settings or other data. It is left unread."""
    texts = {column_key(name) for name in reading.text or USUAL_NAMES["text"]}
    if not (reading.text or reading.literal):
        texts.remove("description")  # Packages and schemas have one too.
    file.seekable()
    try:
        record, is_alone = first_record(file, header_for(reading))
    except InputError:
        # Damaged records are an error. Settings files often have comments, which JSON forbids.
        names = set(map(column_key, re.findall(r'"([^"\n]+)"\s*:', file.opening)))
        is_like_records = file.opening.startswith("[") or not names.isdisjoint(texts)
        return is_like_records and not _COMMENT.search(file.opening)
    finally:
        file.seekable()
    if not isinstance(record, dict):
        return record is None and not is_alone
    if not is_alone:
        return True
    roles = usual_roles(list(record), reading)
    has_text = any(isinstance(record[key], str | list) for key in roles.text)
    return has_text and (roles.id is not None or column_key(roles.text[0]) in texts)


def roles_of(
    keys: Sequence[Any], reading: Reading, place: str, may_lack_text: bool = False
) -> Roles:
    """The roles of a row's keys. It must have a text or, with `may_lack_text`, a title."""
    roles = usual_roles(keys, reading)
    if not (roles.text or _required(reading, "text") or reading.literal):
        alike = tuple(key for key in roles.others if _LIKE_TEXT.search(column_key(key)))
        if len(alike) == 1:
            others = tuple(key for key in roles.others if key not in alike)
            roles = roles._replace(text=alike, others=others)
    if not (roles.text or (may_lack_text and roles.title)):
        raise NoTextField(
            f"{place}: no field is plainly the text. The fields are {_listed(keys) or 'none'}; "
            "name one with --text FIELD"
        )
    return roles


def usual_roles(keys: Sequence[Any], reading: Reading) -> Roles:
    """The fields that the options name, or else those with the usual names. Text may be lacking."""
    by_name = {column_key(key): key for key in reversed(keys)}
    found = {
        role: [by_name[key] for key in map(column_key, _named(reading, role)) if key in by_name]
        for role in USUAL_NAMES
    }
    for role in ("text", "id", "title"):
        if not (found[role] or _required(reading, role) or getattr(reading, role) == ""):
            taken = found["text"] + found["label"] if role == "title" else []
            usual = _usual_names(role, reading, found["text"])
            found[role] = [by_name[n] for n in usual if n in by_name and by_name[n] not in taken]
            del found[role][1:]
    used = {FRAME_INDEX, *(key for keys_of_role in found.values() for key in keys_of_role)}
    first = {role: next(iter(keys_of_role), None) for role, keys_of_role in found.items()}
    others = tuple(key for key in keys if key not in used)
    return Roles(first["id"], first["title"], tuple(found["text"]), first["label"], others)


def _usual_names(role: str, reading: Reading, texts: Sequence[Any]) -> Sequence[str]:
    if reading.literal or role == "text":
        return USUAL_NAMES[role]
    names = [*USUAL_NAMES[role], *_EXPORTED_NAMES[role]]
    if role == "id":
        return [*names, FRAME_INDEX]
    # Beside a ticket's description, a summary is one line. Beside an article, it is a paragraph.
    is_ticket = "description" in map(column_key, texts)
    return [name for name in names if is_ticket or name != "summary"]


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


def possible_ids(
    keys: Sequence[Any], sample: Sequence[dict[Any, Any]], by_name: bool = False
) -> list[str]:
    """The columns whose values are short and all different, the likeliest first.

    With `by_name`, only those whose names suggest an id.
    """

    def could_serve(key: Any) -> bool:
        values = (row.get(key) for row in sample)
        short = all(type(value) in (str, int) and 0 < len(str(value)) < 200 for value in values)
        return short and len({row[key] for row in sample}) == len(sample)

    names = [str(key) for key in keys if could_serve(key)]
    likely = [name for name in names if _ID_LIKE.search(column_key(name))]
    return likely if by_name else list(dict.fromkeys(likely + names))[:3]


def _named(reading: Reading, role: str) -> tuple[str, ...]:
    option = getattr(reading, role) or ()
    return (option,) if isinstance(option, str) else option


def _required(reading: Reading, role: str) -> bool:
    return bool(_named(reading, role)) and role not in reading.remembered


def _listed(keys: Sequence[Any]) -> str:
    names = [" ".join(str(key).split())[:40] for key in keys[:_LISTED]]
    return ", ".join(names) + (f" and {len(keys) - _LISTED} more" if len(keys) > _LISTED else "")
