"""Models of how long a scoring takes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import attrs

from asyncgp._support._callables import check_callable
from asyncgp._support._checks import check_real

SHAPES = ("uniform", "lognormal", "heavy_tailed", "by_size", "by_loss")
UNIFORM, LOGNORMAL, HEAVY_TAILED, BY_SIZE, BY_LOSS = range(len(SHAPES))

_LONGEST = 1e100


@attrs.frozen(repr=False)
class SimulatedClock:
    """As a run's `clock`, makes each of the plan's `actors` a simulated worker, and all seconds simulated ones.

    Make one with a class method. Clocks multiply: `by_size(0.01) * lognormal(1, 0.5)` is size with noise.
    """

    # Each is a shape and two numbers, or BY_LOSS and its points. A scoring takes the product of all of them.
    _factors: tuple[tuple[Any, ...], ...] = ()
    _functions: tuple[Callable[..., float], ...] = ()
    _breeding: SimulatedClock | None = None

    @classmethod
    def constant(cls, seconds: float = 1.0) -> SimulatedClock:
        """Every scoring takes the same time."""
        check_real("seconds", seconds, 1 / _LONGEST, _LONGEST)
        return cls.uniform(seconds, seconds)

    @classmethod
    def uniform(cls, shortest: float, longest: float) -> SimulatedClock:
        """A scoring takes any time between the two."""
        check_real("shortest", shortest, 0)
        check_real("longest", longest, max(shortest, 1 / _LONGEST), _LONGEST)
        return cls(((UNIFORM, shortest, longest),))

    @classmethod
    def lognormal(cls, median: float, sigma: float) -> SimulatedClock:
        """`sigma` is the deviation of the time's logarithm."""
        check_real("median", median, 1 / _LONGEST, _LONGEST)
        check_real("sigma", sigma, 0, 20)
        return cls(((LOGNORMAL, median, sigma),))

    @classmethod
    def heavy_tailed(cls, shortest: float, alpha: float) -> SimulatedClock:
        """Pareto times. The variance is infinite for `alpha` up to 2, and the mean for `alpha` up to 1."""
        check_real("shortest", shortest, 1 / _LONGEST, _LONGEST)
        check_real("alpha", alpha, 0.1)
        return cls(((HEAVY_TAILED, shortest, alpha),))

    @classmethod
    def by_size(cls, seconds: float = 1.0, power: float = 1.0) -> SimulatedClock:
        """`seconds * size**power`."""
        check_real("seconds", seconds, 1 / _LONGEST, _LONGEST)
        check_real("power", power, -10, 10)
        return cls(((BY_SIZE, seconds, power),))

    @classmethod
    def by_loss(cls, seconds_at: Mapping[float, float]) -> SimulatedClock:
        """Straight lines between these points of loss and time, and level beyond them.

        An unfit child takes as long as the worst loss given. For the exponential loss the lines are straight in
        log2(1 + loss).
        """
        if not isinstance(seconds_at, Mapping) or len(seconds_at) < 2:
            raise ValueError(f"seconds_at must map two or more losses to times, not {seconds_at!r}")
        for loss, seconds in seconds_at.items():
            check_real("a loss", loss)
            check_real(f"the time at loss {loss}", seconds, 1 / _LONGEST, _LONGEST)
        return cls(((BY_LOSS, *sorted(seconds_at.items())),))

    @classmethod
    def of(cls, function: Callable[..., float]) -> SimulatedClock:
        """`function(child, random)` gives the seconds. `child` has `size`, `loss`, `population` and `solution()`."""
        check_callable("a clock's function", function, "child", "random")
        return cls((), (function,))

    def with_breeding(self, breeding: SimulatedClock) -> SimulatedClock:
        """Each worker first spends the time of this other clock on breeding the child, unless that was given."""
        if not isinstance(breeding, SimulatedClock) or breeding._breeding is not None:
            raise TypeError(f"breeding must be a SimulatedClock that has no breeding of its own, not {breeding!r}")
        return attrs.evolve(self, breeding=breeding)

    def __mul__(self, other: SimulatedClock) -> SimulatedClock:
        if not isinstance(other, SimulatedClock):
            return NotImplemented
        if self._breeding or other._breeding:
            raise ValueError("multiply clocks before calling with_breeding, so that it is clear which time is meant")
        return SimulatedClock(self._factors + other._factors, self._functions + other._functions)

    def __repr__(self) -> str:
        built_in = [
            f"by_loss({dict(values)})" if shape == BY_LOSS else f"{SHAPES[shape]}{tuple(values)}"
            for shape, *values in self._factors
        ]
        own = [f"of({getattr(function, '__name__', function)})" for function in self._functions]
        scoring = " * ".join(f"SimulatedClock.{each}" for each in [*built_in, *own])
        return scoring if self._breeding is None else f"({scoring}).with_breeding({self._breeding!r})"
