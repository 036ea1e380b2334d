"""Clusters recover planted topics, and cope with collections that have none."""

import csv
import io

import pytest

from gistdex.errors import UsageError
from tests import planted


def topics_of(cluster, index):
    return {index.get(id).fields["topic"] for id in cluster.ids}


@pytest.mark.parametrize("sample", [20_000, 60])
def test_each_cluster_is_one_topic_and_is_named_by_its_words(learned, sample, monkeypatch):
    monkeypatch.setattr("gistdex.tasks.clusters._SAMPLE", sample)
    clusters = learned.clusters(len(planted.TOPICS))
    found = [topic for cluster in clusters for topic in topics_of(cluster, learned)]
    assert sorted(found) == sorted(planted.TOPICS)
    for cluster, topic in zip(clusters, found, strict=True):
        assert set(cluster.name.split(", ")) < set(planted.TOPICS[topic].split())
    assert sum(cluster.size for cluster in clusters) == len(learned)


def test_the_frame_has_a_row_for_each_document(learned):
    pytest.importorskip("pandas")
    learned.add([{"id": "blank", "text": "the"}])
    clusters = learned.clusters(4)
    frame = clusters.to_frame().set_index("id")
    assert sorted(frame.index) == sorted(document.id for document in learned)
    assert frame.loc["blank"].tolist() == [4, "no shared words", "the"]
    assert frame["cluster"].value_counts().tolist() == [cluster.size for cluster in clusters]


def test_duplicates_have_a_frame_too(learned):
    pytest.importorskip("pandas")
    assert learned.duplicates().to_frame().shape == (0, 3)
    learned.add([planted.records()[0] | {"id": "copy"}])
    rows = learned.duplicates().to_frame().values.tolist()
    assert rows == [["copy", 0, 1.0], ["d0", 0, 1.0]]


@pytest.mark.parametrize("texts", [["one"], ["", "the"], ["the very same words"] * 30])
def test_a_collection_with_no_structure_is_one_cluster(empty, texts):
    with pytest.raises(UsageError, match="no documents"):
        empty.clusters()
    empty.add([{"id": i, "text": text} for i, text in enumerate(texts)], language="english")
    assert [cluster.size for cluster in empty.clusters()] == [len(texts)]
    for wrong in 0, 1.5, len(texts) + 1:
        with pytest.raises(UsageError, match=f"from 1 to {len(texts)}"):
            empty.clusters(wrong)


def test_the_command(gistdex, learned, learned_path):
    rows = csv.DictReader(io.StringIO(gistdex("clusters", learned_path, "-n", 4, "--csv").stdout))
    expected = [(id, name) for id, _, name, _ in learned.clusters(4).rows()]
    assert [(row["id"], row["name"]) for row in rows] == expected
