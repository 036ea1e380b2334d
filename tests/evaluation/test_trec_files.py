import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gistdex import Index
from gistdex.errors import InputError
from gistdex.evaluation.files import read_qrels, read_queries, read_run, run_lines
from gistdex.evaluation.report import compare_runs, under_ids_of

QUERIES = {
    "beir.jsonl": '{"_id": "51", "text": "R&D, café", "metadata": {}}\n{"_id": 52, "text": "fans"}',
    "bare.tsv": "\ufeff51\tR&D, café\r\n\r\n52\tfans\r\n",
    "bare.txt": "My queries\n51\tR&D, café\n52\tfans",
    "titled.csv": "Queries for May\n\nQuery;Owner;QID\nR&D, café;x;51\nfans;y;52\n",
    "tipster": "<top>\n<head> About\n<num> Number:  051\n<title> Topic: R&D,\n café\n\n<desc> No\n"
    "</top>\n<top><num>52</num><title>fans</title></top>",
    "web.xml": '<topics><topic number="51"><query>R&amp;D, café</query><question>no</question>'
    '</topic>\n<topic number="52" type="x"><query>fans</query></topic></topics>',
}
QRELS = {
    "trec": "1 0 007 2\n1 0.5  b 0\n\n2\tQ0\tc\t-1\n",
    "trec.tsv": "1\t0\t007\t2\r1\t0\tb\t0\r2\t0\tc\t-1\r",
    "beir.tsv": "query-id\tcorpus-id\tscore\n1\t007\t2\n1\tb\t0\n2\tc\t-1\n",
    "bare.csv": "1, 007, 2\n1, b, 0\n2, c, -1\n",
    "named.csv": "\ufeffdoc_id;Relevance;query_id\n007;2.0;1\nb;0;1\nc;-1;2\n",
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="file"):
        (tmp_path / name).write_bytes(content.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", QUERIES)
def test_queries_in_each_dialect(name, saved):
    assert read_queries(saved(QUERIES[name], name)) == {"51": "R&D, café", "52": "fans"}


@pytest.mark.parametrize("name", QRELS)
def test_judgements_in_each_dialect(name, saved):
    assert read_qrels(saved(QRELS[name], name)) == {"1": {"007": 2, "b": 0}, "2": {"c": -1}}


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_queries, "1\ta\n1\tb\n", "line 2: two queries have the id '1'"),
        (read_queries, "only words\nmore words\n", "line 1: cannot tell the id"),
        (read_queries, "\n<top><num>1</num></top>", "line 2: this topic needs"),
        (read_queries, "", "has no queries"),
        (read_qrels, "1 0 a 1\n1 0 b\n", "line 2: write a judgement as"),
        (read_qrels, "1 0 a 1\n1 0 b yes\n", "line 2: the grade 'yes' is not a number"),
        (read_run, "1 Q0 a 1 2.0 t\n1 Q0 a 2 1.0 t\n", "line 2: query 1 ranks a twice"),
        (read_run, "1 Q0 a 1 nan t\n", "line 1: the score 'nan'"),
        (read_run, "1 0 a 1\n", "line 1: write a run as"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(read, content, message, saved):
    with pytest.raises(InputError, match=message):
        read(saved(content))


@given(st.lists(st.floats(-1e6, 1e6) | st.sampled_from([0, 1, 1 + 1e-12]), max_size=20))
def test_a_run_keeps_its_order_in_single_precision(scores):
    ranking = [(f"d{i}", score) for i, score in enumerate(sorted(scores, reverse=True))]
    printed = np.array([line.split()[4] for line in run_lines("q", ranking)], np.float32)
    assert (np.diff(printed) < 0).all()
    np.testing.assert_allclose(printed, [score for _, score in ranking], rtol=1e-5, atol=1e-30)


def test_a_run_refuses_ids_with_white_space():
    with pytest.raises(InputError, match="document id 'a b'"):
        list(run_lines("q", [("a b", 1.0)]))


@pytest.mark.parametrize("judged_as", ["001", "1", "01"])
@pytest.mark.parametrize("queries", ["<top><num>001<title>valve</top>", "001\tvalve", "1\tvalve"])
def test_a_query_meets_its_judgements_however_its_number_is_padded(
    planted_path, saved, queries, judged_as
):
    with Index.open(planted_path, read_only=True) as index:
        best = index.search("valve", mode="keyword")[0].id
        qrels = saved(f"{judged_as} 0 {best} 1", "qrels")
        assert index.eval(saved(queries), qrels, mode="keyword")[0].value == 1
    assert compare_runs({"run": {"1": {best: 1.0}}}, read_qrels(qrels))[0].value == 1


def test_ids_that_differ_only_in_padding_stay_apart_if_both_are_used():
    qrels = {"1": {"a": 1}, "01": {"b": 1}, "002": {"c": 1}, "2": {"d": 1}}
    assert under_ids_of(["01", "1", "2"], qrels) == qrels
