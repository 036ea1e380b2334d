"""Labels, classifying, watches and the map give on shards what they give on a plain index."""

import numpy as np
import pytest

from tests import planted

FRESH = [record | {"id": f"n{i}"} for i, record in enumerate(planted.records(60, seed=5))]
LABELS = {record["id"]: record["topic"] for record in planted.records(24)}


def use_labels(index):
    """A session of labelling, and all that it showed."""
    index.label(LABELS)
    changes = index.set_labels({"d0": "other", "d30": "other", "d31": "other", "nowhere": "other"})
    index.delete("d31")
    undone = index.undo_labels(changes)
    renamed = index.rename_label("music", "sound")
    index.label({"d1": "high", "d2": "low"}, field="priority")
    hits = index.search("", 50, where="label = 'sound' or priority = 'high'")
    listed = sorted(index.labelled(), key=lambda document: document.id)
    return changes, undone, renamed, listed, index.labels(), sorted(hit.id for hit in hits)


def use_watches(index):
    """A session of watching, and all that it showed."""
    index.add_watch("leaks", "gasket leak", where="year > 2003")
    index.add_watch("sea", like=["d2", "d6"])
    index.add_watch("exact", '"butter sugar" OR violi*')
    filtered = list(index.filter(FRESH))
    index.add([*FRESH[:30], {"id": "d1", "text": "gasket leak", "year": 2020}])
    index.remove_watch("sea")
    index.add(FRESH[30:])
    index.restore_watch("sea")
    index.edit_watch("leaks", threshold=0.3)
    preview = index.preview_watch("mast keel")
    found = [
        *filtered,
        *sorted(index.watch_matches(), key=lambda m: (m.watch, m.id)),
        *preview.matches,
    ]
    counts = [(watch.name, watch.threshold, watch.would_match) for watch in index.watches()]
    return [(match.watch, match.id, round(match.score, 3)) for match in found], counts


def test_labels(plain, sharded):
    assert use_labels(sharded) == use_labels(plain)
    assert sharded.check() == []


def test_watches(plain, sharded):
    found, counts = use_watches(plain)
    assert use_watches(sharded) == (found, counts)
    assert {watch for watch, _, _ in found} == {"leaks", "sea", "exact", "preview"}


def test_classify_suggest_and_map(plain, sharded, monkeypatch):
    monkeypatch.setattr("gistdex.tasks.map.layout.LANDMARKS", 100)
    for index in plain, sharded:
        index.label(LABELS)
    for one, other in zip(plain.classify(), sharded.classify(), strict=True):
        assert (one.id, one.labels) == (other.id, other.labels)
        assert one.scores == pytest.approx(other.scores, abs=1e-3)
    assert [p.id for p in sharded.suggest(5)] == [p.id for p in plain.suggest(5)]
    one, other = plain.map(), sharded.map()
    assert (one.ids, one.titles, one.words) == (other.ids, other.titles, other.words)
    assert np.array_equal(one.label, other.label)
