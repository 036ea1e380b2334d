"""An index as searches see it: a handful of batched calls, over one shard or many.

A *row* here numbers a document in the whole index. It is the row in the document's shard, times the
number of shards, plus the shard's number. A plain index is one shard.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from gistdex import engine
from gistdex.document import Document
from gistdex.engine import Candidates, Mask
from gistdex.engine.conditions import Attribute, Condition
from gistdex.engine.plan import Counts, Kind, Lookup, Plan, Statistics
from gistdex.errors import DamagedError, NotFoundError
from gistdex.store.matching import Matcher
from gistdex.store.model import TrainedModel
from gistdex.store.segments import SegmentFiles, StoredSegment
from gistdex.store.snapshot import Snapshot
from gistdex.store.sqlite.stored import Stored, row_of, stored_at
from gistdex.text import values

if TYPE_CHECKING:
    from gistdex.text.corpus import DocumentCorpus

_MOST_MASKS, _MOST_IN_A_MEMO = 128, 100_000
_NO_LIMIT = 2**31


class Column(NamedTuple):
    """What to sort or collapse by."""

    path: str
    attribute: Attribute | None = None
    """Given where the path means the document's id or title."""


class Order(NamedTuple):
    column: Column
    descending: bool = False
    kinds: Sequence[str] = values.SCALARS
    """Values of other kinds count as missing."""


class Placed(NamedTuple):
    value: str
    """Sorts as the column's value does. Empty where the document has none."""
    id: str
    row: int


class Opened:
    """Some segments in the engine, and what searches have found out about them."""

    def __init__(
        self, shards: Sequence[Sequence[StoredSegment]], learned: TrainedModel | None
    ) -> None:
        self.shards, self.learned = shards, learned
        parts = [[(one.left, one.vectors) for one in segments] for segments in shards]
        self.engine = engine.Reader(parts, learned.query if learned else None)
        self.vectors = [one.vectors for segments in shards for one in segments if one.vectors]
        self.totals = Statistics(
            self.engine.documents, self.engine.passages, self.engine.length, {}
        )
        self.masks: dict[Condition, Mask] = {}
        self.memos: dict[Hashable, dict[Any, Any]] = {}


class Summary:
    """What a page says about all of its query's matches. Nothing is counted until it is read.

    It describes the index as the search found it, even after a write or after closing.
    """

    total: int
    """The number of keyword matches."""
    visible_terms: frozenset[str]
    """The query's terms that some document has and the filter does not hide."""

    def __init__(
        self,
        opened: Opened,
        keywords: Condition | None,
        allowed: Mask,
        visible: Mask | None,
        terms: Collection[str],
    ) -> None:
        self._engine, self._keywords, self._allowed = opened.engine, keywords, allowed
        self._visible, self._terms = visible, terms

    def __getattr__(self, name: str) -> Any:
        if name == "total":
            self.total = len(Matcher(self._engine).meeting(self._keywords, self._allowed))
        elif name == "visible_terms" and self._visible is None:
            self.visible_terms = frozenset(self._terms)
        elif name == "visible_terms":
            lookup = Lookup(Kind.EXACT, list(self._terms))
            self.visible_terms = frozenset(self._engine.terms(lookup, self._visible))
        return super().__getattribute__(name)

    def __getstate__(self) -> dict[str, Any]:
        """The index cannot travel to another process, so the answers do."""
        return {"total": self.total, "visible_terms": self.visible_terms}


class Reader:
    """An index for as long as its snapshots last. A cluster's reader overrides the public calls."""

    scope: Condition | None = None
    """A search sets it if only the documents that meet it may say which fields there are."""

    def __init__(self, root: Snapshot, shards: Sequence[Snapshot | None], opened: Opened) -> None:
        self.root, self._shards, self._opened = root, shards, opened
        self.analyzer, self.settings, self.learned = root.analyzer, root.settings, opened.learned
        self._engine, self.totals = opened.engine, opened.totals

    @classmethod
    def of(
        cls, root: Snapshot, shards: Sequence[Snapshot | None], learned: TrainedModel | None
    ) -> Self:
        """A shard that is None is left to another process."""
        segments = [shard.view.segments if shard else () for shard in shards]
        opened = root.view.opened
        if not (opened and opened.learned is learned and opened.shards == segments):
            opened = root.view.opened = Opened(segments, learned)
        return cls(root, shards, opened)

    def memo(self, name: Hashable) -> dict[Any, Any]:
        """Where searches keep what they find out, for as long as the index stays as it is.

        A full one is replaced and not cleared, so whoever holds it can rely on what they put in.
        """
        memo = self._opened.memos.get(name)
        if memo is None or len(memo) > _MOST_IN_A_MEMO:
            memo = self._opened.memos[name] = {}
        return memo

    # The calls

    def terms(self, lookup: Lookup) -> dict[str, Counts]:
        """The terms that it finds and that some document has."""
        return self._engine.terms(lookup, self._mask(lookup.among) if lookup.among else None)

    def count(self, conditions: Sequence[Condition | None], sample: int | None = None) -> list[int]:
        """How many documents meet each. With `sample`, only so many are read to find a phrase."""
        if sample:
            return [self._matcher.estimate(condition, sample) for condition in conditions]
        return [len(self._mask(condition)) for condition in conditions]

    def select(
        self, condition: Condition | None, order: Order | None = None, limit: int | None = None
    ) -> list[Placed]:
        """The first documents in an order or, with none, an even sample of them."""
        mask = self._mask(condition)
        if order is None:
            return self._placed(mask if limit is None else mask.sample(limit))
        limit = min(_NO_LIMIT if limit is None else limit, _NO_LIMIT)
        select = self._by_attribute if order.column.attribute else self._by_field
        return first_in_order(select(mask, order, limit), order, limit)

    def search(self, plan: Plan, depth: int) -> Candidates:
        """The union of the `depth` best by keyword and by meaning, each scored in both ways."""
        among = plan.condition and self._mask(plan.condition)
        return self._scored(plan, self._engine.search, plan, min(depth, _NO_LIMIT), among)

    def score(self, plan: Plan, rows: Sequence[int]) -> Candidates:
        """These documents, or with `plan.passages` their passages."""
        return self._scored(plan, self._engine.score, plan, rows)

    def corpus(self, rows: Sequence[int], *, in_context: bool = False) -> "DocumentCorpus":
        from gistdex.store.building import read_corpus
        from gistdex.store.embeddings import Embeddings

        def documents(rows: Sequence[int]) -> list[Any]:
            return [one.document for one in self.fetch(rows)]

        embeddings = [Embeddings(shard.folder) for shard in self._shards if shard]
        return read_corpus(self._engine, rows, documents, embeddings, in_context=in_context)

    def find(self, ids: Iterable[str]) -> dict[str, int]:
        """The rows of those that the index has."""
        count = len(self._shards)
        return {
            id: row * count + number
            for id in ids
            for number, shard in enumerate(self._shards)
            if shard and (row := row_of(shard.connection, id))
        }

    def stored(self, rows: Sequence[int], texts: bool) -> dict[int, Stored]:
        """The documents at these rows, where there are any. Without `texts`, theirs are empty."""
        count, found = len(self._shards), dict[int, Stored]()
        for number, shard in enumerate(self._shards):
            own = [row // count for row in rows if row % count == number] if count > 1 else rows
            if shard and len(own):
                for one in stored_at(shard.connection, shard.view.decompressor, own, texts=texts):
                    found[one.row * count + number] = one
        return found

    def page(
        self,
        rows: Sequence[int],
        keywords: Condition | None,
        constraints: Condition | None,
        filter: Condition | None,
        terms: Collection[str],
    ) -> tuple[dict[int, Stored], Summary]:
        """`stored`, and the summary of a query, whose matches meet `keywords` and `constraints`."""
        allowed, visible = self._mask(constraints), self._mask(filter) if filter else None
        return self.stored(rows, True), Summary(self._opened, keywords, allowed, visible, terms)

    # What only a reader in this process answers

    def holding(self, rows: Sequence[int]) -> list[int]:
        """The given rows that are in this process's shards, and not deleted."""
        held = set(self._engine.rows(self._engine.with_rows(rows)))
        return [row for row in rows if row in held]

    def rows(self, condition: Condition | None = None) -> Sequence[int]:
        """The rows that meet the condition, by shard, and ascending within each."""
        return self._engine.rows(self._mask(condition))

    def meeting(self, condition: Condition, rows: Sequence[int]) -> Sequence[int]:
        """The given rows that meet the condition."""
        return self._engine.rows(self._matcher.meeting(condition, self._engine.with_rows(rows)))

    def bm25(self, plans: Sequence[Plan], rows: Sequence[int]) -> Sequence[float]:
        """Each document's score under each plan, a document at a time."""
        return self._engine.bm25(plans, rows)

    # What follows from the calls

    def statistics(self, terms: Iterable[str]) -> Statistics:
        return Statistics(*self.totals[:3], self.terms(Lookup(Kind.EXACT, list(terms))))

    def fetch(self, rows: Sequence[int], *, texts: bool = True) -> list[Stored]:
        return self.in_order(rows, self.stored(rows, texts))

    def in_order(self, rows: Sequence[int], stored: dict[int, Stored]) -> list[Stored]:
        try:
            return list(map(stored.__getitem__, rows))
        except KeyError:
            raise DamagedError.of(self.root.folder) from None

    def rows_of(self, ids: Collection[str]) -> list[int]:
        return list(self.find(ids).values())

    def require(self, ids: Sequence[str]) -> list[int]:
        rows = self.find(ids)
        for id in ids:
            if id not in rows:
                raise NotFoundError(f"no document has the id {id!r}: search and export show ids")
        return [rows[id] for id in ids]

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self._engine, self)

    def _mask(self, condition: Condition | None) -> Mask:
        if condition is None:
            return self._engine.everything
        masks = self._opened.masks
        if (mask := masks.get(condition)) is None:
            if len(masks) >= _MOST_MASKS:
                masks.clear()
            mask = masks[condition] = self._matcher.meeting(condition, self._engine.everything)
        return mask

    def _scored(self, plan: Plan, call: Callable[..., Candidates], *arguments: Any) -> Candidates:
        learned = self.learned
        if not learned or (plan.like is None and (plan.vector is None or learned.query.scans)):
            return call(*arguments)
        found = call(*arguments, learned.coarse_scores(plan, self._opened.vectors))
        learned.refine(plan, found)
        return found

    def _placed(self, mask: Mask) -> list[Placed]:
        found = zip(self._engine.ids(mask), self._engine.rows(mask), strict=True)
        return [Placed("", id, row) for id, row in found]

    def _by_attribute(self, mask: Mask, order: Order, limit: int) -> list[Placed]:
        placed = self._placed(mask)
        texts = self._matcher.attributes(order.column.attribute or "id", mask)
        return [
            Placed(values.collation_key(text), id, row)
            for (_, id, row), text in zip(placed, texts, strict=True)
        ]

    def _by_field(self, mask: Mask, order: Order, limit: int) -> list[Placed]:
        """A list counts as whichever of its items comes first."""
        path, placed = order.column.path, list[Placed]()
        for kind in sorted(order.kinds, reverse=order.descending):
            having = self._engine.with_terms([values.presence_term(path, kind)], False, mask)
            start = values.path_key(path) + kind
            if len(placed) < limit and kind == values.TEXT:
                placed += self._by_text(having, start, order.descending, limit)
            elif len(placed) < limit and len(having):
                # Two ways of writing one moment have different terms, and one place in an order.
                width = len(start) + values.KEY_DIGITS
                found = self._engine.first_by_value(start, width, order.descending, limit, having)
                placed += map(Placed._make, found)
            mask -= having
        return placed + self._placed(self._engine.first_by_id(max(limit - len(placed), 0), mask))

    def _by_text(self, mask: Mask, start: str, descending: bool, limit: int) -> list[Placed]:
        """The terms of texts are in the order of code points, which is not that of readers."""
        terms = self._engine.terms(Lookup(Kind.PREFIX, [start]), mask) if len(mask) else {}
        keys = {term: start + values.collation_key(str(values.value_of(term))) for term in terms}
        placed = list[Placed]()
        for term in sorted(keys, key=keys.__getitem__, reverse=descending):
            having = self._engine.with_terms([term], False, mask)
            first = self._placed(self._engine.first_by_id(limit - len(placed), having))
            placed += [Placed(keys[term], id, row) for _, id, row in first]
            if len(placed) == limit:
                break
            mask -= having
        return placed


class MemoryReader(Reader):
    """Documents that are not stored, as an index of their own. Their rows are their positions."""

    def __init__(self, root: Snapshot, documents: Sequence[Document]) -> None:
        files = SegmentFiles(root.connection, None, root.analyzer, None)
        (builder := files.new_builder()).add(range(len(documents)), documents)
        super().__init__(root, [None], Opened([[files.finished(builder.builder, 0, 0, ())]], None))
        self._documents = documents

    def rows_of(self, ids: Collection[str]) -> list[int]:
        return [row for row, document in enumerate(self._documents) if document.id in ids]

    def stored(self, rows: Sequence[int], texts: bool) -> dict[int, Stored]:
        return {row: Stored.of(row, self._documents[row]) for row in rows}


def first_in_order(placed: list[Placed], order: Order, limit: int | None) -> list[Placed]:
    """Documents with no value come last, in either direction. Ties break by id."""
    ordered = sorted(placed, key=attrgetter("id"))
    ordered.sort(key=attrgetter("value"), reverse=order.descending)
    ordered.sort(key=lambda one: not one.value)
    return ordered[:limit]
