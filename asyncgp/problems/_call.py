"""What a loss is given if it has a parameter named `scoring`."""

import inspect
import math
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

import attrs

from asyncgp.problems._score import Score, as_number


class StoppedEarly(Exception):
    """Raised by `scoring.report` to end a call that is clearly behind. Let it pass out of the loss."""


class Call:
    """One scoring. It holds all that it needs, so it works in any process and gives the same result in each.

    id: the candidate's number in the run's record and birth log. A retry has the same one.
    """

    def __init__(self, id: int, bars: Iterable[tuple[float, float]] = (), sign: float = 1.0) -> None:
        self.id, self._bars, self._sign = id, dict(bars), sign
        self._curve: dict[float, float] = {}

    def report(self, step: float, loss: float) -> None:
        """Tells the loss so far, after so many epochs, folds or samples. Raises `StoppedEarly` if that is too poor."""
        step, loss = as_number("step", step), as_number("a reported loss", loss)
        if not math.isfinite(step):
            raise ValueError(f"step must be finite, not {step}")
        self._curve.pop(step, None)
        self._curve[step] = loss
        if step in self._bars and not self._sign * loss <= self._bars[step]:
            raise StoppedEarly(f"the loss of {loss:g} at step {step:g} is clearly behind")

    def _run(self, loss: Callable[..., Any], *arguments: Any) -> Any:
        try:
            value = loss(*arguments, scoring=self)
        except StoppedEarly as stopped:
            value = stopped
        return self._awaited(value) if inspect.iscoroutine(value) else self._concluded(value)

    async def _awaited(self, answer: Awaitable[Any]) -> Any:
        try:
            return self._concluded(await answer)
        except StoppedEarly as stopped:
            return self._concluded(stopped)

    def _concluded(self, value: Any) -> Any:
        """The loss's answer, together with its reports."""
        if isinstance(value, StoppedEarly):
            return Score(next(reversed(self._curve.values()), math.nan), curve=self._curve.items(), stopped=True)
        if not self._curve:
            return value
        return attrs.evolve(value if isinstance(value, Score) else Score(value), curve=self._curve.items())

    def __repr__(self) -> str:
        return f"<Call {self.id}>"
