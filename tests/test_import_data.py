import contextlib
import csv
import io
import json
import math

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hicbayes.cli import main
from hicbayes.experiment.own import read_measurements
from hicbayes.support.delimited import MOST_BYTES

reusing_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])

# One series in each format: 0-5% is 200 +- 3 +- 6 +- 4%, 5-10% is missing, and 10-20% is 100 +2 -4 +- 12 +- 5%.
YAML = """
independent_variables:
- header: {name: Centrality, units: PCT}
  values: [{low: 0, high: 5}, {low: 5, high: 10}, {low: 10, high: 20, value: 14}]
dependent_variables:
- header: {name: N}
  values:
  - value: 2e2
    errors: [{label: stat, symerror: 3}, {label: 'sys,a', symerror: 6}, {label: norm, symerror: 4%}]
  - value: '-'
  - value: 100
    errors:
    - {label: stat, asymerror: {plus: 2, minus: -4}}
    - {label: 'sys,a', symerror: -12}
    - {label: norm, symerror: 5%}
"""
CSV = """#: name: Table 1
#: description: A description, with "one quotation mark,
and a second line, with commas
#: data_file: t.yaml
#: RE,,,PB PB --> X
Centrality,Centrality LOW,Centrality HIGH,N,stat +,stat -,"sys,a +","sys,a -",norm +,norm -
2.5,0,5,200.0,3,-3,6,-6,4.0%,-4.0%
7.5,5,10,-,0,0,0,0,0,0
14,10,20,100.0,2,-4,-12,12,5%,-5%
"""
YODA2 = """BEGIN YODA_ESTIMATE1D_V3 /REF/X/d01-x01-y01
Path: /REF/X/d01-x01-y01
---
Edges(A1): [0.000000e+00, 5.000000e+00, 1.000000e+01, 2.000000e+01]
ErrorLabels: ["norm", "stat", "sys,a"]
# value errDn(1) errUp(1) errDn(2) errUp(2) errDn(3) errUp(3)
nan --- --- --- --- --- ---
2.0e+02 -8 8 -3 3 -6 6
nan --- --- --- --- --- ---
1.0e+02 -5 5 -4 2 12 -12
nan --- --- --- --- --- ---
END YODA_ESTIMATE1D_V3
"""
YODA1 = """BEGIN YODA_SCATTER2D_V2 /REF/X/d02-x01-y01
ErrorBreakdown: {0: {stat: {dn: -3, up: 3}, sys: {dn: -10, up: 10}},
  2: {stat: {dn: -4, up: 2}, sys: {dn: -13, up: 13}}}
Type: Scatter2D
---
# xval xerr- xerr+ yval yerr- yerr+
2.5 2.5 2.5 200 10.44 10.44
7.5 2.5 2.5 0 0 0
14 4 6 100 13.6 13.15
END YODA_SCATTER2D_V2
"""
EXPECTED = [[0, 5, 200, 3, 10], [10, 20, 100, 3, 13]]


def by_row(points, **changes):
    rows = [{"x": [{"value": text}], "y": y} for text, y in zip(["0-5%", "5-10%", "10-20%"], points, strict=True)]
    return json.dumps({"x_count": 1, "headers": [{"name": "class"}, {"name": "N"}], "values": rows, **changes})


JSON = by_row([point] for point in yaml.safe_load(YAML)["dependent_variables"][0]["values"])
FORMATS = {
    "yaml": YAML,
    "yaml as json": json.dumps(yaml.safe_load(YAML)),
    "json": JSON,
    "csv": CSV,
    "csv from a spreadsheet": "\ufeff" + CSV.replace(",", ";").replace(".", ",").replace("\n", ";;\r\n"),
    "yoda 1": YODA1,
    "yoda 2": YODA2,
    "yoda 2 with text bins": YODA2.replace("ESTIMATE1D", "BINNEDESTIMATE<S>")
    .replace("0.000000e+00, 5.000000e+00, 1.000000e+01, 2.000000e+01", '"0 - 5", "5 - 10", "10 - 20"')
    .replace("nan --- --- --- --- --- ---\nEND", "END"),
}


def output(path, *options):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        main(["import-data", str(path), *options])
    return printed.getvalue()


def numbers(printed):
    return [[float(cell) if cell else None for cell in row[2:]] for row in list(csv.reader(io.StringIO(printed)))[1:]]


@pytest.fixture
def convert(tmp_path):
    def run(text, *options):
        (tmp_path / "export").write_bytes(text.encode())
        return output(tmp_path / "export", *options)

    return run


def one_point(errors=(), value=100, label="0-5%"):
    return yaml.safe_dump(
        {
            "independent_variables": [{"header": {"name": "centrality"}, "values": [{"value": label}]}],
            "dependent_variables": [{"header": {"name": "N"}, "values": [{"value": value, "errors": list(errors)}]}],
        }
    )


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_series_and_reads_back(convert, tmp_path, caplog, name):
    (tmp_path / "mine.csv").write_text(convert(FORMATS[name], "--system", "PbPb5360", "--observable", "dNch_deta"))
    table = read_measurements(tmp_path / "mine.csv").drop(columns="line")
    assert table.to_numpy().tolist() == [["PbPb5360", "dNch_deta", *row] for row in EXPECTED]
    assert "value is missing: '5" in caplog.text
    assert "not binned in centrality" not in caplog.text


@pytest.mark.parametrize(
    ("errors", "expected"),
    [
        ([(None, 5)], [None, 5]),
        ([(None, 3), ("sys", 4)], [3, 4]),
        ([(None, 3), (None, 4)], [3, 4]),
        ([(None, 3), ("Stat.", 4)], [4, 3]),
        ([("stat,a", 3), ("statistical", 4)], [5, None]),
        ([("sys,MC stat", 3), ("final state", 4)], [None, 5]),
        ([("stat+sys", 5)], [None, 5]),
        ([("stat", 3), ("total", 5)], [3, 4]),
        ([("stat", 3), ("sys", 4), ("Total uncertainty", 5)], [3, 4]),
        ([("sys", 0)], [None, None]),
    ],
)
def test_labels_decide_the_column(convert, caplog, errors, expected):
    text = one_point({"symerror": size} | ({"label": label} if label else {}) for label, size in errors)
    assert numbers(convert(text))[0][3:] == expected
    assert ("No error is given for '0-5%'" in caplog.text) == (not any(expected))


@pytest.mark.parametrize(("plus", "minus", "size"), [("", -3, 1.5), (-1, 3, 2), (1, 3, 2), ("+10%", "-20%", 6)])
def test_an_asymmetric_error_is_the_mean_of_its_sides(convert, plus, minus, size):
    assert numbers(convert(one_point([{"asymerror": {"plus": plus, "minus": minus}}], -40)))[0][4] == size


@reusing_files
@given(
    value=st.floats(-1e4, -1e-3),
    scale=st.floats(-100, -0.01) | st.floats(0.01, 100),
    parts=st.lists(st.tuples(st.floats(1e-3, 50), st.booleans()), min_size=1, max_size=5),
)
def test_systematic_errors_add_in_quadrature_and_scale(convert, value, scale, parts):
    errors = [{"label": "sys", "symerror": f"{size}%" if percent else size} for size, percent in parts]
    variance = sum((size * value / 100) ** 2 if percent else size**2 for size, percent in parts)
    [[*_, scaled, _, error]] = numbers(convert(one_point(errors, value), f"--scale={scale}"))
    assert (scaled, error) == pytest.approx((value * scale, math.sqrt(variance) * abs(scale)), rel=1e-10)


@pytest.mark.parametrize(
    ("label", "edges"),
    [
        *((text, [2.5, 5]) for text in ["2.5-5%", "2.5% - 5%", "2.5 TO 5.0", r"$2.5--5\%$", "(2.5\N{EN DASH}05)%"]),
        ("-1 - -0.5", [-1, -0.5]),
        ("1e-3", [0.001, 0.001]),
    ],
)
def test_bins_written_as_text(convert, label, edges):
    assert numbers(convert(one_point(label=label)))[0][:2] == edges


def test_the_centrality_is_found_among_several_axes(convert, caplog):
    other = "- {header: {name: NPART}, values: [{value: 380}, {value: 330}, {value: 260}]}\n"
    assert numbers(convert(YAML.replace("- header: {name: Cent", other + "- header: {name: Cent"))) == EXPECTED
    assert "also depend on 'NPART'" in caplog.text


def test_masked_bins_are_left_out_and_yoda_1_has_a_total_error(convert):
    assert numbers(convert(YODA2.replace("ErrorLabels", "MaskedBins: [1]\nErrorLabels"))) == EXPECTED[1:]
    assert numbers(convert(YODA1.replace("ErrorBreakdown", "Other")))[1] == [10, 20, 100, None, 13.375]


@pytest.mark.parametrize("table", ["1", "d01-x01-y01", "/REF/X/d01-x01-y01", "X/D01-x01-y01"])
def test_a_yoda_object_is_chosen_by_name_or_index(convert, table):
    assert numbers(convert(YODA1.replace("SCATTER2D", "HISTO1D") + YODA2, "--table", table)) == EXPECTED


def test_json_spreads_merged_names_and_qualifiers_over_their_columns(convert):
    text = by_row(
        [[{"value": 1}, {"value": 2}, {"value": 3}]] * 3,
        headers=[{"name": "class"}, {"name": "N", "colspan": 2}, {"name": "PT [GeV]", "colspan": 1}],
        qualifiers={"RE": [{"type": "RE", "value": v, "group": g, "colspan": g + 1} for g, v in enumerate("Kp")]},
    )
    assert numbers(convert(text, "--column", "pt"))[0][2] == 3
    assert numbers(convert(text, "--column", "K"))[0][2] == 1
    with pytest.raises(SystemExit, match=r"0: N; RE = K\n  1: N; RE = p$"):
        convert(text, "--column", "N")


@pytest.mark.parametrize("text", ["=1+1", "\t@SUM(A1)", "+cmd", "-2+A1", "a;=1+1", "a\r=1+1"])
def test_text_stays_text_in_a_spreadsheet(convert, text):
    printed = convert(one_point(label=text), f"--system={text}")
    for separator in ",;":
        cells = [cell for row in csv.reader(printed.splitlines(), delimiter=separator) for cell in row]
        assert not any(cell.strip().startswith(tuple("=+-@")) for cell in cells)
    assert text[-3:] in printed


def test_ordinary_aliases_are_read(convert):
    assert numbers(convert("three: &three 3\n" + YAML.replace("symerror: 3", "symerror: *three"))) == EXPECTED


LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
REFUSED = {
    "no HEPData table": ("", []),
    "limit of 5 MB": (YAML + " " * MOST_BYTES, []),
    "expands beyond": (LAUGHS + YAML, []),
    "YAML expands": ("a: &a [*a]\n" + YAML, []),
    "50 levels": ("- " * 100_000 + YAML, []),
    "not laid out": ("[" * 100_000, []),
    "constructor for the tag": ("a: !!python/name:math.pi\n" + YAML, []),
    "'independent_variables' of a HEPData table is missing": (YAML.replace("independent", "other"), []),
    "3 values for 2 bins": (YAML.replace("{low: 5, high: 10}, ", ""), []),
    "'few' of the value 200": (YAML.replace("4%", "few"), []),
    "no value that is a number": (one_point(value="<0.3"), []),
    "line 9 has 9 cells": (CSV.replace(",-5%", ""), []),
    "not in HEPData's order": (CSV.replace("norm -", "norm"), []),
    "x HIGH, y, stat": (CSV.replace(",N,", ",").replace(",200.0", "").replace(",-,", ",").replace(",100.0", ""), []),
    "200,000 entries": ("a: [" + "1," * 200_000 + "]" + YAML, []),
    "cut short": (YODA2.partition("END")[0], []),
    "5 rows of 7 numbers": (YODA2.replace("2.0e+02 -8 8 -3 3 -6 6\n", ""), []),
    "is a HISTO1D": (YODA1.replace("SCATTER2D", "HISTO1D"), []),
    "--table one of these.*\n  0: /REF/X/d02-x01-y01\n  1: /REF/X/d01": (YODA1 + YODA2, []),
    "'1' matches nothing.*\n  0: N": (YAML, ["--column", "1"]),
    "--scale must not be 0": (YAML, ["--scale", "0"]),
    "every number finite": (YAML, ["--scale", "1e308"]),
}


@pytest.mark.parametrize("message", REFUSED)
def test_bad_input_is_refused_with_its_cause(convert, message):
    text, options = REFUSED[message]
    with pytest.raises(SystemExit, match=message):
        convert(text, *options)


@settings(reusing_files, max_examples=200)
@given(st.sampled_from(list(FORMATS.values())), st.data())
def test_a_damaged_export_gives_finite_values_or_a_message(convert, text, data):
    start, length = data.draw(st.integers(0, len(text))), data.draw(st.integers(0, 30))
    try:
        printed = convert(text[:start] + data.draw(st.text(',:"\n[]{}-% e9', max_size=3)) + text[start + length :])
    except SystemExit as refusal:
        assert str(refusal).startswith("hicbayes: ")
    else:
        assert all(math.isfinite(float(row["value"])) for row in csv.DictReader(io.StringIO(printed)))


@pytest.fixture
def samples(references):
    return references / "hepdata-samples"


ALICE = "HEPData-ins1222333-v1-Table_31.yaml"


@pytest.mark.parametrize(
    ("name", "column", "count", "last", "other_axis"),
    [
        (ALICE, "0", 10, [80, 90, 13.4, None, 1.4], False),
        (ALICE, "PB PB --> K- X", 10, [80, 90, 0.86, None, 0.09], False),
        ("HEPData-ins1282448-v1-Table_7.yaml", "ASYM(LL)", 12, [12, 15, 0.061, 0.069, math.hypot(1e-3, 183e-5)], True),
        ("HEPData-ins180921-v1-Table_1.csv", "3", 3, [5.62, 10, 0.0182, None, 0.001], True),
        ("HEPData-ins2033856-v1-Figure_2.json", "0", 7, [15, 20, -0.02071, 0.022, 0.0004], True),
        ("PHENIX_2001_I555603.yoda", "0", 10, [45, 50, 76, 6, 3.42], False),
    ],
)
def test_real_exports(samples, caplog, name, column, count, last, other_axis):
    rows = numbers(output(samples / name, "--column", column))
    assert len(rows) == count
    assert rows[-1] == pytest.approx(last)
    assert ("not binned in centrality" in caplog.text) == other_axis


def test_equal_names_are_listed_with_what_tells_them_apart(samples):
    with pytest.raises(SystemExit, match=r"matches 6.*\n  1: DN/DYRAP; RE = PB PB --> PI\+ X\n"):
        output(samples / ALICE, "--column", "DN/DYRAP")
