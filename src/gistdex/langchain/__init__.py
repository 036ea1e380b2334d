"""gistdex as a LangChain retriever and vector store. They need the extra `langchain`."""

from gistdex.errors import import_extra

import_extra("langchain_core", "langchain", "gistdex.langchain")

from gistdex.langchain.retriever import GistdexRetriever  # noqa: E402
from gistdex.langchain.vector_store import GistdexVectorStore  # noqa: E402

__all__ = ["GistdexRetriever", "GistdexVectorStore"]
