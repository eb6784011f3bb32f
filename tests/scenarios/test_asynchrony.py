"""The studies of asynchrony: their own arithmetic, and each scenario in its quick mode."""

import math
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import asyncgp as gp
from asyncgp import study
from scenarios.benchmarks import lab
from scenarios.studies import _speedup, asynchrony
from scenarios.studies._contrasts import AT_EQUAL_TIME, chance_of_lower, with_loss_at_equal_time
from scenarios.studies._ramping import PLAIN, RAMPED, p_of_equal_gains


def results_of(losses):
    runs = [
        {"arm": arm, "run": run, "failed": False, "loss": loss}
        for arm, values in losses.items()
        for run, loss in enumerate(values)
    ]
    return study.Results(pd.DataFrame({"arm": list(losses)}), pd.DataFrame(runs), pd.DataFrame(columns=["arm"]))


def test_the_expected_ratio_agrees_with_closed_forms():
    assert _speedup.expected_ratio(stats.uniform(0, 2), 7) == pytest.approx(14 / 8)
    assert _speedup.expected_ratio(stats.expon(), 512) == pytest.approx(sum(1 / k for k in range(1, 513)))
    longest = math.exp(math.lgamma(513) + math.lgamma(0.5) - math.lgamma(512.5))
    assert _speedup.expected_ratio(stats.pareto(2), 512) == pytest.approx(longest / 2, rel=1e-4)


def test_equal_time_is_when_the_first_arm_ends_on_that_seed():
    runs = pd.DataFrame({"arm": ["a", "a", "b", "b"], "run": [0, 1, 0, 1], "seconds": [2, 9, 4, 3]})
    courses = [("a", 0, 1, 8), ("a", 0, 2, 7), ("a", 1, 4, 6), ("a", 1, 9, 5), ("b", 0, 2, 4), ("b", 0, 4, 3)]
    rounds = pd.DataFrame([*courses, ("b", 1, 3, 1)], columns=["arm", "run", "seconds", "best_loss"])
    results = with_loss_at_equal_time(study.Results(pd.DataFrame(), runs, rounds))
    assert results.runs[AT_EQUAL_TIME].tolist() == [7, math.inf, 4, 1]


def test_contrasts_point_the_right_way():
    low, high = np.arange(20), np.arange(20) + 100
    helped, unmoved = results_of({PLAIN: high, RAMPED: low}), results_of({PLAIN: low, RAMPED: low ^ 1})
    assert [chance_of_lower(each, RAMPED, PLAIN, "loss") for each in (helped, unmoved)] == ["1.00**", "0.50"]
    assert p_of_equal_gains([helped, unmoved, unmoved], "loss") < 0.001
    assert p_of_equal_gains([unmoved, results_of({PLAIN: low ^ 1, RAMPED: low}), unmoved], "loss") > 0.5


def test_the_studies_in_quick_mode(tmp_path, capsys):
    asynchrony.main(["--quick", "--workers", "1", "--out", str(tmp_path)])
    output = capsys.readouterr().out
    assert "failed" not in output
    assert output.count("| multiplexer |") == 8
    drawn = {path.name for path in tmp_path.rglob("*.png")}
    assert drawn == {path.name for path in Path(__file__).parents[2].glob("docs/figures/async-*.png")}


def test_the_benchmark_in_quick_mode(capsys):
    lab.main(["--quick"])
    output = capsys.readouterr().out
    assert [row for row in ("| 10 |", "| generational, ramping |", "| table, with a log |") if row not in output] == []


def test_the_examples_in_the_manual_run(tmp_path, monkeypatch):
    manual, names = Path(__file__).parents[2].joinpath("docs/guides/runs/lab.md").read_text(encoding="utf-8"), {}
    monkeypatch.chdir(tmp_path)
    for example in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(example, names)
    assert (names["result"].seconds, len(names["results"].failures)) == (3600, 0)
    assert gp.BirthLog("births.jsonl").ending["matings"] == 500
