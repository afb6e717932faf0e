import itertools
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hicbayes.experiment.own import read_measurements
from hicbayes.support.delimited import MOST_BYTES, read_columns
from hicbayes.support.errors import HicbayesError

HEADER = "system,observable,centrality_low,centrality_high,value,stat_err,sys_err\n"
TEXT = HEADER + "PbPb5360,dNch_deta,0,2.5,2040,3,5%\nPbPb5360,nsc_3_2,2.5,10,-0.125,10%,\n"
EXPECTED = [["PbPb5360", "dNch_deta", 0, 2.5, 2040, 3, 102], ["PbPb5360", "nsc_3_2", 2.5, 10, -0.125, 0.0125, 0]]


def read(folder, text, encoding="utf-8"):
    (folder / "mine.csv").write_bytes(text.encode(encoding))
    return read_measurements(folder / "mine.csv")


def quoted(text):
    return re.sub(r"[^,\n]+", lambda cell: '"' + cell[0].replace(".", ",") + '"', text)


@pytest.mark.parametrize(
    ("text", "encoding", "lines"),
    [
        (TEXT, "utf-8", [2, 3]),
        (TEXT.replace("\n", "\r\n"), "utf-8-sig", [2, 3]),
        (TEXT.replace("\n", "\r"), "utf-8", [2, 3]),
        (TEXT.replace(",", "\t"), "utf-16", [2, 3]),
        (TEXT.replace(",", ";").replace(".", ",").replace("%", " %"), "utf-8", [2, 3]),
        (TEXT.replace(",", " , ").replace("-", "\N{MINUS SIGN}"), "utf-8", [2, 3]),
        (quoted(TEXT), "utf-8", [2, 3]),
        (TEXT.replace(HEADER, HEADER.title().replace("_", " ")).replace("dNch", "DNCH"), "utf-8", [2, 3]),
        ('Données, "draft\n\n' + TEXT.replace("\n", "\n,,,\n"), "cp1252", [5, 7]),
        (TEXT.replace("\n", ',"a note,\non two lines"\n'), "utf-8", [3, 5]),
    ],
)
def test_every_way_of_saving_gives_the_same_table(tmp_path, text, encoding, lines):
    table = read(tmp_path, text, encoding)
    assert list(table) == [*HEADER.strip().split(","), "line"]
    assert table.to_numpy().tolist() == [[*row, line] for row, line in zip(EXPECTED, lines, strict=True)]


def test_one_error_is_statistical_and_a_row_without_a_value_is_reported(tmp_path, caplog):
    text = HEADER.replace("stat_err,sys_err", "error") + "X,v2_4,0,5,,\nX,v2_4,5,10,0.04,0.002\nX,v2_4,10,20,-,0\n"
    assert read(tmp_path, text)[["value", "stat_err", "sys_err", "line"]].to_numpy().tolist() == [[0.04, 0.002, 0, 3]]
    assert "line 2, 4" in caplog.text


def test_a_misspelt_error_column_is_reported(tmp_path, caplog):
    assert read(tmp_path, TEXT.replace("sys_err", "syst_err")).sys_err.tolist() == [0, 0]
    assert "'syst_err' is ignored" in caplog.text


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("X,v2_2,0,5,0.03,,", "has no error"),
        ("X,v2_2,0,5,0.03,0,0%", "has no error"),
        ("X,v2_2,0,5,0.03,-0.1,0.2", "negative"),
        ("X,v2_2,0,5,0,0.1,", "must be positive"),
        ("X,v2_2,5,0,0.03,0.1,", "5-0% is reversed"),
        ("X,v2_2,90,110,0.03,0.1,", "outside 0-100"),
        ("X,v2_2,-5,0,0.03,0.1,", "outside 0-100"),
        ("pbpb5360,DNCH_DETA,0,2.5,2000,1,", "overlaps that of line 2"),
        ("PbPb5360,nsc_3_2,5,20,0.1,1,", "overlaps that of line 3"),
        ("X,dN_deta,0,5,2000,1,", "did you mean dNch_deta"),
        (",v2_2,0,5,0.03,0.1,", "system is empty"),
        ("X,v2_2,0,,0.03,0.1,", "centrality_high is empty"),
        ("X,v2_2,0,5,3%,0.1,", "'3%' is not a finite number"),
        ("X,v2_2,0,5,0.03,inf,", "'inf' is not a finite number"),
        ('X,dNch_deta,0,5,"1,601",60,', "'1,601' is ambiguous"),
        ('X,dNch_deta,0,5,1.601,"60,5",', "'1.601' is ambiguous"),
        ("X,v2_2,0,5,0,03,0,001,", "more cells than the header"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(tmp_path, row, message):
    with pytest.raises(HicbayesError, match=rf"mine\.csv, line 4: .*{message}"):
        read(tmp_path, TEXT + row)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "header lacks system"),
        (HEADER, "no row with a value"),
        (TEXT.replace("value", "mean"), "header lacks value:"),
        (TEXT.replace("sys_err", "Value"), "two columns are named value"),
        (TEXT.replace("sys_err", "error"), "either the total or its parts"),
        (TEXT.replace("5%", '"5%'), "quotation mark in line 2"),
        ("PK\x03\x04", "save it as CSV"),
        pytest.param(TEXT + " " * MOST_BYTES, "limit of 5 MB", id="large"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, text, message):
    with pytest.raises(HicbayesError, match=message):
        read(tmp_path, text)


@given(
    edges=st.lists(st.integers(3, 200), min_size=2, max_size=8, unique=True),
    value=st.floats(1e-6, 1e4),
    style=st.sampled_from([(",", "."), (";", ","), ("\t", ","), ("|", ".")]),
    shuffle=st.randoms(),
)
def test_numbers_come_back_to_the_last_digit_in_any_order(tmp_path_factory, edges, value, style, shuffle):
    rows = [
        ["X", "dNch_deta", low / 2, high / 2, value, value / 7, 0.5] for low, high in itertools.pairwise(sorted(edges))
    ]
    shuffle.shuffle(rows)
    text = pd.DataFrame(rows, columns=HEADER.strip().split(",")).to_csv(sep=style[0], decimal=style[1], index=False)
    assert read(tmp_path_factory.mktemp("own"), text).drop(columns="line").to_numpy().tolist() == rows


@given(st.integers(0, len(TEXT)), st.integers(0, 12), st.text(',;"\n\0%.-{}e19', max_size=4))
def test_a_damaged_file_is_refused_or_has_an_error_on_every_row(tmp_path_factory, start, length, insert):
    try:
        table = read(tmp_path_factory.mktemp("own"), TEXT[:start] + insert + TEXT[start + length :])
    except HicbayesError as error:
        assert "mine.csv" in str(error)
    else:
        assert (table.stat_err + table.sys_err > 0).all()


@pytest.mark.parametrize(("row", "message"), [("1.5,a", "id must hold whole numbers"), ("2,", "name is empty")])
def test_typed_columns_name_the_line(tmp_path, row, message):
    (tmp_path / "table.csv").write_text(f"id,name\n1,a\n{row}\n")
    with pytest.raises(HicbayesError, match=f"line 3: {message}"):
        read_columns(tmp_path / "table.csv", {"id": int, "name": str})
