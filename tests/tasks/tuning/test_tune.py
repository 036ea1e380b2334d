"""Learning to rank from judgements and from clicks."""

import numpy as np
import pytest

from gistdex import Index
from gistdex.errors import InputError, NotFoundError, StorageError, UsageError
from gistdex.search.ranker import Ranker
from gistdex.tasks.tuning.training_data import from_clicks
from tests import planted


def ndcg(index, judged):
    measured = index.eval(*judged, mode="hybrid")
    return next(m.value for m in measured if m.measure == "nDCG@10")


def ranking(index, query="alder valve seal", k=20, **options):
    return [(hit.id, hit.score) for hit in index.search(query, k, **options)]


def topic_queries(count):
    rng, topics = np.random.default_rng(0), [words.split() for words in planted.TOPICS.values()]
    return {str(i): " ".join(rng.choice(topics[i % 4], 3, replace=False)) for i in range(count)}


def test_the_reported_gain_holds_on_new_queries_and_reset_undoes_it(learned, training, unseen):
    before, order = ndcg(learned, unseen), ranking(learned)
    tuning = learned.tune(*training)
    assert (tuning.kept, tuning.source) == ("ranker", "judgements")
    assert ndcg(learned, unseen) - before == pytest.approx(tuning.gain, abs=0.15)
    assert tuning.gain > 0.6
    assert learned.reset_tuning()
    assert ranking(learned) == order
    assert not learned.reset_tuning()


def test_random_judgements_show_no_gain_and_change_nothing(learned, training):
    """A ranker that saw the queries that it is measured on would score these near 1."""
    rng = np.random.default_rng(0)
    noise = {id: {f"d{rng.integers(240)}": 1} for id in training[0]}
    queries = {id: f"{text} word{i}x" for i, (id, text) in enumerate(training[0].items())}
    learned.tune(*training)
    order = ranking(learned)
    tuning = learned.tune(queries, noise)
    assert (tuning.kept, tuning.gain) == (None, 0)
    assert tuning.with_ranker < 0.15
    assert ranking(learned) == order


def test_a_query_is_not_held_out_from_its_own_twin(learned, training):
    queries = {f"{id}{n}": [q, q.upper() + "?"][n] for id, q in training[0].items() for n in (0, 1)}
    qrels = {id: training[1][id[:-1]] for id in queries}
    assert learned.tune(queries, qrels).queries == len(set(training[0].values()))


@pytest.mark.parametrize("lexical", ["bm25", "tfidf"])
def test_the_keyword_weight_is_chosen_and_stored(learned, lexical):
    """The judgements are the first hits at a weight of 0.15, so that is the one to find."""
    queries = topic_queries(24)
    first = learned.run(queries, 5, lexical=lexical, keyword_weight=0.15)
    qrels = {id: dict.fromkeys(hits, 1) for id, hits in first.items()}
    tuning = learned.tune(queries, qrels, lexical=lexical)
    assert (tuning.kept, tuning.keyword_weight) == ("keyword weight", 0.15)
    assert learned.run(queries, 5, lexical=lexical) == first


def test_a_field_that_predicts_relevance_gets_weight(learned):
    queries, qrels = topic_queries(32), {}
    for id, query in queries.items():
        newest = max(learned.search(query, 15), key=lambda hit: hit.fields["year"])
        qrels[id] = {newest.id: 1}
    tuning = learned.tune(queries, qrels)
    assert tuning.kept == "ranker"
    assert tuning.weights["feature year"] > 1


def test_the_gradient_moves_a_query_vector_towards_its_answers(learned, training):
    def lead_of_the_shelf():
        semantic = {hit.id: hit.semantic for hit in learned.search("alder valve", 240)}
        return np.mean([semantic[f"d{i}"] - semantic[f"d{i + 4}"] for i in (0, 8, 16)])

    before, plain = lead_of_the_shelf(), ranking(learned, mode="semantic")
    learned.tune(*training)
    assert lead_of_the_shelf() > before + 0.01
    assert ranking(learned, mode="semantic") == plain


def test_a_tuned_ranking_keeps_the_promises_of_search(learned, training):
    explicit = ranking(learned, keyword_weight=0.5), ranking(learned, mode="keyword")
    learned.tune(*training)
    assert (ranking(learned, keyword_weight=0.5), ranking(learned, mode="keyword")) == explicit
    whole = ranking(learned, k=200)
    assert ranking(learned, k=10, offset=150) == whole[150:160]
    assert [score for _, score in whole] == sorted((s for _, s in whole), reverse=True)
    assert {id for id, _ in ranking(learned, "alder")} >= {"d0", "d8", "d16"}
    assert all(hit.fields["year"] > 2010 for hit in learned.search("alder", where="year > 2010"))
    learned.delete("d0")
    assert "d0" not in dict(ranking(learned))
    assert ranking(learned, "zzqx") == ranking(learned, "") == []
    assert learned.search("alder valve", passages=True) and learned.similar("d8")


def test_eval_reports_remembered_queries_apart(learned, training, unseen):
    learned.tune(*training)
    apart = {(m.system, m.measure): m.value for m in learned.eval(*unseen)}
    together = learned.eval(training[0] | unseen[0], training[1] | unseen[1])
    found = {(m.system, m.measure): m.value for m in together}
    assert found.items() > apart.items()
    assert found["hybrid (remembered)", "nDCG@10"] > 0.9
    assert all(m.system.endswith("(remembered)") for m in learned.eval(*training))


def test_learn_tunes_again_and_compact_changes_nothing(learned, training, unseen):
    learned.tune(*training)
    learned.learn(settings={"dimensions": 24})
    assert ndcg(learned, unseen) > 0.8
    with learned._store.read() as snapshot:
        assert len(snapshot.entry("shift", "alder")) == 24
    order = ranking(learned)
    learned.compact()
    assert ranking(learned) == order


def test_shifts_of_another_model_are_not_used(learned, training, monkeypatch):
    learned.tune(*training)
    monkeypatch.setattr("gistdex.tasks.upkeep.tune_again", lambda *_: None)
    learned.learn(settings={"dimensions": 24})
    assert {id for id, _ in ranking(learned, k=5)} >= {"d0", "d8", "d16"}
    monkeypatch.setattr(Ranker, "stored", lambda *_: None)
    assert not {id for id, _ in ranking(learned, k=5)} >= {"d0", "d8", "d16"}


def test_an_index_with_no_model_can_be_tuned(empty, training):
    empty.add(planted.records(), language="english")
    assert empty.tune(*training).kept == "ranker"
    with pytest.warns(UserWarning, match="no model"):
        assert {id for id, _ in ranking(empty, k=3)} == {"d0", "d8", "d16"}


@pytest.mark.parametrize(
    "recipe",
    [
        {"bits": 0},
        {"settings": {"codes": "sparse"}},
        {"model": "nntr", "settings": {"steps": 30, "outputs": 8, "hidden": "8"}},
    ],
)
def test_any_kind_of_code_can_be_tuned(learned, training, recipe):
    learned.learn(**recipe)
    assert learned.tune(*training).kept == "ranker"
    assert {id for id, _ in ranking(learned, k=3)} == {"d0", "d8", "d16"}


def test_clicks_teach_what_judgements_do(learned, training, unseen):
    before = ndcg(learned, unseen)
    for query_id, hits in learned.run(training[0], 60).items():
        for position, id in enumerate(hits, 1):
            if id in training[1][query_id] or position == 1:
                learned.record_click(training[0][query_id], id, position)
    tuning = learned.tune()
    assert (tuning.kept, tuning.source) == ("ranker", "clicks")
    assert "feature clicks" not in tuning.weights
    assert ndcg(learned, unseen) > before + 0.5


def test_clicks_are_corrected_for_position_and_strays_are_ignored(learned):
    for id, position, clicks in ("d0", 1, 12), ("d4", 4, 6), ("d8", 2, 3), ("d12", 9, 1):
        for _ in range(clicks):
            learned.record_click("valve", id, position)
    with learned._store.read() as snapshot:
        worth = from_clicks(snapshot)["valve"]
    assert worth["d4"] > worth["d0"] > worth["d8"]
    assert "d12" not in worth


def test_bad_clicks_and_too_little_to_learn_from_are_refused(learned, learned_path, training):
    with pytest.raises(UsageError, match="first is 1"):
        learned.record_click("valve", "d0", 0)
    with pytest.raises(NotFoundError):
        learned.record_click("valve", "nothing", 1)
    with Index.open(learned_path, read_only=True) as reader, pytest.raises(StorageError):
        reader.record_click("valve", "d0", 1)
    with pytest.raises(InputError, match="there are 0"):
        learned.tune()
    with pytest.raises(UsageError, match="both"):
        learned.tune(training[0])
    with pytest.raises(InputError, match="ids"):
        learned.tune(training[0], {id: {"other": 1} for id in training[0]})


def test_the_command(gistdex, learned_path, files):
    (tuning,) = gistdex("tune", learned_path, *files, "--json").json
    assert tuning["kept"] == "ranker" and tuning["gain"] > 0.6
    assert "hybrid (remembered)" in gistdex("eval", learned_path, *files).stdout
    assert "usual one again" in gistdex("tune", learned_path, "--reset").stdout
