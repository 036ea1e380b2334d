"""What names a document by its id and is stored apart from it: clicks, and the watches' matches."""

from collections.abc import Mapping

from gistdex.store.snapshot import Snapshot
from gistdex.store.sqlite import clicks
from gistdex.store.transaction import WriteTransaction

MATCHES = "matches of "
"""A watch's matches are entries whose kind is this and its name, and whose names are ids."""


def referenced_ids(root: Snapshot) -> set[str]:
    return clicks.clicked_ids(root.folder).union(*map(root.entries, root.entry_kinds(MATCHES)))


def refile(root: WriteTransaction, new_ids: Mapping[str, str | None]) -> None:
    """File the references to these ids under others, all at once. None erases them."""
    if not new_ids:
        return
    for kind in root.before.entry_kinds(MATCHES):
        moving = {id: m for id, m in root.before.entries(kind).items() if id in new_ids}
        for id in moving:
            root.remove_entries(kind, id)
        for id, match in moving.items():
            if (new_id := new_ids[id]) is not None:
                root.put_entry(kind, new_id, match)
    clicks.refile(root.before.folder, new_ids)
