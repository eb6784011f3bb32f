"""What workbooks and Parquet files hold beside their cells' values."""

import odf.opendocument
import odf.table
import openpyxl
import pandas as pd
import pytest
import xlwt

import asyncgp as gp
from asyncgp.tables._dataset import select
from asyncgp.tables._reading import as_table

ROWS = [(0.061, 5), (0.07, 3), (1.234, 4)]


def write_xlsx(path, number_format="0.0%"):
    book = openpyxl.Workbook()
    for row in [("x", "y"), *ROWS]:
        book.active.append([None, *row])
    for cell in book.active["B"]:
        cell.number_format = number_format
    book.save(path)


def write_xls(path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for line, (x, y) in enumerate([("x", "y"), *ROWS]):
        sheet.write(line, 1, x, xlwt.easyxf(num_format_str="0.0%"))
        sheet.write(line, 2, y)
    book.save(path)


def write_ods(path):
    book, sheet = odf.opendocument.OpenDocumentSpreadsheet(), odf.table.Table(name="Data")
    header = [{"valuetype": "string", "stringvalue": name} for name in "xy"]
    body = [[{"valuetype": "percentage", "value": x}, {"valuetype": "float", "value": y}] for x, y in ROWS]
    for cells in [header, *body]:
        sheet.addElement(row := odf.table.TableRow())
        for cell in [{"numbercolumnsrepeated": 2}, *cells]:
            row.addElement(odf.table.TableCell(**cell))
    book.spreadsheet.addElement(sheet)
    book.save(str(path))


@pytest.mark.parametrize(("suffix", "write"), [("xlsx", write_xlsx), ("xls", write_xls), ("ods", write_ods)])
def test_a_percentage_is_the_same_in_a_workbook_as_in_text(read, tmp_path, suffix, write):
    write(path := tmp_path / f"book.{suffix}")
    tables = [read("x,y\n6.1%,5\n7.0%,3\n123.4%,4\n"), gp.read_table(path)]
    for fitted in tables:
        formula = gp.Formula.parse("x")
        model = gp.Model(formula, (formula,), "y", select(fitted, {"target": "y"}).preparation)
        assert [model.predict(each).tolist() for each in tables] == [[6.1, 7, 123.4]] * 2


def test_percentages_that_begin_far_down(tmp_path):
    book = openpyxl.Workbook()
    for row in [("y", "z", "x"), *[(5, 7)] * 600, (4, 2, 0.061)]:
        book.active.append(row)
    book.active["C602"].number_format = "0.0%"
    book.save(tmp_path / "book.xlsx")
    assert str(gp.read_table(tmp_path / "book.xlsx").cells["x"].iloc[-1]) == "6.1%"


def test_a_percent_sign_that_is_only_text_scales_nothing(tmp_path, numbers):
    write_xlsx(path := tmp_path / "book.xlsx", '0.000"%"')
    assert numbers(gp.read_table(path))["x"] == [0.061, 0.07, 1.234]


def test_a_model_that_was_fitted_to_a_workbooks_fractions_still_gets_them(tmp_path):
    write_xlsx(path := tmp_path / "book.xlsx")
    # The first release saved its inputs as these are saved, with no unit and no size.
    gp.Model.of(gp.Formula.parse("x")).save(tmp_path / "model.json")
    assert gp.Model.load(tmp_path / "model.json").predict(path).tolist() == [0.061, 0.07, 1.234]


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_if_asked_for(tmp_path, state):
    book = openpyxl.Workbook()
    lookup, shown = book.active, book.create_sheet("Data")
    for row in [("code", "rate"), *ROWS]:
        lookup.append(row)
    lookup.sheet_state, book.active = state, 1
    book.save(path := tmp_path / "book.xlsx")
    with pytest.raises(ValueError, match=r"hidden sheet.*'Sheet'.*--sheet"):
        gp.read_table(path)
    for row in [("x", "y"), *ROWS]:
        shown.append(row)
    book.save(path)
    assert (gp.read_table(path).names, gp.read_table(path, sheet="Sheet").names) == (["x", "y"], ["code", "rate"])


@pytest.mark.parametrize("years", [range(2000, 2003), range(2020, 2005, -5), [2000, 2001, 2005]])
def test_a_named_index_is_a_column(tmp_path, numbers, years):
    frame = pd.DataFrame({"year": years, "y": [5, 3, 4]}).set_index("year")
    frame.to_parquet(path := tmp_path / "t.parquet")
    expected = {"year": list(years), "y": [5, 3, 4]}
    assert numbers(gp.read_table(path), "y") == numbers(as_table(frame), -1) == expected


def test_an_index_without_a_name_is_no_column(tmp_path):
    pd.DataFrame({"x": [1, 2], "y": [5, 3]}, [[7, 9], [1, 4]]).to_parquet(path := tmp_path / "t.parquet")
    assert gp.read_table(path).names == ["x", "y"]
