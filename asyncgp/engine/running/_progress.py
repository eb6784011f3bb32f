"""The progress bar, on standard error."""

from typing import Any

from asyncgp.engine._results import Report
from asyncgp.engine._stop import Stop

# Each of a `Stop`'s limits, and the field of a report that runs up to it.
_COUNTS = {
    "scorings": "scorings",
    "rounds": "round",
    "matings": "matings",
    "nodes": "nodes_evaluated",
    "seconds": "seconds",
}


class Progress:
    """Shows how near a run is to the nearest of its limits, and its best loss."""

    def __init__(self, stop: Stop | None) -> None:
        self._limits = {count: limit for name, count in _COUNTS.items() if (limit := getattr(stop, name, None))}
        self._bar: Any = None

    def show(self, report: Report) -> None:
        from asyncgp._support._bar import Bar

        done = min(1.0, max((getattr(report, count) / limit for count, limit in self._limits.items()), default=0.0))
        plural = "s" * (report.scorings > 1)
        count = f"{report.scorings:,} scoring{plural}" if report.scorings else f"round {report.round:,}"
        status = f"{count}, ramping step {report.step}, best loss {report.best_loss:.5g}"
        # Made at the first report, so that it does not run over the message about compiling.
        if self._bar is None:
            self._bar = Bar(
                total=1.0,
                initial=done,
                postfix=status,
                bar_format="{percentage:3.0f}% |{bar:20}| " * bool(self._limits) + "{elapsed}{postfix}",
                leave=False,
            )
        self._bar.set_postfix_str(status, refresh=False)
        self._bar.advance(max(0.0, done - self._bar.n))

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
