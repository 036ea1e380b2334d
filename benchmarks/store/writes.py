"""Every kind of write, the index that each starts from, and how to read what an index holds."""

import json
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from gistdex import Index
from gistdex.store.sqlite.clicks import clicks_by_query

Holdings = dict[str, Any]
"""By part. A write changes each part in one step, though it may take several for them all."""

EARLIER_INDEXES = [f"{kind}-{number}" for kind in ("format", "sharded") for number in (1, 2, 3)]
"""Archives of the tests. Opening one migrates it."""

_WORDS = [f"{a}{b}{c}" for a in ("ka", "lo", "mi", "nu") for b in "bdgprt" for c in ("ar", "ox")]
_TOPICS = 4


class Material:
    """Random documents on a few topics, and files beside the index."""

    def __init__(self, folder: Path, size: int, rng: random.Random) -> None:
        self.folder, self.size, self._rng = folder, size, rng

    def records(self, numbers: list[int] | range) -> list[dict[str, Any]]:
        """Each text opens with a word that no other has."""
        return [
            {
                "id": str(n),
                "text": " ".join([f"x{self._rng.getrandbits(48):x}", *self._words(n % _TOPICS)]),
                "topic": f"topic {n % _TOPICS}",
                "year": 2000 + n % 25,
            }
            for n in numbers
        ]

    def some(self) -> list[int]:
        return self._rng.sample(range(self.size), self.size // 4)

    def file(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text)
        return self.folder / name

    def table(self, name: str, numbers: list[int] | range) -> Path:
        return self.file(name, "\n".join(map(json.dumps, self.records(numbers))))

    def judgements(self) -> tuple[dict[str, str], dict[str, dict[str, int]]]:
        """Judges who like recent documents give tuning something to find."""
        recent = [n for n in range(self.size) if n % 25 >= 18]
        qrels = {
            word: {str(n): 1 for n in recent if n % _TOPICS == number % _TOPICS}
            for number, word in enumerate(_WORDS)
        }
        return {word: word for word in _WORDS}, qrels

    def _words(self, topic: int) -> list[str]:
        return self._rng.choices(_WORDS[topic::_TOPICS], k=25) + self._rng.choices(_WORDS, k=5)


def furnish(index: Index, material: Material, settings: dict[str, Any]) -> None:
    """Give a new index documents, a model, and some of all else that can be lost."""
    index.index(material.table("first.jsonl", range(material.size)), learn=False)
    index.learn(settings=settings)
    index.label({str(n): f"label {n % 3}" for n in material.some()})
    index.synonyms(material.file("first.txt", "kabar, lobar"))
    for name, query in ("kept", "kabar"), ("removed", "kabox"):
        index.add_watch(name, query)
    index.remove_watch("removed")
    index.delete("1")


def holdings(index: Index, path: Path) -> Holdings:
    facts, documents = index.info(), {d.id: d for d in index.export()}
    held: Holdings = {
        name: facts[name] for name in ("language", "format", "analysis", "tuned_from")
    }
    held["model"] = facts["model"], facts["seed"], facts["code_bytes"]
    held["synonyms"] = index.synonyms()
    held["watches"] = [(watch.name, watch.query) for watch in index.watches()]
    held["clicks"] = clicks_by_query(path)
    if facts.get("shards"):  # There a write is atomic in each shard.
        return held | {f"document {id}": document for id, document in documents.items()}
    return held | {"documents": documents}


class Write(NamedTuple):
    plan: Callable[[Material], Callable[[Index], object]]
    """Chooses the arguments, and gives the call."""
    start: str = "furnished"
    """Or "nothing", or one of `EARLIER_INDEXES`."""
    on_shards: bool = True


def _call(method: str, *arguments: Any, **options: Any) -> Callable[[Index], object]:
    return lambda index: getattr(index, method)(*arguments, **options)


def _shifted(material: Material) -> list[int]:
    """Half of them are new."""
    return [n + material.size // 2 for n in material.some()]


WRITES = {
    "first index": Write(lambda m: _call("index", m.table("new.jsonl", range(m.size))), "nothing"),
    "add": Write(lambda m: _call("add", m.records(_shifted(m)))),
    "index --prune": Write(
        lambda m: _call("index", m.table("first.jsonl", _shifted(m)), prune=True, yes=True)
    ),
    "delete": Write(lambda m: _call("delete", [str(n) for n in m.some()])),
    "delete --where": Write(lambda m: _call("delete", where="year > 2015")),
    "update": Write(
        lambda m: _call("update", [{"id": str(n), "year": 1999} for n in m.some() if n != 1])
    ),
    "reanalyse": Write(lambda m: _call("reanalyse", "german,english")),
    **{
        f"migrate {stored}": Write(lambda m: _call("search", "valve"), stored, on_shards=False)
        for stored in EARLIER_INDEXES
    },
    "add to format-1": Write(
        lambda m: _call("add", m.records(m.some())), "format-1", on_shards=False
    ),
    "label": Write(lambda m: _call("set_labels", {str(n): "new" for n in m.some()})),
    "label --rename": Write(lambda m: _call("rename_label", "label 0", "label 1")),
    "synonyms": Write(lambda m: _call("synonyms", m.file("new.txt", "mibar, nubar"))),
    "watch": Write(lambda m: _call("add_watch", "new", "lobar mibar")),
    "watch, edited": Write(lambda m: _call("edit_watch", "kept", new_name="new", query="lodar")),
    "watch, restored": Write(lambda m: _call("restore_watch", "removed")),
    "click": Write(lambda m: _call("record_click", "kabar", "4", 2), on_shards=False),
    "tune": Write(lambda m: _call("tune", *m.judgements()), on_shards=False),
    "learn": Write(lambda m: _call("learn", seed=1)),
    "compact": Write(lambda m: _call("compact")),
    "check --repair": Write(lambda m: _call("check", repair=True)),
    "backup": Write(lambda m: _call("backup", m.folder / "trial" / "backup")),
}
