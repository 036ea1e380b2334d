"""The ids that files give their documents.

    notes/a.md             a file
    notes/a.zip/b.md       a part of one: a member, an attachment, or a sheet with no text column
    mail/in.mbox#9f3c...   a message in a mailbox
    17                     a row, which brings its own id
    data/a.csv#id=17       a row whose id another table of the source has too

With a prefix, each of them starts with that, and so does the row's own id in the last.
"""

from gistdex.formats.reader import prefixed

_ROW_ID = "#id="


def qualified(table: str, id: str) -> str:
    return table + _ROW_ID + id


def split_qualified(id: str, file: str) -> tuple[str, str]:
    """The table and the row's own id. The table is empty if the id is not a qualified one."""
    if _is_within(id, file) and (at := id.find(_ROW_ID, len(file))) >= 0:
        return id[:at], id[at + len(_ROW_ID) :]
    return "", id


def is_row(id: str, file: str) -> bool:
    """Whether a document of the file with this id is a row, and not the file or a part of it."""
    return not _is_within(id, file) or _ROW_ID in id[len(file) :]


def renamed(id: str, files: tuple[str, str], prefixes: tuple[str | None, str | None]) -> str:
    """A document's id, once its file's id and its source's prefix have gone from old to new."""
    (old_file, new_file), (old_prefix, new_prefix) = files, prefixes
    if not is_row(id, old_file):
        return new_file + id[len(old_file) :]
    table, own = split_qualified(id, old_file)
    own = prefixed(new_prefix, own.removeprefix(prefixed(old_prefix, "")))
    return qualified(new_file + table[len(old_file) :], own) if table else own


def _is_within(id: str, file: str) -> bool:
    return id.startswith(file) and id[len(file) : len(file) + 1] in ("", "/", "#")
