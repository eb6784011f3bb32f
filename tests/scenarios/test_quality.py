"""The quality benchmark: its judges, its problem sets and its command."""

import gc
import json

import numpy as np
import pytest

from scenarios.benchmarks.quality import __main__ as command
from scenarios.benchmarks.quality import figure, srbench_rule
from scenarios.benchmarks.quality.judge import judge, wider_box
from scenarios.benchmarks.quality.laws import Law, scales
from scenarios.benchmarks.quality.report import read_lines, report
from scenarios.benchmarks.quality.sets import HALVES, problems
from scenarios.benchmarks.quality.tables import Table, r2

PRODUCT = Law.of("product", "3*x*y/z", "x:1:5;y:1:5;z:1:5")
WAVE = Law.of("wave", "sin(x)", "x:0.1:0.3")
ROOT = Law.of("root", "sqrt(1 - v**2/c**2)", "v:1:2;c:3:4")
TINY = Law.of("tiny", "6.626e-34*f/(1 + f/3e14)", "f:1e13:1e15")
HUGE = Law.of("huge", "6.022e23*exp(-9000/T)", "T:250:400")
DECAY = Law.of("decay", "exp(-x**2)", "x:1:5")


@pytest.mark.parametrize(
    ("law", "formula"),
    [
        (PRODUCT, "y/z*x*3"),
        (PRODUCT, "2.98*x**1.01*y/z + 0.04"),
        (PRODUCT, "3*x*y/z + 1e-9*x"),  # spurious, but right as returned
        (PRODUCT, "abs(2.9*x)*y/z"),
        (ROOT, "sqrt(1.01 - 0.99*(v/c)**2)"),  # the law is not finite on a tenth of the wider box
        (ROOT, "1.3*sqrt(0.6 - 0.59*(v/c)**2)"),  # one constant is redundant
        (TINY, "2.1e-19*f/(3.1e14 + f) + 1e-23"),
        (HUGE, "4.1e23*exp(-8850.5/T) - 3.3e9"),
        (DECAY, "1.01*exp(-0.99*x**2) + 0.0003"),
    ],
)
def test_the_judge_accepts(law, formula):
    assert judge(law, formula) == (True, "")


@pytest.mark.parametrize(
    ("law", "formula", "reason"),
    [
        (PRODUCT, "3*x*y/(z + 1)", "differs"),
        (PRODUCT, "4*x*y/z", "differs"),  # whole numbers are not refitted
        (PRODUCT, "2.5", "differs"),
        (WAVE, "0.9999*x - 0.166*x**3", "differs"),  # within 0.01% on the data only
        (PRODUCT, "3.01*x*y/z + 0.02*sin(x)", "spurious term"),
        (PRODUCT, "3.01*x*(y + 0.02)/z", "spurious term"),
        (TINY, "2e-19*f/(3e14 + f) + 1e-36*f", "spurious term"),
        (WAVE, "sin(x)*(sin(x)**2 + cos(x)**2)", "too large"),
        (PRODUCT, "x/0", "not finite"),
        (PRODUCT, "log(1.5 - x)", "differs"),
        (PRODUCT, "nan*x", "unreadable"),
    ],
)
def test_the_judge_refuses(law, formula, reason):
    assert judge(law, formula) == (False, reason)


def test_neither_judge_hangs(request):
    # An interruption that lands in one of the collector's callbacks is lost, with a warning, until it repeats.
    gc.disable()
    request.addfinalizer(gc.enable)
    long = " + ".join(f"sin({term}.5*x + cos(y/{term}))/(z + {term})" for term in range(1, 200))
    assert judge(PRODUCT, long, seconds=0.001) == (False, "out of time")
    assert not srbench_rule.srbench_accepts(PRODUCT, long, seconds=0.05)


@pytest.mark.parametrize(
    ("formula", "accepted"),
    [("7.5*x*y/z", True), ("(3.00001*x*y + z)/z", True), ("3*x*y/z + 0.01*x", False), ("0.00001*x", False)],
)
def test_srbenchs_rule(formula, accepted):
    assert srbench_rule.srbench_accepts(PRODUCT, formula) == accepted


def test_srbenchs_rule_rounds_the_laws_fractions_too():
    assert srbench_rule.srbench_accepts(Law.of("cubic", "y - x**3/3", "x:1:2;y:1:2"), "y - 0.333333*x**3")


def test_the_wider_box():
    assert np.array_equal(wider_box(Law.of("", "a*b*c", "a:1:5;b:0:6;c:-2:-1")), [[0.5, -6, -3], [9, 12, 0]])


def test_noise_is_a_share_of_the_root_mean_square():
    (X, clean), (same, noisy) = PRODUCT.sample(1), PRODUCT.sample(1, noise=0.01)
    assert np.array_equal(X, same)
    assert np.std(noisy - clean) == pytest.approx(0.01 * np.sqrt(np.mean(clean**2)), rel=0.1)


def test_each_textbook_law_is_finite_and_passes_as_itself():
    for law in scales():
        assert np.isfinite(law.sample(1)[1]).all(), law.name
        assert {symbol.name for symbol in law.sympy().free_symbols} == set(law.variables), law.name
        assert judge(law, law.formula), law.name


def test_halves_and_splits_share_nothing(tmp_path):
    tuning, held_out = ({law.name for law in problems(tmp_path, "scales", half)} for half in HALVES)
    assert (len(tuning), len(held_out), len(tuning | held_out)) == (20, 20, 40)
    split = Table("", ("x",), np.arange(40.0)[:, None], np.arange(40.0)).split(1)
    assert (len(split.y_test), len({*split.y, *split.y_test}), len(split.y)) == (10, 40, 30)
    assert (r2(split.y, split.X[:, 0]), r2(split.y, split.y * np.nan)) == (1, None)


def test_the_mark_on_a_table_is_operons_better_setting():
    def line(name, tool, budget, score, size):
        setting = {"set": "tables", "tool": tool, "noise": 0, "budget": budget, "seed": 1}
        return setting | {"name": name, "r2": score, "size": size}

    text = report(
        [
            *(line("a", "operon-2021", 10, 0.9, 80), line("a", "operon-current", 10, None, 10)),
            *(line("b", "operon-2021", 10, 0.5, 10), line("b", "operon-current", 10, 0.7, 40)),
            *(line("a", "asyncgp", 1, 0.897, 20), line("a", "asyncgp", 3, 0.91, 40)),
            *(line("b", "asyncgp", 1, 0.6, 10), line("b", "asyncgp", 3, 0.71, 20)),
        ]
    )
    assert "| 1 | 1/2 | 0.25 |\n| 3 | 2/2 | 0.50 |" in text
    assert "to reach it: 3 s; to come within 0.005: 2 s" in text
    assert "| runs below zero or not finite | 0/2 | 0/2 | 0/2 | 1/2 |" in text


def test_the_command_appends_judged_lines(tmp_path, capsys):
    (tmp_path / "feynman.csv").write_text("name,formula,variables\nline,2*x,x:1:5\nother,x**2,x:1:5\n")
    out = tmp_path / "runs.jsonl"
    # The search ends as soon as it is exact.
    arguments = [str(tmp_path), "--set", "feynman", "--only", "line", "--seconds", "240", "--out", str(out)]
    assert command.main(arguments) == 0
    (line,) = read_lines([out])
    assert line["r2"] > 0.99
    assert line["recovered"] == judge(problems(tmp_path, "feynman")[0], line["formula"]).recovered

    out.write_text(
        "\n".join(json.dumps(line | {"seed": seed, "formula": text}) for seed, text in enumerate(["5*x", "x*x"]))
    )
    srbench_rule.main([str(tmp_path), str(out)])
    assert [line["srbench"] for line in read_lines([out])] == [True, False]
    assert "| 1/1, 0/1 |" in capsys.readouterr().out


def test_the_figure_is_drawn_from_saved_runs(tmp_path):
    common = {"noise": 0.0, "seed": 1, "seconds": 0.5, "recovered": True, "r2": 0.9}
    lines = [
        common | {"set": set_, "name": name, "tool": tool, "budget": budget}
        for set_ in ("feynman", "tables")
        for name in "ab"
        for tool, budget in (("asyncgp", 1), ("asyncgp", 10), ("operon", 10))
    ]
    (runs := tmp_path / "runs.jsonl").write_text("\n".join(map(json.dumps, lines)))
    figure.main([str(tmp_path / "out.png"), str(runs)])
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
