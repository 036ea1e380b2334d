"""Keeping all the rows of tables, within one source, that use the same ids.

Where two tables have different rows under one id, both rows get an id that names their table. That
depends only on what the tables hold, and so not on the order in which they came. Identical rows are
one document. The stored documents are then matched with the rows, so that labels stay with theirs.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gistdex._util.progress import captured_notices
from gistdex.formats.detection import may_hold_rows
from gistdex.formats.reader import Reader
from gistdex.ingest.plan import Plan, document_in, fingerprint, source_digest
from gistdex.ingest.scanning import Scan
from gistdex.ingest.sources import is_row, qualified, split_qualified
from gistdex.store.annotations import Annotations, has_work
from gistdex.store.sqlite.documents import Rows, Version
from gistdex.store.sqlite.ledger import HAS_ROWS, SHARES_IDS, Key, origin_of, path_of, source_of
from gistdex.store.transaction import digest_of
from gistdex.store.whole import WholeSnapshot


class _Row(NamedTuple):
    """A row that a table has now."""

    origin: str
    table: str
    digest: bytes
    fingerprint: int


@dataclass
class _Stored:
    """A row that the index has, in search or set aside."""

    key: Key
    table: str
    """Empty unless its id names its table."""
    annotations: Annotations
    fingerprint: int
    digest: bytes | None
    """The digest of its content. None if it is out of search, and would not come back by itself."""
    version: Version | None = None
    heir: _Row | None = None
    """The present row that it lives on in."""

    @property
    def place(self) -> str:
        """Its table, or if that is not known, its file."""
        return self.table or self.key[0]


def settle_shared_ids(whole: WholeSnapshot, plan: Plan, scans: Sequence[Scan]) -> None:
    """Read the tables of the plan, and enter in it which ids are shared and what moves for that."""
    rows, read_in_full = _survey(plan)
    plan.shared_ids = {}
    moving = {source_of(origin) for (origin, _), entry in plan.aside.items() if entry.document}
    for scan in scans:
        if (name := scan.source.name) in rows or name in moving:
            plan.shared_ids[name] = _Matcher(whole, plan, scan, read_in_full).settle(rows[name])


def _survey(plan: Plan) -> tuple[dict[str, dict[str, list[_Row]]], set[str]]:
    """The rows by source and id, and the origins of the tables that could be read to their end."""
    rows: dict[str, dict[str, list[_Row]]] = defaultdict(lambda: defaultdict(list))
    read_in_full, types = set(), plan.types
    for split in plan.splits:
        files = [f for f in split.files if f.status and may_hold_rows(f.location)]
        reader = Reader(split.reading, types)
        with captured_notices():  # They are given when the files are read again.
            for document, origin, _, table in reader.files((f.location, f.entry) for f in files):
                own = rows[source_of(origin)][document.id] if table else None
                if own is not None and not (own and own[-1].table == table):
                    own.append(_Row(origin, table, digest_of(document), fingerprint(document)))
        read_in_full |= {f.entry.origin for f in files} - {one.origin for one in reader.unreadable}
        types = reader.types
    return rows, read_in_full


class _Matcher:
    """Matches the stored rows of one source with those that its tables have now."""

    def __init__(
        self, whole: WholeSnapshot, plan: Plan, scan: Scan, read_in_full: set[str]
    ) -> None:
        self._whole, self._plan, self._scan, self._read_in_full = whole, plan, scan, read_in_full
        name = scan.source.name
        stored = {origin_of(name, path): one for path, one in whole.root.ledger.files(name).items()}
        self._records = {o: r for o, r in (stored | plan.records).items() if source_of(o) == name}

    def settle(self, rows: dict[str, list[_Row]]) -> set[str]:
        """Enter in the plan which stored rows move, and return the shared ids."""
        stored: dict[str, list[_Stored]] = defaultdict(list)
        # Under another id column, a row is known by its text.
        by_content: dict[tuple[str, int], list[str]] = defaultdict(list)
        for id, present in rows.items() if self._scan.has_new_ids else ():
            for row in present:
                by_content[row.origin, row.fingerprint].append(id)
        for id, one in [*self._set_aside(), *self._in_search()]:
            if len(new_ids := by_content.get((one.key[0], one.fingerprint), [])) == 1:
                id = new_ids[0]
            if id in rows or (one.digest and not one.version):
                rows.setdefault(id, [])
                stored[id].append(one)
        heir_tables, new_sheets = _related_tables(rows, stored)
        shared: set[str] = set()
        moves: list[tuple[_Stored, Key]] = []
        for id, present in rows.items():
            own = sorted(
                stored.get(id, ()),
                key=lambda s: (not s.digest, not has_work(s.annotations), not s.version),
            )
            self._find_heirs(present, own, heir_tables, new_sheets)
            staying = [one for one in own if not one.heir and self._stays(one)]
            digests = {one.digest for one in staying} | {row.digest for row in present}
            if len(digests) > 1 or any(one.table for one in staying) or self._is_a_files(id):
                shared.add(id)
            moves += self._moves(id, present, own, is_shared=id in shared)
        self._apply(moves)
        return shared

    def _in_search(self) -> Iterator[tuple[str, _Stored]]:
        plan, whole = self._plan, self._whole
        tables = {o for o, record in self._records.items() if record and record.flags & HAS_ROWS}
        moved_here = {old for old, new in plan.relocated.items() if new in tables}
        rows = whole.from_origins(tables - plan.relocated.keys() | moved_here)
        for version, document in whole.as_given(rows):
            key = plan.relocated.get(version.origin, version.origin), version.id
            if version.id not in plan.leaving and (split := self._split(key)):
                known = version.annotations, fingerprint(document), source_digest(version)
                yield split[1], _Stored(key, split[0], *known, version)

    def _set_aside(self) -> Iterator[tuple[str, _Stored]]:
        for key, entry in self._plan.aside.items():
            if source_of(key[0]) == self._scan.source.name and (split := self._split(key)):
                is_back = entry.is_moving and entry.document
                digest = digest_of(document_in(entry, key[1])) if is_back else None
                yield split[1], _Stored(key, split[0], entry.annotations, entry.fingerprint, digest)

    def _split(self, key: Key) -> tuple[str, str] | None:
        """A row's table and its own id. None if the document is no row."""
        file = self._file_id(key[0])
        return split_qualified(key[1], file) if is_row(key[1], file) else None

    def _find_heirs(
        self,
        present: list[_Row],
        stored: list[_Stored],
        heir_tables: dict[str, list[str]],
        new_sheets: set[str],
    ) -> None:
        """A stored row lives on in its own table, or else in one that has taken it over."""
        free: dict[str | int, dict[_Row, None]] = defaultdict(dict)
        for row in present if stored else ():
            for key in row.origin, row.table, row.fingerprint:
                free[key][row] = None

        def give(one: _Stored, *keys: str | int) -> None:
            rows = [row for key in keys for row in free[key]]
            alike = [row for row in rows if row.fingerprint == one.fingerprint]
            edited = [row for row in rows if row.table not in new_sheets]
            if alike or len(edited) == 1:
                heir = one.heir = max(alike or edited, key=lambda row: row.digest == one.digest)
                for key in heir.origin, heir.table, heir.fingerprint:
                    del free[key][heir]

        for one in stored:
            give(one, one.place)
        for one in stored:
            origin = one.key[0]
            if not one.heir and (
                not one.digest or origin in self._plan.gone or origin in self._read_in_full
            ):
                give(one, one.fingerprint, *heir_tables.get(one.place, ()))

    def _stays(self, one: _Stored) -> bool:
        """Whether it is in search after the run, although no table that is read has it."""
        is_pruned = self._plan.policy.prune and one.key[0] in self._read_in_full
        return one.digest is not None and not (is_pruned or one.key[0] in self._plan.gone)

    def _moves(
        self, id: str, present: list[_Row], stored: list[_Stored], *, is_shared: bool
    ) -> Iterator[tuple[_Stored, Key]]:
        """The stored rows that leave their places, with the keys that they can come back by."""
        is_taken = False
        for one in stored:
            if one.heir and is_shared:
                key = one.heir.origin, qualified(one.heir.table, id)
            elif one.heir and not is_taken:
                key, is_taken = (present[0].origin, id), True
            elif self._stays(one) and not one.heir and (one.table or not is_shared):
                is_taken = True
                continue
            elif self._stays(one) and not one.heir:
                key = one.key[0], qualified(self._file_id(one.key[0]), id)
            else:
                one.heir, one.digest = None, None
                yield one, one.key
                continue
            if key[1] != one.key[1] or (not one.version and key != one.key):
                yield one, key

    def _apply(self, moves: list[tuple[_Stored, Key]]) -> None:
        plan = self._plan
        plan.aside |= {key: plan.aside.pop(one.key) for one, key in moves if not one.version}
        for one, key in moves:
            is_in_no_table = bool(one.digest and not one.heir)
            if one.version:
                (document,) = self._whole.read(Rows.as_given, self._whole.require([one.key[1]]))
                plan.send(one.version, document, key, with_text=is_in_no_table)
            if is_in_no_table and (record := self._records.get(key[0])):
                plan.records[key[0]] = record._replace(flags=record.flags | SHARES_IDS)
                plan.restamped.pop(key[0], None)

    def _file_id(self, origin: str) -> str:
        return self._scan.source.file_id(path_of(origin))

    def _is_a_files(self, id: str) -> bool:
        """Whether a file has this id, as when a table lists the folder's other files."""
        start = self._scan.source.file_id("")
        return id.startswith(start) and id.removeprefix(start) in self._scan.listing.files


def _related_tables(
    rows: dict[str, list[_Row]], stored: dict[str, list[_Stored]]
) -> tuple[dict[str, list[str]], set[str]]:
    """Which tables can have an edited row of a stored one, judging by their other rows.

    Returns for each place the tables that agree with it on most of their common ids, and the
    sheets that reuse another sheet's ids and have no row that their file had.
    """
    ids_in: dict[str, set[str]] = defaultdict(set)
    old_ids_in: dict[str, set[str]] = defaultdict(set)
    alike: Counter[tuple[str, str]] = Counter()
    new_sheets, known = set(), set()
    for id, present in rows.items():
        by_content, sheets = defaultdict(list), Counter(row.origin for row in present)
        for row in present:
            by_content[row.fingerprint].append(row)
            ids_in[row.table].add(id)
        new_sheets |= {row.table for row in present if sheets[row.origin] > 1}
        for one in stored.get(id, ()):
            old_ids_in[one.place].add(id)
            if id not in ids_in[one.table]:
                same = by_content[one.fingerprint]
                alike.update((one.place, row.table) for row in same)
                known |= {row.table for row in same if row.origin == one.key[0]}
    heir_tables = defaultdict(list)
    for (place, table), count in alike.items():
        if 2 * count > len(old_ids_in[place] & ids_in[table]):
            heir_tables[place].append(table)
    return heir_tables, new_sheets - known - old_ids_in.keys()
