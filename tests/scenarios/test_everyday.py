import numpy as np
import pandas as pd
import pytest

from scenarios.benchmarks.everyday import report
from scenarios.benchmarks.everyday.__main__ import main
from scenarios.benchmarks.everyday.tools import Answer


def test_a_table_is_run_and_its_rivals_are_kept(tmp_path, capsys):
    X = np.random.default_rng(0).normal(size=(120, 2))
    (tmp_path / "real").mkdir()
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "target": X.prod(axis=1)}).to_csv(tmp_path / "real/ab.csv", index=False)
    options = ["--only", "ab", "--tools", "asyncgp", "linear", "--splits", "1", "--matings", "500"]
    main([str(tmp_path), *options, "--cache", str(tmp_path / "cache")])
    printed = capsys.readouterr().out
    assert "| ab | 1.000 |" in printed
    assert "linear model, or above: 1 of 1" in printed
    assert [each.name for each in (tmp_path / "cache").iterdir()] == ["ab-1-linear.json"]


def test_a_row_with_no_prediction_is_counted_and_scored():
    line = report.scored(Answer(np.array([0.0, 2.0, np.nan])), pd.Series([0.0, 2.0, 4.0]), None)
    assert (line["unanswered"], line["score"]) == (1, pytest.approx(1 - 9 / 8))
