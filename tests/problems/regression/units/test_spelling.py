import math
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asyncgp.problems.regression.units._spelling import measure_of, read_unit


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("kg m s-2", "kg*m/s^2"),
        ("m/s²", "m/s^2"),
        ("m / s ** 2", "m/s^2"),
        ("J/kg K", "J/(kg*K)"),
        ("J/mol·K", "J/(mol*K)"),
        ("m/s*kg", "m*kg/s"),
        ("W/m2/°C", "W/(m^2*degC)"),
        ("L/100 km", "L/(100*km)"),
        ("miles per hour", "miles/hour"),
        ("per second", "1/second"),
        ("square meters", "meters^2"),
        ("m^(1/3)", "m^(1/3)"),
        ("Nm", "N*m"),
        ("k$", "1000*USD"),
        ("€/kWh", "EUR/kWh"),
        ("%", "percent"),
        ("-", ""),
    ],
)
def test_ordinary_spellings(written, meant):
    assert str(read_unit(written)) == meant
    assert dict(read_unit(meant).powers) == pytest.approx(dict(read_unit(written).powers))


def test_only_a_temperature_that_stands_alone_has_a_zero():
    zeros = [read_unit(each).zero for each in ("°C", "degrees Fahrenheit", "K", "delta_degC", "J/degC")]
    assert zeros == [273.15, 459.67, 0, 0, 0]


def test_angles_shares_and_levels_are_pure_numbers_with_a_scale():
    measures = [measure_of(each) for each in ("deg", "percent", "dBm")]
    assert [each.dimensions for each in measures] == [()] * 3
    assert [each.scale for each in measures] == pytest.approx([math.pi / 180, 0.01, 1])


@pytest.mark.parametrize("word", ["USD", "people", "units", "cats", "{m}"])
def test_money_and_counts_have_dimensions_of_their_own(word):
    ((dimension, _),) = measure_of(word).dimensions
    assert not dimension.startswith("[")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Kg", "did you mean 'kg'"),
        ("Mpa", "did you mean 'MPa'"),
        ("meeter", "did you mean 'meter'"),
        ("m+s", "has no place"),
        ("(m", "not a product of powers"),
        ("0 m", "cannot be a factor"),
        ("9**9**9**9", "not a product of powers"),
        ("m^999999", "no power may be above"),
        ("(" * 5 + "m" + ")" * 5, "brackets at most"),
        ("m*" * 10_000 + "m", "100 characters"),
        ("1e99 Ym^9", "too large"),
    ],
    ids=lambda text: text[:20],
)
def test_what_is_no_unit_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        read_unit(text)


@settings(max_examples=150)
@given(st.lists(st.sampled_from([*"ms2019-*/^(). _{}%$²e", "per ", "degC", "square ", "nan", "k"]), max_size=8))
def test_any_text_is_read_or_refused(pieces):
    try:
        unit = read_unit("".join(pieces))
    except ValueError as error:
        assert "cannot read the unit" in str(error)  # noqa: PT017
    else:
        assert all(math.isfinite(power) for _, power in unit.powers)


def test_pint_is_not_loaded_without_units():
    code = "import sys, asyncgp as gp; gp.Regression([[1], [2]], [1, 2]); assert 'pint' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
