"""The papers' problems against their text, and each scenario in its quick mode."""

import ast
import importlib
import math
from pathlib import Path

import numpy as np
import pytest

import asyncgp as gp
from asyncgp import study
from scenarios.benchmarks import intervals
from scenarios.papers import _ramping_problems as ramping
from scenarios.papers import _relaxed_arms as relaxed
from scenarios.papers._ramping_arms import CHOSEN, WITH, Reading
from scenarios.papers._ramping_published import PUBLISHED

EASY, MEDIUM, HARD = ramping.TASKS
MEDIUM_LAW = gp.Formula.parse("a*b + (3*c*c + 5*d)/e", variables=list("abcde"))


def quickly(scenario, folder, *arguments):
    main = importlib.import_module(f"scenarios.papers.{scenario}").main
    main([*arguments, "--quick", "--workers", "1", "--out", str(folder)])


def test_the_three_problems_follow_their_formulas():
    for task, law in ((EASY, gp.Formula.parse("3.456*a + 6.543/b", variables=["a", "b"])), (MEDIUM, MEDIUM_LAW)):
        sets = ramping.three_sets(task, 1)
        assert len({data.y[0] for data in sets}) == 3
        for X, y in sets:
            assert (len(y), abs(X).max()) == (30, pytest.approx(1.9, abs=0.1))
            assert y == pytest.approx(law.predict(X))
    exact, measured = ramping.three_sets(MEDIUM, 1)[0], ramping.three_sets(HARD, 1)[0]
    assert (measured.X.shape, list(measured.y)) == ((30, 10), list(exact.y))
    assert 0.09 < abs(measured.X[:, :5] / exact.X - 1).max() <= 0.1


def test_centring_uses_the_training_set_alone():
    drawn, centred = ramping.three_sets(MEDIUM, 1), ramping.three_sets(MEDIUM, 1, "all")
    assert [centred[0].y.mean(), *centred[0].X.mean(axis=0)] == pytest.approx([0] * 6, abs=1e-12)
    scaled = ramping.three_sets(MEDIUM, 1, "all, and scale")
    assert scaled[2].y * drawn[0].y.std() == pytest.approx(centred[2].y)
    assert drawn[2].y - centred[2].y == pytest.approx(drawn[0].y.mean())


@pytest.mark.parametrize(
    ("y", "prediction", "as_worded", "strictly"),
    [(5, 9, 0, 0), (-1, 2, 0, 0), (1, 3, 0, 1), (-3, -1, 0, 1), (-1, 3, 1, 1), (-5, 5, 1, 1), (1, math.nan, 1, 1)],
)
def test_both_rules_for_a_misclassification(y, prediction, as_worded, strictly):
    row = np.array([y]), np.array([prediction]), 2
    assert (ramping.misclassified(*row), ramping.misclassified_strictly(*row)) == (as_worded, strictly)


def test_a_run_is_scored_on_the_test_sets_that_go_with_its_training_set():
    arm = CHOSEN.arm(WITH, EASY, CHOSEN.scheme(100))
    result = gp.run(arm.problem_for(7), arm.plan, stop=gp.Stop(rounds=1), seed=7)
    training, *tests = ramping.three_sets(EASY, 7)
    assert np.array_equal(arm.problem_for(7).X, training.X)
    wrong = [np.mean((result.best.predict(X) > 0) != (y > 0)) for X, y in tests]
    assert [arm.measures[name](result) for name in ("Test 1", "Test 2", "misclassified")] == [*wrong, np.mean(wrong)]
    fixed = Reading(data_seed=7)
    assert np.array_equal(fixed.problem(EASY, 99).X, training.X)


def test_the_published_figures_were_copied_correctly():
    for columns in PUBLISHED.values():
        for column in columns:
            assert study.z_statistic((*column[:2], 100), (*column[2:4], 100)) == pytest.approx(column.z, abs=0.005)


def test_the_quartic_matches_the_tables_of_the_relaxed_paper():
    targets = [
        6178,
        4670,
        1753,
        1647,
        1359,
        834,
        773,
        663,
        520,
        367,
        0,
        0,
        94,
        484,
        1655,
        2506,
        3289,
        4458,
        5395,
        10684,
    ]
    assert list(np.rint(relaxed.quartic(relaxed.TRAINING_X))) == targets
    assert [round(relaxed.margin(width), 2) for width in (0.125, 0.25, 0.75, 20)] == [13.89, 27.78, 83.33, 2222.07]
    assert relaxed.generalisation_error(gp.Formula.parse("x**4 + x**3 + x**2 + x + 2")) == pytest.approx(2 * 181)
    assert relaxed.generalisation_error(gp.Formula.parse("sqrt(x)")) == math.inf


@pytest.mark.parametrize(("offset", "loss"), [(13.8, 0), (14, 14)])
def test_the_relaxed_fitness_is_zero_inside_and_jumps_outside(offset, loss):
    shifted = f"x * (1 + x * (1 + x * (1 + x))) + {offset}"
    plan, stop = gp.SteadyState(capacity=2), gp.Stop(matings=1)
    result = gp.run(relaxed.problem(0.125, 0, seed=1), plan, stop=stop, seed=1, initial=[shifted] * 2)
    assert result.best.loss == pytest.approx(loss)


@pytest.mark.parametrize(
    ("scenario", "printed", "figures"),
    [
        ("virtual_ramping", ["| Hard, Test 2 | 0.155 / ", "| Easy, Test 1 | 0.009 / "], ["ramping-figure-6"]),
        ("ramping_effort", ["correlation"], ["ramping-figures-1-2-3"]),
        ("ramping_readings", ["| first g = 8 |", "| data set 6", "| a node counts once |"], []),
        ("beyond_ramping", ["| first g = 8 |", "| alone | Hard | 0.139 / ", "| Hard | 0.139 | 0.0693 |"], []),
        ("ramping_claims", ["| Restarts 100 |", "| Ramping |"], ["ramping-populations", "ramping-tuning"]),
        ("relaxed_gp", ["Noisy", "| 10% |"], ["relaxed-extended", *(f"relaxed-figure-{number}" for number in "234")]),
    ],
)
def test_a_scenario_in_quick_mode(scenario, printed, figures, tmp_path, capsys):
    quickly(scenario, tmp_path)
    output = capsys.readouterr().out
    assert [text for text in printed if text not in output] == []
    assert "failed" not in output
    assert sorted(path.stem for path in tmp_path.rglob("*.png")) == figures


def test_resuming_prints_the_same_without_running_again(tmp_path, capsys, monkeypatch):
    quickly("ramping_readings", tmp_path, "work")
    first = capsys.readouterr().out
    monkeypatch.delattr(study.Study, "run")
    quickly("ramping_readings", tmp_path, "work", "--resume")
    assert capsys.readouterr().out == first


def test_the_interval_benchmark_in_quick_mode(capsys):
    intervals.main(["--quick"])
    assert "\n| 30 |" in capsys.readouterr().out


def test_the_scenarios_use_only_public_names():
    for path in Path(ramping.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("asyncgp"):
                assert (node.module, [name.name for name in node.names]) == ("asyncgp", ["study"]), path
            if isinstance(node, ast.Attribute) and node.attr.startswith("_"):
                assert ast.unparse(node.value) == "self", path
