"""The public object. Each method hands its work to a layer below.

Methods import their own modules, so that a search starts quickly.
"""

import os
import shutil
import threading
import warnings
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, Unpack, cast

from gistdex._util.files import FilePath
from gistdex._util.notebook import notebook_progress
from gistdex._util.progress import Progress
from gistdex.backend import Backend, create_backend, open_backend
from gistdex.document import DERIVED_TYPES, Document
from gistdex.engine import Turn
from gistdex.errors import NotFoundError, OvertakenError, StorageError, UsageError
from gistdex.follower import PathFollower, Searching
from gistdex.formats.options import Reading, ReadingOptions
from gistdex.query.options import Ranking, RankingOptions
from gistdex.search.hits import Hit
from gistdex.search.page import Results
from gistdex.search.searcher import Searcher
from gistdex.store.reader import Reader
from gistdex.store.store import Store, exists

if TYPE_CHECKING:
    from contextlib import AbstractContextManager
    from datetime import datetime

    import numpy as np

    from gistdex.evaluation.report import Measurement
    from gistdex.ingest.changes import Changes
    from gistdex.ingest.learn import Recipe
    from gistdex.ingest.sources import Source
    from gistdex.store.whole import WholeSnapshot
    from gistdex.tasks.classify import Classification, Prediction
    from gistdex.tasks.clusters import Clusters
    from gistdex.tasks.common.labels import LabelledDocument
    from gistdex.tasks.common.runs import Judgements, Queries, Run
    from gistdex.tasks.compare import Result
    from gistdex.tasks.duplicates import Duplicates
    from gistdex.tasks.join import Join
    from gistdex.tasks.labelling import LabelChanges, Labels
    from gistdex.tasks.map.map import Map
    from gistdex.tasks.tuning.service import Tuning
    from gistdex.tasks.watches.watch import Match, Watch, WatchPreview

Files = FilePath | Sequence[FilePath]
Records = Iterable[Mapping[str, Any] | Document | str] | Any
"""`Any` stands for the data frames of the libraries that are no dependencies."""
Answer = TypeVar("Answer")

_MOST_TRIES = 5


class Index:
    """A folder of documents, with what has been learned from them.

    Get one from `create`, `open` or `of_folder`, and use it in a ``with`` block or `close` it. It
    can be shared between threads. ``len(index)`` counts its documents, ``id in index`` tests for
    one, and iterating gives them all.

    Many methods share the following parameters and errors, which are described only here.

    Args:
        id: A document's id.
        query: Words or a question.
        k, offset: How many results to return, and how many to skip before those.
        where, params: A filter that documents must pass, such as "year >= :first", and the values
            of its ``:name`` placeholders.
        records: Dictionaries, strings, `Document` objects, a Series or a data frame.
        sources: A file, or several, to read in place of `records`.
        queries: Query ids with their texts, or a file of them.
        qrels: For each query id, document ids with their grades, or a file of such judgements.
        exclude_self: Whether to drop the hit whose id is the query's, as when queries are
            documents.
        field: A field whose values take the place of the labels.
        progress: Called as long work goes on. See `Progress`.
        **options: How to read a query, and how to rank and filter. See `RankingOptions`.
        **reading: Which fields hold the id, title, text and labels. See `ReadingOptions`.

    Raises:
        UsageError: If an argument or a filter is wrong, or is past a stated limit.
        InputError: If a file or a record cannot be read. The message names the place.
        NotFoundError: If there is no such document, source, watch or label, or if a model is needed
            and there is none.
        StorageError: If a method that writes finds the index read-only, locked by another writer
            for too long, or unwritable.
    """

    def __init__(self, backend: Backend) -> None:
        if isinstance(backend, str | os.PathLike):
            path = repr(os.fspath(backend))
            raise UsageError(f"use Index.open({path}), or Index.create({path}) for a new index")
        self._follower = PathFollower(backend)
        self._delete_if_temporary: Callable[[], object] = lambda: None
        self._catch_up: Callable[[], object] = lambda: None
        """Takes in what has changed in the plain folder, for an index from `of_folder`."""
        self._warned_of_no_model = False

    @classmethod
    def create(
        cls,
        path: FilePath | None = None,
        *,
        exist_ok: bool = False,
        shards: int | None = None,
        scheduler: str | None = None,
    ) -> Self:
        """Make an empty index.

        Args:
            path: A new or empty folder. Without it the index is deleted when it is closed.
            exist_ok: Whether to open an index that is already there, and not raise `StorageError`.
            shards: Into how many parts to divide the documents. It cannot be changed later.
            scheduler: The address of a Dask scheduler, or "local" to start one. Its workers share
                the work on the shards.
        """
        if path is None:
            return cls._temporary(shards, scheduler)
        if exists(Path(path)) and not exist_ok:
            raise StorageError(f"the index {path} exists: use Index.open, or exist_ok=True")
        return cls(create_backend(Path(path), shards, scheduler))

    @classmethod
    def open(cls, path: FilePath, read_only: bool = False, *, scheduler: str | None = None) -> Self:
        """Open an index that exists.

        It sees what other processes write later, and any index that takes its place at `path`.

        Args:
            path: Its folder.
            read_only: Whether to refuse every change. An index that may not be written opens either
                way.
            scheduler: As for `create`.

        Raises:
            StorageError: If the folder is not an index, cannot be read, or is from a newer gistdex.
        """
        return cls(open_backend(Path(path), read_only, scheduler))

    @classmethod
    def of_folder(
        cls, path: FilePath, *, hidden: bool = False, progress: Progress = notebook_progress
    ) -> Self:
        """Search a plain folder, with no set-up. Its index is kept in the user's cache.

        The ids are the files' paths, relative to the folder. Each search, and each read of
        documents, first lists the folder and takes in what has changed. Nothing is written into the
        folder. A cache may be emptied at any time, so keep labels and other work in an index from
        `create`.

        Args:
            path: A folder of files that is not an index.
            hidden: Whether to read hidden files and folders too. Files of secrets stay out.

        Raises:
            StorageError: If the path is no such folder or has no files, or the cache is unwritable.
        """
        from gistdex.cache import CachedFolder

        folder = CachedFolder(Path(path), cls, hidden)
        folder.sync(progress)
        index = folder.open()
        index._catch_up = lambda: folder.sync(progress)
        return cast(Self, index)

    def close(self) -> None:
        """Release the index's files. Hits that it returned stay usable."""
        self._catch_up = lambda: None
        self._follower.close()
        self._delete_if_temporary()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __len__(self) -> int:
        return self._ask(lambda reader: reader.totals.documents)

    def __contains__(self, id: object) -> bool:
        try:
            self.get(str(id))
        except NotFoundError:
            return False
        return True

    def __iter__(self) -> Iterator[Document]:
        return self.export()

    def __repr__(self) -> str:
        return f"Index({str(self._backend.root.folder)!r})"

    # Changing

    def add(
        self,
        records: Records,
        *,
        source: str | None = None,
        prefix: str | None = None,
        replace: bool = False,
        language: str | None = None,
        search: str | Sequence[str] | None = None,
        learn: bool = False,
        progress: Progress = notebook_progress,
        **reading: Unpack[ReadingOptions],
    ) -> "Changes":
        """Add documents, replacing those of the same id. All are stored, or none.

        They are encoded with the present model and can be found at once. A frame with no id column
        takes its ids from its index, unless that only numbers the rows from 0.

        Args:
            source: A name under which `sources` lists them, and `delete` can remove them. They then
                replace only documents of that source, and `reading` is remembered for it alone.
            prefix, replace, language, search, learn: As for `index`.
        """
        from gistdex.ingest.plan import Policy
        from gistdex.ingest.scanning import Request
        from gistdex.ingest.sources import source_options
        from gistdex.ingest.sync import add_records

        request = Request(source_options(prefix=prefix), Reading(**reading), Policy(replace))
        self._choose_analysis(language, search, progress)
        changes = add_records(self._backend, records, source, request, progress)
        self._after_loading(learn, progress)
        return changes

    def index(
        self,
        *sources: FilePath,
        include: str | Sequence[str] | None = None,
        exclude: str | Sequence[str] | None = None,
        ignore: bool | None = None,
        hidden: bool | None = None,
        follow_links: bool | None = None,
        keep: bool | None = None,
        prefix: str | None = None,
        source: str | None = None,
        replace: bool = False,
        dry_run: bool = False,
        language: str | None = None,
        search: str | Sequence[str] | None = None,
        learn: bool = True,
        pretrained: bool | FilePath = False,
        prune: bool = False,
        yes: bool = False,
        skip_bad: bool = False,
        progress: Progress = notebook_progress,
        **reading: Unpack[ReadingOptions],
    ) -> "Changes":
        """Bring the index into step with files and folders. All changes are stored, or none.

        A file that has gone leaves search, and comes back with its labels if the file does. A
        table's missing rows stay until `prune`. A source that is missing or empty is left alone.

        Args:
            *sources: Files, folders, or "-" for standard input. With none, all that were indexed
                before.
            include, exclude: Patterns as in .gitignore, of the files in a folder to read and to
                leave out. These, the next five and `reading` are remembered for each source; an
                empty one is forgotten.
            ignore: Whether to leave out what git ignores, as a new index does by default.
            hidden: Whether to read hidden files and folders too. Files of secrets stay out.
            follow_links: Whether to follow symbolic links to folders, and to files outside the
                source.
            keep: Whether files that have gone stay searchable, even with `prune`.
            prefix: What to put before the ids, so that they differ from those of other sources.
            source: A name for the one path that is given, so that a later run can replace its
                documents from another path.
            replace: Whether to take ids that another source has, and not raise `InputError`.
            dry_run: Whether only to tell what would change.
            language: Such as "german", or several with commas. By default it is guessed.
            search: The fields that keywords find, as for `reanalyse`. If this or the language
                differs from the index's own, its documents are analysed again first.
            learn: Whether to learn afterwards, if `needs_learning` says that it is due.
            pretrained: True joins MiniLM to the learned model, from now on. A name on the Hugging
                Face hub, or a folder, gives another ONNX model. It needs the extra ``onnx``.
            prune: Whether to drop a table's missing rows too, and to erase what was set aside.
                Labels and updates are kept in case a document comes back.
            yes: Whether `prune` may delete over a fifth of the index, and not raise `InputError`.
            skip_bad: Whether to pass over bad rows and files with a notice, and not stop.
        """
        from gistdex.ingest.plan import Policy
        from gistdex.ingest.scanning import Request, paths_to_sync
        from gistdex.ingest.sources import source_options
        from gistdex.ingest.sync import sync_paths

        paths, how = paths_to_sync(sources, source), Reading(**reading, skip_bad=skip_bad)
        options = source_options(prefix=prefix, include=include, exclude=exclude, ignore=ignore)
        options |= source_options(hidden=hidden, follow_links=follow_links, keep=keep)
        request = Request(options, how, Policy(replace, prune, yes, skip_bad, dry_run))
        if not dry_run:
            if pretrained:
                from gistdex.ingest.learn import ask_for_pretrained

                ask_for_pretrained(self._backend.root, None if pretrained is True else pretrained)
            self._choose_analysis(language, search, progress)
        changes = sync_paths(self._backend, paths, request, progress)
        if not dry_run:
            self._after_loading(learn, progress)
        return changes

    def follow(
        self, *sources: FilePath, stop: threading.Event | None = None, **options: Any
    ) -> "Generator[Changes, None, None]":
        """Index files and folders, and then each change to them, for as long as this is iterated.

        It yields the changes of the first run, and then of each run that changes something or meets
        a problem. Only the first run raises for bad input; later ones list it in `problems`.
        Learning, when it is due, runs in another thread.

        Args:
            *sources: Files and folders. With none, all that were indexed before.
            stop: An event that ends the iteration when another thread sets it.
            **options: Those of `index`. After the first run, `prune` may drop any number of rows.
        """
        from gistdex.ingest.follow import follow

        return follow(self, sources, options, stop or threading.Event())

    def update(
        self,
        records: Records = None,
        *,
        sources: Files = (),
        progress: Progress = notebook_progress,
        **reading: Unpack[ReadingOptions],
    ) -> "Changes":
        """Change some fields of documents, and keep the rest. All are changed, or none.

        Each record has an id, and the title, text, labels or fields to change. None removes a
        field, and an empty cell or NaN leaves it as it is. The new values outlast a sync of the
        document's source. To follow the source again, update a field to the source's value.
        """
        from gistdex.ingest.update import update

        return update(self._backend, records, _listed(sources), Reading(**reading), progress)

    def learn(
        self,
        model: str | None = None,
        *,
        bits: int | None = None,
        settings: Mapping[str, Any] | None = None,
        seed: int | None = None,
        sources: Files = (),
        device: str | None = None,
        progress: Progress = notebook_progress,
    ) -> bool:
        """Train a model and encode every document with it. Searches and writes go on meanwhile.

        Whatever is not given stays as it was the last time.

        Args:
            model: A name from ``gistdex models``. The default is "gist".
            bits: The size of a passage's code: a multiple of 8 from 16 to 512, or 0 for real
                vectors.
            settings: The model's own settings, which ``gistdex models NAME`` lists.
            seed: On one machine, the same seed and documents give the same model.
            sources: Files to learn from in place of the documents. They are not indexed.
            device: A PyTorch device to train on, such as "cuda". It is not remembered.

        Returns:
            False if there was too little text, in which case nothing changes.

        Raises:
            TrainingError: If training diverges. The old model stays.
        """
        from gistdex.ingest.learn import Recipe

        last = Recipe.stored(self._backend.root)
        recipe = last.changed(model, bits, settings or {}, seed, device)
        self._record_matches()  # Any that are not yet recorded were found by the old model.
        return self._learn(recipe, _listed(sources), progress)

    def needs_learning(self) -> bool:
        """Tell whether there is no model, or the collection has since doubled or been replaced."""
        from gistdex.ingest.learn import is_due

        return self._ask(is_due)

    def delete(
        self,
        *ids: str | Iterable[str],
        where: str | None = None,
        params: Mapping[str, Any] | None = None,
        source: FilePath | None = None,
    ) -> int:
        """Delete documents, by their ids or else by filter and source, and return how many.

        Their labels, updates, clicks and matches go too. Documents that were set aside are erased
        as well, but not counted. One that its source still holds comes back with the next sync.

        Args:
            *ids: Ids, or lists of them. An unknown one is no error.
            source: The name, path or prefix of the source that the documents came from.
        """
        from gistdex.ingest.deleting import delete_ids, delete_matching

        named = list(_flattened(*ids))
        if where is None and source is None:
            return delete_ids(self._backend, named)
        if named:
            raise UsageError("delete takes either ids, or --where and --source: leave one out")
        return delete_matching(self._backend, where, params, source)

    # Reading

    def get(self, id: str) -> Document:
        """Read one document, with the labels and updates that it has been given."""
        return self._ask(lambda reader: reader.fetch(reader.require([str(id)]))[0].document)

    def export(self) -> Iterator[Document]:
        """Read all documents, from a snapshot that is taken when iteration starts.

        They come in the order of their last change; in a sharded index, a shard at a time.
        """
        self._catch_up()
        return self._backend.export()

    def sources(self) -> "list[Source]":
        """List what was indexed from where, by name. Documents with no source share one entry."""
        from gistdex.ingest.listing import list_sources

        with self._read() as whole:
            return list_sources(whole)

    def info(self) -> dict[str, Any]:
        """Describe the index as ``gistdex info --json`` does: counts, model, fields and sizes."""
        self._catch_up()
        return self._backend.info()

    def fields(self) -> dict[str, str]:
        """Give the type, such as "number" or "date", of each field that documents have now."""
        from gistdex.query.fields import Fields

        def in_use(reader: Reader) -> dict[str, str]:
            types, fields = DERIVED_TYPES | reader.settings.types, Fields(reader)
            return {name: kind for name, kind in types.items() if fields.kinds(name)}

        return self._ask(in_use)

    # Searching

    def search(
        self,
        query: str,
        k: int = 10,
        *,
        offset: int = 0,
        passages: bool = False,
        facets: Sequence[str] = (),
        sort: str | None = None,
        collapse: str | None = None,
        **options: Unpack[RankingOptions],
    ) -> Results:
        """Find the documents that best answer a query, best first.

        Quotes and operators count only with ``syntax=True``. The ranking does not depend on `k`.

        Args:
            passages: Whether to rank passages, so that a document can give several hits.
            facets: Fields whose values to count among the keyword matches.
            sort: A field, ``id`` or ``title``, with ``:desc`` to reverse it. The hits are then all
                the keyword matches in that order. Those with no value come last, and ties break by
                id.
            collapse: A field, ``id`` or ``title``. Of hits that share a value, the first is kept.
        """
        ranking = Ranking.of(options)
        return self._ask(
            lambda reader: Searcher(reader, ranking).search(
                query, k, offset, passages=passages, facets=facets, sort=sort, collapse=collapse
            ),
            ranking,
        )

    def matching(self, query: str = "", **options: Unpack[RankingOptions]) -> list[str]:
        """List the ids of all the documents that a search's `total` counts, without ranking them.

        If the query has no words, every document that passes the filter matches.
        """
        return self._ask(lambda reader: Searcher(reader, Ranking.of(options)).matching(query))

    def highlight(self, id: str, query: str, **options: Unpack[RankingOptions]) -> Hit:
        """Show one document as a search would, whether or not the search finds it.

        The hit has its best passage, and every match in `text_highlights`. A document that the
        filter hides is not found.
        """
        return self._ask(
            lambda reader: Searcher(reader, Ranking.of(options)).highlight(str(id), query)
        )

    def complete(
        self,
        text: str,
        k: int = 10,
        *,
        where: str | None = None,
        params: Mapping[str, Any] | None = None,
        within: str | None = None,
    ) -> list[str]:
        """Finish a text with words and phrases of the documents that pass the filters.

        Args:
            text: What has been typed so far. After a final space, only further words are suggested.
            within: A second filter. See `RankingOptions`.

        Returns:
            The whole text with each ending, likeliest first.
        """
        from gistdex.search.suggestions import suggestions

        ranking = Ranking(where=where, params=params, within=within)
        return self._ask(lambda reader: suggestions(Searcher(reader, ranking).visible, text, k))

    def similar(
        self, id: str, k: int = 10, *, offset: int = 0, **options: Unpack[RankingOptions]
    ) -> Results:
        """Find the documents most like one that is in the index, which is never among them.

        Options that act on the words of a query are refused.
        """
        ranking = Ranking.of(options)
        return self._ask(
            lambda reader: Searcher(reader, ranking).similar(str(id), k, offset), ranking
        )

    def words(
        self,
        word: str,
        k: int = 10,
        *,
        where: str | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> list[tuple[str, float]]:
        """Find the words that the model puts closest to a word, with similarities from -1 to 1.

        With a filter, only the words of documents that pass it are returned.

        Args:
            word: One that several documents use. If the model lacks it, `NotFoundError` is raised.
        """
        from gistdex.query.related_words import related_words

        ranking = Ranking(where=where, params=params)
        return self._ask(lambda reader: related_words(Searcher(reader, ranking).visible, word, k))

    def synonyms(
        self, file: FilePath | None = None, *, reset: bool = False, encoding: str | None = None
    ) -> list[str]:
        """List, replace or remove the synonyms that every search uses. It returns the rules.

        Args:
            file: Rules in Solr's format, which replace the stored ones.
            reset: Whether to remove the stored rules.
            encoding: The file's encoding, if it is not UTF-8.
        """
        from gistdex.tasks.synonyms import keep_synonyms

        return keep_synonyms(self._backend.root, file, reset, encoding)

    def duplicates(
        self, *, overlap: float = 0.85, progress: Progress = notebook_progress
    ) -> "Duplicates":
        """Find groups of documents that are near copies of each other, largest first.

        Args:
            overlap: The least share of their words that two documents must have in common.
        """
        from gistdex.tasks.duplicates import find_duplicates

        with self._read() as whole:
            return find_duplicates(whole, overlap, progress)

    def run(
        self,
        queries: "Queries",
        k: int = 1000,
        *,
        exclude_self: bool = False,
        progress: Progress = notebook_progress,
        **options: Unpack[RankingOptions],
    ) -> "Run":
        """Search for many queries, and give each one's `k` best document ids with their scores."""
        from gistdex.tasks.common import runs

        asked = runs.load_queries(queries)
        ranking = Ranking.of(options)
        return self._ask(
            lambda reader: runs.run_queries(reader, asked, ranking, k, exclude_self, progress),
            ranking,
        )

    def join(
        self,
        records: Records = None,
        k: int = 1,
        *,
        sources: Files = (),
        progress: Progress = notebook_progress,
        **options: Any,
    ) -> "Join":
        """Find each record's `k` best matches in the index, by searching for its title and text.

        The records are not stored. One that has no match gets a pair with no `id`.

        Args:
            **options: `ReadingOptions` for the records, such as ``text="name"``, and
                `RankingOptions`.
        """
        from gistdex.tasks.join import join

        for_reading = options.keys() & ReadingOptions.__annotations__.keys()
        reading = Reading(**{name: options.pop(name) for name in for_reading})
        ranking, files = Ranking.of(cast(RankingOptions, options)), _listed(sources)
        return self._ask(
            lambda reader: join(reader, records, files, reading, ranking, k, progress), ranking
        )

    def eval(
        self,
        queries: "Queries",
        qrels: "Judgements",
        *,
        exclude_self: bool = False,
        progress: Progress = notebook_progress,
        **options: Unpack[RankingOptions],
    ) -> "list[Measurement]":
        """Measure the ranking against relevance judgements.

        Without a `mode`, all three are measured, each with a paired test against keyword mode.
        """
        from gistdex.tasks.common import runs

        asked, judgements = runs.load_judged(queries, qrels)
        ranking = Ranking.of(options)
        modes = (ranking.mode,) if "mode" in options else ("keyword", "semantic", "hybrid")
        return self._ask(
            lambda reader: runs.evaluate(
                reader, asked, judgements, ranking, modes, exclude_self, progress
            ),
            ranking,
        )

    # Models

    def vectors(
        self, ids: Iterable[str] | None = None, *, progress: Progress = notebook_progress
    ) -> "np.ndarray":
        """Get the model's vectors of documents, as a float32 array with a row for each.

        A long document has the mean of its passages' vectors, and one with no known word has zeros.

        Args:
            ids: The documents. By default all, in the order in which iterating gives them.
        """
        from gistdex.tasks.inspection import document_vectors

        with self._read() as whole:
            wanted = None if ids is None else [*_flattened(ids)]
            return document_vectors(whole.reader, wanted, progress)

    def topics(self, k: int = 10) -> list[list[str]]:
        """List the `k` leading words of each of the model's topics or units."""
        from gistdex.tasks.inspection import top_words

        return self._ask(lambda reader: top_words(reader, k))

    def compare(
        self,
        models: Sequence[str],
        queries: "Queries | None" = None,
        qrels: "Judgements | None" = None,
        *,
        exclude_self: bool = False,
        progress: Progress = notebook_progress,
        **options: Unpack[RankingOptions],
    ) -> "list[Result]":
        """Train several models on the documents and measure each. The index stays as it is.

        Without `queries` and `qrels`, the documents' labels or titles serve as the test.

        Args:
            models: Names, with any settings, such as "lsa" and "nntr:outputs=32".
        """
        from gistdex.tasks.compare import compare

        with self._store.read() as snapshot:
            ranking = Ranking.of(options)
            return compare(snapshot, models, queries, qrels, ranking, exclude_self, progress)

    # Tuning

    def record_click(self, query: str, id: str, position: int) -> None:
        """Note that someone chose a hit for a query, for `tune` to learn from.

        Args:
            position: Where it was shown. The first hit's position is 1.
        """
        from gistdex.tasks.tuning.training_data import record_click

        with self._backend.root.read() as snapshot:
            record_click(snapshot, query, self.get(id).id, position)

    def tune(
        self,
        queries: "Queries | None" = None,
        qrels: "Judgements | None" = None,
        *,
        lexical: str = "bm25",
        progress: Progress = notebook_progress,
    ) -> "Tuning":
        """Learn a better ranking, and keep it if it gains on queries that were held out.

        Without `queries` and `qrels`, the recorded clicks are used.

        Args:
            lexical: The keyword score to tune for.

        Raises:
            InputError: If too few queries have judgements or clicks.
        """
        from gistdex.tasks.tuning.service import tune

        return tune(self._store, queries, qrels, lexical, progress)

    def reset_tuning(self) -> bool:
        """Go back to the usual ranking, and tell whether it was tuned. The recorded clicks stay."""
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
        """Keep a standing query, which new documents are matched against.

        Args:
            name: A watch of the same name is replaced, and its matches are found again.
                `edit_watch` keeps them.
            like: The ids of example documents, in place of a query or beside it.
            threshold: The least score that matches. By default it is chosen from the collection's
                own scores.
            syntax: Whether quotes and operators in the query count.
        """
        from gistdex.tasks.watches.registry import add_watches

        return add_watches(self._backend, {name: query}, like, where, threshold, syntax)[0]

    def add_watches(
        self,
        queries: "Queries",
        *,
        where: str | None = None,
        threshold: float | None = None,
        syntax: bool = False,
        progress: Progress = notebook_progress,
    ) -> "list[Watch]":
        """Keep a watch for each of many queries, named by the query's id.

        Args:
            threshold, syntax: As for `add_watch`.
        """
        from gistdex.tasks.watches.registry import add_watches

        return add_watches(self._backend, queries, (), where, threshold, syntax, progress)

    def watches(self) -> "list[Watch]":
        """List the standing queries, oldest first."""
        from gistdex.tasks.watches.watch import stored_watches

        with self._backend.root.read() as snapshot:
            return list(stored_watches(snapshot).values())

    def preview_watch(
        self,
        query: str = "",
        *,
        like: Sequence[str] = (),
        where: str | None = None,
        threshold: float | None = None,
        syntax: bool = True,
        k: int = 20,
    ) -> "WatchPreview":
        """Show what a watch would match among the indexed documents. Nothing is stored.

        Args:
            like, threshold, syntax: As for `add_watch`.
        """
        from gistdex.tasks.watches.registry import preview_watch

        with self._read() as whole:
            return preview_watch(whole, query, like, where, threshold, syntax, k)

    def edit_watch(
        self,
        name: str,
        *,
        new_name: str | None = None,
        query: str | None = None,
        like: Sequence[str] | None = None,
        where: str | None = None,
        threshold: float | Literal["default"] | None = None,
        syntax: bool | None = None,
        rematch: bool = False,
    ) -> "Watch":
        """Change a standing query. Whatever is not given stays as it is.

        Its matches become those that it now has among the documents that came after it was added.

        Args:
            name: Its present name.
            new_name: A name that no other watch has.
            like, where, syntax: As for `add_watch`. An empty list or filter leaves it none.
            threshold: The least score that matches, or "default" to have it chosen again.
            rematch: Whether to judge the documents again with the present model, even if nothing
                changes.
        """
        from gistdex.tasks.watches.registry import edit_watch

        changes = new_name, query, like, where, threshold, syntax
        return edit_watch(self._backend, name, *changes, rematch)

    def remove_watch(self, name: str) -> None:
        """Remove the watch called `name`. For seven days, `restore_watch` can bring it back."""
        from gistdex.tasks.watches.registry import remove_watch

        remove_watch(self._backend, name)

    def restore_watch(self, name: str) -> "Watch":
        """Undo `remove_watch`, unless another watch has taken its `name`.

        The watch gets its matches back, and those that it missed.
        """
        from gistdex.tasks.watches.registry import restore_watch

        return restore_watch(self._backend, name)

    def watch_matches(
        self, name: str | None = None, *, since: "str | datetime | None" = None
    ) -> "list[Match]":
        """List the documents that came after a watch and that match it, newest first.

        A document is judged again when it or the watch changes, but not after learning.

        Args:
            name: One watch. By default, all of them.
            since: A time, or an age such as "12h". By default, when each watch was added.
        """
        from gistdex.tasks.watches.record import list_matches

        with self._read() as whole:
            return list_matches(whole, name, since)

    def filter(
        self,
        records: Records = None,
        *,
        sources: Files = (),
        all: bool = False,
        live: bool = False,
        reading: ReadingOptions | None = None,
        **options: Unpack[RankingOptions],
    ) -> "Iterator[Match]":
        """Match documents against the watches, in their order, without storing them.

        Args:
            all: Whether to give every watch's score for every document, whatever the threshold.
            live: Whether a thread reads the records, so that no match waits for a batch to fill.
        """
        from gistdex.tasks.watches.stream import filter_documents

        how = Reading(**reading or {}), Ranking.of(options)
        return filter_documents(self._backend, records, _listed(sources), *how, all, live)

    # Labels

    def label(
        self, labels: "Labels", field: str | None = None, **reading: Unpack[ReadingOptions]
    ) -> int:
        """Set documents' labels, and return how many got one. An unknown id refuses them all.

        Labels outlast a replacement of the document.

        Args:
            labels: Ids with a label or a list of labels, or a file of them. None takes a label off
                again.
        """
        from gistdex.tasks.labelling import label

        return label(self._backend, labels, field, Reading(**reading))

    def set_labels(
        self,
        labels: Mapping[Any, Any],
        field: str | None = None,
        *,
        overwrite: bool = True,
        dry_run: bool = False,
    ) -> "LabelChanges":
        """Set labels as `label` does, but pass over unknown ids, and tell what changed.

        Args:
            labels: Ids with a label or a list of labels. An empty list leaves a document with none,
                and None leaves it with those of its source.
            overwrite: Whether to change documents that have labels already.
            dry_run: Whether only to tell what would change.
        """
        from gistdex.tasks.labelling import set_labels

        return set_labels(self._backend, labels, field, overwrite, dry_run)

    def rename_label(self, old: str, new: str | None, field: str | None = None) -> "LabelChanges":
        """Rename the label `old` in every document that has it now.

        If `new` is a label already, the two are merged. If it is None, the label is removed.
        """
        from gistdex.tasks.labelling import rename_label

        return rename_label(self._backend, old, new, field)

    def undo_labels(self, changes: "LabelChanges | Mapping[str, Any]") -> "LabelChanges":
        """Put back the labels that `set_labels` or `rename_label` changed.

        Args:
            changes: What that call returned, or its `to_dict()`.

        Returns:
            What was put back. Documents deleted since are in `missing`. Those labelled again since
                are left alone, and are in `skipped`.
        """
        from gistdex.tasks.labelling import undo_labels

        return undo_labels(self._backend, changes)

    def labelled(
        self,
        label: str | None = None,
        field: str | None = None,
        *,
        k: int | None = None,
        offset: int = 0,
    ) -> "list[LabelledDocument]":
        """List the documents that have `label`, or any label, latest first. By default, all."""
        from gistdex.tasks.common.labels import labelled_documents

        with self._read() as whole:
            return labelled_documents(whole, label, field, k, offset)

    def labels(self, field: str | None = None) -> dict[str, int]:
        """Count the documents that have each label."""
        from gistdex.tasks.common.labels import count_labels

        with self._read() as whole:
            return count_labels(whole, field)

    def label_keys(self, field: str | None = None) -> dict[str, int]:
        """Give each label's number, which is its key in the web app, in order from 1.

        Labels from `create_labels` are included even if no document has them yet.
        """
        from gistdex.tasks.common.labels import label_keys

        with self._read() as whole:
            return label_keys(whole, field)

    def create_labels(self, *names: str, field: str | None = None) -> dict[str, int]:
        """Make labels before any document has them, and fix the numbers of all labels so far.

        A label then keeps its number when it is renamed, and until it is merged or removed.

        Args:
            *names: One that differs from an existing label only in case means that label.

        Returns:
            The labels that the names stand for, with their numbers.
        """
        from gistdex.tasks.common.labels import create_labels

        return create_labels(self._backend, _flattened(*names), field)

    def classify(
        self,
        records: Records = None,
        *,
        sources: Files = (),
        ids: Sequence[str] | None = None,
        field: str | None = None,
        threshold: float = 0.0,
        use_model: bool = False,
        progress: Progress = notebook_progress,
        **reading: Unpack[ReadingOptions],
    ) -> "Classification":
        """Predict labels from those that the index's documents have, of two classes or more.

        New documents are not stored. With no `records`, `sources` or `ids`, the index's unlabelled
        documents are classified.

        Args:
            ids: Documents of the index.
            threshold: The least probability for which a label is given.
            use_model: Whether to use the index's own model in place of one fitted for classifying.
        """
        from gistdex.tasks.classify import IndexClassifier

        with self._read() as whole:
            classifier = IndexClassifier(whole, field, Reading(**reading), progress, use_model)
            return classifier.classify(records, _listed(sources), ids, threshold)

    def suggest(
        self,
        n: int = 10,
        *,
        field: str | None = None,
        text: tuple[str, ...] = (),
        skip: Iterable[str] = (),
        progress: Progress = notebook_progress,
    ) -> "list[Prediction]":
        """Choose the `n` documents whose labels would teach the classifier most, with its guesses.

        Args:
            text: The text fields to read, if not all.
            skip: Ids not to suggest.
        """
        from gistdex.tasks.classify import IndexClassifier

        with self._read() as whole:
            classifier = IndexClassifier(whole, field, Reading(text=text), progress)
            return classifier.suggest(n, _flattened(skip))

    def map(
        self,
        *,
        field: str | None = None,
        colour: Literal["label", "region"] | None = None,
        layout: Literal["neighbours", "model", "deep"] = "neighbours",
        with_words: bool = False,
        progress: Progress = notebook_progress,
    ) -> "Map":
        """Lay the collection out in two dimensions, with named regions. `Map.save` writes it.

        Args:
            field: A field to colour by.
            colour: What to colour by otherwise.
            layout: "neighbours" keeps similar documents together, "model" does so by the index's
                own model, and "deep" uses the deep encoder and the labels.
            with_words: Whether a saved page can search the text, and so holds all of its words.
        """
        from gistdex.tasks.map.build import make_map

        with self._read() as whole:
            return make_map(whole, field, colour, layout, with_words, progress)

    def clusters(
        self, n: int | None = None, *, progress: Progress = notebook_progress
    ) -> "Clusters":
        """Group the documents by subject, and name each group by its distinctive words.

        Args:
            n: How many groups, up to 1,000. By default it grows with the collection, up to 30.
                Documents that share no word with the others are put in one further group.
        """
        from gistdex.tasks.clusters import find_clusters

        with self._read() as whole:
            return find_clusters(whole, n, progress)

    # Upkeep

    def check(self, *, repair: bool = False, progress: Progress = notebook_progress) -> list[str]:
        """List the ways in which derived data disagrees with the documents. A sound index has none.

        Args:
            repair: Whether first to rebuild all that is derived.
        """
        problems = self._backend.check(repair, progress)
        if repair and not problems:
            from gistdex.tasks.upkeep import after_learn

            after_learn(self._backend, progress)  # A model that was lost is learned again.
        return problems

    def compact(self, *, progress: Progress = notebook_progress) -> None:
        """Give back the space of deleted and replaced documents, and erase every trace of them."""
        from gistdex.tasks.upkeep import forget_deleted

        self._backend.compact(forget_deleted(self._backend)._replace(rebuilds=True), progress)

    def reanalyse(
        self,
        language: str | None = None,
        search: str | Sequence[str] | None = None,
        *,
        progress: Progress = notebook_progress,
    ) -> None:
        """Change the language or the searched fields, and analyse the documents again.

        Labels, watches and all else stay. The model is learned again only if words get other stems.
        It is safe to stop, and the same call then finishes the work.

        Args:
            language: Such as "german", or several with commas. By default it stays.
            search: The fields that keywords find beside the title and the text, each as "FIELD" or
                "FIELD^WEIGHT". "*" stands for the id and all other text. By default they stay.
        """
        from gistdex.ingest.reanalyse import chosen_settings

        changes = chosen_settings(self._backend.root.settings(), language, search, upgrade=True)
        self._record_matches()
        self._backend.change_analysis(changes, progress)
        if self._backend.root.settings().learned_from == 0:
            self.learn(progress=progress)

    def backup(self, target: FilePath, *, progress: Progress = notebook_progress) -> None:
        """Make a whole, consistent copy of the index, while others go on reading and writing.

        The copy is an index, with the model, synonyms, watches, labels, clicks and tuning. It holds
        no trace of deleted documents, and is as private as the index. If it cannot be finished, no
        part of it is left.

        Args:
            target: A new or empty folder outside the index.
        """
        self._catch_up()
        self._backend.backup(Path(target), progress)

    def version(self) -> str:
        """Give a token that differs after any process has written to the index or replaced it.

        It is cheap to ask for. Clicks do not count as writes.
        """
        self._catch_up()
        return self._backend.version()

    # Helpers

    @classmethod
    def _temporary(cls, shards: int | None, scheduler: str | None) -> Self:
        from tempfile import mkdtemp

        folder = Path(mkdtemp(prefix="gistdex-"))
        try:
            index = cls(create_backend(folder, shards, scheduler))
        except BaseException:
            _delete(folder, os.getpid())
            raise
        index._delete_if_temporary = weakref.finalize(index, _delete, folder, os.getpid())
        return index

    def _choose_analysis(
        self, language: str | None, search: str | Sequence[str] | None, progress: Progress
    ) -> None:
        if language or search is not None:
            from gistdex.ingest.reanalyse import chosen_settings

            if changes := chosen_settings(self._backend.root.settings(), language, search):
                self._backend.change_analysis(changes, progress)

    def _after_loading(self, learn: bool, progress: Progress) -> None:
        """Bring the language, the model and the watches' matches up to date with new documents."""
        from gistdex.ingest.reanalyse import guessed_again

        if changes := self._ask(guessed_again):
            self._backend.change_analysis(changes, progress)
        if learn and self.needs_learning():
            from gistdex.ingest.learn import Recipe

            self._learn(Recipe.stored(self._backend.root), (), progress)
        self._record_matches()

    def _learn(self, recipe: "Recipe", sources: Sequence[FilePath], progress: Progress) -> bool:
        from gistdex.tasks.upkeep import after_learn

        if learned := self._backend.learn(recipe, sources, progress):
            after_learn(self._backend, progress)
        return learned

    def _record_matches(self) -> None:
        from gistdex.tasks.watches.record import record_matches

        record_matches(self._backend)

    @property
    def _backend(self) -> Backend:
        return self._follower.current()

    @property
    def _store(self) -> Store:
        """The one store with all the documents as of now, for a task that cannot work on shards."""
        self._catch_up()
        return self._backend.store

    def _read(self) -> "AbstractContextManager[WholeSnapshot]":
        """All the documents as of now, for a task that reads them in this process."""
        self._catch_up()
        return self._backend.read()

    def _ask(self, question: Callable[[Reader], Answer], ranking: Ranking | None = None) -> Answer:
        """Answer from a reader, and start again if a write on a cluster overtakes it.

        A search passes its `ranking`, to be warned once if that wants a model and there is none.
        """
        self._catch_up()
        tries = 0
        while True:
            with Turn(), Searching(self._follower.current) as reader:
                wants_codes = ranking and ranking.mode != "keyword"
                if wants_codes and not reader.learned and not self._warned_of_no_model:
                    self._warned_of_no_model = True
                    warnings.warn(
                        "the index has no model yet, so search uses keywords alone: run learn",
                        stacklevel=3,
                    )
                try:
                    return question(reader)
                except OvertakenError:
                    if (tries := tries + 1) == _MOST_TRIES:
                        raise


def _delete(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # A forked child that exits must leave its parent's index.
        shutil.rmtree(folder, ignore_errors=True)


def _listed(files: Files) -> list[FilePath]:
    return [files] if isinstance(files, str | os.PathLike) else list(files or ())


def _flattened(*ids: object) -> Iterator[str]:
    """Ids or names as text, from single ones, which may be numbers, and from lists of them."""
    for given in ids:
        is_list = isinstance(given, Iterable) and not isinstance(given, str)
        yield from map(str, cast(Iterable[object], given) if is_list else [given])
