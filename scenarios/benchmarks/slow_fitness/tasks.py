"""What is minimised: COCO's suites. Nothing here imports asyncgp, so that Nevergrad's own environment can run it."""

import contextlib
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

FUNCTIONS = {"bbob": 24, "bbob-noisy": 30, "bbob-mixint": 24}
TARGETS = np.logspace(2, -8, 51)


class Range(NamedTuple):
    """A parameter that is whole if its bounds are. `when` is another parameter's name, and values of it."""

    low: float
    high: float
    log: bool = False
    when: tuple | None = None

    @property
    def is_whole(self):
        return isinstance(self.low, int)


class Options(NamedTuple):
    """A parameter that is one of a few values."""

    values: tuple
    when: tuple | None = None


class Task(NamedTuple):
    """One function to minimise."""

    space: dict[str, Range | Options]
    loss: Callable  # of the parameters that apply, by name
    best_after: Callable  # the best true loss among the first so many calls; ask only when the run is over
    is_solved: Callable = lambda: False
    is_noisy: bool = False

    @property
    def is_real(self):
        return all(isinstance(each, Range) and not (each.is_whole or each.log) for each in self.space.values())


@contextlib.contextmanager
def coco_task(suite, function, dimensions, instance):
    """Only COCO's own log knows how far a point is above the optimum, and what its value is without noise."""
    import cocoex

    cocoex.log_level("error")
    problems = cocoex.Suite(suite, f"instances: {instance}", f"dimensions: {dimensions} function_indices: {function}")
    with tempfile.TemporaryDirectory() as folder:
        observer = cocoex.Observer("bbob", f"outer_folder: {folder} result_folder: log")
        problem = problems.get_problem(0, observer)
        kinds = [int if index < problem.number_of_integer_variables else float for index in range(dimensions)]
        bounds = zip(kinds, problem.lower_bounds, problem.upper_bounds, strict=True)
        space = {f"x{index}": Range(kind(low), kind(high)) for index, (kind, low, high) in enumerate(bounds)}

        def best_after(counts):
            problem.free()
            (log,) = Path(folder).rglob("*.dat")
            calls, gaps = np.loadtxt(log, comments="%", usecols=(0, 2), ndmin=2).T
            return [float(gaps[calls <= count].min(initial=np.inf)) for count in counts]

        is_noisy = suite == "bbob-noisy"
        yield Task(
            space,
            lambda values: float(problem([values[name] for name in space])),
            best_after,
            lambda: not is_noisy and problem.final_target_hit,
            is_noisy,
        )


def share_of_targets(gaps):
    return (np.asarray(gaps)[..., None] <= TARGETS).mean(axis=-1)
