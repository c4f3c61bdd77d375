import csv

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from placebits_core.errors import PlacebitsError
from placebits_core.inputs.tables import read_table, write_csv

WANTED = {"place": ("place", "photo"), "height": ("height", "altitude"), "remark": ("remark",)}
CLEAN = "place,height\nCafé Bleu,1.5\nTower,-20\n"


@pytest.fixture
def table_of(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return read_table(tmp_path / "t.csv", WANTED, required=[["place"]])

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n") + ",,\n  \n",
        CLEAN.replace("\nTower", "\n\nplace,height\nTower"),
        CLEAN.replace("\nTower", "\n# rebuilt\n\ufeffplace,height\nTower\u200b"),
        CLEAN + "\nTotal: 2\n",
        CLEAN + "Total places:,2\n",
        CLEAN + "(2 rows),\n",
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        "Photo\nPlace and height list\nPlace,Paris\n\n" + CLEAN,
        'ALTITUDE (m),other, "Place "\n"1,5",x,Cafe\u0301\u00a0Bleu\n−2e1,y,Tower',
        'place height\n"Café Bleu"   1.5\nTower -20\n',
        "| place | height |\n|---|---|\n| Café Bleu | 1.5 |\n| Tower | -20 |\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(table_of, text):
    table = table_of(text)
    assert table.labels("place") == ["Café Bleu", "Tower"]
    assert table.numbers("height").tolist() == [1.5, -20]
    assert table.text("remark") == ["", ""]


def test_labels_take_their_first_spelling_and_blanks_are_missing(table_of):
    table = table_of("place,height\nOld Tower,NA\nold  TOWER\nn/a,3\n")
    assert table.labels("place") == ["Old Tower", "Old Tower", ""]
    np.testing.assert_equal(table.numbers("height"), [np.nan, np.nan, 3])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header row with 'place'"),
        ("place,height\n", "no rows below"),
        ("place,height\n(0 rows)\n", "no rows below"),
        ('Title\nplace,height\n"two\nlines",1\n\nb,tall\n', r"t\.csv, line 6: 'tall'"),
        ("place,height\na,inf\n", "line 2: 'inf'"),
        ("place;height\na;1.5\nb;1,234\n", "line 3.*same decimal mark"),
        ("place,height\na,1,5\n", "line 2: the row has 3 cells"),
        ('place,height\na,1\n"b,2\nc,3\n', "line 3.*double quotes"),
        ("place,height,Height\na,1,2\n", "two columns"),
        ("place,heigt\na,1\n", "meant to be 'height'"),
        (CLEAN + "Total,-18.5\n", "line 4: this is a row of totals"),
    ],
)
def test_mistakes_are_named_with_their_line(table_of, text, message):
    with pytest.raises(PlacebitsError, match=message):
        table_of(text).numbers("height")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_refused_not_guessed(table_of, encoding):
    with pytest.raises(PlacebitsError, match="CSV UTF-8"):
        table_of(CLEAN, encoding)


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical, pl.Enum(["=1+1", "@a", "-b", "c=d"])])
def test_formulas_are_written_as_text_and_numbers_as_numbers(tmp_path, kind):
    names = pl.Series(["=1+1", "@a", "-b", "c=d"], dtype=kind)
    write_csv(pl.DataFrame({"+name": names, "n": [-1, 2, 3, None]}), tmp_path / "t.csv")
    assert list(csv.reader((tmp_path / "t.csv").read_text().splitlines())) == [
        ["'+name", "n"],
        ["'=1+1", "-1"],
        ["'@a", "2"],
        ["'-b", "3"],
        ["c=d", ""],
    ]


@given(st.lists(st.text('=+-@,;"|é1a', max_size=6), min_size=1, max_size=5))
def test_what_is_written_reads_back(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    write_csv(pl.DataFrame({"place": names, "height": 1.5}), path)
    assert read_table(path, WANTED, required=[["place"]]).text("place") == names
