import shutil

import pytest

from gistdex import Index


def largest(folder, pattern):
    return max(folder.glob(pattern), key=lambda path: path.stat().st_size)


def scramble(path):
    content = bytearray(path.read_bytes())
    middle = slice(len(content) // 4, len(content) // 2)
    content[middle] = bytes(byte ^ 0x55 for byte in content[middle])
    path.write_bytes(content)


DAMAGE = {
    "no keyword index": lambda folder: shutil.rmtree(largest(folder, "keywords-*")),
    "empty keyword manifest": lambda folder: largest(folder, "keywords-*/meta.json").write_text(""),
    "scrambled postings": lambda folder: scramble(largest(folder, "keywords-*/*.idx")),
    "scrambled terms": lambda folder: scramble(largest(folder, "keywords-*/*.term")),
    "missing positions": lambda folder: largest(folder, "keywords-*/*.pos").unlink(),
    "no model": lambda folder: shutil.rmtree(largest(folder, "model-*")),
    "empty word table": lambda folder: largest(folder, "model-*/*.npy").write_bytes(b""),
    "scrambled word table": lambda folder: scramble(largest(folder, "model-*/*.npy")),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_check_finds_damage_and_repair_restores_the_same_results(damage, learned_path):
    with Index.open(learned_path) as index:
        before = [hit.id for hit in index.search("valve leak")]
    DAMAGE[damage](learned_path)
    with Index.open(learned_path) as index:
        assert index.check() != []
        assert index.check(repair=True) == []
        assert [hit.id for hit in index.search("valve leak")] == before


def test_the_command_names_the_remedy_for_a_damaged_index(gistdex, learned_path):
    DAMAGE["no keyword index"](learned_path)
    assert "check --repair" in gistdex("search", learned_path, "valve", status=1).stderr
    gistdex("check", learned_path, status=1)
