"""`classify` and `suggest` on an index."""

import csv
from collections import ChainMap

import numpy as np
import pytest

from gistdex import Index
from gistdex.errors import GistdexError, UsageError
from gistdex.tasks.classify import save_predictions
from tests import planted


def stages_of(call):
    stages = set()
    call(progress=lambda stage, *_: stages.add(stage))
    return stages


def test_two_labels_a_class_sort_the_rest(index, topic_of):
    result = index.classify()
    assert {p.id for p in result} == {f"d{i}" for i in range(8, 240)}
    assert all(p.labels == (topic_of[p.id],) for p in result)
    assert result.predicted == dict.fromkeys(planted.TOPICS, 58)
    assert result.estimate is None


def test_scores_are_keyed_by_label_whatever_order_labels_came_in(index):
    names = {"d0": "zebra", "d1": "ant", "d2": "moth"}
    index.label({f"d{i}": None for i in range(8)} | names)
    result = index.classify(["gasket flange leak", "butter dough oven", "mast keel jib"])
    assert [p.labels for p in result] == [("zebra",), ("ant",), ("moth",)]
    for prediction in result:
        assert max(prediction.scores, key=prediction.scores.get) == prediction.labels[0]
        assert sum(prediction.scores.values()) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("text", ["", "the of and", "zzqx vbnm", "qwe rty uio valve pas dfg"])
def test_gibberish_gets_no_label(index, text):
    result = index.classify([text])
    assert (result[0].labels, result.abstentions) == ((), 1)
    assert set(result[0].scores.values()) == {0.25}


def test_a_frame_has_a_row_for_each_document(index):
    result = index.classify(["violin cello chord", "zzqx"])
    frame = result.to_frame()
    assert frame["labels"].tolist() == [["music"], []]
    assert frame.loc[0, "probability"] == frame.loc[0, "scores.music"] == result[0].scores["music"]
    assert frame["label"].isna().tolist() == [False, True]
    assert index.classify(ids=["d9"]).to_frame()["id"].tolist() == ["d9"]
    assert list(index.classify(ids=[]).to_frame()) == list(frame)


def test_a_threshold_leaves_the_doubtful_unlabelled(index):
    clear, mixed = index.classify(["violin cello chord sonata", "violin keel oven"], threshold=0.7)
    assert (clear.labels, mixed.labels) == (("music",), ())


def test_the_estimate_is_made_on_held_out_documents(index, topic_of):
    index.label(topic_of)
    assert index.classify(ids=[]).estimate.value > 0.98
    # These can be learned by heart, but not predicted.
    index.label({f"d{i}": "ab"[i // 4 % 2] for i in range(240)})
    estimate = index.classify(ids=[]).estimate
    assert (estimate.measure, estimate.documents) == ("accuracy", 240)
    assert abs(estimate.value - 0.5) < 0.12
    assert max(index.classify(["violin cello chord"])[0].scores.values()) < 0.7


def test_several_labels_a_document(index, topic_of):
    wet = {"valves": ["water"], "sailing": ["water"]}
    index.label({id: [t, *wet.get(t, [])] for id, t in list(topic_of.items())[:60]})
    result = index.classify()
    assert all(set(p.labels) == {topic_of[p.id], *wet.get(topic_of[p.id], [])} for p in result)
    assert result.estimate.measure == "micro-F1"


def test_labels_that_hang_on_a_word_and_cut_across_topics(empty):
    rows = planted.records(160)
    words = ["urgent", "routine"]
    empty.add(r | {"title": f"{words[i // 4 % 2]} " * 3} for i, r in enumerate(rows))
    empty.label({f"d{i}": words[i // 4 % 2] for i in range(80)})
    assert sum(p.labels == (words[int(p.id[1:]) // 4 % 2],) for p in empty.classify()) >= 76


def test_a_rare_class_is_not_swamped(index, topic_of):
    index.label({id: t for id, t in topic_of.items() if t != "music"})
    assert {p.labels for p in index.classify()} == {("music",)}


def test_any_stored_field_can_be_predicted(index):
    index.label({"d0": "yes", "d1": "no", "d2": "yes", "d3": "no"}, field="wet")
    assert index.classify(["keel hull mast"], field="wet")[0].labels == ("yes",)
    assert index.classify(["keel hull mast"], field="topic")[0].labels == ("sailing",)
    with pytest.raises(GistdexError, match=r"the fields are: .*topic"):
        index.classify(field="team")


def test_text_keeps_out_a_field_that_new_documents_will_lack(empty):
    words = {"a": "money refunded today", "b": "parcel replaced yesterday"}
    rows = [
        {"id": r["id"], "question": r["text"], "answer": words[team], "team": team}
        for i, r in enumerate(planted.records(80))
        for team in ["ab"[i // 4 % 2]]
    ]
    empty.add(rows, text=("question", "answer"))
    assert empty.classify(ids=[], field="team").estimate.value > 0.9
    assert empty.classify(ids=[], field="team", text=("question",)).estimate.value < 0.7
    with pytest.raises(UsageError, match="no text field 'reply'"):
        empty.classify(field="team", text=("reply",))


def test_what_was_learned_is_kept_until_labels_or_documents_change(index):
    assert stages_of(index.classify) == {"Reading"}
    index.label({"d8": "valves"})
    assert stages_of(index.classify) == {"Reading", "Cross-validating"}
    index.add([{"id": "new", "text": "keel hull mast"}])
    assert "Learning" in stages_of(index.classify)


def test_a_damaged_cache_is_made_again(index, path):
    for file in (path / "cache").glob("classifier-*.npz"):
        file.write_bytes(file.read_bytes()[:100])
    assert "Cross-validating" in stages_of(index.classify)


def test_a_read_only_index_is_not_written_to(index, path):
    before = set(path.rglob("*.npz"))
    with Index.open(path, read_only=True) as reader:
        assert reader.classify(["oven dough"], field="topic")[0].labels == ("recipes",)
    assert set(path.rglob("*.npz")) == before


def test_the_model_of_the_index_can_give_the_topics(index, topic_of):
    first = index.classify(use_model=True)
    assert all(p.labels == (topic_of[p.id],) for p in first)
    index.learn("lsa")
    assert index.classify(use_model=True)[0].scores != first[0].scores


def test_too_little_text_for_topics_still_classifies_by_words(empty):
    empty.add({"id": text, "text": text} for text in ("red kite", "blue whale", "the of"))
    empty.label({"red kite": "bird", "blue whale": "mammal"})
    assert [p.labels for p in empty.classify(["kite", "whale"])] == [("bird",), ("mammal",)]
    assert empty.suggest(5) == []


def test_first_suggestions_cover_every_topic(index, topic_of):
    index.label(dict.fromkeys(topic_of))
    suggested = index.suggest(4)
    assert {topic_of[p.id] for p in suggested} == set(planted.TOPICS)
    assert suggested[0].id not in {p.id for p in index.suggest(4, skip=[suggested[0].id])}


def test_the_next_suggestion_is_from_the_topic_without_labels(index, topic_of):
    index.label({"d3": None, "d7": None})
    assert topic_of[index.suggest(1)[0].id] == "music"


@pytest.mark.parametrize(
    "call",
    [
        lambda index: index.classify("one text"),
        lambda index: index.classify(["text"], ids=["d1"]),
        lambda index: index.classify(threshold=float("nan")),
        lambda index: index.suggest(10**6),
    ],
)
def test_wrong_calls_are_refused(index, call):
    with pytest.raises(UsageError):
        call(index)


def test_a_written_table_can_be_read_back_as_labels(index, tmp_path):
    index.label({"d0": "=1+1", "d4": "=1+1"})
    save_predictions(index.classify(), file := tmp_path / "guesses.csv")
    assert '"\'=1+1"' in file.read_text()
    assert index.label(file) == 232
    assert index.labels()["=1+1"] == 60


def test_results_never_take_the_place_of_the_documents(gistdex, tmp_path, write):
    content = "id,text\n1,the valve leaks\n"
    indexed, new, path = write("old.csv", content), write("new.csv", content), tmp_path / "index"
    gistdex("index", path, indexed, "--no-learn")
    for command in ("classify", path, new, "-o", new), ("map", path, "-o", indexed):
        assert "write to another file" in gistdex(*command, status=2).stderr
    assert indexed.read_text() == new.read_text() == content


def test_the_command_from_suggestions_to_new_files(gistdex, path, topic_of, tmp_path):
    gistdex("classify", path, "--suggest", 16, "-o", file := tmp_path / "next.csv")
    ids = [row["id"] for row in csv.DictReader(file.read_text().splitlines())]
    file.write_text("id,label\n" + "".join(f"{id},{topic_of[id]}\n" for id in ids))
    assert gistdex("label", path, file).stdout == "16 documents labelled\n"

    new = planted.write_jsonl(tmp_path / "new.jsonl", [{"id": "n", "text": "tide anchor buoy"}])
    done = gistdex("classify", path, new, "--json")
    assert [(row["id"], row["labels"]) for row in done.json] == [("n", ["sailing"])]
    assert set(done.json[0]["scores"]) == set(planted.TOPICS)
    assert "estimated accuracy 100%" in done.stderr and "24 labelled" in done.stderr


@pytest.mark.parametrize("at_once", [True, False])
def test_whole_regions_give_predictions_and_no_estimate_until_others_are_labelled(empty, at_once):
    """Each class has two subjects, and only one of them is labelled."""
    words = [topic.split() for topic in planted.TOPICS.values()]
    rng, classes = np.random.default_rng(0), list(planted.TOPICS)
    subjects = [own[:14] for own in words] + [own[6:] for own in words]
    empty.add({"id": i, "text": " ".join(rng.choice(subjects[i % 8], 14))} for i in range(400))
    regions = [{str(i): classes[n] for i in range(n, 400, 8)} for n in range(4)]
    for labels in [ChainMap(*regions)] if at_once else regions:
        empty.label(labels)
    result = empty.classify()
    assert result.estimate is None
    assert np.mean([p.labels == (classes[int(p.id) % 4],) for p in result]) > 0.9

    empty.label({p.id: classes[int(p.id) % 4] for p in result[::7]})
    assert empty.classify().estimate.documents == len(result[::7])
