"""Interval targets, against a row-by-row reference."""

import json
import math

import numpy as np
import pytest
from scipy import optimize

import asyncgp as gp
from asyncgp.cli import main

LOSSES = {"squared": lambda error: error**2, "absolute": abs, "exponential": lambda error: 2**error - 1}
ARITHMETIC = ["add", "sub", "mul", "div"]


def reference_loss(predictions, lower, upper, distance="edge", loss="squared"):
    def error(value, low, high):
        if low <= value <= high:
            return 0.0
        return abs(value - (low + high) / 2) if distance == "midpoint" else min(abs(value - low), abs(value - high))

    rows = zip(predictions, lower, upper, strict=True)
    return math.fsum(LOSSES[loss](error(*row)) for row in rows) / len(predictions)


def ragged(rows, seed=0, one_sided=False):
    """Intervals of uneven widths that no smooth formula fits."""
    random = np.random.default_rng(seed)
    x = random.uniform(1, 3, rows)
    y = 2 * x**2 + 1 + random.normal(0, 0.7, rows)
    lower, upper = y - random.exponential(0.5, rows), y + random.exponential(x**2, rows)
    if one_sided:
        lower[::4], upper[1::4] = -np.inf, np.inf
    return x, lower, upper


def search(problem, rounds=10, seed=1, **options):
    return gp.run(problem, gp.SteadyState(capacity=200), stop=gp.Stop(rounds=rounds), seed=seed, **options)


@pytest.mark.parametrize("classic", [True, False])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("distance", "one_sided"), [("edge", False), ("edge", True), ("midpoint", False)])
def test_every_reported_loss_is_the_reference_loss(distance, one_sided, loss, classic):
    x, lower, upper = ragged(301, one_sided=one_sided)
    front = search(gp.Regression(x, lower=lower, upper=upper, distance=distance, loss=loss, classic=classic), 5).front
    assert len(front) > 1
    for formula in front:
        assert formula.loss == pytest.approx(reference_loss(formula.predict(x), lower, upper, distance, loss), rel=1e-9)


@pytest.mark.parametrize(("distance", "expected"), [("edge", (0 + 0 + 0 + 1 + 2) / 5), ("midpoint", (2 + 4) / 5)])
def test_both_edges_are_inside(distance, expected):
    x = [0, 2, 1, 3, -2]
    problem = gp.Regression(
        x, lower=0, upper=[2, 2, 2, 2, 4], distance=distance, loss="absolute", constants=None, max_size=1
    )
    assert search(problem, 1).best.loss == pytest.approx(expected)


def test_relax_widens_by_a_share_of_the_range_each_way():
    x = np.linspace(1, 3, 30)
    y = 10 * np.sin(4 * x)
    margin = 0.05 * (y.max() - y.min())
    for formula in search(gp.Regression(x, y, relax=0.05)).front:
        assert formula.loss == pytest.approx(reference_loss(formula.predict(x), y - margin, y + margin), abs=1e-12)


@pytest.mark.parametrize("side", ["lower", "upper"])
def test_one_side_may_be_left_out(side):
    x = np.linspace(-3, 3, 30)
    best = search(gp.Regression(x, **{side: x**3}, constants=None)).best
    assert best.loss == 0
    assert (best.predict(x) >= x**3).all() if side == "lower" else (best.predict(x) <= x**3).all()


@pytest.mark.parametrize("one_sided", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_scale_and_offset_end_at_an_optimum_of_the_interval_loss(seed, one_sided):
    x, lower, upper = ragged(80, seed, one_sided)
    lower, upper = 23.7 * lower + 100, 23.7 * upper + 100
    found = gp.refit(gp.Regression(x, lower=lower, upper=upper, variables=["x"]), "1*x**2 + 0")

    def loss_of(line):
        return reference_loss(line[0] * x**2 + line[1], lower, upper)

    bounded = np.isfinite(lower + upper)
    least_squares = np.polyfit(x[bounded] ** 2, (lower + upper)[bounded] / 2, 1)
    optimum = optimize.minimize(loss_of, least_squares, method="Nelder-Mead", tol=1e-9).fun
    assert loss_of(least_squares) > 1.1 * optimum
    assert found.loss <= (1 + 1e-9) * optimum


@pytest.mark.parametrize("distance", ["edge", "midpoint"])
@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_a_line_that_threads_lopsided_intervals_is_found_and_stays_inside(distance, scale):
    random = np.random.default_rng(2)
    x = np.linspace(1, 9, 60)
    y = 3.14159 * x + 27.1828
    # Narrow gates pin the line, and the wide intervals' midpoints pull least squares far from it.
    above = np.where(np.arange(60) % 10 == 0, 0.02, random.uniform(5, 9, 60))
    lower, upper = scale * (y - 0.02), scale * (y + above)
    best = search(gp.Regression(x, lower=lower, upper=upper, distance=distance, primitives=ARITHMETIC), 20).best
    assert (best.loss, best.size) == (0, 5)
    assert ((lower <= best.predict(x)) & (best.predict(x) <= upper)).all()


@pytest.mark.parametrize("classic", [True, False])
@pytest.mark.parametrize("order", [1, -1])
def test_the_smallest_fitting_formula_wins_though_a_larger_one_is_exact(order, classic):
    x = np.linspace(1, 3, 30)
    y = x * x + 0.1 * x
    problem = gp.Regression(x, y, relax=0.05, variables=["x"], primitives=ARITHMETIC, classic=classic)
    result = search(problem, initial=["x * x + 0.1 * x", "x * x"][::order])
    assert (str(result.best), result.best.loss) == (str(gp.Formula.parse("x * x")), 0)
    assert result.front[-1] == result.best


def test_the_search_goes_on_to_smaller_fits():
    x = np.linspace(1, 3, 30)
    problem = gp.Regression(x, x**3, relax=0.01, variables=["x"], primitives=ARITHMETIC)
    best = search(problem, 30, initial=["x * x * x + (x - x) * (x + x * x)"] * 200).best
    assert (best.loss, best.size) == (0, 5)


@pytest.mark.parametrize(
    ("targets", "message"),
    [
        ({"lower": [0, 5, 0], "upper": [1, 4, 1]}, "lower is 5.0 in row 1 .* upper, which is 4.0"),
        ({"lower": [0, 0, np.nan]}, "lower is nan in row 2"),
        ({"upper": [-np.inf, 1, 1]}, "upper is -inf in row 0"),
        ({"lower": [0, -np.inf, 0], "upper": [1, np.inf, 1]}, "row 1 .* needs one bound"),
        ({"lower": [0, 0, 0], "upper": [1, 1, np.inf], "distance": "midpoint"}, "row 2 .* needs both bounds"),
        ({"lower": [0, 0]}, "X has 3 row.* lower has 2"),
        ({"y": [1, 2, 3], "lower": [0, 0, 0]}, "either as y, or as lower"),
        ({"lower": [0, 0, 0], "relax": 0.1}, "cannot go with lower"),
        ({"y": [1, 2, 3], "relax": -0.1}, "relax must be at least 0"),
        ({"y": [1, 2, 3], "distance": "middle"}, "unknown distance 'middle'"),
    ],
)
def test_bad_intervals_are_refused(targets, message):
    with pytest.raises(ValueError, match=message):
        gp.Regression([1, 2, 3], **targets)


@pytest.fixture
def fit(tmp_path, capsys):
    def run(columns, *flags):
        rows = [
            ["" if math.isinf(cell) else repr(float(cell)) for cell in row]
            for row in zip(*columns.values(), strict=True)
        ]
        (tmp_path / "table.csv").write_text("\n".join(",".join(row) for row in [columns, *rows]))
        status = main(["fit", str(tmp_path / "table.csv"), "--rounds", "3", "--seed", "1", "--json", *flags])
        printed = capsys.readouterr()
        return json.loads(printed.out) if status == 0 else printed.err

    return run


@pytest.mark.parametrize(("distance", "one_sided"), [("edge", True), ("midpoint", False)])
def test_the_command_line_takes_bounds_and_reads_an_empty_cell_as_none(fit, distance, one_sided):
    x, lower, upper = ragged(40, one_sided=one_sided)
    found = fit({"low": lower, "x": x, "high": upper}, "--lower", "low", "--upper", "high", "--distance", distance)
    predictions = gp.Formula.parse(found["formula"], ["x"]).predict(x)
    assert (found["features"], found["rows"]) == (["x"], 40)
    assert found["loss"] == pytest.approx(reference_loss(predictions, lower, upper, distance))


def test_the_command_line_relaxes_a_target(fit):
    x, y, _ = ragged(40)
    found = fit({"x": x, "y": y}, "--target", "y", "--relax", "0.02")
    predictions, margin = gp.Formula.parse(found["formula"], ["x"]).predict(x), 0.02 * np.ptp(y)
    assert found["loss"] == pytest.approx(reference_loss(predictions, y - margin, y + margin))


def test_the_command_line_names_a_row_whose_bounds_cross(fit):
    error = fit({"x": [1, 2, 3], "low": [0, 0, 7], "high": [1, 1, 6]}, "--lower", "low", "--upper", "high")
    assert "lower is 7.0 in row 2 (counting from 0)" in error
