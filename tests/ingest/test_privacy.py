"""Nothing private goes in, and what is deleted is gone."""

import base64
import gzip
import json
import random
import re
import stat
import textwrap
import zipfile

import pytest

from gistdex import Index
from gistdex._util.progress import silent
from gistdex.errors import UsageError
from gistdex.web.uploads.schemas import Choice, Item
from gistdex.web.uploads.storing import store
from tests import planted

MATERIAL = base64.b64encode(random.Random(0).randbytes(200)).decode()
LINES = textwrap.wrap(MATERIAL, 64)
AGE = base64.b32encode(random.Random(1).randbytes(35)).decode()
TOKEN = base64.b32encode(random.Random(2).randbytes(25)).decode()


def armoured(kind, lines=LINES):
    return "\n".join([f"-----BEGIN {kind}-----", *lines, f"-----END {kind}-----\n"])


KEY, CERTIFICATE = armoured("PRIVATE KEY"), armoured("CERTIFICATE", ["QUJD" * 16] * 90)
ENCODED = base64.b64encode(KEY.encode()).decode()
SECRET_FILES = {
    "server.pem": CERTIFICATE + KEY,
    "ec.txt": armoured("EC PARAMETERS", ["BggqhkjOPQMBBw=="]) + armoured("EC PRIVATE KEY"),
    "exported": "Bag Attributes\n    localKeyID: 01\n" + KEY,
    "account.json": json.dumps({"type": "service_account", "private_key": KEY}),
    "keys.txt": f"# created: 2024-01-01\n# public key: age1abc\nAGE-SECRET-KEY-1{AGE}\n",
    "signing.yaml": f"keys:\n- kty: EC\n  d: {LINES[0][:20].replace('/', '_').replace('+', '-')}\n",
    "signing.jwk": json.dumps({"kty": "EC", "d": LINES[0]}),
    "deploy": armoured("OPENSSH PRIVATE KEY"),
    "putty.txt": "PuTTY-User-Key-File-3: ssh-rsa\nPrivate-Lines: 5\n" + "\n".join(LINES),
    **dict.fromkeys(
        ["prod.env", ".env", ".env.local", "secrets.yaml", ".aws/config", "main.tfstate", ".netrc"],
        f"PASSWORD={LINES[0]}",
    ),
    **dict.fromkeys(
        ["prod.env.bak", "prod.env~", ".env~", ".env-local", ".env_prod", "secrets.prod.yaml"],
        f"PASSWORD={LINES[0]}",
    ),
    **dict.fromkeys(
        ["credentials (1).json", "db_credentials.json", "main.tfstate.1700000000.backup"],
        json.dumps({"login": LINES[0]}),
    ),
    **dict.fromkeys(["prod.env.gz", "credentials.json.gz"], gzip.compress(LINES[0].encode())),
    "user_credentials.csv": f"User name,Password,text\nkim,{LINES[0]},x",
    "app-secrets.json": json.dumps([{"text": "x", "api_key": LINES[0]}]),
}
QUOTING_FILES = {
    "guide.md": f"# Keys\nBefore.\n\n```\n{KEY}```\n\nAfter, an otter.",
    "guide.html": f"<p>Before.<pre>{KEY}</pre><p>After, an otter.",
    "cut.txt": "Before.\n" + KEY[:160] + "\nAfter, an otter.",
    "quoted.txt": "Before.\n" + textwrap.indent(KEY, "> ") + "After, an otter.",
    "code.py": f"KEY = {KEY!r}\nTOKEN = 'ghp_{TOKEN}'  # an otter",
    "Joined.java": " +\n".join(json.dumps(line + "\n") for line in KEY.splitlines()) + "; // otter",
    "config.yaml": "key: |\n" + textwrap.indent(KEY, "  ") + "name: otter",
    "old.txt": "An otter.\n" + armoured("RSA PRIVATE KEY", ["Proc-Type: 4,ENCRYPTED", "", *LINES]),
    "rows.jsonl": json.dumps({"id": "row", "text": f"otter {KEY}", "more": [KEY]}),
    "lines.jsonl": json.dumps({"id": "lines", "text": "otter", "key": KEY.splitlines()}),
    "ids.csv": f"id,text\nghp_{TOKEN},otter\n",
    "heading.md": f"# An otter\n\nx\n\n## ghp_{TOKEN}\n\ny",
    "tokens.txt": f"otter sk_live_{TOKEN} a\\nsk-ant-{TOKEN} KEY%3Dghp_{TOKEN}",
    "aws.sh": f"export AWS_SECRET_ACCESS_KEY='{TOKEN}' # otter",
    "aws.log": f'otter {{"SecretAccessKey": "{TOKEN}"}} aws_secret_access_key = {TOKEN}',
    "wrapped.txt": "An otter.\n" + re.sub(r"(.{60})", r"\1\n", KEY),
    "tls.yaml": f"name: otter\ntls.key: {ENCODED}",
    **{
        name: "An otter.\n" + "".join(map(form.format, KEY.splitlines()))
        for name, form in {
            "ci.log": "2024-03-01T10:00:00Z [build] {}\n",
            "removed.diff": "-{}\n",
            "joined.php": '"{}\\n" .\n',
            "appended.cs": 'text.AppendLine("{}");\n',
            "comment.sql": "-- {}\n",
            "echo.sh": 'echo "{}" >> key\n',
            "entities.xml": "{}&#xA;",
        }.items()
    },
}


def all_bytes(folder):
    return b"\n".join(path.read_bytes() for path in folder.rglob("*") if path.is_file()).lower()


def test_no_key_material_is_stored(empty, write, tmp_path):
    for name, content in (SECRET_FILES | QUOTING_FILES).items():
        write(f"f/{name}", content)
    with zipfile.ZipFile(tmp_path / "f/a.zip", "w") as archive:
        for name, content in SECRET_FILES.items():
            archive.writestr(name, content)
    write("f/.env.example", "PASSWORD=")
    changes = empty.index(tmp_path / "f", hidden=True, learn=False)
    stored = json.dumps([document.to_dict() for document in empty])
    assert [
        line for line in (*LINES, AGE, TOKEN, TOKEN.lower(), ENCODED[60:]) if line[:12] in stored
    ] == []
    assert len(empty.matching("otter")) == len(QUOTING_FILES) == len(empty) - 1
    assert len(changes.passed_over) == 2 * len(SECRET_FILES) and not changes.problems
    assert empty.get("f/guide.md").text.count("\n") == QUOTING_FILES["guide.md"].count("\n")


def test_prose_about_keys_is_left_as_it_is(empty, write):
    text = (
        "It starts -----BEGIN PRIVATE KEY----- and it ends with -----END PRIVATE KEY-----. "
        + "x" * 30
    )
    empty.index(write("f/a.md", text).parent, learn=False)
    assert empty.get("f/a.md").text == text


def test_ordinary_files_that_resemble_secrets_are_read(empty, write, tmp_path):
    tickets = [{"id": "t1", "text": "fine"}, {"id": "t2", "text": "oops", "private_key": KEY}]
    words = "ask-ant-colony-optimisation-for-the-travelling-salesman task_live_" + "migration" * 3
    files = {
        "tickets.json": json.dumps({"results": tickets}),
        "advisory.txt": "-----BEGIN PGP SIGNED MESSAGE-----\n\nA bug shows the PRIVATE KEY.",
        "note.txt": "# created: 2024-01-02\nNever share a PRIVATE KEY.",
        "trade-secrets.csv": "id,text\nc1,a secret recipe",
        "staff_credentials.json": json.dumps([{"id": "s1", "text": "passed the exam"}]),
        "words.txt": words,
    }
    for name, content in files.items():
        write(f"f/{name}", content)
    assert empty.index(tmp_path / "f", learn=False).passed_over == []
    assert (len(empty), empty.get("f/words.txt").text) == (7, words)
    assert LINES[0] not in empty.get("t2").fields["private_key"]


def test_rows_whose_ids_are_tokens_stay_apart(empty, write):
    path = write("a.csv", f"id,text\nghp_{TOKEN}a,one\nghp_{TOKEN}b,two\n")
    assert empty.index(path, learn=False).added == 2


def test_naming_a_file_of_secrets_does_not_index_it(empty, write, caplog):
    paths = [write(name, SECRET_FILES[name]) for name in ("prod.env", "signing.jwk")]
    changes = empty.index(*paths, write("a.txt", "otter"), learn=False)
    assert ([d.text for d in empty], len(changes.passed_over)) == (["otter"], 2)
    assert "prod.env is a file of secrets" in caplog.text


def test_the_page_does_not_store_a_file_of_secrets(empty, write, tmp_path):
    for name in "prod.env", "credentials.json":
        write(name, '{"password": "hunter2"}')
        item = store(empty, tmp_path, Item(name=name, source=name, choice=Choice()), silent)
        assert (item.state, len(empty)) == ("failed", 0)
        assert "a file of secrets" in item.model_dump_json()


def test_an_index_within_a_folder_is_passed_over_and_another_database_is_not_one(notes, write):
    write("notes/store.sqlite", b"SQLite format 3\0")
    with Index.create(notes / "i.gdx") as index:
        index.backup(notes / "copy.gdx")
        changes = index.index(notes, learn=False)
    assert changes.added == 10
    assert [reason for _, reason in changes.passed_over].count("an index") == 2


def test_a_file_that_has_become_a_key_leaves(empty, notes):
    empty.index(notes, learn=False)
    (notes / "1.txt").write_text(KEY)
    assert empty.index(learn=False).set_aside == 1


def test_links_out_of_the_folder_are_passed_over_and_listed(empty, write, tmp_path):
    folder, outside = write("f/a.txt", "inside").parent, write("out/b.txt", "outside")
    write("f/.env", "A=b")
    write("f/.private/c.txt", "hidden")
    links = {
        "dir": outside.parent, "file.txt": outside, "env.txt": ".env", "c.txt": ".private/c.txt",
        "same.txt": "a.txt", "loop": ".",
    }  # fmt: skip
    for name, target in links.items():
        (folder / name).symlink_to(target)
    listed = {
        name.rstrip("/").rpartition("/")[2]
        for name, _ in empty.index(folder, learn=False).passed_over
    }
    assert sorted(d.id for d in empty) == ["f/a.txt", "f/same.txt"]
    assert listed >= links.keys() - {"same.txt"}
    assert empty.index(folder, follow_links=True, learn=False).added == 3
    assert "f/dir/b.txt" in empty and "f/env.txt" not in empty


def test_hidden_reads_hidden_files_as_well_as_the_rest(empty, write):
    for name in "a.md", ".github/ci.yml", ".git/config":
        folder = write(f"f/{name}", "text").parents[name.count("/")]
    empty.index(folder, hidden=True, learn=False)
    assert sorted(document.id for document in empty) == ["f/.github/ci.yml", "f/a.md"]


@pytest.mark.parametrize(
    ("private", "mode", "expected"),
    [("", 0o700, 0o700), ("1.txt", 0o640, 0o750), ("", 0o755, 0o755)],
)
def test_an_index_and_its_backup_are_as_private_as_the_source(
    notes, tmp_path, private, mode, expected
):
    (notes / private).chmod(mode)
    (path := tmp_path / "i.gdx").mkdir(mode=0o755)
    with Index.create(path) as index:
        index.index(notes, learn=False)
        index.backup(copy := tmp_path / "copy.gdx")
    assert stat.S_IMODE(path.stat().st_mode) == stat.S_IMODE(copy.stat().st_mode) == expected


@pytest.mark.parametrize("private", ["home", "home/docs/later"])
def test_a_private_folder_above_or_added_later_closes_the_index_once(write, tmp_path, private):
    docs = write("home/docs/a.txt", "open").parent
    (path := tmp_path / "i.gdx").mkdir(mode=0o755)
    with Index.create(path) as index:
        index.index(docs, learn=False)
        write("home/docs/later/b.txt", "salary")
        (tmp_path / private).chmod(0o700)
        for expected in 0o700, 0o755:
            index.index(learn=False)
            assert stat.S_IMODE(path.stat().st_mode) == expected
            path.chmod(0o755)


TRACES = b"zygomorph", b"quokka", b"dossier", b"xylograph"


@pytest.mark.parametrize("way", ["id", "where", "source"])
def test_what_is_deleted_is_gone(index, write, tmp_path, way):
    index.add(planted.records(), language="english")
    index.add_watch("leaks", "valve leak", threshold=0.01)
    index.add_watch("old", "valve", threshold=0.01)
    for number in range(3):
        folder = write(f"dossier/quokka{number}.txt", "zygomorph valve leak gasket " * 9).parent
    index.index(folder, learn=False)
    ids = [f"dossier/quokka{number}.txt" for number in range(3)]
    index.learn(settings={"steps": 10})
    index.label({ids[0]: "xylograph"})
    index.add_watch("like", like=[ids[0]])
    index.remove_watch("old")
    if not index.info().get("shards"):
        index.record_click("zygomorph", ids[0], 1)
    index.map(with_words=True)
    (folder / "quokka2.txt").unlink()
    index.index(learn=False)
    assert all(trace in all_bytes(tmp_path / "index.gdx") for trace in TRACES)

    if way == "where":
        index.delete(where="folder = 'dossier'")
    if way == "id":
        index.delete(ids)
    index.delete(source=folder)
    index.backup(tmp_path / "out/copy.gdx")
    index.map(with_words=True).save(tmp_path / "out/map.html")
    assert [trace for trace in TRACES if trace in all_bytes(tmp_path / "out")] == []
    index.compact()
    assert [trace for trace in TRACES if trace in all_bytes(tmp_path / "index.gdx")] == []
    with Index.open(tmp_path / "out/copy.gdx") as copy:
        for one in index, copy:
            assert one.check() == [] and len(one.watches()) == 2
            assert one.search("cello", mode="semantic")[0].fields["topic"] == "music"


def test_a_deleted_files_name_is_gone_while_its_folder_stays(index, sync, notes, tmp_path):
    (notes / "quokka.txt").write_text("zygomorph")
    sync(notes)
    (notes / "quokka.txt").unlink()
    index.delete("notes/quokka.txt")
    index.compact()
    assert [trace for trace in TRACES if trace in all_bytes(tmp_path / "index.gdx")] == []


def test_a_filter_reaches_what_was_set_aside(index, sync, notes, write, tmp_path):
    table = write("notes/t.csv", "id,text,owner\n1,zygomorph,kim\n2,plain,lee\n")
    sync(notes)
    index.update([{"id": "1", "note": "xylograph"}, {"id": "2", "note": "kept"}])
    away = table.rename(tmp_path / "away")
    sync()
    assert index.sources()[0].set_aside == ("1", "2")
    index.delete(where="owner = 'kim'")
    index.backup(tmp_path / "out/copy.gdx")
    assert [trace for trace in TRACES if trace in all_bytes(tmp_path / "out")] == []
    sync(prune=True)
    assert index.sources()[0].set_aside == ("2",)
    away.rename(table)
    sync()
    assert index.matching(where="note = 'kept'") == ["2"]


@pytest.mark.parametrize("way", ["prune", "exclude", "delete its copy"])
def test_the_text_of_a_file_that_has_left_is_erased(index, sync, notes, write, tmp_path, way):
    path = write("notes/a.txt", "zygomorph")
    sync(notes)
    index.label({"notes/a.txt": "kept"})
    if way == "delete its copy":
        sync(write("notes/b.txt", "zygomorph").parent)
    if way != "exclude":
        path.unlink()
        sync()
    sync(notes, prune=way == "prune", exclude="a.txt")
    index.delete("notes/b.txt")
    index.backup(tmp_path / "out/copy.gdx")
    assert b"zygomorph" not in all_bytes(tmp_path / "out")


def test_a_model_that_has_lost_its_words_is_learned_again(learned):
    records = list(learned)
    learned.delete(document.id for document in records)
    learned.compact()
    learned.add(records, learn=True)
    assert learned.search("cello", mode="semantic")[0].fields["topic"] == "music"


def test_a_saved_map_holds_only_what_it_shows(learned, tmp_path):
    words = [f"quokka{letter}" for letter in "abcdfghjklmnopqrtuvw"]
    learned.add(
        [{"id": "x", "text": " ".join([planted.records()[0]["text"], *words]), "title": "X"}]
    )
    for with_words in False, True:
        (drawn := learned.map(with_words=with_words)).save(page := tmp_path / "map.html")
        shown = drawn.words[drawn.ids.index("x")].split()
        held = {word for word in words if word in page.read_text()}
        assert held == (set(words) if with_words else set(words) & set(shown)) and len(shown) <= 10


@pytest.mark.parametrize(
    "options",
    [
        {"where": "team = 'a' and salery > 1"},
        {"where": "(salery > 1 or zzz = 1) and team = 'a'"},
        {"where": "(team = 'a' and not zzz = 1)"},
        {"where": "team = 'a'", "sort": "salery"},
        {"where": "team = 'a'", "collapse": "zzz"},
        {"where": "team = 'a'", "facets": ["salery"]},
        {"where": "team = 'a'", "boost": {"salery": 1}},
    ],
)
def test_only_the_fields_of_visible_documents_are_suggested(index, options):
    index.add([{"text": "x", "team": "a", "price": 1}, {"text": "x", "team": "b", "salary": 5}])
    with pytest.raises(UsageError, match=r"is called .* price") as raised:
        index.search("x", mode="keyword", **options)
    assert "salary" not in str(raised.value)
    with pytest.raises(UsageError, match="did you mean 'salary'"):
        index.search("x", mode="keyword", where="team = 'b' and salery > 1")


def test_a_filter_erases_two_documents_that_were_set_aside_under_one_id(index, sync, write):
    for name in "one", "two":
        write(f"{name}/notes/stays{name}.txt", "an anchor")
        sync((path := write(f"{name}/notes/a.txt", f"an otter in {name}")).parent)
        path.unlink()
        sync(path.parent)
    index.delete(where="id = 'notes/a.txt'")
    assert sync(prune=True).pruned == 0
