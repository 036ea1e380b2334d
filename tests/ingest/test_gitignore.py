"""The files that git ignores are the files left out, whether or not git can be asked."""

import os
import random
import shutil
import subprocess

import pytest

from gistdex.ingest import gitignore
from gistdex.ingest.folders import FileChoice, Folder

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

FOLDERS = ["", "", "docs/", "build/", "docs/build/", "build/docs/", "a b/", "docs/x/y/"]
NAMES = ["a.txt", "b.txt", "a.log", "x1", "#c", "!d", "[e]", "é.txt", "y ", "A.TXT"]
PARTS = [
    "*", "**", "docs", "build", "x", "y", "*.txt", "*.log", "a.*", "?.txt", "[ab].txt", "[!a].txt",
    "[a-c].*", "x[[:digit:]]", r"\#c", r"\!d", r"\[e]", "a b", r"y\ ", "y ", "[",
    "é*", "b.txt",
]  # fmt: skip


def git(folder, *arguments):
    command = ["git", "-C", folder, "-c", "user.name=t", "-c", "user.email=t@example.org"]
    return subprocess.run([*command, *arguments], check=True, capture_output=True).stdout


def unignored(folder):
    listed = git(folder, "ls-files", "-zco", "--exclude-standard").decode().split("\0")
    return {path for path in listed if path and not path.endswith(".gitignore")}


def chosen(folder):
    return set(Folder(str(folder), FileChoice()).listing().files)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (tmp_path / "config/git").mkdir(parents=True)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("HOME", str(tmp_path))


def rules(rng):
    def rule():
        body = "/".join(rng.choices(PARTS, k=rng.choice([1, 1, 1, 2, 3])))
        return (
            rng.choice(["", "", "!"]) + rng.choice(["", "", "/"]) + body + rng.choice(["", "", "/"])
        )

    return "".join(rule() + rng.choice(["\n", "\r\n"]) for _ in range(rng.randint(1, 4)))


def test_on_random_trees_and_rules(tmp_path, write, monkeypatch):
    git(tmp_path, "init", "-q", root := tmp_path / "repo")
    for seed in range(int(os.environ.get("GISTDEX_SEEDS", "3")) * 50):
        rng = random.Random(seed)
        for path in root.iterdir():
            if path.name != ".git":
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        for _ in range(25):
            write(f"repo/{rng.choice(FOLDERS)}{rng.choice(NAMES)}", "x")
        for folder in "", *rng.sample(FOLDERS, 2):
            write(f"repo/{folder}.gitignore", rules(rng))
        for outer in "repo/.git/info/exclude", "config/git/ignore":
            write(outer, rules(rng) * (rng.random() < 0.3))
        expected = unignored(root)
        below = {path.removeprefix("docs/") for path in expected if path.startswith("docs/")}
        assert chosen(root) == expected, seed
        assert not below or chosen(root / "docs") == below, seed
        with monkeypatch.context() as patch:
            patch.setattr(gitignore, "_GIT", ["no such program"])
            assert chosen(root) == expected, seed
            assert not below or chosen(root / "docs") == below, seed


def test_tracked_files_settings_worktrees_and_inner_repositories(tmp_path, write):
    git(tmp_path, "init", "-q", root := tmp_path / "repo")
    git(root, "config", "core.excludesFile", write("mine", "*.bak"))
    write("repo/.git/info/exclude", "local.txt")
    write("repo/.gitignore", "*.log\nbuild/")
    for name in "kept.log", "build/kept.txt", "a.txt":
        git(root, "add", "-f", write(f"repo/{name}", "x"))
    git(root, "add", ".gitignore")
    git(root, "commit", "-qm", "x")
    git(root, "worktree", "add", "-q", tree := tmp_path / "tree")
    for folder in root, tree:
        for name in "run.log", "build/out.txt", "a.bak", "local.txt":
            (folder / name).write_text("x")
        assert chosen(folder) == unignored(folder) == {"kept.log", "build/kept.txt", "a.txt"}
    git(root, "init", "-q", inner := root / "inner")
    for name, text in {".gitignore": "b.txt", "b.txt": "x", "c.log": "x"}.items():
        (inner / name).write_text(text)
    assert {path for path in chosen(root) if "inner" in path} == {"inner/c.log"}
    assert chosen(root / "build") == {"kept.txt", "out.txt"}


@pytest.mark.parametrize(
    ("rules", "tracked", "expected"),
    [
        ("*\n!*.txt", True, {"a.txt"}),
        ("docs/\n*.log", False, {"a.txt"}),
        ("*", False, {"a.txt", "b.log"}),
    ],
)
def test_naming_an_ignored_folder_leaves_the_rules_for_its_files(
    tmp_path, write, rules, tracked, expected
):
    git(tmp_path, "init", "-q", root := tmp_path / "repo")
    for name, text in {".gitignore": rules, "docs/a.txt": "x", "docs/b.log": "x"}.items():
        write(f"repo/{name}", text)
    if tracked:
        git(root, "add", "-f", "docs/a.txt")
    assert chosen(root / "docs") == expected


def test_reading_a_repository_runs_none_of_its_programs(tmp_path, write):
    git(tmp_path, "init", "-q", root := tmp_path / "repo")
    git(root, "add", write("repo/a.txt", "x"))
    (hook := write("hook", f"#!/bin/sh\ntouch {tmp_path}/ran")).chmod(0o755)
    git(root, "config", "core.fsmonitor", hook)
    assert chosen(root) == {"a.txt"} and not (tmp_path / "ran").exists()
    unignored(root)
    assert (tmp_path / "ran").exists()
