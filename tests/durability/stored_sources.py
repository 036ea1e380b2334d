"""Writes indexes of real sources, plain and sharded, as ``stored/sources-N.zip``.

Run it with the release that writes format N: ``python -m tests.durability.stored_sources N``.
"""

import shutil
import sys
import zipfile
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from gistdex import Index

BUILT_IN = Path("/srv/documents")
"""The indexes remember this path."""

FILES = {
    "notes/pump.md": "---\ndate: 2024-03-14\n---\n# Pump\nIt leaks at the flange.\n",
    "notes/deep/fan.txt": "Noisy at night.\n",
    "notes/page.html": "<title>Valves</title><p>The seal is worn.",
    "notes/mail.mbox": "From a@example.org Mon Jan  1 10:00:00 2024\nSubject: Gasket\n\nSent.\n",
    "notes/orders.csv": "id,text\no1,ten gaskets\no2,a spare motor\n",
    "notes/log.csv": "Day,text\n2024-01-01,oiled the bearing\n2024-01-02,changed the belt\n",
    "tickets.jsonl": '{"id": 1, "text": "boiler"}\n{"id": 2, "text": "chimney"}\n',
    "loose/memo.txt": "Call the supplier.\n",
}
SOURCES = "notes", "tickets.jsonl", "loose/memo.txt"


def write_sources(folder: Path) -> None:
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    with zipfile.ZipFile(folder / "notes/old.zip", "w") as archive:
        archive.writestr("manual.txt", "Bleed the radiator.")


if __name__ == "__main__":
    target = Path(__file__).resolve().parent / "stored" / f"sources-{sys.argv[1]}"
    BUILT_IN.mkdir()
    write_sources(BUILT_IN)
    with TemporaryDirectory() as folder, chdir(BUILT_IN):
        with Index.create(Path(folder, "plain")) as index:
            index.index(*SOURCES, learn=False, language="english")
            index.label({"notes/pump.md": "urgent", "o2": "paid", "1": "open"})
        with Index.create(Path(folder, "sharded"), shards=2) as index:
            index.index(*SOURCES, learn=False, language="english")
        print(shutil.make_archive(str(target), "zip", folder))
    shutil.rmtree(BUILT_IN)
