import csv
import datetime
import io
import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import asyncgp as gp
from asyncgp.tables import _limits
from asyncgp.tables._dataset import select

HEADER, BODY = "mass,speed,energy\n", "1.5,20,300\n2.5,-10,125\n4,1200.5,0.25\n"
CLEAN = HEADER + BODY
EXPECTED = {"mass": [1.5, 2.5, 4], "speed": [20, -10, 1200.5], "energy": [300, 125, 0.25]}
CONTINENTAL = CLEAN.replace(",", ";").replace(".", ",")

# Each with a piece of the note that it must give.
SPELLINGS = {
    "semicolons": (CLEAN.replace(",", ";"), ""),
    "tabs": (CLEAN.replace(",", "\t"), ""),
    "bars": (CLEAN.replace(",", "|"), ""),
    "spaces": (" " + CLEAN.replace(",", "   ").replace("\n", " \n "), ""),
    "spaces and tabs": (re.sub(r",(.*),", r"  \1\t", CLEAN), ""),
    "padded": (CLEAN.replace(",", " , "), ""),
    "quoted": (re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN), ""),
    "decimal commas": (CONTINENTAL, "commas as decimal"),
    "decimal commas and spaces": (CONTINENTAL.replace(";", " "), "commas as decimal"),
    "quoted decimal commas": (re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CLEAN), "commas as decimal"),
    "thousands points": (CONTINENTAL.replace("1200", "1.200"), "commas as decimal"),
    "thousands spaces": (CONTINENTAL.replace("1200", "1\u00a0200"), "commas as decimal"),
    "thousands commas": (CLEAN.replace("1200.5", '"1,200.5"'), ""),
    "minus sign": (CLEAN.replace("-", "\u2212"), ""),
    "accountant's minus": (CLEAN.replace("-10", "(10)"), ""),
    "fortran": (CLEAN.replace("300", "3.0D+02"), ""),
    "byte-order mark and CRLF": ("\ufeff" + CLEAN.replace("\n", "\r\n").rstrip(), ""),
    "CR": (CLEAN.replace("\n", "\r"), ""),
    "empty rows": ("\n" + CLEAN.replace("\n", "\n\n  \n") + ",,\n,,\n", ""),
    "trailing separator": (CLEAN.replace("\n", ",\n"), ""),
    "trailing separator below the header": (HEADER + BODY.replace("\n", ",\n"), ""),
    "empty first column": (re.sub(r"(?m)^(?=.)", ",", CLEAN), ""),
    "title": ("Drop tests, March\n\n" + CLEAN, "Skipped 1 line above"),
    "padded title": ("Drop tests,,\n,,\n" + CLEAN, "Skipped 1 line above"),
    "details": ("Operator,Ann\nRun,5\nDate,2020-01-01\n" + CLEAN, "Skipped 3 lines above"),
    "group names": ("In,,Out\n" + CLEAN, "Skipped 1 line above"),
    "comments": ("# a, b, c\n" + CLEAN.replace("2.5", "# again, slower\n2.5"), "2 comment lines"),
    "header in a comment": ("# " + CLEAN.replace(",", " "), "names from the comment"),
    "units": (HEADER + "kg,m/s,J\n" + BODY, "looks like units"),
    "some units": (HEADER + "-,[mph],\n" + BODY, "looks like units"),
    "total": (CLEAN + "Total,1210.5,425.25\n", "looks like a total"),
    "footnote": (CLEAN + "\nSource: our lab\n", "total or a note"),
    "hint for Excel": ("sep=;\n" + CLEAN.replace(",", ";"), ""),
    "code fence": (f"```csv\n{CLEAN}```\n", "comment"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("verbatim", [False, True])
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, numbers, spelling, verbatim):
    content, note = SPELLINGS[spelling]
    table = read(content, verbatim=verbatim)
    assert (numbers(table), len(table)) == (EXPECTED, 3)
    assert note in " ".join(table.notes) if note else not table.notes


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        (BODY, ["column1", "column2", "column3"], 3),
        ("Results\n" + BODY, ["column1", "column2", "column3"], 3),
        ('1.5  2\t"ford torino"\n2.5  ?\t"amc rebel"\n', ["column1", "column2", "column3"], 2),
        ("1,5;2,5\n3,5;4,5\n", ["column1", "column2"], 2),
        (
            "Source,Bank,\n\nland,code,1960,1961,1962,\nAruba,A,54,55,,\nChad,T,30,31,33,\n",
            ["land", "code", "1960", "1961", "1962"],
            2,
        ),
        ("0,1,2\n" + BODY, ["0", "1", "2"], 3),
        ("400,500,fat\n" + BODY, ["400", "500", "fat"], 3),
        ("a,b,c\n2001,2002,2003\n" + BODY, ["a", "b", "c"], 4),
        (",x\n0,1.5\n1,2.5\n", ["column1", "x"], 2),
        ('"x" "y"\n"1" 5 6\n"2" 7 8\n', ["column1", "x", "y"], 2),
        ("x,x,X\n" + BODY, ["x", "x_2", "X"], 3),
        ("colour,shape\nred,round\nblue,flat\n", ["colour", "shape"], 2),
        ("flow rate\n1,5\n2,5\n", ["flow rate"], 2),
        ("town\nNew York\nAyr\nOban\n", ["town"], 3),
        ('"a\nb",y\n"one\n# two",1\n#3,2\n', ["a b", "y"], 2),
        ("x,y\n?,?\nred,2\n1,2\n3,4\n", ["x", "y"], 4),
        ("kind,y\nmean,1\nmax,2\nmean,3\n", ["kind", "y"], 3),
    ],
)
def test_the_header_and_the_rows_are_found(read, content, names, rows):
    table = read(content)
    assert (table.names, len(table)) == (names, rows)


FLOATS = st.floats(allow_nan=False, allow_infinity=False)


@settings(max_examples=40)
@given(st.lists(st.tuples(FLOATS, FLOATS), min_size=1, max_size=5), st.sampled_from(",;\t |"), st.booleans())
def test_floats_come_back_exactly(tmp_path_factory, rows, separator, has_commas):
    rows = [*rows, (0.5, 0.25)]  # these show the decimal mark
    text = io.StringIO()
    cells = [[repr(value).replace(".", "," if has_commas else ".") for value in row] for row in rows]
    csv.writer(text, delimiter=separator).writerows([("x", "y"), *cells])
    (path := tmp_path_factory.getbasetemp() / "floats.txt").write_text(text.getvalue())
    data = select(gp.read_table(path), {"target": "y"})
    assert list(zip(data.X[:, 0], data.outputs["target"], strict=True)) == rows


@pytest.mark.parametrize(
    ("content", "flag", "option", "expected"),
    [
        ('x,y\n"1,234",1\n"5,678",2\n', "--decimal", {"decimal": "."}, [1234, 5678]),
        ("x;y\n1,234;1\n5,678;2\n", "--decimal", {"decimal": ","}, [1.234, 5.678]),
        ("x;y\n1.234;1\n5.678;2\n", "--decimal", {"decimal": ","}, [1234, 5678]),
        ("x,y\n01/02/2024,1\n01/03/2024,2\n", "--dates", {"dates": "day-first"}, [0, 29]),
        ("x,y\n01/02/2024,1\n01/03/2024,2\n", "--dates", {"dates": "month-first"}, [0, 1]),
        ("x,y °C\n3,1\n4,2\n".encode("cp1252"), "--encoding", {"encoding": "cp1252"}, [3, 4]),
        ("x,y\n3,1\n4,2\n".encode("utf-16"), "--encoding", {"encoding": "utf-16"}, [3, 4]),
        ("x~y\n3~1\n4~2\n", "--separator", {"separator": "~"}, [3, 4]),
    ],
)
def test_an_ambiguous_file_names_the_flag_that_settles_it(read, numbers, content, flag, option, expected):
    with pytest.raises(ValueError, match=flag):
        numbers(read(content))
    assert numbers(read(content, **option))["x"] == expected


def test_the_header_can_be_overridden(read, numbers):
    assert numbers(read("7,3\n1,2\n4,5\n", header=1)) == {"7": [1, 4], "3": [2, 5]}
    assert numbers(read("0,1,2\n" + BODY, header=0, names=["a", "b", "c"]))["a"] == [0, 1.5, 2.5, 4]
    assert numbers(read("x,y\nfirst,second\n1,2\n3,4\n", header=1)) == {"x": [1, 3], "y": [2, 4]}


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("", "t.csv", "holds no table"),
        ("x,y\n", "t.csv", "no rows"),
        ("x,y\n1,2,3\n", "t.csv", "line 2 has 3 cells, but the table has 2 columns"),
        ("x,y\n" + "1,2\n" * 600 + "1,2,5\n1,2\n", "t.csv", "line 602 has 3 cells"),
        ("x y z\n1 2 3\n4 6\n7 8 9\n", "t.txt", "line 3 has 2 cells between spaces"),
        ('x,y\n1,2\n"3,4\n5,6\n', "t.csv", "never closed"),
        ("x,y\n1,2\x003\n", "t.csv", "line 2 holds a NUL"),
        (CLEAN, "t.xlsx", "not a workbook"),
        (CLEAN, "t.parquet", "not a Parquet file"),
        ("x," * 20_000 + "y\n", "t.csv", "at most 10,000 columns"),
        ("x" * 2_000_000, "t.csv", "at most 1,000,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_cause(read, content, name, cause):
    with pytest.raises(ValueError, match=f"cannot read .*{name}: .*{cause}"):
        read(content, name)


def test_a_file_past_a_limit_is_refused_unparsed(read, tmp_path, monkeypatch):
    monkeypatch.setattr(pd, "read_csv", lambda *_, **__: pytest.fail("it was parsed"))
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(_limits.MOST_BYTES + 1)
    with pytest.raises(ValueError, match="at most 2,000,000,000 bytes"):
        gp.read_table(tmp_path / "huge.csv")
    with pytest.raises(ValueError, match="at most 200,000,000 cells"):
        read("x," * 5000 + "y\n" + "1,2\n" * 50_000)


def test_a_workbook_with_a_notes_sheet_a_title_dates_and_a_total(tmp_path, numbers):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet("Data")
    rows = [["Trial"], [], ["day", "share", 2016], [datetime.date(2024, 2, 28), 1.234, 5]]
    rows += [
        [],
        [datetime.datetime(2024, 3, 1, 12), "0,5", 6],
        [datetime.date(2024, 3, 2), "#N/A", 7],
        ["Total", 2, 18],
    ]
    for row in rows:
        sheet.append([None, *row])
    book.save(path := tmp_path / "book.XLSX")
    table = gp.read_table(path)
    assert numbers(table, "2016") == {"day": [0, 2.5], "share": [1.234, 0.5], "2016": [5, 6]}
    assert (table.addresses["share"], "sheet 'Data'" in table.notes[0]) == ("C4", True)
    assert gp.read_table(path, sheet="data").names == gp.read_table(path, sheet=2).names == table.names
    sheet["ZZ1000000"] = "stray"
    book.save(path)
    with pytest.raises(ValueError, match="at most 200,000,000 cells"):
        gp.read_table(path)


def test_parquet_keeps_its_types_and_a_named_index(tmp_path, numbers):
    when = pd.to_datetime(["2024-01-01 01:00", "2024-01-02 13:00", "2024-01-03 01:00"]).tz_localize("Europe/Paris")
    columns = {"on": [True, False, True], "tags": [[1], [2], [3]], "y": pd.array([1, 2, None], "Int64")}
    pd.DataFrame(columns, pd.Index(when, name="when")).to_parquet(path := tmp_path / "t.parquet")
    assert numbers(gp.read_table(path), "y") == {"on=True": [1, 0], "when": [0, 1.5], "y": [1, 2]}


@pytest.mark.parametrize(("newline", "footer"), [("\n", ""), ("\r\n", "\r\n"), ("\r", ""), ("\n", "\nTotal,9,9\n")])
def test_a_large_file_with_a_title_a_blank_line_and_a_word_far_down(read, newline, footer):
    values = np.arange(30_000) / 7
    lines = ["\ufeffTitle", "", "x,note,y", *(f"{value},{'.' * 30},1" for value in values), "", "oops,,1", "2.5,,1"]
    data = select(read(newline.join(lines) + footer), {"target": "y"})
    np.testing.assert_array_equal(data.X[:, 0], [*values, 2.5])
    assert "'oops' (line 30005)" in " ".join(data.notes)


def test_the_sample_table_is_read_without_remark():
    table = gp.read_table(Path(__file__).parents[2] / "scenarios" / "data" / "planets.csv")
    assert (table.names, len(table), table.notes) == (["distance", "period"], 8, [])
