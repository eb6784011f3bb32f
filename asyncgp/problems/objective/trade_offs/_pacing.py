"""Decides how far behind a call's reports may fall before it is stopped."""

import math
from typing import Any

from asyncgp.problems._scoring import Outcome

Curve = list[tuple[float, float]]  # steps and costs

_LEADERS, _FINISHERS_NEEDED = 4, 6
_MARGIN = 0.25  # as a share of the leaders' own spread
# One call in so many always runs to its end, so that a slow starter can become a leader and loosen the bars.
_UNPACED_EVERY = 10


class Pacer:
    """Sets a bar at each step, from the curves of the calls that ended best.

    A call is clearly behind when it trails all of those at the same step, by a margin. Where early
    losses say little about the end, the leaders' curves lie far apart there, and so the bar is loose.
    A child's bars are fixed when it is bred, so it does not matter who finishes while it is being scored.
    """

    def __init__(self, sign: float) -> None:
        self._sign, self._finishers = sign, 0
        self._leaders: list[tuple[float, Curve]] = []
        self._bars: Curve = []
        self.given: dict[int, Curve] = {}  # by the serials of the children in flight

    def start(self, serial: int, birth: int) -> None:
        if self._bars and birth % _UNPACED_EVERY:
            self.given[serial] = self._bars

    def finish(self, serial: int, outcome: Outcome | None) -> None:
        self.given.pop(serial, None)
        if outcome and outcome.score and outcome.score.curve and outcome.cost < math.inf:
            curve = [(step, self._sign * loss) for step, loss in outcome.score.curve if math.isfinite(loss)]
            self._finishers += 1
            if (outcome.cost, curve) not in self._leaders:  # as a migrant's or a remembered score would be
                self._leaders = sorted([*self._leaders, (outcome.cost, curve)])[:_LEADERS]
            self._set_bars()

    def key_of(self, outcome: Outcome) -> float:
        """For a learner. A stopped call is taken to end as far behind the leaders as it was behind the bar."""
        if outcome.score and outcome.score.stopped and outcome.score.curve:
            step, loss = outcome.score.curve[-1]
            if (bar := dict(self._bars).get(step)) is not None and math.isfinite(loss):
                return self._leaders[-1][0] + max(0.0, self._sign * loss - bar)
        return outcome.key

    def _set_bars(self) -> None:
        is_ready = self._finishers >= _FINISHERS_NEEDED and len(self._leaders) == _LEADERS
        curves = [dict(curve) for _, curve in self._leaders]
        steps = set(curves[0]).intersection(*curves) if is_ready else ()
        columns = {step: [curve[step] for curve in curves] for step in sorted(steps)}
        self._bars = [(step, max(costs) + _MARGIN * (max(costs) - min(costs))) for step, costs in columns.items()]

    def memory(self) -> dict[str, Any]:
        return {"finishers": self._finishers, "leaders": self._leaders, "given": list(self.given.items())}

    def recall(self, memory: dict[str, Any]) -> None:
        def as_curve(pairs: Any) -> Curve:
            return [(float(step), float(cost)) for step, cost in pairs]

        self._finishers = int(memory["finishers"])
        self._leaders = [(float(cost), as_curve(curve)) for cost, curve in memory["leaders"]]
        self.given = {int(serial): as_curve(bars) for serial, bars in memory["given"]}
        self._set_bars()
