"""How often a ticket is first when an error from it is pasted, with operators read and as words.

python -m benchmarks.retrieval.pasted

The command reads operators unless it is given --plain, so the first row is its default. In the
second column the block's numbers and quoted values differ, as in another run of the same program.
"""

import random
import re
from statistics import fmean

from benchmarks.report import table
from benchmarks.retrieval.working import built
from gistdex import Index

BLOCKS, LINES = 200, 12
BLOCK = re.compile(r"\{(code|noformat)[^}]*\}(.*?)\{\1\}", re.DOTALL)
ERROR = re.compile(r"Exception|Error|ERROR|FAIL|[Ff]ailed")
VALUE = re.compile(r'(?<=")[^"\s]+(?=")|\b\d+\b')


def error_blocks(index: Index) -> dict[str, str]:
    """The first lines of one block of each of some tickets."""
    found = {}
    for ticket in index:
        for _, block in BLOCK.findall(ticket.text):
            if ERROR.search(lines := "\n".join(block.strip().splitlines()[:LINES])):
                found.setdefault(ticket.id, lines)
    return dict(random.Random(0).sample(sorted(found.items()), BLOCKS))


def of_another_run(block: str, rng: random.Random) -> str:
    return VALUE.sub(lambda value: f"{value[0][:-1]}{rng.randrange(10, 100)}", block)


def share_first(index: Index, blocks: dict[str, str], syntax: bool) -> float:
    firsts = {id: index.search(block, 1, syntax=syntax) for id, block in blocks.items()}
    return fmean([hit.id for hit in hits] == [id] for id, hits in firsts.items())


def main() -> None:
    with built("hadoop") as index:
        index.learn()
        blocks, rng = error_blocks(index), random.Random(0)
        changed = {id: of_another_run(block, rng) for id, block in blocks.items()}
        on_one_line = {id: " ".join(block.split()) for id, block in blocks.items()}
        table(
            ["First, of 200", "as it stands", "other values", "on one line"],
            (
                [name, *(share_first(index, one, syntax) for one in (blocks, changed, on_one_line))]
                for name, syntax in {"search": True, "search --plain": False}.items()
            ),
        )


if __name__ == "__main__":
    main()
