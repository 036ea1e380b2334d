"""The retriever, in the real LangChain."""

import asyncio

from langchain_core.prompts import PromptTemplate
from langchain_core.runnables import RunnablePassthrough
from langchain_core.tools import create_retriever_tool

from gistdex import Document
from gistdex.langchain import GistdexRetriever
from tests import planted

BEES = "Bees swarm around the hive."


def test_it_returns_the_passage_and_not_the_whole_document(learned):
    text = "\n\n".join([*(record["text"] for record in planted.records(100)), BEES])
    learned.add([{"id": "long", "title": "Almanac", "text": text, "year": 1999}])
    best = GistdexRetriever(index=learned).invoke("bees hive")[0]
    place = best.metadata
    assert BEES in best.page_content
    assert best.page_content == text[place["start"] : place["end"]].strip()
    assert len(best.page_content) < len(text) / 2
    assert (place["source"], place["title"], place["year"]) == ("long", "Almanac", 1999)


def test_the_options_of_a_call_win_over_its_own(learned):
    retriever = GistdexRetriever(index=learned, k=3, search_kwargs={"where": "year = 2004"})
    assert [found.metadata["year"] for found in retriever.invoke("valve leak")] == [2004] * 3
    for passages in (
        retriever.invoke("valve leak", k=2, where="year = 2008"),
        asyncio.run(retriever.ainvoke("valve leak", k=2, where="year = 2008")),
    ):
        assert [found.metadata["year"] for found in passages] == [2008] * 2


def test_it_works_in_a_batch_a_chain_and_a_tool(learned):
    retriever = GistdexRetriever(index=learned, k=1)
    batches = retriever.batch(["violin sonata", "mast keel"])
    assert [found.metadata["topic"] for [found] in batches] == ["music", "sailing"]

    passage = batches[0][0].page_content
    context = retriever | (lambda passages: passages[0].page_content)
    prompt = PromptTemplate.from_template("{context} / {question}")
    chain = {"context": context, "question": RunnablePassthrough()} | prompt
    assert chain.invoke("violin sonata").to_string() == f"{passage} / violin sonata"
    tool = create_retriever_tool(retriever, "papers", "Search the papers.")
    assert tool.invoke({"query": "violin sonata"}) == passage


def test_a_documents_own_fields_are_kept_and_a_correction_is_told(learned):
    own = {"source": "hives.pdf", "score": 7, "start": "May"}
    learned.add([Document("bees", BEES, fields=own)])
    (found,) = GistdexRetriever(index=learned).invoke("swram", filter={"source": "hives.pdf"})
    assert found.metadata.items() >= (own | {"corrected_query": "swarm"}).items()
