"""From Python 3.14 on, a function may be annotated with a name that only a type checker imports."""

import pickle
import sys

import numpy as np
import pytest

import asyncgp as gp
from asyncgp import study

# Text, so that older Pythons can read this file, and so that the functions are pickled by value, as a script's are.
SCRIPT = """
import dataclasses
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from elsewhere import Bits, Real, Report, Robot

def ones(bits: Bits) -> Real:
    return bits.sum()

@dataclasses.dataclass
class Weighted:
    weight: Real

    def __call__(self, bits: Bits) -> Real:
        return self.weight * bits.sum()

def watch(report: Report) -> None:
    pass

def is_near(robot: Robot, distance: float) -> bool:
    return robot.gap < distance

def twice(a: Real) -> Real:
    return 2 * a

def gap(predicted: Real, target: Real) -> Real:
    return abs(predicted - target)
"""
PLAN, STOP = gp.SteadyState(capacity=10, order="birth"), gp.Stop(rounds=2)

pytestmark = pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are evaluated at once")


@pytest.fixture
def script():
    exec(SCRIPT, names := {"__name__": "__main__"})
    return names


@pytest.mark.parametrize("executor", ["threads", "processes"])
def test_a_loss_and_a_callback(script, executor):
    for loss in (script["ones"], script["Weighted"](1)):
        problem = gp.Objective(loss, genome=gp.BitString(8), executor=executor)
        best = gp.run(problem, PLAN, stop=STOP, threads=1, on_round=script["watch"]).best
        assert best.loss == best.genome.sum()


def test_a_study_on_processes(script):
    arm = study.Arm("ones", gp.Objective(script["ones"], genome=gp.BitString(8)), PLAN)
    assert list(study.Study([arm], stop=STOP, runs=1).run(workers=2, progress=False).runs["error"]) == [""]


def test_a_primitive_and_a_row_loss_compile(script):
    twice, x = pickle.loads(pickle.dumps(gp.Primitive(script["twice"]))), np.arange(5.0)
    assert (twice(3), twice.compiled) == (6, True)
    best = gp.run(gp.Regression(x, x * x, loss=script["gap"], classic=True), PLAN, stop=STOP).best
    assert best.loss == pytest.approx(np.mean(abs(best.predict(x) - x * x)))


def test_a_programs_function_keeps_the_types_that_can_be_read(script):
    action = gp.Function(script["is_near"], action=True)
    assert (action.takes, action.returns) == ((float,), bool)


def test_a_wrong_signature_is_still_named(script):
    with pytest.raises(TypeError, match=r"must take \(candidate\), but it takes \(predicted"):
        gp.Objective(script["gap"], genome=gp.BitString(8))
