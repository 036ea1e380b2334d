"""Writes a small index that has one of everything, as ``stored/format-N.zip``, and a sharded one.

Run ``python -m tests.durability.stored_index`` once for each new format. The archives of formats
that have been released stay as they are: they stand for the indexes that users have.
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from gistdex import Index
from gistdex.store.sqlite.database import FORMAT
from tests import planted

STORED = Path(__file__).parent / "stored"


def build_sharded(path: Path, scratch: Path) -> None:
    """With all that shards could hold in format 1."""
    with Index.create(path, shards=2) as index:
        index.add(planted.records(120), language="english")
        index.learn(settings={"steps": 60, "dimensions": 32}, bits=32)
        (scratch / "synonyms.txt").write_text("yacht => hull\n")
        index.synonyms(scratch / "synonyms.txt")
        index.delete("d119")
        index.add([{"id": "late", "text": "The Wi-Fi drops near the valve"}])


def build(path: Path, scratch: Path) -> None:
    records = planted.records(120)
    long_text = " ".join(record["text"] for record in records[::4] * 2)
    with Index.create(path) as index:
        index.add(records, language="english")
        index.learn(settings={"steps": 60, "dimensions": 32}, bits=32)
        index.label({record["id"]: record["topic"] for record in records[:16]})
        index.add_watch("leaks", "valve gasket leak", where="year >= 2010")
        (scratch / "synonyms.txt").write_text("yacht => hull\n")
        index.synonyms(scratch / "synonyms.txt")
        index.record_click("valve", "d4", 2)
        index.delete("d119")
        index.add(
            [
                {"id": "long", "text": f"{long_text} otter", "day": "2024-03-14"},
                {"id": "Łódź 🦦", "text": "valve gasket leak, pressure relief valve (PRV)",
                 "year": 2024, "tags": ["a", "b"]},
            ]
        )  # fmt: skip
        # Judges who like recent documents give tuning something to find.
        words = {word: topic for topic, own in planted.TOPICS.items() for word in own.split()}
        qrels = {
            word: {r["id"]: 1 for r in records[:119] if r["topic"] == topic and r["year"] >= 2018}
            for word, topic in words.items()
        }
        assert index.tune({word: word for word in words}, qrels).kept == "ranker"


if __name__ == "__main__":
    for name, builder in ("format", build), ("sharded", build_sharded):
        with TemporaryDirectory() as folder:
            builder(path := Path(folder, "index"), Path(folder))
            print(shutil.make_archive(str(STORED / f"{name}-{FORMAT}"), "zip", path))
