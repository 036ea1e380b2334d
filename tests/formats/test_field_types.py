from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gistdex.errors import UsageError
from gistdex.formats.options import Reading
from gistdex.formats.reader import Reader
from gistdex.formats.records.rows import SAMPLE
from gistdex.ingest.reading import read_sources


@pytest.fixture
def column(write):
    """The type and the values that a column of these cells is read as."""

    def read(cells, stated=None, known=None, separator="\t"):
        rows = [("id", "text", "f"), *((str(i), "x", cell) for i, cell in enumerate(cells))]
        reader = Reader(Reading(types={"F": stated} if stated else {}), known and {"f": known})
        documents = read_sources(reader, [write("a.csv", "\n".join(map(separator.join, rows)))])
        values = [document.fields.get("f") for document in documents]
        return reader.types["f"], values

    return read


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["1", " -2.5 ", "1e3", "", "n/a", "#DIV/0!"], "number", [1, -2.5, 1000, None, None, None]),
        (["1,234.5", "1,234"], "number", [1234.5, 1234]),
        (["1.234,5", "0,25", "1 000"], "number", [1234.5, 0.25, 1000]),
        (["1.234"], "number", [1.234]),
        (["007", "12"], "text", ["007", "12"]),
        (["+4930123456"], "text", ["+4930123456"]),
        (["1" * 25], "text", ["1" * 25]),
        (["1.2.10", "3.1.12"], "text", ["1.2.10", "3.1.12"]),
        (["2024-01-02", "2024-01-02 09:30:00"], "date", ["2024-01-02", "2024-01-02T09:30:00"]),
        (["01/02/2024", "13/02/2024"], "date", ["2024-02-01", "2024-02-13"]),
        (["1/2/24", "2/13/24 1:05 PM"], "date", ["2024-01-02", "2024-02-13T13:05:00"]),
        (["2 Jan 2024", "March 3, 2024"], "date", ["2024-01-02", "2024-03-03"]),
        (["04-May-24"], "date", ["2024-05-04"]),
        (["１２．５"], "number", [12.5]),
        (["5"] * 19 + ["unknown"], "number", [5] * 19 + ["unknown"]),
        (["2024-01-02"] * 19 + ["soon"], "date", ["2024-01-02"] * 19 + ["soon"]),
        (["12345"] * 19 + ["01234"], "text", ["12345"] * 19 + ["01234"]),
        (["2024-02-30"], "text", ["2024-02-30"]),
        (["['a', 'b']", "[]"], "list", [["a", "b"], []]),
        (["NA", "DE"], "text", ["NA", "DE"]),
    ],
)  # fmt: skip
def test_a_column_gets_the_type_that_all_its_cells_fit(cells, kind, values, column):
    assert column(cells) == (kind, values)


@pytest.mark.parametrize(
    ("cell", "separator", "stated", "value"),
    [
        ("01/02/2024", ",", "date:dmy", "2024-02-01"),
        ("01/02/2024", ",", "date:mdy", "2024-01-02"),
        ("1,234", "\t", "number:point", 1234),
        ("1.234", ";", "number:comma", 1234),
    ],
)
def test_a_doubtful_column_stays_text_until_its_notation_is_stated(
    cell, separator, stated, value, column, caplog
):
    assert column([cell], separator=separator) == ("text", [cell])
    assert f"--type f={stated}" in caplog.text
    assert column([cell], stated, "text", separator) == (stated.partition(":")[0], [value])


@pytest.mark.parametrize("cells", [["$5", "$6.50"], ["5", "6", "about 7"]])
def test_a_column_that_is_almost_numbers_stays_text_with_a_notice(cells, column, caplog):
    assert column(cells) == ("text", cells)
    assert "--type f=number" in caplog.text


def test_a_stated_type_converts_what_would_not_be_inferred(column):
    assert column(["007", "$1,200.50", "5%"], "number") == ("number", [7, 1200.5, 5])
    assert column(["a; b", "c"], "list") == ("list", [["a", "b"], ["c"]])
    assert column(["12"], "text") == ("text", ["12"])
    with pytest.raises(UsageError, match="choose from number, date"):
        column(["1"], "integer")


def test_a_late_misfit_is_kept_as_it_is_with_a_notice(column, caplog):
    kind, values = column(["5"] * SAMPLE + ["007", "unknown", "6"])
    assert (kind, values[-3:]) == ("number", ["007", "unknown", 6])
    assert caplog.text.count("is kept as it is") == 1


def test_the_types_of_earlier_runs_hold(column, write, read):
    assert column(["12"], known="text") == ("text", ["12"])
    (document,) = read(
        write("a.jsonl", '{"id": 1, "text": "", "YEAR": "1960"}'), {"year": "number"}
    )
    assert document.fields == {"year": 1960}


def test_python_values_become_plain():
    record = {
        "id": np.int64(3), "text": np.str_("a"), "n": np.float32(0.5), "exact": Decimal("2.50"),
        "list": np.array([1, 2]), "at": datetime(2024, 1, 2, 3, tzinfo=UTC), "zip": "12345",
        "day": np.datetime64("2024-01-02T00:00", "ns"), "flag": np.True_, "gap": np.nan,
    }  # fmt: skip
    ((document, *_),) = Reader(Reading()).records([record])
    assert orjson.loads(orjson.dumps(document.to_dict()))["fields"] == {
        "n": 0.5, "exact": 2.5, "list": [1, 2], "at": "2024-01-02T03:00:00+00:00", "zip": "12345",
        "day": "2024-01-02", "flag": True,
    }  # fmt: skip


ANY_TEXT = st.text(st.characters(), max_size=5)
ANY_VALUE = st.recursive(
    st.none() | st.integers() | st.floats() | ANY_TEXT | st.datetimes() | st.binary(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(ANY_TEXT, inner, max_size=2),
    max_leaves=4,
)


@given(st.lists(st.fixed_dictionaries({"text": ANY_VALUE, "a": ANY_VALUE}), max_size=3))
def test_any_record_is_storable_and_survives_export(records):
    documents = [sourced.document for sourced in Reader(Reading()).records(records)]
    exported = orjson.loads(orjson.dumps([document.to_dict() for document in documents]))
    assert [sourced.document for sourced in Reader(Reading()).records(exported)] == documents
