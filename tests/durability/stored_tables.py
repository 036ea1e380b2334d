"""Writes ``stored/tables-N.zip``: indexes whose ids depend on how format 1 read tables.

Run ``python -m tests.durability.stored_tables 1`` with the release that writes format 1. With a
later release and its N, it takes the indexes of ``tables-1.zip`` to that format.
"""

import shutil
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from openpyxl import Workbook

from gistdex import Index
from tests.durability.stored_sources import BUILT_IN

FILES = {
    "hashed/jira.csv": "Issue key,Summary,Description\nOPS-1,Pump,It leaks\nOPS-2,Fan,It hums\n",
    "hashed/news.jsonl": '{"headline": "Flood", "body": "The river rose."}\n',
    "hashed/shop.csv": "Price,text\n4,<p>A <b>brass</b> valve</p>\n",
    "hashed/tags.csv": "text,Tag,Tag\nworn seal,red,blue\nnew seal,green,\n",
    "hashed/orders.csv": "id,text\no1,ten gaskets\n",
    "hashed/package.json": '{"name": "boiler", "description": "Heats water."}',
    "named/tickets.csv": "id,Summary,Description\nt1,Chimney,<p>It <b>smokes</b></p>\n",
    "named/mail.mbox": "From a@example.org Mon Jan  1 10:00:00 2024\nSubject: Gasket\n\nSent.\n",
    "named/script.py": "def bleed_radiator(): ...\n",
    "named/draft.txt": "Not for git.\n",
    "named/.gitignore": "draft.txt\n",
    "parts.csv": "Rank,Part,text\n1,2,washer\n2,1,bolt\n",
    "staff.csv": "Badge,text\nb7,fitter\n",
}
FRAME = pd.DataFrame({"text": ["oiled the bearing", "changed the belt"]}, index=["mon", "tue"])


def write_tables(folder: Path) -> None:
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    book = Workbook()
    for row in [("Room", "text"), ("cellar", "damp wall"), (None, "loose step")]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(folder / "hashed/rooms.xlsx")
    (folder / "hashed/year=2024").mkdir()
    (FRAME + " again").rename(index=str.upper).to_parquet(folder / "hashed/year=2024/log.parquet")


def build(folder: Path) -> None:
    for name, shards in [("plain", {}), ("sharded", {"shards": 2})]:
        with Index.create(folder / f"{name}.gdx", **shards) as index:
            index.index("hashed", "named", learn=False, language="english")
            index.add(FRAME)
    with Index.create(folder / "named.gdx") as index:
        index.index("named", learn=False, language="english")
    with Index.create(folder / "columns.gdx") as index:
        index.index("parts.csv", id="Part", learn=False, language="english")
        index.index("staff.csv", id="Badge", learn=False)


if __name__ == "__main__":
    stored, number = Path(__file__).resolve().parent / "stored", sys.argv[1]
    BUILT_IN.mkdir()
    write_tables(BUILT_IN)
    with TemporaryDirectory() as folder, chdir(BUILT_IN):
        if number == "1":
            build(Path(folder))
        else:
            shutil.unpack_archive(stored / "tables-1.zip", folder)
            for path in Path(folder).iterdir():
                with Index.open(path) as index:
                    index.add([{"id": "late", "text": "a spare motor"}], learn=False)
                    assert index.info()["format"] == int(number)
        print(shutil.make_archive(str(stored / f"tables-{number}"), "zip", folder))
    shutil.rmtree(BUILT_IN)
