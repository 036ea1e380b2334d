"""Ranking a repository's files by their structure, their copies, and a hit's places."""

import pickle

import pytest

from gistdex import Index
from gistdex.errors import UsageError

RETRY = """
def retry_request(request, attempts):
    \"\"\"Send the request again, and wait longer after each timeout.\"\"\"
    for attempt in range(attempts):
        sleep(2**attempt)
        request.send()
"""
FILES = {
    "pyproject.toml": "[project]\nname = 'pumps'\n",
    "src/network.py": f"import time\n\n{RETRY}\n\ndef close_socket(socket):\n    socket.close()\n",
    "src/client.py": "def fetch(request):\n" + "    retry_request(request, 3)\n" * 12,
    "src/valve.py": "def turn(wheel):\n    return wheel.rotate(90)\n",
    "src/tank.py": "def drain(tank):\n    # The valve lets the water out.\n    tank.empty()\n",
    "src/gauge.h": "struct gauge {\n  int upper_bound;\n};\nint read_gauge(struct gauge *g);\n",
    "src/limit.c": "void clamp() {\n" + "  check(upper_bound);\n" * 8 + "}",
    "src/gauge.c": "int read_gauge() {\n  return 0;\n}",
    "tests/test_network.py": "def test_timeout():\n    # Send the request again after a timeout.\n"
    "    retry_request(request, 2)\n    assert request.timeout\n",
    "docs/network.md": "# Timeouts\n\nAfter a timeout, `retry_request` sends the request again.\n",
    "CHANGELOG.md": "# Changes\n\nA request is sent again after a timeout.\n",
    "dist/bundle.py": f"def pad(text):\n    return text\n\n{RETRY}\n\ndef trim(text):\n    pass\n",
    "src/north/siphon.py": "def lift(water):\n    return water.over(barrier)\n",
    "src/south/old_siphon.py": "def lift(water):\n    return water.over(barrier)\n",
    "src/west/siphon.py": "def lift(water):\n    return water.under(barrier)\n",
    "src/boiler.py": "".join(
        f"def step_{n}(state):\n    return state.advance({n})\n\n\n" for n in range(60)
    )
    + "def vent(steam):\n    # The pressure escapes.\n    steam.release()\n\n\n"
    + "def release_pressure(steam):\n    steam.escape()\n",
}


def written(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.fixture(scope="module", params=[None, 3], ids=["plain", "sharded"])
def index(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("structure")
    with Index.create(folder / "index", shards=request.param) as index:
        index.index(written(folder / "pumps", FILES), learn=False)
        yield index


def found(index, query, **options):
    return [hit.id.removeprefix("pumps/") for hit in index.search(query, mode="keyword", **options)]


UNBOOSTED = {
    "boost": dict.fromkeys(["name", "folder", "defined", "exact", "place", "size", "role"], 0)
}


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("retry_request", "src/network.py"),
        ("upper_bound", "src/gauge.h"),
        ("send the request again after a timeout", "src/network.py"),
    ],
)
def test_source_and_definitions_come_first_only_by_their_boosts(index, query, first):
    assert found(index, query)[0] == first
    assert found(index, query, **UNBOOSTED)[0] != first


def test_a_definition_comes_before_its_prototype_and_a_name_before_a_mention(index):
    assert found(index, "read_gauge") == ["src/gauge.c", "src/gauge.h"]
    assert found(index, "valve") == ["src/valve.py", "src/tank.py"]


@pytest.mark.parametrize(
    ("word", "first"),
    [("test", "tests/test_network.py"), ("docs", "docs/network.md"), ("changelog", "CHANGELOG.md")],
)
def test_a_query_can_ask_for_a_role(index, word, first):
    assert found(index, f"{word} send the request again after a timeout")[0] == first


def test_a_definition_is_found_among_more_uses_than_there_are_candidates(tmp_path):
    uses = {f"src/use_{n}.py": f"def run_{n}():\n" + "    prime_pump()\n" * 5 for n in range(300)}
    definition = {"src/core.py": "def prime_pump():\n" + "    other.work(hard)\n" * 100}
    with Index.create(tmp_path / "index") as index:
        index.index(written(tmp_path / "pumps", uses | definition | {"setup.py": ""}), learn=False)
        assert found(index, "prime_pump")[0] == "src/core.py"


def test_copies_fold_into_one_hit_that_names_them(index):
    hits = index.search("water barrier", mode="keyword", where="id like '%siphon%'")
    assert sorted(sorted([hit.id, *hit.copies]) for hit in hits) == [
        ["pumps/src/north/siphon.py", "pumps/src/south/old_siphon.py"],
        ["pumps/src/west/siphon.py"],
    ]
    assert found(index, "south water barrier")[0] == "src/south/old_siphon.py"


def test_a_bundle_folds_into_the_source_that_it_repeats(index):
    hits = index.search("wait longer", mode="keyword")
    assert [(hit.id, hit.copies) for hit in hits] == [
        ("pumps/src/network.py", ("pumps/dist/bundle.py",))
    ]
    assert index.search("wait longer", mode="keyword", where="role = 'source'")[0].copies == ()
    assert found(index, "trim") == ["dist/bundle.py"]


def test_pages_of_a_ranking_with_copies_follow_each_other(index):
    whole = found(index, "water request timeout", k=50)
    pages = [found(index, "water request timeout", k=2, offset=n) for n in range(0, 20, 2)]
    assert [id for page in pages for id in page] == whole
    assert len(set(whole)) == len(whole) > 5


def test_a_hit_gives_its_best_places_even_in_a_long_file(index):
    [hit] = index.search("steam pressure release", mode="keyword")
    hit = pickle.loads(pickle.dumps(hit))
    assert [place.heading for place in hit.places] == [("release_pressure",), ("vent",)]
    assert hit.passage == hit.places[0]
    second = hit.at(hit.places[1])
    assert second.citation == "pumps/src/boiler.py:241"
    assert "escapes" in second.snippet
    assert index.search("step_57", mode="keyword")[0].passage.heading == ("step_57",)


def test_a_folder_of_notes_is_ranked_as_its_rows_are(tmp_path):
    notes = {name.replace("src/", "").rpartition(".")[0] + ".txt": t for name, t in FILES.items()}
    notes = {f"notes/{name}": text for name, text in notes.items()}
    with Index.create(tmp_path / "files") as files, Index.create(tmp_path / "rows") as rows:
        files.index(written(tmp_path / "pumps", notes), learn=False)
        rows.add([{"id": d.id, "title": d.title, "text": d.text} for d in files], learn=False)
        for query in "water barrier", "retry_request":
            assert found(files, query) == found(rows, query)
        with pytest.raises(UsageError, match="defined"):
            files.search("water", mode="keyword", boost={"defined": 1})


def test_a_note_beside_a_repository_is_not_buried_by_its_files(tmp_path):
    with Index.create(tmp_path / "index") as index:
        index.index(written(tmp_path / "pumps", FILES), learn=False)
        index.add([{"id": "note", "text": "Why the request is sent again"}], learn=False)
        assert found(index, "why is a request sent again")[0] == "note"


def test_a_query_of_function_words_alone_is_answered(index):
    assert "src/tank.py" in found(index, "the")


def test_a_field_keeps_its_name_as_a_boost_beside_a_repository(tmp_path):
    with Index.create() as both:
        both.index(written(tmp_path, FILES), learn=False)
        both.add([
            {"id": "long", "text": "otter " * 40, "size": 1},
            {"id": "short", "text": "otter heron reed", "size": 9},
        ])  # fmt: skip
        assert found(both, "otter") == ["long", "short"]
        assert found(both, "otter", boost={"size": 1}) == ["short", "long"]


def test_similar_refuses_a_boost_that_needs_a_query(index):
    assert index.similar("pumps/src/network.py", mode="keyword", boost={"clicks": 1})
    with pytest.raises(UsageError, match=r"a boost by name .* use search"):
        index.similar("pumps/src/network.py", mode="keyword", boost={"name": 1})
