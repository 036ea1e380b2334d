"""Fuzz the tokeniser and the readers of segments, vectors and models under AddressSanitizer.

python -m benchmarks.store.fuzz [--trials 1000] [--seed 0] [--first 0] [--only texts|files]

The engine is compiled again with the sanitizer, which needs Linux and g++. Each altered file gets
right checksums, so that only the engine's own checks of bounds stand in the way. Such a file may
give any answer or error, but the process must not touch memory that is not its own, or hang.
"""

import argparse
import hashlib
import logging
import os
import random
import subprocess
import sys
import sysconfig
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from benchmarks.data import CACHE
from benchmarks.report import table
from benchmarks.store.damage import isolated
from benchmarks.store.writes import Material
from gistdex import Document, GistdexError, Index, engine
from gistdex.engine import Builder, Deletions, File, Segment, Vectors, pack

_SANITISED = ["-fsanitize=address", "-D_GLIBCXX_ASSERTIONS", "-O1", "-g1", "-fwrapv", "-w"]
_LOAD_AND_RUN = """
import runpy, sys
from importlib.util import spec_from_file_location

class Finder:
    def find_spec(name, *_):
        return spec_from_file_location(name, library) if name == "gistdex.engine._engine" else None

library = sys.argv.pop(1)
sys.meta_path.insert(0, Finder)
runpy.run_module("benchmarks.store.fuzz", run_name="__main__")
"""

_PIECES = [
    *"\0\1\2\3\4\t\n\r  .,:=!@#~*-_'\"&/+()\\\x7f\x85\xa0\xad\xff",
    *"ßİǅﬃ½㎒́‍‮﻿\ud800\udfff\U0010ffff漢字かカ한ก١я🦦",
    *["valve", "Valves", "the", "not ", "Wi-Fi", "fetchURL", "v1.2.3", "a@b.c", "C++", "\n\n"],
    *["support vector machine (SVM)", "x" * 300, "é" * 70, "9" * 40, " OR ", "title:", "~2"],
]
_EXTREMES = 0, 1, 0x7F, 0xFF, 0xFFFF, 0x7FFF_FFFF, 0x8000_0000, 0xFFFF_FFFF


def sanitised_engine() -> Path:
    """It is kept for as long as the engine's sources stay as they are."""
    folder = Path(engine.__file__).parent
    sources = sorted(path for path in folder.iterdir() if path.suffix in (".pyx", ".pxi", ".h"))
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:12]
    if not (library := CACHE / f"sanitised-{digest}.so").exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            code, built = Path(scratch, "engine.cpp"), Path(scratch, "engine.so")
            cython = [sys.executable, "-m", "cython", "--cplus", "-I", folder.parents[1]]
            subprocess.run([*cython, folder / "_engine.pyx", "-o", code], check=True)
            includes = f"-I{folder}", f"-I{sysconfig.get_path('include')}"
            compiler = ["g++", "-std=c++17", "-shared", "-fPIC", *_SANITISED, *includes]
            subprocess.run([*compiler, code, "-o", built], check=True)
            built.rename(library)
    return library


def run_sanitised() -> int:
    """Python is not built with the sanitizer, so its library is loaded first."""
    first = [
        subprocess.check_output(["g++", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    environment = os.environ | {
        "LD_PRELOAD": " ".join(first),
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1:max_allocation_size_mb=1000:"
        "malloc_context_size=0:handle_abort=1:print_legend=0",
        "PYTHONMALLOC": "malloc",
        "OPENBLAS_NUM_THREADS": "1",
    }
    command = [sys.executable, "-c", _LOAD_AND_RUN, sanitised_engine(), *sys.argv[1:]]
    return subprocess.run(command, env=environment).returncode


class Texts:
    """Random texts are indexed, found and marked. Here any error but a `GistdexError` counts."""

    def __init__(self, folder: Path) -> None:
        self._index = Index.create(folder / "texts")
        self._index.add([Document("first", "valve")], language="english,french")

    def trial(self, rng: random.Random) -> str:
        def text(most: int) -> str:
            return "".join(rng.choices(_PIECES, k=rng.randrange(most)))

        ids = [f"{n}{text(3)}" for n in range(4)]
        records = [
            {"id": id, "title": text(8), "text": text(int(2 ** rng.uniform(2, 10))), "tag": text(5)}
            for id in ids
        ]
        index = self._index
        index.add(records, skip_bad=True)
        for record in records:
            query = f"{record['title']} {text(5)}"
            with suppress(GistdexError):
                index.complete(text(4))
                hits = index.search(query, mode="keyword", syntax=rng.random() < 0.5)
                for hit in hits:
                    hit.to_dict()
        index.delete([document.id for document in index])
        return "answered"


class Files:
    """One index has a document with a passage index, and the other dense terms and lists."""

    def __init__(self, folder: Path) -> None:
        material = Material(folder, 0, random.Random(0))
        records = material.records(range(100))
        long = "\n\n".join(record["text"] for record in material.records(range(1_200)))
        words = [record["text"].split()[1:4] for record in material.records(range(30_100))]
        collections = {
            "small": [
                *(r | {"title": r["text"][-11:]} for r in records),
                {"id": "l", "text": long},
            ],
            "large": [{"id": str(n), "text": " ".join(own)} for n, own in enumerate(words)],
        }
        collections["large"][:100] = records
        self._paths = [folder / name for name in collections]
        for name, documents in collections.items():
            with Index.create(folder / name) as index:
                index.add(documents, language="english")
                index.learn(settings={"steps": 2, "dimensions": 32})
                index.delete("7", "8")
        self._sound = {path: path.read_bytes() for path in folder.glob("*/derived/*")}

    def trial(self, rng: random.Random) -> str:
        folder = self._paths[rng.random() < 0.15]
        pattern = rng.choices(["*.segment", "*.vectors", "model-*"], [7, 2, 1])[0]
        (path,) = (folder / "derived").glob(pattern)
        for other in path.parent.iterdir():
            other.write_bytes(
                _altered(self._sound[path], rng) if other == path else self._sound[other]
            )
        try:
            with Index.open(folder, read_only=True) as index:
                calls = [*_questions(index), lambda: _merge(folder / "derived")]
                return "answered" if all([_ends_well(call) for call in calls]) else "refused"  # noqa: C419
        except Exception:
            return "refused"


def _altered(content: bytes, rng: random.Random) -> bytes:
    file = File(content, "")
    sections = {name: bytearray(file.read(name)) for name in file.names}
    for name in rng.choices(file.names, k=rng.choice([1, 1, 2])):
        section = sections[name]
        if rng.random() < 0.15:
            del section[rng.choice([0, rng.randrange(len(section) + 1)]) :]
        elif rng.random() < 0.05:
            section += section[: rng.randrange(1, 200)]
        for _ in range(rng.choice([1, 4, len(section) // 100 + 1]) if section else 0):
            place = rng.randrange(len(section))
            if rng.random() < 0.5:
                section[place] ^= 1 << rng.randrange(8)
            else:
                value = rng.choice([*_EXTREMES, rng.randrange(300), rng.getrandbits(32)])
                section[place & ~3 : (place & ~3) + 4] = value.to_bytes(4, "little")
    facts = dict(file.facts)
    if "length" in facts and rng.random() < 0.05:
        facts[rng.choice(["length", "reference length"])] = rng.choice(_EXTREMES)
    return b"".join(pack(facts, sections))


def _questions(index: Index) -> list[Callable[[], object]]:
    """Between them, they make every call of the engine's `Reader`."""
    return [
        lambda: [hit.to_dict() for hit in index.search("kabar lobar mibox kabarr")],
        lambda: index.search("nubar kadar", 50, passages=True, facets=["topic"]).total,
        lambda: index.search('"kabar lobar"~3 OR "nubar kadar" title:mi* -x*', syntax=True).total,
        lambda: index.search("kabox", where="year > 2003 and topic like '%1'", sort="year:desc"),
        lambda: index.search("lodar", mode="semantic", where="year < 2010", collapse="topic"),
        lambda: (index.complete("ka"), index.similar("4"), index.matching("x1*", syntax=True)),
    ]


def _merge(folder: Path) -> None:
    segment, vectors = (File(next(folder.glob(p)).read_bytes(), "") for p in ("*.segm*", "*.vec*"))
    left, builder = Deletions(Segment(segment)).without(range(3, 200, 7)), Builder([])
    if left.documents < 1_000:
        builder.extend(left)
        builder.finish({}, 0, 0)
    Vectors(vectors).kept(left, "codes")


def _ends_well(call: Callable[[], object]) -> bool:
    with suppress(Exception):
        call()
        return True
    return False


def main() -> int:
    targets = {"texts": Texts, "files": Files}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1_000, help="of each kind")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--first", type=int, default=0, help="the number of the first trial")
    parser.add_argument("--only", nargs="+", choices=targets, default=list(targets))
    options = parser.parse_args()
    if "sanitised" not in Path(engine._engine.__file__).name:
        return run_sanitised()
    logging.disable()
    warnings.simplefilter("ignore")
    numbers, counts = range(options.first, options.first + options.trials), {}
    for name in options.only:
        with tempfile.TemporaryDirectory() as folder:
            trial = targets[name](Path(folder)).trial
            outcomes = isolated(lambda n, t=trial: t(random.Random(f"{options.seed} {n}")), numbers)
            counts[name] = Counter(outcomes)
    rows = ([name, own["answered"], own["refused"], own["crash"]] for name, own in counts.items())
    table(["Fuzzed", "Answered", "Refused", "Crashed"], rows)
    return any(own["crash"] for own in counts.values())


if __name__ == "__main__":
    sys.exit(main())
