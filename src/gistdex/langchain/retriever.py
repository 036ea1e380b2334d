"""A retriever of passages."""

from collections.abc import Mapping
from typing import Any

from langchain_core.callbacks import (
    AsyncCallbackManagerForRetrieverRun,
    CallbackManagerForRetrieverRun,
)
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables.config import run_in_executor

from gistdex.errors import UsageError
from gistdex.index import Index
from gistdex.query.where import parse_filter
from gistdex.search.hits import Hit
from gistdex.search.page import Results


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
        hits = self.index.search(query, **search_options(options))
        return [_document_of(hit, correction_of(hits)) for hit in hits]

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        """The inherited one takes no options."""
        search = self._get_relevant_documents
        return await run_in_executor(
            None, search, query, run_manager=run_manager.get_sync(), **options
        )


def search_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Options for `Index.search`, with `filter` and `where` made one. A document must pass both.

    Each is text, or a dictionary of the values that fields must have, which go as parameters.
    """
    options = dict(given)
    clauses, params = [], dict(options.pop("params", None) or {})
    for condition in filter(None, [options.pop("filter", None), options.pop("where", None)]):
        if isinstance(condition, str):
            clauses.append(condition)
            continue
        for name, value in condition.items():
            if name.startswith("$") or isinstance(value, Mapping):
                raise UsageError("give a filter with operators as text, such as 'year >= 2015'")
            operator = "in" if isinstance(value, list | tuple | set) else "="
            params[key := f"_filter{len(clauses)}"] = value
            clauses.append(f"`{name.replace('`', '``')}` {operator} :{key}")
    if len(clauses) > 1:
        for clause in clauses:  # With a stray bracket, one could undo the others.
            parse_filter(clause, params)
        clauses = [f"({clause})" for clause in clauses]
    return options | {"where": " and ".join(clauses) or None, "params": params}


def correction_of(results: Results) -> dict[str, str]:
    """Metadata that tells of a query whose spelling was corrected."""
    return {"corrected_query": results.corrected} if results.corrected else {}


def _document_of(hit: Hit, correction: dict[str, str]) -> Document:
    """The document's own fields are never overwritten."""
    passage = hit.passage
    metadata = {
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
    return Document(
        text, id=f"{hit.id}#{passage.start}", metadata=metadata | correction | hit.fields
    )
