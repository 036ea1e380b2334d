"""A test collection from any git clone: its files at one commit, and two kinds of query.

A *change* is the subject of a later commit that changed one or two of those files, and it asks for
them. A *name* is an identifier that ctags finds defined in one file and that three or more files
use, and it asks for the file that defines it.
"""

import json
import random
import re
import subprocess
from collections import defaultdict
from pathlib import Path

CHANGES, NAMES = 150, 30
_LATER_COMMITS = 600
_CHORE = re.compile(
    r"\b(bump|release|version|merge|revert|typos?|changelog|lint|format|ci|chore|deps?)\b", re.I
)
_LABEL_OR_NUMBER = re.compile(r"^\w+(\(.*\))?!?: (?=.{15})|\s*\(#\d+\)")
_NOT_SOURCE = re.compile(r"test|spec|example|bench|docs?/|\.(md|rst|txt|rdoc)$", re.I)
_SOURCE = re.compile(r"\.(c|cc|cpp|cs|go|h|hpp|java|js|kt|php|py|rb|rs|swift|tsx?)$")
_KINDS = {"class", "enum", "func", "function", "interface", "member", "method", "struct", "type"}

Queries = dict[str, tuple[str, list[str]]]
"""By id, the text and the files that it asks for."""


def git(clone: Path, *arguments: str) -> str:
    return subprocess.check_output(["git", "-C", clone, *arguments], text=True, errors="replace")


def unpack(clone: Path, commit: str, folder: Path) -> None:
    archive = subprocess.check_output(["git", "-C", clone, "archive", commit])
    folder.mkdir(parents=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)


def changes(clone: Path, commit: str, files: set[str]) -> Queries:
    """Source files are asked for if the commit changed any, and otherwise its tests or docs."""
    log = git(clone, "log", "--reverse", "--no-merges", "--name-only", "--format=%x00%h %s",
              f"{commit}..HEAD")  # fmt: skip
    queries: Queries = {}
    for entry in log.split("\0")[1:]:
        heading, *paths = filter(None, entry.splitlines())
        id, _, subject = heading.partition(" ")
        others = [p for p in paths if _NOT_SOURCE.search(p) and "change" not in p.lower()]
        sources = [p for p in paths if _SOURCE.search(p) and p not in others]
        wanted, text = sources or others, _LABEL_OR_NUMBER.sub("", subject)
        is_usable = len(text.split()) >= 3 and not _CHORE.search(subject)
        if is_usable and 1 <= len(wanted) <= 2 and files.issuperset(wanted):
            queries[f"{'source' if sources else 'other'}-{id}"] = text, wanted
    return dict(list(queries.items())[:CHANGES])


def names(folder: Path, files: set[str]) -> Queries:
    command = ["ctags", "-R", "-f", "-", "--fields=K", "--excmd=number"]
    defining, using = defaultdict(set), defaultdict(int)
    for line in subprocess.check_output(command, cwd=folder, text=True).splitlines():
        name, path, _, kind = line.split("\t")[:4]
        if kind in _KINDS and _SOURCE.search(path):
            defining[name].add(path)
    for path in files:
        for word in set(re.findall(r"\w{6,}", (folder / path).read_text(errors="replace"))):
            using[word] += 1
    usable = sorted(name for name in defining if len(defining[name]) == 1 and using[name] >= 3)
    chosen = random.Random(0).sample(usable, min(NAMES, len(usable)))
    return {f"symbol-{name}": (name, [*defining[name]]) for name in chosen}


def convert(clone: Path, target: Path, commit: str | None = None) -> None:
    """Writes `files/`, `queries.jsonl` and `qrels.tsv`. The commit is by default a way back."""
    commit = commit or git(clone, "rev-list", "--first-parent", "HEAD").split()[:_LATER_COMMITS][-1]
    unpack(clone, commit, folder := target / "files")
    files = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
    queries = changes(clone, commit, files) | names(folder, files)
    records = (json.dumps({"_id": id, "text": text}) + "\n" for id, (text, _) in queries.items())
    (target / "queries.jsonl").write_text("".join(records))
    rows = (f"{id}\t{path}\t1\n" for id, (_, paths) in queries.items() for path in paths)
    (target / "qrels.tsv").write_text("query-id\tcorpus-id\tscore\n" + "".join(rows))
