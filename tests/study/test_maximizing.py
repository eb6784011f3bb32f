"""Maximising a score must give the mirror image of minimising its negative."""

import math
import shutil
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest

import asyncgp as gp
from asyncgp import study
from asyncgp._support._csv import read_csv
from tests.study.maximizing import DIGITS, PLAN, arm, design

RELEASED = Path(__file__).with_name("released")


def perform(design, **options):
    return design.run(workers=1, progress=False, **options)


@pytest.fixture(scope="module")
def up():
    return perform(design(maximize=True))


@pytest.fixture(scope="module")
def down():
    return perform(design(maximize=False))


def test_a_success_is_a_score_at_or_above_the_target(up):
    scores = [design().repeat("sum", run).best.loss for run in range(4)]
    assert list(up.select("sum").runs["lowest_loss"]) == scores
    for target in (0, *scores, 1000):
        for measure in ("lowest_loss", "loss"):
            assert study.success_rate(up, target, measure).loc["sum", "reached"] == sum(s >= target for s in scores)


def test_any_other_measure_is_a_cost_unless_told_otherwise(up):
    assert list(study.success_rate(up, 1000, "size")["rate"]) == [1, 1]
    assert list(study.success_rate(up, 1000, "size", maximize=True)["rate"]) == [0, 0]


def test_statistics_are_mirrored(up, down):
    for target in up.rounds["best_loss"].unique()[::4]:
        pd.testing.assert_frame_equal(study.work_to_reach(up, target), study.work_to_reach(down, -target))
    for table, column in ((study.summarise, "median"), (study.compare, "difference")):
        assert list(table(up, "lowest_loss")[column]) == list(-table(down, "lowest_loss")[column])


def test_each_arm_has_its_own_direction_even_if_its_problem_comes_from_a_seed(tmp_path):
    arms = [attrs.evolve(high := arm("high", sum, True), problem=lambda _: high.problem), arm("low", sum, False)]
    perform(attrs.evolve(design(), arms=arms)).save(tmp_path)
    results = study.Results.load(tmp_path)
    assert list(study.success_rate(results, 0)["rate"]) == [1, 1]
    labels = [label.get_text() for label in study.plot_boxes(results).axes[0].get_yticklabels()]
    assert labels == ["high (higher is better)", "low"]


def test_a_run_with_nothing_fit_has_the_worst_score():
    unfit = study.Arm("unfit", gp.Objective(lambda _: -math.inf, genome=DIGITS, maximize=True), PLAN)
    results = perform(study.Study([unfit], stop=gp.Stop(matings=1), runs=1))
    assert results.runs.loc[0, ["loss", "lowest_loss"]].tolist() == [-math.inf] * 2
    assert list(study.work_to_reach(results, 0)["reached"]) == [0]


def test_thinning_keeps_every_gain(monkeypatch):
    monkeypatch.setattr("asyncgp.engine._results.History.MOST", 4)
    seen = []
    rounds = perform(study.Study([arm("a", sum, True, on_round=seen.append)], stop=gp.Stop(rounds=30), runs=1)).rounds
    assert rounds.groupby("best_loss")["round"].min().to_dict() == {r.best_loss: r.round for r in reversed(seen)}


@pytest.mark.parametrize("name", ["sum", "near"])
def test_figures_are_mirrored(up, down, name):
    high, low = (study.plot_convergence(results.select(name)).axes[0] for results in (up, down))
    assert list(high.lines[0].get_ydata()) == list(-low.lines[0].get_ydata())
    assert (high.get_yscale() == "linear") == (low.get_yscale() == "linear") == (name == "sum")
    assert ("higher is better" in high.get_ylabel(), "higher is better" in low.get_ylabel()) == (True, False)
    high, low = (study.plot_boxes(results.select(name)).axes[0] for results in (up, down))
    marks = [np.unique(np.concatenate([line.get_xdata() for line in axes.lines])) for axes in (high, low)]
    assert list(marks[0]) == list(-marks[1][::-1])


@pytest.mark.parametrize("sign", [1, -1])
def test_a_very_poor_run_does_not_squash_the_medians(made_up, sign):
    results = made_up({"a": [[sign * 2, sign]] * 2 + [[sign * 1e6] * 2]})
    results.arms["maximize"] = sign < 0
    assert max(sign * end for end in study.plot_convergence(results).axes[0].get_ylim()) == 6


def test_the_ancestry_leaves_out_the_same_poor_fathers():
    def drawn(sign):
        problem = gp.Objective(lambda bits: sign * 100.0 ** bits.sum(), genome=gp.BitString(30), maximize=sign < 0)
        log = gp.run(problem, attrs.evolve(PLAN, capacity=30), stop=gp.Stop(rounds=6), seed=1, log=True).log
        return sign * np.concatenate([line.get_ydata() for line in study.plot_ancestry(log).axes[0].lines])

    assert np.isnan(drawn(1)).any()
    np.testing.assert_array_equal(drawn(-1), drawn(1))


def test_the_files_of_the_first_release_give_right_answers(tmp_path):
    saved = read_csv(RELEASED / "runs.csv")
    assert (saved["lowest_loss"] < saved["loss"]).any()
    checkpoint = shutil.copy(RELEASED / "checkpoint", tmp_path)
    resumed = [perform(design(), checkpoint=checkpoint, resume=True) for _ in range(2)]
    for results in (study.Results.load(RELEASED), *resumed):
        assert list(results.runs["seconds"]) == list(saved["seconds"])
        assert list(results.runs["lowest_loss"]) == list(saved["loss"])
        best = saved["loss"].max()
        assert list(study.work_to_reach(results, best)["reached"]) == [(saved["loss"] == best).sum(), 0]


def test_an_arm_of_the_first_release_is_finished_with_its_own_operators(tmp_path):
    lines = (RELEASED / "checkpoint").read_bytes().splitlines(keepends=True)
    (tmp_path / "checkpoint").write_bytes(b"".join(lines[:5]))
    results = perform(design(), checkpoint=tmp_path / "checkpoint", resume=True)
    assert list(results.runs["nodes_evaluated"]) == list(read_csv(RELEASED / "runs.csv")["nodes_evaluated"])
