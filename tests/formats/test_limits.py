import gzip
import json
import zipfile

import pytest

from gistdex.errors import GistdexError, InputError
from gistdex.limits import DEEPEST_NESTING, FREE_EXPANSION, LONGEST_DOCUMENT, LONGEST_QUERY


@pytest.mark.parametrize("depth", [DEEPEST_NESTING + 2, 100_000])
@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_deep_nesting(depth, name, write, read):
    with pytest.raises(InputError, match=f"limit of {DEEPEST_NESTING} levels"):
        read(write(name, '{"id": 1, "text": "a", "f": ' + "[" * depth + "]" * depth + "}"))


TOO_DEEP = "[" * (DEEPEST_NESTING + 2) + "]" * (DEEPEST_NESTING + 2)


def test_deep_nesting_costs_only_its_own_row(write, read):
    lines = (
        f'{{"id": {n}, "text": "a", "f": {f}}}\n' for n, f in enumerate(["[1]", TOO_DEEP, "[2]"])
    )
    path = write("a.jsonl", "".join(lines))
    assert [one.id for one in read(path, skip_bad=True)] == ["0", "2"]
    with pytest.raises(InputError, match="line 2 is nested past"):
        read(path)


def test_a_cell_that_is_too_deep_for_a_list_is_text(write, read):
    cell = f"['a', {TOO_DEEP}]"
    documents = read(write("a.tsv", f"id\ttext\tf\n1\ta\t['b']\n2\ta\t{cell}\n"))
    assert documents[1].fields["f"] == cell


@pytest.mark.parametrize("key", ["id", "f"])
def test_deep_nesting_in_an_update(key, empty):
    empty.add([{"id": "1", "text": "a"}, {"id": "2", "text": "b"}])
    with pytest.raises(InputError, match="record 2 is nested past"):
        empty.update([{"id": "1", "f": [1]}, {"id": "2", key: json.loads(TOO_DEEP)}])


def test_a_record_that_holds_itself(empty):
    record = {"id": "1", "text": "a"}
    record["self"] = record
    with pytest.raises(InputError, match="record 1 is nested past"):
        empty.add([record])


def test_a_huge_document(write, read, empty):
    with pytest.raises(InputError, match=f"limit of {LONGEST_DOCUMENT:,} characters"):
        empty.add([{"id": "1", "text": "a" * (LONGEST_DOCUMENT + 1)}])
    with pytest.raises(InputError, match=f"a.txt.gz is over the limit of {LONGEST_DOCUMENT:,}"):
        read(write("a.txt.gz", gzip.compress(b"a" * 1_000_000) * 2_000))


def test_a_gzip_file_that_expands_without_end(write, read):
    with pytest.raises(InputError, match="expands past the limit of 250 times"):
        read(write("a.jsonl.gz", gzip.compress(b" " * 1_000_000 + b"\n") * 2_000))


@pytest.mark.parametrize(("name", "library"), [("a.docx", "docx"), ("a.xlsx", "openpyxl")])
def test_an_office_file_that_expands_without_end(name, library, tmp_path, read):
    pytest.importorskip(library)
    with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("part.xml", bytes(FREE_EXPANSION + 1))
    with pytest.raises(InputError, match="expands past the limit"):
        read(tmp_path / name)


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
@pytest.mark.parametrize("name", ["a.zip", "a.epub"])
def test_a_method_of_compression_that_has_no_bound(name, method, write, empty):
    pytest.importorskip("lxml")
    folder = write("in/fine.txt", "heron").parent
    with zipfile.ZipFile(folder / name, "w", method) as archive:
        archive.writestr("META-INF/container.xml" if name == "a.epub" else "a.txt", "otter")
    changes = empty.index(folder, learn=False)
    (problem,) = changes.problems
    assert changes.added == 1
    assert name in problem and "not compressed by the usual method" in problem


def test_a_huge_query(learned):
    with pytest.raises(GistdexError, match=f"{LONGEST_QUERY:,}"):
        learned.search("valve " * LONGEST_QUERY)
