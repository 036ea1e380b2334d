"""Syntax, filters, facets and alteration through the command."""


def test_search_reads_syntax_unless_plain(gistdex, planted_path):
    def marked(*options):
        hits = gistdex("search", planted_path, "valve -gasket", "--json", *options).json
        return {hit["snippet"][start:end] for hit in hits for start, end in hit["highlights"]}

    assert marked() == {"valve"}
    assert marked("--plain") == {"valve", "gasket"}


def test_a_filter_with_a_parameter_a_boost_and_a_facet(gistdex, planted_path):
    *hits, facet = gistdex(
        "search", planted_path, "valve", "--where", "year in :y", "--param", "y=[2004, 2008]",
        "--boost", "year=5", "--facet", "topic", "-k", 3, "--json",
    ).json  # fmt: skip
    assert [hit["fields"]["year"] for hit in hits] == [2008] * 3
    assert facet["values"] == [{"value": "valves", "count": facet["total"]}]


def test_a_bad_filter_is_a_wrong_call(gistdex, planted_path):
    done = gistdex("search", planted_path, "valve", "--where", "yaer > 1", status=2)
    assert done.stderr.count("\n") == 1
    assert "did you mean 'year'" in done.stderr


def test_alterations_are_told_apart_from_the_hits(gistdex, learned_path):
    gistdex("synonyms", learned_path, "-", input="fiddle, violin\n")
    assert gistdex("synonyms", learned_path).stdout == "fiddle, violin\n"
    done = gistdex("search", learned_path, "fiddle sonatta", "--json")
    assert {hit["fields"]["topic"] for hit in done.json} == {"music"}
    assert "searched for sonata in place of sonatta" in done.stderr
    assert "also searched for violin" in done.stderr
    assert gistdex("search", learned_path, "fiddle sonatta", "--no-alter").stderr == "no hits\n"


def test_an_exclusion_is_told_and_a_pasted_dash_is_no_option(gistdex, planted_path):
    done = gistdex("search", planted_path, "-gasket valve", "--json", "--summary")
    assert done.stderr == "excluded the documents that have gasket\n"
    assert done.json[-1]["excluded"] == ["gasket"]
    assert gistdex("search", planted_path, "-bash: valve: gasket not found", "--json").json
    assert "word for word" in gistdex("search", planted_path, '"valve violin"').stderr


def test_a_filter_that_nothing_passes_is_named_as_the_cause(gistdex, planted_path):
    def told(query, where):
        return gistdex("search", planted_path, query, "--where", where).stderr.splitlines()

    cause, outcome = told("valve", "topic = 'Valves'")
    assert cause.startswith("no document passes the filter") and outcome == "no hits"
    assert told("valve", "topic like 'Valves'") == []
    assert told("zzyzx", "topic = 'valves'") == ["no hits"]
