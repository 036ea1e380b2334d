"""`benchmarks.prepare`, on small files in the formats of the usual downloads."""

import io
import json
import tarfile
import zipfile

import pytest

from benchmarks.data import records
from benchmarks.prepare.__main__ import COLLECTIONS, prepare
from gistdex import Index
from gistdex.evaluation.files import read_qrels, read_queries

SMART = (
    ".I 1\n.T\nWing\nflutter\n.A\nAnon.\n.W\nat speed\n.X\n1\t5\t1\n.I 2\n.W\nheat in\n  slabs\n"
)
QUERIES = ".I 001\n.W\nheat\nflow\n.N\nnote\n\n.I 0\n"
SQUAD = {"data": [{"paragraphs": [{"context": "wings", "qas": []}]}]}
SQUAD["data"][0]["paragraphs"] += [
    {"context": "heat", "qas": [{"id": "1", "question": "heat flow"}]}
]
PAGE = "<title>{0}</title><p>{0}</p>"
BOOK_INDEX = """<div class="indexdiv"><dl>
<dt>wing, <a class="indexterm" href="wing.html">Wings</a></dt><dt>heat</dt>
<dd><dl><dt>flow, <a class="indexterm" href="heat.html#FLOW">Flow</a></dt></dl></dd></dl></div>"""

JUDGED = {
    "cranfield": {
        "cran.all.1400": SMART,
        "cran.qry": ".I 004\n.W\nheat flow\n",
        "cranqrel": "1 2 4 \n1 1 -1\n",
    },
    "cisi": {
        "CISI.ALL": SMART.replace("\n", "\r\n"),
        "CISI.QRY": QUERIES,
        "CISI.REL": "  1  2\t0\t0.000000\n",
    },
    "med": {"MED.ALL": SMART, "MED.QRY": QUERIES, "MED.REL": "1 0 2 1\n"},
    "cacm": {"cacm.all": SMART, "query.text": QUERIES, "qrels.text": "01 0002  0 0\n"},
    "npl": {
        "doc-text": "1\nwing flutter\n   /\n2\nheat in\nslabs\n   /\n",
        "query-text": "1\nheat flow\n/\n",
        "rlv-ass": "1\n    2\n   /\n",
    },
    "scifact": {
        "scifact/corpus.jsonl": '{"_id": "1", "text": "wing"}\n{"_id": "2", "text": "heat"}\n',
        "scifact/queries.jsonl": '{"_id": "1", "text": "heat flow"}\n',
        "scifact/qrels/test.tsv": "query-id\tcorpus-id\tscore\n1\t2\t1\n",
    },
    "xquad-de": {"xquad-master/xquad.de.json": json.dumps(SQUAD)},
    "aws": {
        "x/documents/guide/wing.txt": "# Wing",
        "x/documents/guide/heat.txt": "# Heat",
        "x/QA_true.csv": "Question,Document_True\nx,guide/x.txt\nheat flow , guide/heat.txt\n",
    },
    "postgres": {
        **{f"doc/html/{name}.html": PAGE.format(name) for name in ("index", "wing", "heat")},
        "doc/html/bookindex.html": BOOK_INDEX,
    },
}


@pytest.fixture
def prepared(tmp_path):
    """Packs files as a collection's download, prepares it, and gives its folder."""

    def run(name, files):
        [collection] = [c for c in COLLECTIONS if c.folder.endswith(f"/{name}")]
        assert collection.origin in prepare(collection, tmp_path, tmp_path / "data")
        pack(tmp_path / collection.download, files)
        assert prepare(collection, tmp_path, tmp_path / "data") == "is ready"
        assert prepare(collection, tmp_path, tmp_path / "data") == "is there already"
        return tmp_path / "data" / collection.folder

    return run


def pack(path, files):
    if isinstance(files, str):
        path.write_text(files)
    elif path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            for name, text in files.items():
                archive.writestr(name, text)
    elif path.suffix == ".gz":
        with tarfile.open(path, "w:gz") as archive:
            for name, text in files.items():
                (entry := tarfile.TarInfo(name)).size = len(text.encode())
                archive.addfile(entry, io.BytesIO(text.encode()))
    else:
        for name, text in files.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_text(text)


@pytest.mark.parametrize("name", JUDGED)
def test_a_judged_collections_query_finds_its_document(prepared, tmp_path, name):
    folder = prepared(name, JUDGED[name])
    source, judgements = folder / "corpus.jsonl.gz", folder / "qrels" / "test.tsv"
    for path in folder.glob("*.tar.xz"):
        with tarfile.open(path) as archive:
            archive.extractall(tmp_path, filter="data")
        source, judgements = tmp_path / path.name.partition(".")[0], folder / "qrels.tsv"
    [(id, query)] = read_queries(folder / "queries.jsonl").items()
    with Index.create() as index:
        index.index(source, learn=False, language="english")
        [hit] = index.search(query, mode="keyword")
        assert (query, len(index)) == ("heat flow", 2)
    assert read_qrels(judgements) == {id: {hit.id: 1}}


def test_smart_records_keep_their_title_and_text_alone(prepared):
    first = records(prepared("cisi", JUDGED["cisi"]) / "corpus.jsonl.gz")[0]
    assert first == {"_id": "1", "title": "Wing flutter", "text": "at speed"}


def test_duplicate_tickets_answer_each_other(prepared):
    files = {
        "x/hadoop/hadoop_bugs.csv": "Summary,Issue id\nslow start,1\nstarts slowly,2\nother,3\n",
        "x/hadoop/hadoop_bugs-combined.csv": 'Issue id,Duplicate id\n1,"2, 9"\n',
    }
    folder = prepared("hadoop", files)
    assert read_queries(folder / "queries.jsonl") == {"1": "slow start", "2": "starts slowly"}
    assert read_qrels(folder / "qrels.tsv") == {"1": {"2": 1}, "2": {"1": 1}}


def story(split, number, topics):
    return (
        f'<REUTERS TOPICS="YES" LEWISSPLIT="{split}" NEWID="{number}">\n'
        f"<TOPICS>{''.join(f'<D>{topic}</D>' for topic in topics)}</TOPICS>\n"
        "<TEXT>&#2;<TITLE>Tea &lt;T></TITLE><BODY>"
        "Prices rose.\n Reuter\n&#3;</BODY></TEXT></REUTERS>"
    )


POST = "From: someone\nSubject: Tea <T>\n\nPrices rose.\n"
ABSTRACT = "Tea <T>\n Prices\n rose.\n"
STORIES = [("TRAIN", 1, "abc"), ("TRAIN", 2, "c"), ("TEST", 3, "abd"), ("NOT-USED", 4, "a")]


@pytest.mark.parametrize(
    ("name", "files", "labels"),
    [
        ("20ng", {f"20news-bydate-{split}/a/1": POST for split in ("train", "test")}, ["a"]),
        ("reuters", {"reut2-000.sgm": "\n".join(story(*one) for one in STORIES)}, ["a", "b"]),
        (
            "ohsumed",
            {f"x/{s}/{c}/1": ABSTRACT for s in ("training", "test") for c in "ab"},
            ["a", "b"],
        ),
    ],
)
def test_a_labelled_collection_has_both_splits(prepared, name, files, labels):
    folder = prepared(name, files)
    for split in "train", "test":
        [record] = records(folder / f"{split}.jsonl.gz")
        assert [*record.values()][1:] == ["Tea <T>", "Prices rose.", labels]


def test_abstracts_are_shuffled(prepared):
    papers = [
        {"id": f"{n:02}", "title": "T", "abstract": " é\n b", "categories": "x y"}
        for n in range(20)
    ]
    snapshot = "".join(json.dumps(paper) + "\n" for paper in papers)
    sample = records(prepared("arxiv", snapshot) / "corpus-00.jsonl.gz")
    ids = [record["_id"] for record in sample]
    assert ids != sorted(ids) == [paper["id"] for paper in papers]
    assert (sample[0]["text"], sample[0]["labels"]) == ("é b", ["x", "y"])
