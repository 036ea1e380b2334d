"""`gistdex mcp`, as a real client starts and calls it."""

import json
import os
import re
import sys
from pathlib import Path

import pytest

from gistdex import Document, Index
from gistdex.document import Section
from gistdex.limits import LONGEST_AGENT_ANSWER

mcp = pytest.importorskip("mcp", reason="the extra mcp is not installed")

from gistdex.agent.server import build_server  # noqa: E402

EXAMPLE = Path(__file__).parents[2] / "examples" / "mcp.json"
FILLER = "The weekly report lists each open item and its owner.\n\n" * 30
GUIDE = f"""\
---
owner: platform
---
# Operations

{FILLER}## Rotating keys

Run the rotation script, and restart the gateway.
"""
STEPS = "    step()\n" * 60
CODE = f"def prepare():\n{STEPS}\n\ndef fetchInvoiceTotal(order):\n    pass\n"


async def call(client, tool, error=False, **arguments):
    result = await client.call_tool(tool, arguments)
    [content] = result.content
    assert result.is_error == error, content.text
    assert len(content.text) <= LONGEST_AGENT_ANSWER
    return content.text


def citations(answer):
    return re.findall(r"^\d+\. (\S+)", answer, re.MULTILINE)


async def test_a_client_starts_it_searches_a_repository_and_reads_the_cited_lines(tmp_path):
    files = {"docs/operations.md": GUIDE, "src/billing.py": CODE}
    for name, text in files.items():
        (path := tmp_path / "project" / name).parent.mkdir(parents=True)
        path.write_text(text)
    setup = json.loads(EXAMPLE.read_text())["mcpServers"]["project"]
    search_path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    server = mcp.StdioServerParameters(
        **setup, cwd=tmp_path, env=os.environ | {"PATH": search_path}
    )
    with Index.create(tmp_path / "project.gdx") as index:
        index.index(tmp_path / "project", learn=False, language="english")
        async with mcp.Client(server) as client:
            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools] == ["search", "read", "similar", "describe"]
            assert all(tool.annotations.read_only_hint for tool in tools)

            for query, heading, words in [
                ("how do I rotate keys", "Operations > Rotating keys", "rotation script"),
                ("invoice total", "fetchInvoiceTotal", "def fetchInvoiceTotal"),
            ]:
                answer = await call(client, "search", query=query)
                assert heading in answer
                citation = citations(answer)[0]
                read = await call(client, "read", id=citation)
                lines = re.findall(r"^(\d+)\t(.*)", read, re.MULTILINE)
                on_disk = (tmp_path / citation.partition(":")[0]).read_text().split("\n")
                assert all(
                    on_disk[int(number) - 1].lstrip("#").strip() == line.strip()
                    for number, line in lines
                )
                assert any(words in line for _, line in lines[:3])

            assert "no document has zeppelin" in await call(client, "search", query="zeppelin")
            index.add([{"id": "new", "text": "A zeppelin landed."}])
            assert citations(await call(client, "search", query="zeppelin")) == ["new"]


async def test_it_says_when_nothing_is_relevant(learned):
    async with mcp.Client(build_server(learned, "papers")) as client:
        assert "nothing seems" not in await call(client, "search", query="valve leak")
        answer = await call(client, "search", query="kubernetes helm report")
        assert "no document has kubernetes, helm" in answer and "nothing seems" in answer


async def test_it_filters_finds_similar_documents_and_describes_the_fields(learned):
    async with mcp.Client(build_server(learned, "papers")) as client:
        answer = await call(client, "search", query="valve", where="year = 2004", k=3)
        assert answer.count("year=2004") == len(citations(answer)) == 3
        answer = await call(client, "similar", id="d3:1", k=5)
        assert answer.count('topic="music"') == 5 and "d3" not in citations(answer)
        answer = await call(client, "describe")
        assert "Documents: 240" in answer and re.search(r'topic \(.*"sailing"', answer)


async def test_following_the_hints_reads_a_long_document_whole(empty):
    text = "\n".join(["short", "word " * 6_000, *(f"line {n}" for n in range(3_000))])
    empty.add([{"id": "log:12", "text": text}], language="english")
    read, rest = {}, {}
    async with mcp.Client(build_server(empty, "logs")) as client:
        while rest is not None:
            answer = await call(client, "read", id="log:12", **rest)
            for number, line in re.findall(r"^(\d+)\t(.*)", answer, re.MULTILINE):
                read[number] = read.get(number, "") + line
            rest = {k: int(v) for k, v in re.findall(r"(start_\w+)=(\d+)", answer)} or None
    assert "\n".join(read.values()) == empty.get("log:12").text


async def test_it_reads_from_a_cited_page_or_anchor(empty):
    sections = Section(0, ("One",)), Section(8, ("Two",), anchor="two")
    empty.add(
        [
            Document("a", "one\n\none\ftwo\n\n\fthree"),
            Document("b", "one\none\ntwo", sections=sections),
        ]
    )
    async with mcp.Client(build_server(empty, "pages")) as client:
        assert (await call(client, "read", id="a, page 3")).endswith(")\n5\t\fthree")
        assert (await call(client, "read", id="b#two")).endswith(")\n3\ttwo")


async def test_a_long_list_of_hits_is_cut_and_can_be_continued(empty):
    records = [{"id": f"{n:02}", "title": "t " * 500, "text": "valve " * 90} for n in range(50)]
    empty.add(records, language="english")
    async with mcp.Client(build_server(empty, "long")) as client:
        first = await call(client, "search", query="valve", k=50)
        offset = int(re.search(r"offset=(\d+)", first)[1])
        second = await call(client, "search", query="valve", k=1, offset=offset)
    assert citations(first + "\n" + second) == [f"{n:02}" for n in range(offset + 1)]


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("read", {"id": "nowhere.md:3"}, "nowhere.md"),
        ("read", {"id": "d1", "start_line": 9}, "ends at line 1"),
        ("search", {"query": "valve", "where": "yaer > 3"}, "year"),
        ("search", {"query": "valve", "k": 5_000}, "50"),
    ],
)
async def test_a_mistake_gets_its_remedy(learned, tool, arguments, message):
    async with mcp.Client(build_server(learned, "papers")) as client:
        assert message in await call(client, tool, error=True, **arguments)
