"""Telling which files have been renamed or moved, from their bytes and their paths.

A wrong guess would put a label on an unrelated document, while a missed one only leaves it set
aside. So texts that are merely similar, as those from one template are, never count.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping

from gistdex.ingest.plan import File
from gistdex.ingest.stamps import identity_of
from gistdex.store.origins import path_of, shown
from gistdex.store.sqlite.ledger import GONE, FileRecord

Renames = dict[str, str]
"""From old origins to new ones."""

_BACKUP_MARK = re.compile(r"~|[._-](bak|backup|orig|tmp)\b|\.old$", re.IGNORECASE)


def find_renames(old: Mapping[str, FileRecord], new: Mapping[str, File]) -> Renames:
    """`old` has the files whose bytes have left their origins, and `new` those that have come.

    An origin is in both if its file has other bytes now.
    """
    groups: dict[bytes | None, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for origin, record in old.items():
        groups[record.digest][0].append(origin)
    sizes = {record.size for record in old.values() if record.digest}
    for origin, file in new.items():
        if file.status and file.status.st_size in sizes and file.digest:
            groups[file.digest][1].append(origin)
    renames: Renames = {}
    for olds, news in groups.values():
        renames.update(_paired(olds, news, old, new))
    renames = _without_copies(renames, old, new)
    return renames | _with_their_folders(renames, old, new)


def _paired(
    olds: list[str], news: list[str], old: Mapping[str, FileRecord], new: Mapping[str, File]
) -> Iterator[tuple[str, str]]:
    """Pairs among files that all have the same bytes, by the strongest evidence first."""
    if not (olds and news):
        return
    left, right = dict.fromkeys(olds), dict.fromkeys(news)

    def by(old_key: Callable[[str], Hashable], new_key: Callable[[str], Hashable]) -> Renames:
        one, other = _unique(left, old_key), _unique(right, new_key)
        pairs = {one[key]: other[key] for key in one if key in other}
        for origin, target in pairs.items():
            del left[origin], right[target]
        return pairs

    statuses = {origin: status for origin in news if (status := new[origin].status)}
    yield from by(lambda o: old[o].identity, lambda o: identity_of(statuses[o])).items()
    for depth in range(max(origin.count("/") for origin in olds), 0, -1):
        ending = _ending(depth)
        yield from by(ending, ending).items()
    recent = [origin for origin in left if not old[origin].flags & GONE] or list(left)
    if len(recent) == 1 and right and old[recent[0]].size:  # All empty files are alike.
        yield recent[0], next(iter(right))


def _unique(origins: Mapping[str, None], key: Callable[[str], Hashable]) -> dict[Hashable, str]:
    """By key, each origin whose key no other has."""
    groups = defaultdict(list)
    for origin in origins:
        groups[key(origin)].append(origin)
    return {own: group[0] for own, group in groups.items() if len(group) == 1}


def _ending(depth: int) -> Callable[[str], Hashable]:
    return lambda origin: tuple(origin.split("/")[-depth:])


def _without_copies(
    renames: Renames, old: Mapping[str, FileRecord], new: Mapping[str, File]
) -> Renames:
    """A file whose path is still in use was not renamed if it was copied, or saved by an editor.

    An editor moves the file to a backup's name, and writes a new one.
    """

    def is_rename(origin: str, target: str) -> bool:
        if origin not in new or origin in targets or target in renames:
            return True
        before, after = (len(_BACKUP_MARK.findall(_name(one))) for one in (origin, target))
        return after <= before and new[target].is_file_of(old[origin])

    targets = set(renames.values())
    return {origin: target for origin, target in renames.items() if is_rename(origin, target)}


def _with_their_folders(
    renames: Renames, old: Mapping[str, FileRecord], new: Mapping[str, File]
) -> Renames:
    """A file that was edited as well goes where the other files of its folder went.

    Copies are no evidence of that, since unrelated folders have the same licence and the like.
    """
    folders = {}
    for origin, target in renames.items():
        if not new[target].is_file_of(old[origin]):
            continue
        while path_of(origin) and path_of(target) and _name(origin) == _name(target):
            origin, target = _folder(origin), _folder(target)
            folders[origin] = target
    folders = {was: now for was, now in folders.items() if not os.path.exists(shown(was))}  # noqa: PTH110
    found: Renames = {}
    taken = set(renames.values())
    for origin, record in old.items():
        above = origin
        while path_of(above) and not (origin in renames or origin in new or record.flags & GONE):
            if (above := _folder(above)) in folders:
                target = folders[above] + origin.removeprefix(above)
                if target in new and target not in old and target not in taken:
                    found[origin] = target
                    taken.add(target)
                break
    return found


def _folder(origin: str) -> str:
    """With a final slash."""
    return origin[: origin.rfind("/", 0, -1) + 1]


def _name(origin: str) -> str:
    return origin.removeprefix(_folder(origin))
