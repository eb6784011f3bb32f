import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import asyncgp as gp
from asyncgp.problems.regression.units._bases import choose_bases
from asyncgp.problems.regression.units._shortening import shortened
from tests.problems.regression.units.reference import check_sound, registry

UNITS = {"x": "m", "t": "s", "v": "km/h", "k": "km", "a": "deg", "y": "m"}
NAMES = ("x", "t", "v", "k", "a", "n")
X = np.random.default_rng(0).uniform(1, 2, (40, len(NAMES)))


def posed(units=UNITS, **options):
    return gp.Regression(X, X[:, 0], variables=NAMES, units=units, **options)


def balanced(text):
    return gp.Formula(posed()._units.balanced(gp.Formula.parse(text, NAMES)._tree), NAMES)


@pytest.mark.parametrize(
    ("text", "sound", "units"),
    [
        ("x*sin(n)", "x*sin(n)", []),
        ("x + k", "x + 1*k", ["m/km"]),
        ("x*sin(a)", "x*sin(1*a)", ["1/deg"]),
        ("sin(t)", "1*sin(1*t)", ["m", "1/s"]),
        ("x/(1 + 0.3*t)", "x/(1 + 0.3*t)", ["1/s"]),
        ("1/(0.3*t + 2.2)", "1/(0.3*t + 2.2)", ["1/(m*s)", "1/m"]),
        ("2.1*t**0.7", "2.1*t**0.7", ["m/s^0.7"]),
        ("4.4*t/(t + 2.2)", "4.4*t/(t + 2.2)", ["m", "s"]),
    ],
)
def test_a_factor_is_added_only_where_no_constant_can_carry_a_unit(text, sound, units):
    assert str(balanced(text)) == sound
    assert check_sound(posed(), UNITS, balanced(text)) == units


def _grown(parts):
    binary = st.builds("({} {} {})".format, parts, st.sampled_from("+-*/"), parts)
    unary = st.builds(str.format, st.sampled_from(["sqrt({})", "exp({})", "({})**2", "({})**1.25", "(-{})"]), parts)
    return binary | unary | st.builds("max({}, {})".format, parts, parts)


@settings(max_examples=60)
@given(st.recursive(st.sampled_from([*NAMES, "1", "2.7"]), _grown, max_leaves=7))
def test_any_balanced_formula_is_sound_and_has_its_values(text):
    formula = balanced(text)
    check_sound(posed(), UNITS, formula)
    np.testing.assert_array_equal(formula.predict(X), gp.Formula.parse(text, NAMES).predict(X))
    assert balanced(str(formula)) == formula


def test_a_refit_leaves_the_exponents_that_the_units_fix():
    y = X[:, 0] ** 2.9 + 2 * X[:, 1]
    problem = gp.Regression(X, y, variables=NAMES, units=UNITS | {"y": "m^2.7"})
    assert "x**2.7 " in str(gp.refit(problem, "x**2.7 + 2.1*t"))
    assert "x**2.9" in str(gp.refit(problem, "1.1*x**2.7 + 2.1*t"))


def test_every_basis_has_dimensionless_groups_and_a_divisor_in_the_targets_unit():
    problem = posed()
    bases = choose_bases(problem._units, X, X[:, 1] * X[:, 2] + X[:, 0], 3)
    assert len(bases) == 3
    columns = [registry().Quantity(values, UNITS.get(name, "")) for name, values in zip(NAMES, X.T, strict=True)]
    for basis in bases:
        groups, divisor, _ = basis.values(X)
        wanted = zip(
            [*basis.groups, basis.divisor], [*groups.T, divisor], [*[""] * len(basis.groups), "m"], strict=True
        )
        for powers, values, unit in wanted:
            product = registry().Quantity(1.0)
            for column, power in zip(columns, powers, strict=True):
                product = product * column**power
            np.testing.assert_allclose(values, product.m_as(unit), rtol=1e-11)


@pytest.mark.parametrize(("law", "pairs"), [("c*cos(a - b)", [{0, 1}]), ("c*cos(a + b)", []), ("c*a/b", [])])
def test_like_quantities_that_act_by_their_difference_become_one(law, pairs):
    rows = np.random.default_rng(0).uniform(1, 3, (400, 3))
    y = gp.Formula.parse(law, list("abc")).predict(rows)
    problem = gp.Regression(rows, y, variables=list("abc"), units={"a": "rad", "b": "rad", "c": "m", "y": "m"})
    assert list(map(set, choose_bases(problem._units, rows, y, 3)[0].differences)) == pairs


@pytest.mark.parametrize(
    ("long", "short"),
    [
        ("x*sqrt(1 + (k/x)**2)", "sqrt(x**2 + k**2)"),
        ("x*(1 - v*t/x)", "x - v*t"),
        ("n/k**2/((x/k - 1)**2 + (t/k - v/k)**2)", "n/((x - k)**2 + (t - v)**2)"),
        ("(t + 273.15)*((x + 273.15)/(t + 273.15) - 1)", "x - t"),
    ],
)
def test_groups_are_written_out_as_a_person_would(long, short):
    formula = gp.Formula(shortened(gp.Formula.parse(long, NAMES)._tree), NAMES)
    assert formula.size <= gp.Formula.parse(short, NAMES).size
    np.testing.assert_allclose(formula.predict(X), gp.Formula.parse(long, NAMES).predict(X), atol=1e-9)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"units": UNITS | {"y": "N"}, "constant_units": False}, r"gives the target's \(N\), since none involves mass"),
        ({"units": {"v": "m/s", "y": "m"}, "constant_units": False}, r"units \(m/s\) gives the target's \(m\);"),
        ({"units": {"x": "m"}}, "the target's unit once"),
        ({"units": UNITS | {"xx": "m"}}, "did you mean 'x'"),
        ({"units": UNITS | {"t": "secnd"}}, "for 't', cannot read"),
        ({"units": None, "constant_units": False}, "needs the columns' units"),
        ({"classic": True}, "classic"),
        ({"form": "c*x + c*t"}, "cannot be dimensionally sound"),
        ({"form": "v*t"}, "cannot be dimensionally sound"),
        ({"form": "g*t**2", "constant_units": False}, r"g is in m/s\^2"),
        ({"form": "f(t)", "constant_units": False}, "for f in the form"),
    ],
)
def test_units_that_cannot_work_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        posed(**options)


def test_the_target_may_go_by_its_own_name_and_a_unit_may_be_pints():
    units = {"x0": registry().Unit("km/h"), "gap": "m"}
    found = gp.Regression(X[:, :1], pd.Series(X[:, 1], name="gap"), units=units)._units
    assert (str(found.inputs[0]), str(found.target)) == ("kilometer/hour", "m")
