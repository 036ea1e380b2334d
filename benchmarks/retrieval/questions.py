"""How often an agent's question finds the right function first, through a real MCP client.

python -m benchmarks.retrieval.questions --requests CLONE --cobra CLONE [--verbose]

The clones are of psf/requests and spf13/cobra. The 50 questions were written before either was
searched, and their answers are model-labelled. Where a function shares its work with a helper or
a wrapper, each of them counts as right. Do not tune on them.
"""

import argparse
import asyncio
import os
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import mcp

from benchmarks.prepare.repositories import unpack
from benchmarks.report import table

COMMITS = {"requests": "1f6589ec3a1e", "cobra": "adbc8813901b"}
_PLACE = re.compile(r"^(?:\d+\.|   Also) (\S+?):\d+.*?(?:\n   |\): )(.*)", re.MULTILINE)


class Question(NamedTuple):
    repository: str
    text: str
    file: str
    functions: str


def questions() -> list[Question]:
    lines = Path(__file__).with_suffix(".tsv").read_text().splitlines()
    return [Question(*line.split("\t")) for line in lines[1:]]


def judged(question: Question, answer: str) -> tuple[bool, bool, bool]:
    """Whether the function is first, whether the answer shows it, and whether its file is first."""
    places = _PLACE.findall(answer)
    right = [
        file == question.file and not set(question.functions.split()).isdisjoint(path.split(" > "))
        for file, path in places
    ]
    first = re.search(r"^1\. .*", answer, re.MULTILINE)
    is_file_first = bool(first and first[0].startswith(f"1. {question.file}:"))
    return is_file_first and right[0], any(right), is_file_first


async def answers(folder: Path, asked: list[Question]) -> list[str]:
    server = mcp.StdioServerParameters(
        command=sys.executable,
        args=["-m", "gistdex", "mcp", str(folder)],
        env=os.environ | {"XDG_CACHE_HOME": str(folder.with_name("cache"))},
    )
    async with mcp.Client(server) as client:

        async def call(tool: str, **arguments: str) -> str:
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result.content[0].text
            return result.content[0].text

        while "still being" in await call("describe"):
            await asyncio.sleep(1)
        return [await call("search", query=question.text) for question in asked]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in COMMITS:
        parser.add_argument(f"--{name}", type=Path, required=True, metavar="CLONE")
    parser.add_argument("--verbose", action="store_true", help="print what came first instead")
    arguments, marks = parser.parse_args(), {}
    with TemporaryDirectory() as scratch:
        for name, commit in COMMITS.items():
            unpack(getattr(arguments, name), commit, folder := Path(scratch, name))
            asked = [question for question in questions() if question.repository == name]
            found = asyncio.run(answers(folder, asked))
            marks[name] = list(map(judged, asked, found))
            for question, answer, (is_first, *_) in zip(asked, found, marks[name], strict=True):
                if arguments.verbose and not is_first:
                    print(question.text, _PLACE.findall(answer)[:1])
    marks["both"] = [mark for own in marks.values() for mark in own]
    rows = [[name, len(own), *map(sum, zip(*own, strict=True))] for name, own in marks.items()]
    header = ["", "questions", "function first", "function in the answer", "file first"]
    table(header, [list(map(str, row)) for row in rows])


if __name__ == "__main__":
    main()
