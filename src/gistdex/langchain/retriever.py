"""A retriever of passages."""

from typing import Any

from langchain_core.callbacks import (
    AsyncCallbackManagerForRetrieverRun,
    CallbackManagerForRetrieverRun,
)
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables.config import run_in_executor

from gistdex.index import Index
from gistdex.search.hits import Hit


class GistdexRetriever(BaseRetriever):
    """The passages that best answer a query.

    >>> retriever = GistdexRetriever(index=Index.open("papers.gdx"), k=4)
    >>> retriever.invoke("heat flow in slabs", where="year >= 1960")
    """

    index: Index
    k: int = 4
    search_kwargs: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies it)
    """Options of `Index.search`, such as `mode` and `where`. Those given to `invoke` win."""

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        options.pop("verbose", None)  # LangChain's own.
        options = {"k": self.k, "passages": True} | self.search_kwargs | options
        return [_document_of(hit) for hit in self.index.search(query, **options)]

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        """The inherited one takes no options."""
        search = self._get_relevant_documents
        return await run_in_executor(
            None, search, query, run_manager=run_manager.get_sync(), **options
        )


def _document_of(hit: Hit) -> Document:
    passage = hit.passage
    metadata = hit.fields | {
        "source": hit.id,
        "title": hit.title,
        "labels": list(hit.labels),
        "score": hit.score,
        "start": passage.start,
        "end": passage.end,
    }
    if passage.page is not None:
        metadata["page"] = passage.page
    text = passage.text.strip() or hit.title
    return Document(text, id=f"{hit.id}#{passage.start}", metadata=metadata)
