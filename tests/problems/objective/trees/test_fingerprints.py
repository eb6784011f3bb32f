"""No scoring goes to a tree that is an earlier one written differently, or to a formula with no value."""

import itertools

import numpy as np
import pytest

import asyncgp as gp
from asyncgp.problems.objective.trees._fingerprints import Fingerprints, checked_ranges
from asyncgp.trees.evaluation._probes import NOWHERE_FINITE
from scenarios.programs import ant


def fingerprints(*texts, ranges=None):
    space = gp.Objective(None, ["x", "y"])._space
    of = Fingerprints(space, checked_ranges(ranges, space.variables)).of
    return [of(space.tree_of(text)) for text in texts]


@pytest.mark.parametrize(
    "pair", [("x*(y + 2)", "2*x + y*x"), ("x**2", "x*x*1"), ("x/y/y", "x/y**2"), ("sin(x)**2 + cos(x)**2", "1")]
)
def test_one_formula_written_two_ways_has_one_fingerprint(pair):
    assert len(set(fingerprints(*pair))) == 1


@pytest.mark.parametrize(
    "pair", [("sqrt(x**2)", "x"), ("exp(0 - 1e9*x**2)", "exp(0 - 2e9*x**2)"), ("x", "1.000001*x"), ("x - y", "y - x")]
)
def test_formulas_that_differ_at_any_scale_or_sign_do_not(pair):
    assert len(set(fingerprints(*pair))) == 2


def test_ranges_say_where_formulas_must_differ_and_be_finite():
    assert len(set(fingerprints("sqrt(x**2)", "x", ranges={"x": (1, 2)}))) == 1
    assert fingerprints("log(x - 1000)", ranges={"x": (1, 2)}) == [NOWHERE_FINITE]
    assert NOWHERE_FINITE not in fingerprints("log(x - 1000)", "sqrt(0 - x)")
    assert fingerprints("x/(y - y)", "log(-1 - x**2)") == [NOWHERE_FINITE] * 2


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"variables": ["x"], "ranges": {"z": (0, 1)}}, ValueError, "'z'"),
        ({"variables": ["x"], "ranges": {"x": (1, 0)}}, ValueError, "high end of x"),
        ({"variables": ["x"], "ranges": {"x": (0, np.inf)}}, ValueError, "high end of x"),
        ({"variables": ["x"], "ranges": {"x": 3}}, TypeError, "range of x must be a pair"),
        ({"variables": ["x"], "ranges": [(0, 1)]}, TypeError, "ranges must be a dict"),
        ({"genome": ant.PROGRAMS, "ranges": {}}, ValueError, "only for formulas"),
    ],
)
def test_bad_ranges_are_refused(settings, error, message):
    with pytest.raises(error, match=message):
        gp.Objective(None, **settings)


class Diary:
    """Walks a made-up trail, where whether food lies ahead depends on how many steps it has taken."""

    def __init__(self, answers):
        self.answers, self.steps = answers, []


def _diary_programs():
    def step(name):
        return gp.Function(lambda diary: diary.steps.append(name), name=name, action=True)

    test = gp.Function.conditional(lambda diary: diary.answers[len(diary.steps)], name="if_food")
    return gp.Programs([test, gp.Function.sequence(2), step("move"), step("left")])


def _texts(size):
    if size == 1:
        return ["move()", "left()"]
    pairs = [
        pair for left in range(1, size - 1, 2) for pair in itertools.product(_texts(left), _texts(size - 1 - left))
    ]
    return [f"{name}({one}, {other})" for name in ("if_food", "do2") for one, other in pairs]


def test_programs_share_a_fingerprint_exactly_when_they_act_alike_on_every_trail():
    space = _diary_programs()
    of, pairs, texts = Fingerprints(space, []).of, set(), [text for size in (1, 3, 5, 7) for text in _texts(size)]
    for text in texts:
        program, diaries = space.parse(text), [Diary(each) for each in itertools.product([False, True], repeat=4)]
        for diary in diaries:
            program(diary)
        pairs.add((of(space.tree_of(text)), str([diary.steps for diary in diaries])))
    assert len(pairs) == len({one for one, _ in pairs}) == len({other for _, other in pairs}) < len(texts) / 3


@pytest.mark.parametrize("plan", [None, gp.SteadyState(capacity=50)], ids=["usual", "own"])
def test_a_run_pays_only_for_new_or_shorter_formulas_that_are_finite_somewhere(plan):
    points, paid = np.linspace(1, 2, 500), []

    def loss(formula):
        paid.append((values := formula(points), formula.size))
        return np.abs(values - np.tan(points / 2)).max()

    problem = gp.Objective(loss, ["x"], ranges={"x": (1, 2)})
    gp.run(problem, plan, stop=gp.Stop(matings=400), seed=1, threads=1)
    assert len(paid) >= 400
    assert all(np.isfinite(values).any() for values, _ in paid)
    sizes = {}
    for values, size in paid:
        assert size < sizes.get(values.tobytes(), 100)
        sizes[values.tobytes()] = size
