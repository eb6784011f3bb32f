"""Each function that a user can give raises, early and late. The error must reach the caller and spoil nothing."""

import json
import operator
import threading

import numpy as np
import pytest

import asyncgp as gp
from tests.engine.saving.subjects import WORDS, awaited, in_full, misses, table, word_loss

STOP = gp.Stop(matings=40)


class Fault:
    """Wraps functions. The one with this name raises at its nth call once armed, and never again."""

    def __init__(self, name=None, error=None, at=0):
        self._name, self.error, self._left, self.is_armed = name, error, at, False
        self._lock = threading.Lock()

    def __call__(self, name, function):
        def wrapped(*arguments):
            with self._lock:
                self._left -= self.is_armed
                if self.is_armed and self._left == 0:
                    raise self.error
            return function(*arguments)

        return wrapped if name == self._name else function


def own_genome(fault, wait=lambda loss: loss):
    functions = {
        **WORDS,
        "cross": lambda mother, father, _: {"letters": mother["letters"][:2] + father["letters"][:2]},
        "copy": dict,
        "encode": json.dumps,
        "decode": json.loads,
    }
    genome = gp.Genome(**{name: fault(name, function) for name, function in functions.items()})
    return gp.Objective(wait(fault("loss", word_loss)), genome=genome, cache=True)


def own_function(fault):
    plus = gp.Function(fault("function", operator.add), name="plus", takes=(float, float), returns=float)
    return gp.Objective(misses, genome=gp.Programs([plus], inputs={"x": float}, returns=float, max_size=9))


def run(fault, problem, **options):
    rules = {
        "selection": fault("selection", lambda members, random: int(random.integers(len(members)))),
        "replacement": fault("replacement", lambda members, _, random: int(random.integers(len(members)))),
    }
    has_rules = isinstance(problem, gp.Objective)
    plan = gp.VirtualRamping(gp.SteadyState(capacity=6, actors=2, order="birth", **(rules if has_rules else {})))
    fault.is_armed = True
    return gp.run(problem, plan, stop=STOP, seed=1, on_round=fault("on_round", lambda _: None), **options)


def causes(error):
    while error is not None:
        yield error
        error = error.__cause__


CALLBACKS = {
    **dict.fromkeys(["loss", "create", "cross", "mutate", "size", "copy", "encode", "selection"], own_genome),
    **dict.fromkeys(["replacement", "on_round"], own_genome),
    "async loss": lambda fault: own_genome(fault, awaited),
    "function": own_function,
}


@pytest.mark.parametrize("name", CALLBACKS)
def test_the_error_reaches_the_caller_and_the_run_can_be_resumed(name, tmp_path):
    whole = run(Fault(), CALLBACKS[name](Fault()))
    late = 5 if name == "on_round" else 14
    for kind, at in [(LookupError, 1), (StopIteration, late), (KeyboardInterrupt, late - 1), (SystemExit, 2)]:
        fault = Fault(name.removeprefix("async "), kind("planted"), at)
        problem, options = CALLBACKS[name](fault), {"checkpoint": tmp_path / str(at), "resume": True}
        with pytest.raises(BaseException) as caught:  # noqa: PT011
            run(fault, problem, **options)
        assert fault.error in causes(caught.value)
        assert issubclass(kind, Exception) or caught.value is fault.error
        assert in_full(run(fault, problem, **options)) == in_full(whole)


@pytest.mark.filterwarnings("ignore:The primitive twice runs as Python")
def test_scores_that_a_primitive_spoilt_are_not_saved(tmp_path):
    def problem(fault):
        twice = gp.Primitive(fault("primitive", lambda x: float(np.add(x, x))), name="twice", arity=1)
        return table(primitives=["add", "mul", twice], classic=True)

    # The batch is long, so that checkpoints fall between the failure and the batch's end, where it is raised.
    options = {"stop": gp.Stop(matings=300), "seed": 1, "checkpoint_every": 0.001, "resume": True}
    fault, plan = Fault("primitive", LookupError(), 1500), gp.SteadyState(capacity=10)
    faulty, fault.is_armed = problem(fault), True
    with pytest.raises(RuntimeError, match="the primitive twice failed"):
        gp.run(faulty, plan, checkpoint=tmp_path / "run", **options)
    resumed = gp.run(faulty, plan, checkpoint=tmp_path / "run", **options)
    assert in_full(resumed) == in_full(gp.run(faulty, plan, stop=options["stop"], seed=1))


@pytest.mark.parametrize("name", ["decode", "size"])
def test_an_error_while_a_checkpoint_is_opened_leaves_it_alone(name, tmp_path):
    whole, fault = run(Fault(), own_genome(Fault()), checkpoint=tmp_path / "run"), Fault(name, LookupError(), 3)
    with pytest.raises(gp.CheckpointError) as caught:
        run(fault, own_genome(fault), checkpoint=tmp_path / "run", resume=True)
    assert fault.error in causes(caught.value)
    assert run(Fault(), own_genome(Fault()), checkpoint=tmp_path / "run", resume=True) == whole


@pytest.mark.parametrize("kind", [LookupError, StopIteration, KeyboardInterrupt])
def test_a_clocks_function(kind):
    fault = Fault("clock", kind(), 14)
    with pytest.raises(BaseException) as caught:  # noqa: PT011
        run(fault, table(), clock=gp.SimulatedClock.of(fault("clock", lambda child, random: 1.0)))
    assert fault.error in causes(caught.value)


@pytest.mark.parametrize("name", ["size", "copy"])
def test_no_first_member_is_dropped_in_silence(name):
    """`map` takes a StopIteration for the end of its input."""
    fault = Fault(name, StopIteration(), 2)
    with pytest.raises((StopIteration, RuntimeError)) as caught:
        run(fault, own_genome(fault), initial=[{"letters": [each]} for each in range(4)])
    assert fault.error in causes(caught.value)
