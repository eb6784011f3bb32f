"""The error bounds that docs/reference/numbers.md states, against mpmath."""

import mpmath
import numpy as np
import pytest

from asyncgp.trees.evaluation._evaluate import evaluate
from asyncgp.trees.formulas._parsing import parse
from asyncgp.trees.simd._lanes import DOUBLE, SINGLE

precisions = pytest.mark.parametrize("precision", [SINGLE, DOUBLE], ids=lambda each: each.name)


def errors_in_epsilons(name, x, precision, relative):
    x = x.astype(precision.dtype)
    got = evaluate(parse(f"{name}(x)", ["x"])[0], x[:, None], precision)
    with mpmath.workprec(120):
        exact = [getattr(mpmath, name)(mpmath.mpf(each)) for each in x.tolist()]
        errors = [
            abs(one - true) / (abs(true) if relative else 1) for one, true in zip(got.tolist(), exact, strict=True)
        ]
    return np.array(errors, float) / np.finfo(precision.dtype).eps


def spread(lowest, highest, signed=True):
    random = np.random.default_rng(0)
    sizes = np.append(
        np.exp(random.uniform(np.log(lowest), np.log(highest), 1500)), random.uniform(0, min(highest, 4), 1500)
    )
    return sizes * (random.choice([-1, 1], len(sizes)) if signed else 1)


@precisions
@pytest.mark.parametrize("name", ["exp", "log", "tanh", "asin", "acos", "atan"])
def test_relative_error_is_under_three_epsilons(name, precision):
    limits = np.finfo(precision.dtype)
    highest = {"exp": np.log(limits.max) - 2, "asin": 1, "acos": 1}.get(name, limits.max / 2)
    x = spread(limits.smallest_subnormal if name == "log" else 1e-12, float(highest), signed=name != "log")
    assert errors_in_epsilons(name, x, precision, relative=True).max() < 3


@precisions
@pytest.mark.parametrize("name", ["sin", "cos"])
@pytest.mark.parametrize("highest", [1e5, 1e12, 1e38])
def test_waves_are_within_two_epsilons_at_any_size(name, highest, precision):
    assert errors_in_epsilons(name, spread(1e-12, highest), precision, relative=False).max() < 2


def test_float64_exp_reaches_both_ends_of_the_range():
    x = np.array([709.78, 709.79, -708.5, -740.0, -745.0, -746.0])
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(evaluate(parse("exp(x)", ["x"])[0], x[:, None]), np.exp(x), rtol=1e-15)


def power(bases, exponents):
    return evaluate(parse("x**y", ["x", "y"])[0], np.column_stack([bases, exponents]))


def test_float64_powers_are_within_two_epsilons():
    random = np.random.default_rng(0)
    bases = np.append(spread(1e-300, 1e300, signed=False), random.uniform(0.6, 1.5, 1500))
    exponents = random.uniform(-1, 1, len(bases)) * np.minimum(80, 705 / abs(np.log(bases)))
    with mpmath.workprec(120):
        rows = zip(power(bases, exponents).tolist(), bases.tolist(), exponents.tolist(), strict=True)
        errors = [abs(got / mpmath.mpf(base) ** mpmath.mpf(exponent) - 1) for got, base, exponent in rows]
    assert max(errors) < 2 * np.finfo(float).eps


def test_short_float64_powers_are_exact():
    cases = [(base, n) for base in range(-300, 300) for n in range(39) if abs(base**n) < 2**39]
    assert power(*np.transpose(cases)).tolist() == [base**n for base, n in cases]
    roots = np.arange(1.0, 5000) / 8
    assert power(roots**2, np.full(len(roots), 1.5)).tolist() == (roots**3).tolist()
