"""The public object. Each method hands its work to a layer below."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from gistdex.document import Document
from gistdex.errors import StorageError, UsageError
from gistdex.progress import Progress, silent
from gistdex.retrieval.hits import Hit
from gistdex.retrieval.options import Ranking, RankingOptions
from gistdex.retrieval.searcher import Searcher
from gistdex.retrieval.shard import LocalShard, Shard
from gistdex.sources.options import ReadingOptions
from gistdex.sources.reading import Reading
from gistdex.store.rows import chunks
from gistdex.store.store import Store, exists

if TYPE_CHECKING:
    from gistdex.evaluation.report import Measurement
    from gistdex.indexing.adding import Changes
    from gistdex.tasks.classify.results import Classification, Prediction
    from gistdex.tasks.label import Labels
    from gistdex.tasks.map.atlas import Map
    from gistdex.tasks.runs import Judgements, Queries, Run

FilePath = str | os.PathLike[str]


class Index:
    """A folder of documents, with what has been learned from them. Safe to share between threads.

    Methods import their own modules, so that a search starts quickly.
    """

    def __init__(self, store: Store) -> None:
        """Use `create` or `open`."""
        self._store = store
        self._warned_of_no_model = False

    @classmethod
    def create(cls, path: FilePath, *, exist_ok: bool = False) -> Self:
        if not exists(Path(path)):
            return cls(Store.create(Path(path)))
        if not exist_ok:
            raise StorageError(f"the index {path} exists: use Index.open, or exist_ok=True")
        return cls.open(path)

    @classmethod
    def open(cls, path: FilePath, read_only: bool = False) -> Self:
        store = Store(Path(path), read_only=read_only)
        store.recover()
        return cls(store)

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __len__(self) -> int:
        with self._shard() as shard:
            return shard.statistics(()).documents

    def __repr__(self) -> str:
        return f"Index({str(self._store.folder)!r})"

    # Changing

    def add(
        self,
        records: Iterable[Mapping[str, Any] | Document] | Any,
        *,
        language: str | None = None,
        progress: Progress = silent,
        **reading: Unpack[ReadingOptions],
    ) -> "Changes":
        """Add or replace dictionaries, `Document` objects or a data frame's rows, as one batch."""
        from gistdex.indexing.adding import Policy, add_documents

        return add_documents(
            self._store,
            lambda r: r.records(records),
            Reading(**reading),
            Policy(language),
            progress,
        )

    def index(
        self,
        *sources: FilePath,
        language: str | None = None,
        learn: bool = True,
        prune: bool = False,
        yes: bool = False,
        skip_bad: bool = False,
        progress: Progress = silent,
        **reading: Unpack[ReadingOptions],
    ) -> "Changes":
        """Add files and folders as one batch. Learn if there is no model, or the size has doubled.

        `prune` drops documents that have gone from these sources, over a fifth only with `yes`.
        """
        from gistdex.indexing import adding, learning

        if prune and "-" in sources:
            raise UsageError("--prune cannot tell what has gone from standard input: name files")
        pruned = [Path(source).resolve() for source in sources] if prune else []
        policy = adding.Policy(language, skip_bad, pruned, prune_many=yes)
        changes = adding.add_documents(
            self._store, lambda r: r.read(sources), Reading(**reading), policy, progress
        )
        if learn and learning.is_due(self._store):
            self.learn(progress=progress)
        return changes

    def learn(
        self,
        model: str | None = None,
        *,
        bits: int | None = None,
        settings: Mapping[str, Any] | None = None,
        seed: int | None = None,
        sources: Sequence[FilePath] = (),
        device: str | None = None,
        progress: Progress = silent,
    ) -> bool:
        """Learn from the documents, or from `sources` that are not indexed. Search goes on.

        What is not given is as it was last time. False means that there was too little text.
        """
        from gistdex.indexing import learning

        recipe = learning.Recipe.stored(self._store).changed(
            model, bits, settings or {}, seed, device
        )
        return learning.learn(self._store, recipe, sources, progress)

    def delete(self, *ids: str | Iterable[str]) -> int:
        """How many documents went. An unknown id is no error."""
        with self._store.write() as batch:
            rows = set(map(batch.before.rows.find, _flattened(ids))) - {None}
            batch.remove(np.fromiter(rows, np.int64))
        return len(rows)

    # Reading

    def get(self, id: str) -> Document:
        with self._store.read() as snapshot:
            return snapshot.rows.documents(snapshot.rows.require([str(id)]))[0]

    def export(self) -> Iterator[Document]:
        """Every document as of the first step, in the order of their last change."""
        with self._store.read() as snapshot:
            for rows in chunks(snapshot.rows.live(), 500):
                yield from snapshot.rows.documents(rows)

    def info(self) -> dict[str, Any]:
        from gistdex.tasks.info import describe

        return describe(self._store)

    # Searching

    def search(
        self,
        query: str,
        k: int = 10,
        *,
        offset: int = 0,
        passages: bool = False,
        **options: Unpack[RankingOptions],
    ) -> list[Hit]:
        """The `k` best documents after the first `offset`; with `passages`, the best passages."""
        with self._shard(ranking := Ranking.of(options)) as shard:
            searcher = Searcher(shard, ranking)
            return searcher.hits(searcher.query(query, passages=passages), k, offset)

    def similar(
        self, id: str, k: int = 10, *, offset: int = 0, **options: Unpack[RankingOptions]
    ) -> list[Hit]:
        """The documents most like one that is in the index, without itself."""
        with self._shard(ranking := Ranking.of(options)) as shard:
            searcher = Searcher(shard, ranking)
            return searcher.hits(searcher.like(str(id)), k, offset)

    def words(self, word: str, k: int = 10) -> list[tuple[str, float]]:
        """The words that the model puts closest to this one, with their cosines."""
        from gistdex.retrieval.words import related_words

        with self._shard() as shard:
            return related_words(shard, word, k)

    def run(
        self,
        queries: "Queries",
        k: int = 1000,
        *,
        exclude_self: bool = False,
        progress: Progress = silent,
        **options: Unpack[RankingOptions],
    ) -> "Run":
        """Search for many queries. `exclude_self` drops the hit whose id is the query's."""
        from gistdex.tasks import runs

        asked = runs.load_queries(queries)
        with self._shard(ranking := Ranking.of(options)) as shard:
            return runs.run_queries(shard, asked, ranking, k, exclude_self, progress)

    def eval(
        self,
        queries: "Queries",
        qrels: "Judgements",
        *,
        exclude_self: bool = False,
        progress: Progress = silent,
        **options: Unpack[RankingOptions],
    ) -> "list[Measurement]":
        """Measure each mode, or only the one given, with a paired test against keyword mode."""
        from gistdex.tasks import runs

        asked, judgements = runs.load_queries(queries), runs.load_judgements(qrels)
        with self._shard(ranking := Ranking.of(options)) as shard:
            modes = (ranking.mode,) if "mode" in options else ("keyword", "semantic", "hybrid")
            modes = modes if shard.learned else ("keyword",)
            return runs.evaluate(shard, asked, judgements, ranking, modes, exclude_self, progress)

    # Labels

    def label(
        self, labels: "Labels", field: str | None = None, **reading: Unpack[ReadingOptions]
    ) -> int:
        """Set labels, or a field, from a file or a mapping of ids. None takes a label off again."""
        from gistdex.tasks.label import set_labels

        return set_labels(self._store, labels, field, Reading(**reading))

    def labels(self, field: str | None = None) -> dict[str, int]:
        """How many documents have each label, or each value of a field."""
        from gistdex.tasks.label import count_labels

        with self._store.read() as snapshot:
            return count_labels(snapshot, field)

    def classify(
        self,
        records: Iterable[Mapping[str, Any] | Document | str] | Any = None,
        *,
        sources: Sequence[FilePath] = (),
        ids: Sequence[str] | None = None,
        field: str | None = None,
        threshold: float = 0.0,
        progress: Progress = silent,
        **reading: Unpack[ReadingOptions],
    ) -> "Classification":
        """Predict labels for new records, new files or stored `ids`; else for all the unlabelled."""
        from gistdex.tasks.classify.predicting import Sorter

        with self._store.read() as snapshot:
            sorter = Sorter(snapshot, field, Reading(**reading), progress)
            return sorter.classify(records, sources, ids, threshold)

    def suggest(
        self,
        n: int = 10,
        *,
        field: str | None = None,
        text: tuple[str, ...] = (),
        skip: Iterable[str] = (),
        progress: Progress = silent,
    ) -> "list[Prediction]":
        """The documents most worth labelling next, apart from the ids in `skip`."""
        from gistdex.tasks.classify.predicting import Sorter

        with self._store.read() as snapshot:
            return Sorter(snapshot, field, Reading(text=text), progress).suggest(n, skip)

    def map(
        self,
        *,
        field: str | None = None,
        colour: str | None = None,
        layout: str = "neighbours",
        progress: Progress = silent,
    ) -> "Map":
        """The collection in two dimensions, with named regions. `Map.save` draws it."""
        from gistdex.tasks.map.making import make_map

        with self._store.read() as snapshot:
            return make_map(snapshot, field, colour, layout, progress)

    # Upkeep

    def check(self, *, repair: bool = False, progress: Progress = silent) -> list[str]:
        """What is wrong with the index; with `repair`, what is still wrong after a rebuild."""
        from gistdex.indexing.upkeep import check

        return check(self._store, repair, progress)

    def compact(self, *, progress: Progress = silent) -> None:
        """Give back the space of deleted and replaced documents."""
        from gistdex.store.maintenance import rebuild

        rebuild(self._store, progress)

    @contextmanager
    def _shard(self, ranking: Ranking | None = None) -> Iterator[Shard]:
        with self._store.read() as snapshot:
            wants_codes = ranking and ranking.mode != "keyword"
            if wants_codes and not snapshot.learned and not self._warned_of_no_model:
                self._warned_of_no_model = True
                warnings.warn(
                    "the index has no model yet, so search uses keywords alone: run learn",
                    stacklevel=4,
                )
            yield LocalShard(snapshot)


def _flattened(ids: Iterable[str | Iterable[str]]) -> Iterator[str]:
    for given in ids:
        yield from [str(given)] if isinstance(given, str | int) else map(str, given)
