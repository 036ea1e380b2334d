"""The public object. Each method hands its work to a layer below."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from gistdex.backend import Backend, create_backend, open_backend
from gistdex.document import Document
from gistdex.errors import StorageError, UsageError
from gistdex.progress import Progress, silent
from gistdex.retrieval.options import Ranking, RankingOptions
from gistdex.retrieval.reader import IndexReader
from gistdex.retrieval.results.hits import Hit
from gistdex.retrieval.results.page import Results
from gistdex.retrieval.searcher import Searcher
from gistdex.sources.options import Reading, ReadingOptions
from gistdex.store.store import Store, exists

if TYPE_CHECKING:
    from datetime import datetime

    from gistdex.evaluation.report import Measurement
    from gistdex.indexing.add import Changes
    from gistdex.tasks.classify.results import Classification, Prediction
    from gistdex.tasks.common.labels import Labels
    from gistdex.tasks.common.runs import Judgements, Queries, Run
    from gistdex.tasks.compare.runner import Result
    from gistdex.tasks.duplicates import Group
    from gistdex.tasks.map.map import Map
    from gistdex.tasks.tuning.service import Tuning
    from gistdex.tasks.watches.watch import Match, Watch

FilePath = str | os.PathLike[str]


class Index:
    """A folder of documents, with what has been learned from them. Safe to share between threads.

    Methods import their own modules, so that a search starts quickly.
    """

    def __init__(self, backend: Backend) -> None:
        """Use `create` or `open`."""
        self._backend = backend
        self._warned_of_no_model = False

    @classmethod
    def create(
        cls,
        path: FilePath,
        *,
        exist_ok: bool = False,
        shards: int | None = None,
        scheduler: str | None = None,
    ) -> Self:
        """With `shards`, a Dask `scheduler` (an address, or "local") can share out the work."""
        if exists(Path(path)) and not exist_ok:
            raise StorageError(f"the index {path} exists: use Index.open, or exist_ok=True")
        return cls(create_backend(Path(path), shards, scheduler))

    @classmethod
    def open(cls, path: FilePath, read_only: bool = False, *, scheduler: str | None = None) -> Self:
        return cls(open_backend(Path(path), read_only, scheduler))

    def close(self) -> None:
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __len__(self) -> int:
        with self._reader() as reader:
            return reader.statistics(()).documents

    def __repr__(self) -> str:
        return f"Index({str(self._backend.root.folder)!r})"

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
        from gistdex.indexing.add import Policy

        return self._backend.add(records, Reading(**reading), Policy(language), progress)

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
        from gistdex.indexing.add import Policy

        if prune and "-" in sources:
            raise UsageError("--prune cannot tell what has gone from standard input: name files")
        pruned = [Path(source).resolve() for source in sources] if prune else []
        policy = Policy(language, skip_bad, pruned, prune_many=yes)
        how = Reading(**reading, skip_bad=skip_bad)
        changes = self._backend.index(sources, how, policy, progress)
        if learn and self._backend.learning_is_due():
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
        from gistdex.indexing.learn import Recipe
        from gistdex.tasks.after_learn import after_learn

        recipe = Recipe.stored(self._backend.root).changed(
            model, bits, settings or {}, seed, device
        )
        if learned := self._backend.learn(recipe, sources, progress):
            after_learn(self._backend.root, progress)
        return learned

    def delete(self, *ids: str | Iterable[str]) -> int:
        """How many documents went. An unknown id is no error."""
        return self._backend.delete(list(_flattened(ids)))

    # Reading

    def get(self, id: str) -> Document:
        return self._backend.get(str(id))

    def export(self) -> Iterator[Document]:
        """Every document as of the first step, in the order of their last change."""
        return self._backend.export()

    def info(self) -> dict[str, Any]:
        return self._backend.info()

    # Searching

    def search(
        self,
        query: str,
        k: int = 10,
        *,
        offset: int = 0,
        passages: bool = False,
        facets: Sequence[str] = (),
        **options: Unpack[RankingOptions],
    ) -> Results:
        """The `k` best documents after the first `offset`; with `passages`, the best passages."""
        with self._reader(ranking := Ranking.of(options)) as reader:
            searcher = Searcher(reader, ranking)
            return searcher.search(query, k, offset, passages=passages, facets=facets)

    def similar(
        self, id: str, k: int = 10, *, offset: int = 0, **options: Unpack[RankingOptions]
    ) -> list[Hit]:
        """The documents most like one that is in the index, without itself."""
        with self._reader(ranking := Ranking.of(options)) as reader:
            searcher = Searcher(reader, ranking)
            return searcher.hits(searcher.like(str(id)), k, offset)

    def words(self, word: str, k: int = 10) -> list[tuple[str, float]]:
        """The words that the model puts closest to this one, with scores from -1 to 1."""
        from gistdex.retrieval.related_words import related_words

        with self._reader() as reader:
            return related_words(reader, word, k)

    def synonyms(
        self, file: FilePath | None = None, *, reset: bool = False, encoding: str | None = None
    ) -> list[str]:
        """The rules that every search uses. A `file` in Solr's format first replaces them."""
        from gistdex.tasks.synonyms import keep_synonyms

        return keep_synonyms(self._backend.root, file, reset, encoding)

    def duplicates(self, *, overlap: float = 0.85, progress: Progress = silent) -> "list[Group]":
        """Groups of documents with at least this share of their words in common, largest first."""
        from gistdex.tasks.duplicates import find_duplicates

        with self._backend.snapshots() as snapshots:
            return find_duplicates(snapshots, overlap, progress)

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
        from gistdex.tasks.common import runs

        asked = runs.load_queries(queries)
        with self._reader(ranking := Ranking.of(options)) as reader:
            return runs.run_queries(reader, asked, ranking, k, exclude_self, progress)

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
        from gistdex.tasks.common import runs

        asked, judgements = runs.load_queries(queries), runs.load_judgements(qrels)
        with self._reader(ranking := Ranking.of(options)) as reader:
            modes = (ranking.mode,) if "mode" in options else ("keyword", "semantic", "hybrid")
            modes = modes if reader.learned else ("keyword",)
            return runs.evaluate(reader, asked, judgements, ranking, modes, exclude_self, progress)

    # Models

    def topics(self, k: int = 10) -> list[list[str]]:
        """The top `k` words of each of the model's topics or units."""
        from gistdex.tasks.topics import top_words

        with self._reader() as reader:
            return top_words(reader, k)

    def compare(
        self,
        models: Sequence[str],
        queries: "Queries | None" = None,
        qrels: "Judgements | None" = None,
        *,
        exclude_self: bool = False,
        progress: Progress = silent,
        **options: Unpack[RankingOptions],
    ) -> "list[Result]":
        """Train and measure models such as "nntr:outputs=32". The index stays as it is."""
        from gistdex.tasks.compare.runner import compare

        with self._store.read() as snapshot:
            ranking = Ranking.of(options)
            return compare(snapshot, models, queries, qrels, ranking, exclude_self, progress)

    # Tuning

    def record_click(self, query: str, id: str, position: int) -> None:
        """Note that someone chose this hit, for `tune`. The first hit's position is 1."""
        from gistdex.tasks.tuning.training_data import record_click

        with self._backend.root.read() as snapshot:
            record_click(snapshot, query, self.get(id).id, position)

    def tune(
        self,
        queries: "Queries | None" = None,
        qrels: "Judgements | None" = None,
        *,
        lexical: str = "bm25",
        progress: Progress = silent,
    ) -> "Tuning":
        """Learn to rank from judgements, or else from clicks. Kept if held-out queries gain."""
        from gistdex.tasks.tuning.service import tune

        return tune(self._store, queries, qrels, lexical, progress)

    def reset_tuning(self) -> bool:
        """Go back to the usual ranking, and say whether it was tuned. The clicks stay."""
        from gistdex.tasks.tuning.service import reset

        return reset(self._store)

    # Watches

    def add_watch(
        self,
        name: str,
        query: str = "",
        *,
        like: Sequence[str] = (),
        where: str | None = None,
        threshold: float | None = None,
        syntax: bool = True,
    ) -> "Watch":
        """Keep a standing query, of text or of example ids. It replaces one of the same name."""
        from gistdex.tasks.watches.registry import add_watches

        return add_watches(self._store, {name: query}, like, where, threshold, syntax)[0]

    def add_watches(
        self,
        queries: "Queries",
        *,
        where: str | None = None,
        threshold: float | None = None,
        syntax: bool = False,
        progress: Progress = silent,
    ) -> "list[Watch]":
        """A watch for each query, named by its id."""
        from gistdex.tasks.watches.registry import add_watches

        return add_watches(self._store, queries, (), where, threshold, syntax, progress)

    def watches(self) -> "list[Watch]":
        from gistdex.tasks.watches.watch import stored_watches

        with self._store.read() as snapshot:
            return list(stored_watches(snapshot).values())

    def remove_watch(self, name: str) -> None:
        from gistdex.tasks.watches.watch import drop_watch

        with self._store.write() as batch:
            drop_watch(batch, name)

    def watch_matches(
        self, name: str | None = None, *, since: "str | datetime | None" = None
    ) -> "list[Match]":
        """Among the documents indexed after each watch, or after `since`. The newest are first."""
        from gistdex.tasks.watches.percolator import indexed_matches

        with self._store.read() as snapshot:
            return indexed_matches(snapshot, name, since)

    def filter(
        self,
        records: Iterable[Mapping[str, Any] | Document] | Any = None,
        *,
        sources: Sequence[FilePath] = (),
        all: bool = False,
        live: bool = False,
        reading: ReadingOptions | None = None,
        **options: Unpack[RankingOptions],
    ) -> "Iterator[Match]":
        """Match new records or files against the watches. With `all`, whatever the threshold.

        With `live`, a thread reads the records, and no match waits for a batch to fill.
        """
        from gistdex.tasks.watches.percolator import filter_documents

        how = Reading(**reading or {}), Ranking.of(options)
        return filter_documents(self._store, records, sources, *how, all, live)

    # Labels

    def label(
        self, labels: "Labels", field: str | None = None, **reading: Unpack[ReadingOptions]
    ) -> int:
        """Set labels, or a field, from a file or a mapping of ids. None takes a label off again."""
        from gistdex.tasks.common.labels import set_labels

        return set_labels(self._store, labels, field, Reading(**reading))

    def labels(self, field: str | None = None) -> dict[str, int]:
        """How many documents have each label, or each value of a field."""
        from gistdex.tasks.common.labels import count_labels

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
        use_model: bool = False,
        progress: Progress = silent,
        **reading: Unpack[ReadingOptions],
    ) -> "Classification":
        """Predict labels for new records, new files or stored `ids`; else for the unlabelled."""
        from gistdex.tasks.classify.service import IndexClassifier

        with self._store.read() as snapshot:
            classifier = IndexClassifier(snapshot, field, Reading(**reading), progress, use_model)
            return classifier.classify(records, sources, ids, threshold)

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
        from gistdex.tasks.classify.service import IndexClassifier

        with self._store.read() as snapshot:
            return IndexClassifier(snapshot, field, Reading(text=text), progress).suggest(n, skip)

    def map(
        self,
        *,
        field: str | None = None,
        colour: str | None = None,
        layout: str = "neighbours",
        progress: Progress = silent,
    ) -> "Map":
        """The collection in two dimensions, with named regions. `Map.save` draws it."""
        from gistdex.tasks.map.build import make_map

        with self._store.read() as snapshot:
            return make_map(snapshot, field, colour, layout, progress)

    # Upkeep

    def check(self, *, repair: bool = False, progress: Progress = silent) -> list[str]:
        """What is wrong with the index; with `repair`, what is still wrong after a rebuild."""
        problems = self._backend.check(repair, progress)
        if repair and not problems:
            from gistdex.tasks.after_learn import after_learn

            after_learn(self._backend.root, progress)  # A model that was lost is learned again.
        return problems

    def compact(self, *, progress: Progress = silent) -> None:
        """Give back the space of deleted and replaced documents."""
        self._backend.compact(progress)

    @property
    def _store(self) -> Store:
        return self._backend.store

    @contextmanager
    def _reader(self, ranking: Ranking | None = None) -> Iterator[IndexReader]:
        with self._backend.reader() as reader:
            wants_codes = ranking and ranking.mode != "keyword"
            if wants_codes and not reader.learned and not self._warned_of_no_model:
                self._warned_of_no_model = True
                warnings.warn(
                    "the index has no model yet, so search uses keywords alone: run learn",
                    stacklevel=4,
                )
            yield reader


def _flattened(ids: Iterable[str | Iterable[str]]) -> Iterator[str]:
    for given in ids:
        yield from [str(given)] if isinstance(given, str | int) else map(str, given)
