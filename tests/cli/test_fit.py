import json
import os
import shlex
import signal
import subprocess
import sys
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import asyncgp as gp
from asyncgp.cli import main
from tests.cli.signalling import signalled
from tests.reference import noisy_table

PLANETS = str(Path(__file__).parents[2] / "scenarios" / "data" / "planets.csv")


@pytest.fixture
def fit(command):
    def fit(content, *flags):
        Path("table.csv").write_text(content, encoding="utf-8")
        return command("fit", "table.csv", "--rounds", "10", "--seed", "1", *flags)

    return fit


def noisy_csv(rows):
    X, y = noisy_table(rows)
    return pd.DataFrame(X, columns=["a", "b", "c"]).assign(y=y).to_csv(index=False)


def test_the_planets_give_keplers_third_law(command):
    status, out, err = command("fit", PLANETS, "--target", "period", "--rounds", "200", "--seed", "1")
    (answer,) = [line.removeprefix("period = ") for line in out.splitlines() if line.startswith("period = ")]
    assert gp.Formula.parse(answer, ["distance"]).predict([100.0])[0] == pytest.approx(1000, rel=0.01)
    assert status == 0
    assert "best formula at each size" in out
    assert "No rows were held out" in out
    assert "round" in err


@pytest.mark.parametrize(("rows", "held_out"), [(49, 0), (50, 10)])
def test_json_holds_figures_that_can_be_recomputed(fit, rows, held_out):
    frame = pd.DataFrame(np.random.default_rng(0).uniform(1, 3, (rows, 3)), columns=["flow (m³/s)", "out", "lambda"])
    frame["out"] += frame["flow (m³/s)"] * frame["lambda"]
    status, out, _ = fit(frame.to_csv(index=False), "--target", "out", "--json")
    summary = json.loads(out)
    assert (status, summary["rows"], summary["features"]) == (0, rows, ["flow (m³/s)", "lambda"])
    assert (summary["holdout_rows"], summary["holdout_r2"] is None) == (held_out, not held_out)
    for entry in [summary, *summary["front"]]:
        formula = gp.Formula.parse(entry["formula"], summary["features"])
        assert entry["size"] == formula.size
        assert entry["loss"] == pytest.approx(np.mean((formula.predict(frame) - frame.out) ** 2))
    assert summary["r2"] == pytest.approx(1 - summary["loss"] / np.var(frame.out))
    assert (np.diff([entry["loss"] for entry in summary["front"]]) < 0).all()
    if not held_out:
        library = gp.run(gp.Regression(frame.drop(columns="out"), frame.out), stop=gp.Stop(rounds=10), seed=1)
        assert summary["formula"] == str(library.best)


def test_the_terminal_gets_a_short_front_that_includes_the_choice(fit):
    X = np.random.default_rng(0).uniform(1, 3, (200, 6))
    content = pd.DataFrame(X).add_prefix("x").assign(y=X**3 @ 0.7 ** np.arange(6)).to_csv(index=False)
    front = json.loads(fit(content, "--target", "y", "--rounds", "40", "--json").out)["front"]
    table, answer, *_, scores, _ = fit(content, "--target", "y", "--rounds", "40").out.split("\n\n")
    rows = table.splitlines()[2:]
    assert len(rows) == 10 < len(front)
    assert [int(row.split()[1]) for row in rows if row[0] == ">"] == [gp.Formula.parse(answer[4:]).size]
    assert "linear model" in scores


@pytest.mark.parametrize("content", ["x,y\n1,7.5\n", "x,y\n1,7.5\n2,7.5\n3,7.5\n"])
def test_a_single_row_and_a_constant_target(fit, content):
    summary = json.loads(fit(content, "--target", "y", "--json", "--report", "page.html").out)
    assert (summary["formula"], summary["loss"], summary["r2"]) == ("7.5", 0, 1)


def test_flags_reach_the_reader_and_the_choice_of_columns(fit):
    content = "p:q, r:code:other:y\n" + "".join(
        f"{i * i},5:{i % 5}:{i % 2}:{-999 if i == 3 else i}:{i}\n" for i in range(9)
    )
    flags = ["--separator", ":", "--decimal", ",", "--missing=-999", "--categories", "CODE", "--json"]
    status, out, err = fit(content, "--target=-1", "--inputs", "q, r", "--inputs", "3,other", *flags)
    assert (status, json.loads(out)["features"], json.loads(out)["rows"]) == (0, ["q, r", "code=1", "other"], 8)
    assert "Left out 'p' (as asked)" in err


def test_a_name_cannot_steer_the_terminal(fit):
    _, out, err = fit("\x1b[2Jx,y\n1,1\n2,2\n3,3\n", "--target", "y")
    assert r"y = `\x1b[2Jx`" in out
    assert "\x1b" not in out + err


@pytest.mark.parametrize("budget", ["--seconds=0.05", "--rounds=9", "--matings=1234"])
def test_the_reports_command_repeats_the_run_or_says_that_it_may_not(command, budget):
    Path("my table.csv").write_text(noisy_csv(60))
    first = json.loads(command("fit", "my table.csv", "--target", "y", budget, "--json", "--report", "page.html").out)
    line = unescape(Path("page.html").read_text().rpartition("<pre>")[2].split("</pre>")[0])
    program, *arguments = shlex.split(line, comments=True)
    again = json.loads(command(*arguments).out)
    assert (program, again["seed"], again["matings"]) == ("asyncgp", first["seed"], max(first["matings"], 1))
    assert "may differ" in line if "seconds" in budget else again["front"] == first["front"]


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        ("x,y\n1,2\n", ["--target", "yy"], "unknown column 'yy' (did you mean 'y'?)"),
        ("x,y\n", [], "no rows"),
        ("x,y\n1,2\n", ["--capacity", "1"], "capacity must be at least 2, not 1"),
        ("x,y\n1,2\n", ["--actors", "0"], "actors must be at least 1, not 0"),
        ("x,y\n1,2\n", ["--primitives", "add,mull"], "unknown primitive 'mull'"),
        ("x,y\n1,2\n", ["--holdout", "20"], "holdout must be at most 0.9"),
        ("x,y\n1,2\n", ["--save", "table.csv"], "it is also an input"),
        ("x,y\n1,2\n", ["--report", "./table.csv"], "it is also an input"),
        ("x,y\n1,2\n", ["--save", "out", "--report", "out"], "it is also another output"),
        ("x,y\n1,2\n", ["--save", "nowhere/model.json"], "cannot write nowhere/model.json"),
        ("x,y\n1,2\n", ["--report", "."], "it is a folder"),
    ],
)
def test_bad_input_is_refused_before_the_search(fit, content, flags, cause, monkeypatch):
    monkeypatch.setattr(gp.Regression, "_kind", lambda _: pytest.fail("the search began"))
    status, out, err = fit(content, "--target", "y", *flags)
    assert (status, out) == (2, "")
    assert cause in err.splitlines()[-1]
    assert (os.listdir(), Path("table.csv").read_text()) == (["table.csv"], content)


def test_help_has_an_example_and_loads_no_library():
    code = """if True:
        import contextlib, sys
        from asyncgp.cli import main
        for command in ("", "fit", "predict", "export", "warm-up"):
            with contextlib.suppress(SystemExit):
                main([*command.split(), "--help"])
        print({"numpy", "pandas", "numba"} & set(sys.modules))"""
    out = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert (out.count("example: "), out.splitlines()[-1]) == (5, "set()")


def test_a_missing_file_is_named(capsys):
    assert main(["fit", "nowhere.csv", "--target", "y"]) == 2
    assert "nowhere.csv" in capsys.readouterr().err


def test_ctrl_c_prints_and_saves_the_best_so_far(tmp_path):
    command = ["fit", PLANETS, "--target", "period", "--seconds", "600", "--json"]
    status, out, err = signalled(signal.SIGINT, *command, "--save", tmp_path / "model.json")
    assert status == 130
    assert "distance" in json.loads(out)["formula"] == str(gp.Model.load(tmp_path / "model.json").best)
    assert b"Traceback" not in err


def test_errors_and_intervals_reach_the_terminal_the_json_and_predict(fit, command):
    x = np.linspace(1, 10, 20)
    y = 7.3 * x + 11 + np.resize([0.5, -0.5], 20)
    content = pd.DataFrame({"x": x, "y": y, "s": 0.5}).to_csv(index=False)
    flags = "--target", "y", "--sigma", "s", "--primitives", "add,mul", "--save", "model.json"
    summary = json.loads(fit(content, *flags, "--json").out)
    values, covariance = np.polyfit(x, y, 1, w=np.full(20, 2.0), cov="unscaled")
    assert (summary["named_formula"], summary["features"]) == ("c1*x + c2", ["x"])
    assert [each["error"] for each in summary["constants"]] == pytest.approx(np.sqrt(np.diag(covariance)))
    assert summary["chi_squared"]["value"] == pytest.approx(4 * np.sum((np.polyval(values, x) - y) ** 2), rel=0.01)
    out = fit(content, *flags).out
    assert all(wanted in out for wanted in ("standard error", "Chi-squared", "form was chosen on all rows"))
    Path("new.csv").write_text("x\n5\n10.5\n")
    status, out, err = command("predict", "model.json", "new.csv", "--interval", "0.8")
    bounds = [[float(cell) for cell in line.split(",")[2:]] for line in out.splitlines()[1:]]
    assert (status, out.splitlines()[0]) == (0, "x,prediction,low,high")
    np.testing.assert_allclose(np.transpose(bounds), gp.Model.load("model.json").predict_interval("new.csv", 0.8))
    assert "from line 3, 'x' lies outside the range" in err


def test_a_test_file_or_a_column_says_which_rows_judge(fit):
    Path("test.csv").write_text(noisy_csv(7))
    found = json.loads(fit(noisy_csv(60), "--target", "y", "--test", "test.csv", "--json").out)
    assert (found["rows"], found["holdout_rows"]) == (60, 7)
    assert "latest 8 rows" in fit(noisy_csv(40), "--target", "y", "--holdout-by", "a").err
    assert "also an input" in fit(noisy_csv(60), "--target", "y", "--test", "test.csv", "--save", "test.csv").err
    assert fit(noisy_csv(60), "--target", "y", "--test", "test.csv", "--report", "page.html").status == 0
    assert "on 7 test rows" in Path("page.html").read_text()
