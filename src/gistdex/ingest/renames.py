"""Telling which files and sources have been renamed or moved, from their bytes and their paths.

A wrong guess would put a label on an unrelated document, while a missed one only leaves it set
aside. So a similar text counts only where it cannot be another that came from the same template.
"""

# ruff: noqa: PTH110, PTH112, PTH119, PTH120, PTH208 (os.path raises no PermissionError)

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np

from gistdex._util.progress import captured_notices
from gistdex.document import Document, storable_id
from gistdex.errors import GistdexError
from gistdex.formats.reader import Reader
from gistdex.ingest.plan import File
from gistdex.ingest.reading import entry_of
from gistdex.ingest.scanning import Scan
from gistdex.ingest.sources import SourceRecord
from gistdex.ingest.stamps import identity_of
from gistdex.store.sqlite.documents import Rows
from gistdex.store.sqlite.ledger import GONE, HAS_ROWS, FileRecord, path_of, shown, source_of
from gistdex.store.whole import WholeSnapshot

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
    folders = {was: now for was, now in folders.items() if not os.path.exists(shown(was))}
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
    """The folder that holds a file or a folder, with a final slash."""
    return origin[: origin.rfind("/", 0, -1) + 1]


def _name(origin: str) -> str:
    return origin.removeprefix(_folder(origin))


# Recognising a file that was renamed and edited, by the words that no other document has.


_FEWEST_OWN_WORDS, _LEAST_KEPT = 3, 0.8


def find_edits(
    whole: WholeSnapshot,
    texts: Mapping[str, str],
    old: Mapping[str, FileRecord],
    new: Mapping[str, File],
    sources: Mapping[str, SourceRecord],
) -> Renames:
    """Pair the old files that have these `texts`, each with the one new file that is its edit."""
    analyzer, owners, pairs = whole.root.analyzer, dict[str, str](), []
    for origin, text in texts.items():
        counts = whole.reader.statistics(set(analyzer.terms(text))).terms
        owners |= {term: origin for term, (df, _) in counts.items() if df == 1}
    own_words, sizes = Counter(owners.values()), [old[origin].size for origin in texts]
    smallest, largest = min(sizes) / 2, max(sizes) * 2
    for target, file in new.items():
        if not (file.status and smallest < (size := file.status.st_size) < largest):
            continue
        read = _sample(whole, file, sources[source_of(target)], path_of(target))
        text = " ".join(document.text for _, document in read if document.id == file.entry.id)
        kept = Counter(owners[term] for term in owners.keys() & analyzer.terms(text))
        for origin, count in kept.items():
            is_alike = count >= max(_FEWEST_OWN_WORDS, _LEAST_KEPT * own_words[origin])
            if is_alike and size < 2 * old[origin].size and not _is_refilled(texts[origin], text):
                pairs.append((origin, target))
    uses = Counter(origin for pair in pairs for origin in pair)
    return {origin: target for origin, target in pairs if uses[origin] == uses[target] == 1}


def _is_refilled(*texts: str) -> bool:
    """Whether each has names or numbers that the other lacks, as two from one template do."""
    words = (re.findall(r"\w+", text) for text in texts)
    one, other = ({w for w in own if not (w.isalpha() and w.islower())} for own in words)
    return bool(one - other and other - one)


# Recognising a source that has moved: the old path leads nowhere, and a new one has its files.


_SAMPLE = 20
"""How many of a file's documents are compared."""


class MissingSources:
    """The sources that are not where they were. Each can be found again once."""

    def __init__(self, whole: WholeSnapshot, known: Mapping[str, SourceRecord]) -> None:
        self._whole, self._known = whole, known
        self._found: set[str] = set()

    def folder_like(self, scan: Scan) -> tuple[SourceRecord | None, set[str]]:
        """The missing source that this folder was, and the paths at which their files differ.

        An edited file is known by its path only if the folder was renamed. In what may be a copy,
        it could as well be another project's file among the same boilerplate.
        """
        for source in self._missing:
            if not source.is_folder or source.name in self._found:
                continue
            records = self._whole.root.ledger.files(source.name)
            records = {p: r for p, r in records.items() if r.documents and not r.flags & GONE}
            # The old source's options choose the files, and the new one has none yet.
            same = Scan(replace(source, name=scan.source.name), None, scan.location)
            common = {storable_id(p): same.file(p) for p in same.listing.files}
            common = {path: file for path, file in common.items() if path in records}
            # The records of a drop folder include the files that have gone from it.
            expected = len(common if source.keep else records)
            if 2 * len(common) < expected:
                continue
            is_renamed = any(file.is_file_of(records[p]) for p, file in common.items())
            if not (is_renamed or _may_be_copy_of(source, scan.location)):
                continue
            others = {p for p, f in common.items() if not self._is_like(f, source, p, records[p])}
            if 2 * (len(common) - len(others)) + is_renamed > expected:
                self._found.add(source.name)
                return source, set() if is_renamed else others
        return None, set()

    def file_like(self, file: File) -> SourceRecord | None:
        """The missing source with this file's bytes, or else with its name and mostly its texts."""
        if not (file.status and self._files):
            return None
        names = file.entry.id, os.path.basename(file.location)
        candidates = [own[0] for name in names if len(own := self._files.get(name, [])) == 1]
        if file.status.st_size in self._files:
            candidates = [*self._files.get(file.digest or b"", []), *candidates]
        for source, record in candidates:
            is_free = source.name not in self._found
            may_be = is_free and (file.is_file_of(record) or _may_be_copy_of(source, file.location))
            if may_be and self._is_like(file, source, "", record):
                self._found.add(source.name)
                return source
        return None

    @cached_property
    def _missing(self) -> list[SourceRecord]:
        """The missing sources. A drop folder that is empty is not one of them."""
        missing = (one for one in self._known.values() if one.path and _is_missing(one.path))
        return [one for one in missing if not (one.keep and os.path.exists(one.name))]

    @cached_property
    def _files(self) -> dict[int | bytes | str | None, list[tuple[SourceRecord, FileRecord]]]:
        """The missing sources that are one file, by their sizes, digests, ids and names."""
        files = defaultdict(list)
        for source in self._missing:
            if not source.is_folder and (
                record := self._whole.root.ledger.files(source.name).get("")
            ):
                for key in {record.size, record.digest, source.id, source.name.rpartition("/")[2]}:
                    files[key].append((source, record))
        return files

    def _is_like(self, file: File, source: SourceRecord, path: str, record: FileRecord) -> bool:
        """Whether the file gives mostly the texts that the source's file at this path gave."""
        if file.is_file_of(record) or file.has_bytes_of(record):
            return True
        if not file.status or 2 * file.status.st_size < record.size:  # It may be an excerpt.
            return False
        # Earlier releases spaced some texts differently.
        pairs = _sample(self._whole, file, source, path)
        alike = sum(bool(old and old.text.split() == new.text.split()) for old, new in pairs)
        return 2 * alike > len(pairs)


def has_its_options(whole: WholeSnapshot, scan: Scan, records: Mapping[str, FileRecord]) -> bool:
    """Whether its options give any stored document again: a row, if the source has tables."""
    paths = [path for path in scan.listing.files if path in records]
    paths = [path for path in paths if records[path].flags & HAS_ROWS] or paths
    pairs = (pair for path in paths for pair in _sample(whole, scan.file(path), scan.source, path))
    return not paths or any(old == new for old, new in pairs)


def _sample(
    whole: WholeSnapshot, file: File, source: SourceRecord, path: str
) -> list[tuple[Document | None, Document]]:
    """The file's first documents as the source would read them, each after the stored one."""
    reader = Reader(source.reading, whole.root.settings.types)
    stream = reader.files([(file.location, entry_of(source, file.location, path))])
    with captured_notices(), suppress(GistdexError):
        documents = [one.document for one in islice(stream, _SAMPLE)]
        rows = np.array([row for one in documents if (row := whole.find(one.id))], np.int64)
        stored = {one.id: one for one in whole.read(Rows.as_given, rows)}
        return [(stored.get(one.id), one) for one in documents]
    return []


def _may_be_copy_of(source: SourceRecord, location: str) -> bool:
    """Whether a copy may succeed the source. Under another name, not if its drive may be away."""
    if os.path.basename(os.path.realpath(location)) == os.path.basename(path := source.name):
        return True
    return not (os.path.exists(path) or _is_missing(os.path.dirname(path)))


def _is_missing(path: str) -> bool:
    with suppress(OSError):
        return not os.listdir(path) if os.path.isdir(path) else not os.path.exists(path)
    return False
