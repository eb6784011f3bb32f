import csv
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import asyncgp as gp

# 0.1*(days since 2020) + 2*(floor area) + 10*(town is Ayr)
MODEL = Path(__file__).parents[1] / "models" / "format-1.json"


@pytest.fixture
def predict(command):
    def predict(content, *flags):
        Path("new.csv").write_text(content, encoding="utf-8")
        return command("predict", MODEL, "new.csv", *flags)

    return predict


def predictions(out):
    return pd.read_csv(io.StringIO(out))["prediction"].tolist()


def test_a_saved_fit_predicts_its_own_table_as_it_reported(command):
    random = np.random.default_rng(0)
    days, town = random.integers(0, 400, 80), random.choice(["Ayr", "Elgin", "Perth"], 80)
    y = days / 100 + 3 * (town == "Ayr") + random.normal(0, 0.1, 80)
    dates = (pd.Timestamp("2021-03-01") + pd.to_timedelta(days, "D")).strftime("%d/%m/%Y")
    pd.DataFrame({"when": dates, "y": y, "town": town}).to_csv("old.csv", index=False)
    fitted = command("fit", "old.csv", "--target", "y", "--rounds", "20", "--seed", "1", "--json", "--save", "m.json")
    summary = json.loads(fitted.out)
    assert summary["holdout_r2"] > 0.9
    for entry in summary["front"][-2:]:
        out = command("predict", "m.json", "old.csv", "--size", entry["size"]).out
        assert np.mean((predictions(out) - y) ** 2) == pytest.approx(entry["loss"])


def test_columns_go_by_name_and_cells_come_back_as_they_were(predict):
    status, out, err = predict("Floor_Area,ref,TOWN,sold\n1.50,007,ayr ,2020-01-11\n3,NA,Perth,01/02/2020\n")
    assert (status, err) == (0, "")
    assert out.splitlines()[1].startswith("1.50,007,ayr ,2020-01-11,")
    assert out.splitlines()[2].startswith("3,NA,")
    assert predictions(out) == pytest.approx([1 + 3 + 10, 3.1 + 6])


def test_every_row_stays_in_order_and_each_gap_is_explained(predict):
    rows = ["2020-01-01,Ayr,1", "2020-01-01,Oban,2", ",,", "2020-01-01,Perth,big", "2020-01-01,Elgin,5"]
    status, out, err = predict("\n".join(["sold,town,floor area", *rows]))
    assert (status, predictions(out)) == (0, pytest.approx([12, np.nan, np.nan, np.nan, 10], nan_ok=True))
    assert "unseen category, from line 3: 'Oban'" in err
    assert "'big' (line 5)" in err
    assert "No prediction for 3 rows" in err


@pytest.mark.parametrize("content", ["2020-01-01,Ayr,99,4,2\n", "2020-01-01,Ayr,4,2\n"])
def test_without_a_header_columns_go_by_position_with_or_without_the_target(predict, content):
    assert predictions(predict(content).out) == pytest.approx([18])


def test_the_output_keeps_semicolons_and_decimal_commas(predict):
    assert predict("floor area;x\n1,25;a\n", "--size", "3").out == "floor area;x;prediction\n1,25;a;2,5\n"


def test_no_cell_becomes_a_spreadsheet_formula(predict):
    cells = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "-2.5", "\x1b[2J"]
    out = predict("=name,floor area\n" + "".join(f'"{cell}",1\n' for cell in cells), "--size", "3").out
    firsts = [row[0] for row in csv.reader(io.StringIO(out))]
    assert firsts == ["'=name", "'=1+1", "'+A1", "'-2+3", "'@SUM(A1)", "'\t=1", "-2.5", r"\x1b[2J"]


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        (
            "sold,town,flor area\n2020-01-01,Ayr,1\n",
            [],
            "column 'floor area', which the table lacks (did you mean 'flor",
        ),
        ("2020-01-01,Ayr,1\n", [], "--names"),
        ("floor area,x\n3 ft2,1\n", ["--size", "3"], "is in 'ft2', but the model was fitted to 'm2'"),
        ("floor area\n1\n", ["--size", "4"], "its sizes are 3, 11"),
        ("floor area\n1\n", ["--output", "new.csv"], "also an input"),
    ],
)
def test_bad_input_is_named(predict, content, flags, cause):
    status, out, err = predict(content, *flags)
    assert (status, out) == (2, "")
    assert cause in err


def test_output_goes_to_a_file_for_both_commands(predict, command):
    assert predict("floor area\n1\n\n4\n", "--size", "3", "-o", "out.csv").out == ""
    assert Path("out.csv").read_text() == "floor area,prediction\n1,2\n,\n4,8\n"
    assert command("export", MODEL, "--to", "C", "--size", "3", "-o", "f.c").status == 0
    assert Path("f.c").read_text() == gp.Model.load(MODEL).at_size(3).export("c") + "\n"
    assert "unknown language 'pyhton' (did you mean 'python'?)" in command("export", MODEL, "--to", "pyhton").err


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ",")])
def test_a_long_file_is_written_in_slices_and_to_the_last_bit(predict, monkeypatch, separator, mark):
    monkeypatch.setattr("asyncgp.tables._writing._CELLS_AT_A_TIME", 20)
    areas = np.random.default_rng(0).normal(size=50) * np.logspace(-30, 30, 50)
    areas[7] = np.nan
    frame, style = pd.DataFrame({"x": "a", "floor area": areas}), {"sep": separator, "decimal": mark}
    out = predict(frame.to_csv(index=False, na_rep="NA", **style), "--size", "3").out
    written = [row[-1].replace(mark, ".") or "nan" for row in csv.reader(io.StringIO(out), delimiter=separator)]
    np.testing.assert_array_equal(list(map(float, written[1:])), 2 * areas)


@pytest.mark.parametrize(("labels", "flags"), [(["=no", "yes"], []), ([3, 10, 20], ["--classify"])])
def test_classes_go_from_a_file_to_probabilities(command, labels, flags):
    x, noise = np.random.default_rng(0).uniform(0, 1, (2, 120))
    kind = np.array(labels)[((0.9 * x + 0.1 * noise) * len(labels)).astype(int)]
    pd.DataFrame({"x": x, "kind": kind}).to_csv("old.csv", index=False)
    flags = [*flags, "--rounds", "6", "--seed", "1", "--json", "--save", "m.json", "--report", "page.html"]
    summary = json.loads(command("fit", "old.csv", "--target", "kind", *flags).out)
    assert sorted(summary["classes"]) == sorted(map(str, labels))
    assert min(summary["holdout_accuracy"], summary["linear_holdout_accuracy"]) > 0.75
    assert "Calibration" in Path("page.html").read_text()
    written = pd.read_csv(io.StringIO(command("predict", "m.json", "old.csv").out))
    assert np.mean(written.prediction == written.kind) == summary["accuracy"]
    of_truth = [written[f"probability of {label}"][row] for row, label in enumerate(kind)]
    assert -np.mean(np.log(of_truth)) == pytest.approx(summary["log_loss"])


def test_redirected_output_is_utf_8_whatever_the_consoles_encoding(predict, monkeypatch):
    monkeypatch.setattr("sys.stdout", console := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert predict("town,floor area\nŁódź,1\n", "--size", "3").status == 0
    assert console.buffer.getvalue().decode().splitlines() == ["town,floor area,prediction", "Łódź,1,2"]


def test_a_target_that_is_mostly_below_a_limit_is_fitted_as_bounds(command):
    x = np.random.default_rng(0).uniform(0, 10, 80).round(3)
    y = 0.5 * x - 3.5
    pd.DataFrame({"x": x, "y": [f"{each:.4f}" if each >= 0.01 else "<0.01" for each in y]}).to_csv("t.csv", index=False)
    flags = ["--rounds", "8", "--seed", "1", "--save", "m.json", "--report", "page.html"]
    status, _, err = command("fit", "t.csv", "--target", "y", *flags)
    assert (status, "on 80 rows" in err) == (0, True)
    assert predictions(command("predict", "m.json", "t.csv").out) == pytest.approx(y, abs=1e-3)
    fit = gp.fit_table("t.csv", "y", stop=gp.Stop(rounds=8), seed=1)
    assert fit.model.predict("t.csv") == pytest.approx(y, abs=1e-3)
