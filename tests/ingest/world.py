"""Real folders and tables, and a plain model of what an index of them must hold.

Every text has one word that no other has, and keeps it through edits. That word stands for the
document, whatever its id. The model knows what the user did to each word.
"""

import csv
import io
import os
import random
import shutil
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

NAMES = [f"{folder}{name}" for folder in ("", "a/", "b/", "b/c/") for name in "xyz"]


@dataclass
class Table:
    rows: dict[str, tuple[str, int]]
    """By id, each row's word and version."""
    stale: dict[str, tuple[str, int]] = field(default_factory=dict)
    """The rows that the index still has, although the file does not."""


class World:
    """Two folders, which are two sources. Their tables number their rows apart from each other."""

    def __init__(self, root: Path, seed: int):
        self.root, self.random = root, random.Random(seed)
        self.folders = [root / "one", root / "two"]
        self.files: dict[Path, tuple[str, int] | Table] = {}
        self.away: list[tuple[Path, Path, tuple[str, int] | Table]] = []
        self.labels: dict[str, str] = {}
        self.updates: dict[str, int] = {}
        self._pruned = {}
        """The rows that have left search, by their tables and ids."""
        self._numbers = count()
        for folder in self.folders:
            self._write(folder / "anchor.txt", (self._word(), 0))

    def expected(self):
        """Each document's text, with its labels and its updated field."""
        found = []
        for content in self.files.values():
            is_table = isinstance(content, Table)
            for word, version in (content.stale | content.rows).values() if is_table else [content]:
                labels = (self.labels[word],) if word in self.labels else ()
                found.append((_text(word, version), labels, self.updates.get(word)))
        return sorted(found, key=repr)

    @staticmethod
    def actual(index):
        return sorted(((d.text, d.labels, d.fields.get("rank")) for d in index), key=repr)

    # What happens to the files. Each returns False if it cannot be done now.

    def create(self):
        if not (path := self._free(".txt")):
            return False
        return self._write(path, (self._word(), 0))

    def create_table(self):
        if not (path := self._free(".csv")):
            return False
        ids = self.random.sample(self._ids(path), self.random.randint(1, 4))
        return self._write(path, Table({id: (self._word(), 0) for id in ids}))

    def edit(self):
        if not (path := self._some(".txt")):
            return False
        word, version = self.files[path]
        return self._write(path, (word, version + 1))

    def edit_table(self):
        """A row is changed, added, or left out of this export."""
        if not (path := self._some(".csv")):
            return False
        table, id = self.files[path], self.random.choice(self._ids(path))
        if id in table.stale:
            table.rows[id] = table.stale.pop(id)
        elif id in table.rows and len(table.rows) > 1 and self.random.random() < 0.4:
            table.stale[id] = table.rows.pop(id)
        elif id in table.rows:
            table.rows[id] = table.rows[id][0], table.rows[id][1] + 1
        elif (path, id) in self._pruned:
            table.rows[id] = self._pruned.pop((path, id))
        else:
            table.rows[id] = self._word(), 0
        return self._write(path, table)

    def touch(self):
        path = self.random.choice(sorted(self.files))
        return self._write(path, self.files[path])

    def rename(self):
        """A note may also go to the other source."""
        if not (path := self._some(self.random.choice([".txt", ".csv"]))):
            return False
        if not (target := self._free(path.suffix, None if path.suffix == ".txt" else path)):
            return False
        return self._move(path, target)

    def swap(self):
        notes = [p for p in sorted(self.files) if p.suffix == ".txt" and p.stem != "anchor"]
        if len(notes) < 2:
            return False
        one, other = self.random.sample(notes, 2)
        between = self.root / "between"
        for path, target in (one, between), (other, one), (between, other):
            self._move(path, target)
        return True

    def rename_folder(self):
        source = self.random.choice(self.folders)
        old, new = source / self.random.choice("ab"), source / f"d{next(self._numbers)}"
        if not old.is_dir():
            return False
        old.rename(new)
        for path in [path for path in self.files if path.is_relative_to(old)]:
            self._renamed(path, new / path.relative_to(old))
        return True

    def take_away(self):
        if not (path := self._some(self.random.choice([".txt", ".csv"]))):
            return False
        content = self.files.pop(path)
        self.away.append((path, path.rename(self.root / f"away{next(self._numbers)}"), content))
        return True

    def bring_back(self):
        """To where it was, or under another name."""
        if not self.away:
            return False
        path, hidden, content = self.away.pop(self.random.randrange(len(self.away)))
        target = self.random.choice([path, self._free(path.suffix, path) or path])
        target.parent.mkdir(parents=True, exist_ok=True)
        hidden.rename(target)
        self.files[path] = content
        self._renamed(path, target)
        return True

    def copy_and_remove(self, sync):
        """A copy of a note or a sheet comes and goes, and the original must not notice."""
        path = self.random.choice(sorted(self.files))
        shutil.copyfile(path, copy := path.with_stem(f"copy{next(self._numbers)}"))
        sync()
        copy.unlink()

    def unmount(self, sync):
        folder = self.random.choice(self.folders)
        folder.rename(hidden := self.root / "unmounted")
        if self.random.random() < 0.5:
            folder.mkdir()
        sync()
        os.replace(hidden, folder)  # noqa: PTH105

    def half_write(self, sync):
        path = self.random.choice(sorted(self.files))
        content = path.read_bytes()
        lines = content.splitlines(keepends=True)
        path.write_bytes(b"".join(lines[: self.random.randrange(len(lines))]))
        sync()
        path.write_bytes(content)

    # What the user does

    def work(self, index):
        document = self.random.choice(sorted(index, key=lambda one: one.text))
        word, number = document.text.split()[0], next(self._numbers)
        if self.random.random() < 0.6:
            index.label({document.id: f"label{number}"})
            self.labels[word] = f"label{number}"
        else:
            index.update([{"id": document.id, "rank": number}])
            self.updates[word] = number

    def prune(self):
        for path, *_, content in [*self.files.items(), *self.away]:
            if isinstance(content, Table):
                self._pruned |= {(path, id): row for id, row in content.stale.items()}
                content.stale.clear()

    def _word(self):
        return f"w{next(self._numbers)}"

    def _ids(self, path):
        start = 10 * path.is_relative_to(self.folders[1])
        return [str(start + n) for n in range(1, 6)]

    def _some(self, suffix):
        paths = [p for p in sorted(self.files) if p.suffix == suffix and p.stem != "anchor"]
        return self.random.choice(paths) if paths else None

    def _free(self, suffix, beside=None):
        """A new file at the path of one that is away would be that file, edited."""
        folders = [f for f in self.folders if beside is None or beside.is_relative_to(f)]
        path = self.random.choice(folders) / (self.random.choice(NAMES) + suffix)
        return None if path in self.files or any(path == one for one, *_ in self.away) else path

    def _move(self, path, target):
        target.parent.mkdir(parents=True, exist_ok=True)
        path.rename(target)
        return self._renamed(path, target)

    def _renamed(self, path, target):
        self.files[target] = self.files.pop(path)
        self._pruned = {(target if p == path else p, id): r for (p, id), r in self._pruned.items()}
        return True

    def _write(self, path, content):
        self.files[path] = content
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Table):
            rows = [(id, _text(*row)) for id, row in content.rows.items()]
            csv.writer(text := io.StringIO()).writerows([("id", "text"), *rows])
        path.write_text(text.getvalue() if isinstance(content, Table) else _text(*content))
        return True


def _text(word, version):
    return f"{word} in its version {version}"
