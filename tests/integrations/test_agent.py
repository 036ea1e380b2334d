"""`gistdex mcp`, as a real client starts and calls it."""

import json
import os
import re
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from filelock import FileLock

from gistdex import Document, Index, cache
from gistdex.document import Section
from gistdex.limits import LONGEST_AGENT_ANSWER

mcp = pytest.importorskip("mcp", reason="the extra mcp is not installed")

from gistdex.agent.server import build_server  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:the index has no model")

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


async def test_a_client_starts_it_in_a_folder_searches_and_reads_the_cited_lines(write, tmp_path):
    write("project/docs/operations.md", GUIDE)
    code = write("project/src/billing.py", CODE)
    setup = json.loads(EXAMPLE.read_text())["mcpServers"]["project"]
    search_path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    folder = tmp_path / "project"
    server = mcp.StdioServerParameters(**setup, cwd=folder, env=os.environ | {"PATH": search_path})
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
            on_disk = (folder / citation.partition(":")[0]).read_text().split("\n")
            assert all(
                on_disk[int(number) - 1].lstrip("#").strip() == line.strip()
                for number, line in lines
            )
            assert any(words in line for _, line in lines[:3])

        assert "no document has zeppelin" in await call(client, "search", query="zeppelin")
        code.unlink()
        write("project/new.txt", "A zeppelin landed.")
        assert citations(await call(client, "search", query="zeppelin")) == ["new.txt:1"]
        await call(client, "read", error=True, id="src/billing.py")


@pytest.fixture
def repository(write, empty, tmp_path):
    """Its ids start with `project/`."""
    valves = (f"def {n}_valve(x):\n    if x:\n        return '{n}'\n" for n in ("open", "shut"))
    write("project/pyproject.toml", "[project]\nname = 'plant'\n")
    write("project/src/my_valves.py", "\n\n".join(valves))
    write("project/src/myxvalves.py", "# The valve is elsewhere.\n")
    write("project/tests/test_flow.py", "def test_flow():\n    assert valve\n")
    tables = write("tables/parts.csv", "id,text\n7,A gasket\n8,A worn gasket\n").parent
    write("outside.txt", "A secret valve.")
    empty.index(tmp_path / "project", tables, learn=False, language="english")
    return build_server(empty, "project")


async def test_a_hit_shows_its_lines_and_its_other_places(repository):
    async with mcp.Client(repository) as client:
        answer = await call(client, "search", query="return open valve", k=1)
    assert "   | def open_valve(x):\n   |     if x:\n   |         return 'open'\n" in answer
    assert "Also project/src/my_valves.py:6 (lines 6-8): shut_valve" in answer


async def test_it_filters_by_path_and_role(repository, tmp_path):
    places = ["project/src/my_valves.py:1", "project/src/my_valves.py:6"]
    async with mcp.Client(repository) as client:

        async def found(**filters):
            return sorted(citations(await call(client, "search", query="valve", **filters)))

        for path in "src/my_valves.py", "./src/my_*.py", str(tmp_path / "project/src/my_valves.py"):
            assert await found(path=path) == places
        assert await found(where="id = 'project/src/my_valves.py'") == places
        assert len(await found(path="src/")) == len(await found(role="source", path=".")) == 2
        assert await found(role="test") == ["project/tests/test_flow.py:1"]
        assert await found(role="test", path="src") == []
        assert citations(await call(client, "search", query="gasket", path="*.csv")) == ["7", "8"]
        for path in "my_valves.py", "**/my_valves.py", "project/src/**/my_valves.py":
            assert await found(path=path) == places
        for path in "sr", "**/valves.py":
            assert "no document lies at" in await call(client, "search", True, query="x", path=path)
        where = "role = 'test') or (role = 'test'"
        assert "filter" in await call(client, "search", True, query="x", path="src", where=where)


async def test_it_reads_by_path_and_range_and_nothing_outside_the_index(repository, tmp_path):
    file = "src/my_valves.py"
    async with mcp.Client(repository) as client:
        for id in f"{file}:2-3", f"project/{file}#L2-L3", f"{tmp_path}/project/tests/../{file}:2-3":
            answer = await call(client, "read", id=id)
            assert re.findall(r"^(\d+)\t", answer, re.MULTILINE) == ["2", "3"]
        assert "\n6\tdef shut" in await call(client, "read", id=f"{file}:2-3", start_line=6)
        assert "as `path`" in await call(client, "read", error=True, id="tables/parts.csv")
        for id in "../outside.txt", str(tmp_path / "outside.txt"), "a\0b", "", "src":
            assert "secret" not in await call(client, "read", error=True, id=id)


async def test_it_answers_and_says_so_while_another_process_reads_or_learns(write, monkeypatch):
    folder = cache.CachedFolder(write("big/a.txt", "A walrus.").parent, Index)
    monkeypatch.setattr(cache, "LEARNING_PATIENCE", 0)
    with folder.open(read_only=True) as index, ExitStack() as stack:
        reading, learning = (
            stack.enter_context(FileLock(folder.index_path / f"{step}.mark.lock"))
            for step in ("read", "learned")
        )
        sync = stack.enter_context(closing(cache.BackgroundSync(folder)))
        async with mcp.Client(build_server(index, "big", sync.catch_up)) as client:
            with monkeypatch.context() as impatient:
                impatient.setattr(cache, "READING_PATIENCE", 0)
                answer = await call(client, "search", query="walrus")
                assert "still being read" in answer and "no document has" not in answer
            reading.release()
            answer = await call(client, "search", query="walrus")
            assert "still being learned" in answer and citations(answer) == ["a.txt:1"]
            learning.release()
            monkeypatch.setattr(cache, "LEARNING_PATIENCE", 60)
            assert "still being" not in await call(client, "search", query="walrus")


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
        ("search", {"query": "valve", "file": "d1"}, "no file: it takes query, k, path"),
        ("search", {"query": "valve", "role": "tests"}, "'test'"),
        ("search", {"query": "valve", "role": "test"}, "leave out role"),
    ],
)
async def test_a_mistake_gets_its_remedy(learned, tool, arguments, message):
    async with mcp.Client(build_server(learned, "papers")) as client:
        assert message in await call(client, tool, error=True, **arguments)
