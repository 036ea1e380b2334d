"""An index as a LangChain vector store."""

import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.runnables.config import run_in_executor
from langchain_core.vectorstores import VectorStore

from gistdex import document as stored
from gistdex._util.arrays import unit_rows
from gistdex._util.files import FilePath
from gistdex.errors import NotFoundError, UsageError
from gistdex.index import Index
from gistdex.langchain.retriever import correction_of, search_options


class _Found(NamedTuple):
    document: Document
    score: float = 0.0
    coverage: float = 0.0


class GistdexVectorStore(VectorStore):
    """Stores LangChain's documents, and ranks them by keywords and by meaning.

    It learns its vectors from the documents, so it takes no embedding model and cannot be searched
    by a vector. It learns when there is enough text, and again whenever the collection has doubled.

    Each search takes `filter`, which is a filter as text or a dictionary of the values that fields
    must have, and the options of `Index.search`. Like any vector store it returns `k` documents if
    it holds that many: those that match in no way come last, with a score of 0. Nothing is
    added so under `syntax`, `all_words` or `collapse`, which leave documents out on purpose.

    Args:
        index: Where the documents are kept. By default, a temporary index.
    """

    def __init__(self, index: Index | None = None) -> None:
        self.index = Index.create() if index is None else index

    @classmethod
    def from_texts(
        cls,
        texts: list[str],
        embedding: Embeddings | None = None,
        metadatas: list[dict] | None = None,
        *,
        ids: list[str] | None = None,
        path: FilePath | None = None,
        **kwargs: Any,
    ) -> Self:
        """Add texts to the index at `path`, or to a temporary one. `embedding` is not used."""
        store = cls(Index.create(path, exist_ok=True))
        store.add_texts(texts, metadatas, ids=ids, **kwargs)
        return store

    @classmethod
    def from_documents(
        cls, documents: list[Document], embedding: Embeddings | None = None, **kwargs: Any
    ) -> Self:
        """Add documents to the index at `path`, or to a temporary one. `embedding` is not used."""
        store = cls(Index.create(kwargs.pop("path", None), exist_ok=True))
        store.add_documents(documents, **kwargs)
        return store

    def add_documents(self, documents: list[Document], **kwargs: Any) -> list[str]:
        """Add documents, replacing those of the same id. One without an id gets a random one."""
        given = kwargs.get("ids") or [document.id for document in documents]
        if len(given) != len(documents):
            raise UsageError(f"there are {len(given)} ids for {len(documents)} documents")
        ids = [str(uuid.uuid4() if id in (None, "") else id) for id in given]
        records = map(_to_stored, ids, documents)
        self.index.add(records, language=kwargs.get("language"), learn=True)
        return ids

    def delete(self, ids: list[str] | None = None, **kwargs: Any) -> bool:
        """Delete by `ids`, or by `filter` and `source`. With no argument it deletes everything.

        LangChain specifies the last. So a keyword that is unknown, or that is given and empty, is
        refused: it must not pass for none.
        """
        if unknown := kwargs.keys() - {"filter", "where", "params", "source"}:
            raise UsageError(f"delete takes ids, filter or source, and not {min(unknown)}")
        if kwargs.get("filter") and kwargs.get("where"):
            raise UsageError("where is another name for filter: give one of them")
        source = kwargs.get("source")
        chosen = search_options(kwargs) | {"source": source}
        if ids is None and chosen["where"] is None and source is None:
            if kwargs:
                raise UsageError("an empty filter would delete every document: give a condition")
            ids = [document.id for document in self.index]
        if ids is None or ids:
            self.index.delete(ids or (), **chosen)
        return True

    def get_by_ids(self, ids: Sequence[str], /) -> list[Document]:
        """The documents that have these ids. Unknown ids are left out."""
        found = []
        for id in dict.fromkeys(ids):
            with suppress(NotFoundError):
                found.append(_from_stored(self.index.get(id)))
        return found

    def similarity_search(self, query: str, k: int = 4, **kwargs: Any) -> list[Document]:
        """The `k` best documents."""
        return [found.document for found in self._search(query, k, **kwargs)]

    def similarity_search_with_score(
        self, query: str, k: int = 4, **kwargs: Any
    ) -> list[tuple[Document, float]]:
        """The `k` best documents with their scores. A higher score is a better one."""
        return [(found.document, found.score) for found in self._search(query, k, **kwargs)]

    def _similarity_search_with_relevance_scores(
        self, query: str, k: int = 4, **kwargs: Any
    ) -> list[tuple[Document, float]]:
        """Documents with their `coverage`, which unlike a score means the same for every query."""
        return [(found.document, found.coverage) for found in self._search(query, k, **kwargs)]

    async def _asimilarity_search_with_relevance_scores(
        self, query: str, k: int = 4, **kwargs: Any
    ) -> list[tuple[Document, float]]:
        search = self._similarity_search_with_relevance_scores
        return await run_in_executor(None, search, query, k, **kwargs)

    def max_marginal_relevance_search(
        self, query: str, k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **kwargs: Any
    ) -> list[Document]:
        """`k` of the `fetch_k` best documents, chosen to differ from each other.

        A `lambda_mult` of 1 gives the usual ranking, and one of 0 the most varied documents.
        """
        found = self._search(query, max(k, fetch_k), **kwargs)
        try:
            vectors = self.index.vectors([str(one.document.id) for one in found])
        except NotFoundError:  # With too little text for a model, nothing tells them apart.
            return [one.document for one in found[:k]]
        chosen = _varied(np.array([one.score for one in found]), vectors, k, lambda_mult)
        return [found[place].document for place in chosen]

    def _search(self, query: str, k: int, offset: int = 0, **options: Any) -> list[_Found]:
        options, wanted = search_options(options), offset + k
        if k < 0 or offset < 0:
            raise UsageError(f"k and offset cannot be negative, and they are {k} and {offset}")
        hits = self.index.search(query, wanted, **options)
        correction = correction_of(hits)
        found = [_Found(_from_stored(h.document, **correction), h.score, h.coverage) for h in hits]
        if len(found) < wanted and not any(map(options.get, ("syntax", "all_words", "collapse"))):
            seen = {hit.id for hit in hits}
            passing: Iterable[stored.Document] = self.index
            if options["where"] or options.get("within"):
                filters: Any = {name: options.get(name) for name in ("where", "within", "params")}
                passing = (hit.document for hit in self.index.search("", wanted, **filters))
            others = (_Found(_from_stored(one)) for one in passing if one.id not in seen)
            found += islice(others, wanted - len(found))
        return found[offset:]


def _varied(scores: np.ndarray, vectors: np.ndarray, k: int, weight: float) -> list[int]:
    """Maximal marginal relevance. LangChain's own needs a query's vector in place of scores."""
    units = unit_rows(vectors)
    redundancy = np.zeros(len(scores))
    chosen: list[int] = []
    for _ in range(min(k, len(scores))):
        gains = weight * scores - (1 - weight) * redundancy
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
        redundancy = np.maximum(redundancy, units @ units[chosen[-1]])
    return chosen


def _to_stored(id: str, document: Document) -> stored.Document:
    title = document.metadata.get("title")
    title = title if isinstance(title, str) else ""
    return stored.Document(id, document.page_content, title, fields=dict(document.metadata))


def _from_stored(document: stored.Document, **remarks: str) -> Document:
    metadata = remarks | ({"title": document.title} if document.title else {}) | document.fields
    return Document(document.text, id=document.id, metadata=metadata)
