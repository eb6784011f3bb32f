"""The progress bar, on standard error."""

import sys

from tqdm import tqdm

import asyncgp as gp


class Progress:
    def __init__(self, stop: gp.Stop) -> None:
        self._stop = stop
        self._bar: tqdm | None = None

    def show(self, report: gp.Report) -> None:
        stop = self._stop
        total = stop.rounds or stop.matings or stop.seconds or 1
        done = min(report.round if stop.rounds else report.matings if stop.matings else report.seconds, total)
        status = f"round {report.round:,}, ramping step {report.step}, best loss {report.best_loss:.5g}"
        # Made at the first round, so that it does not run over the message about compiling.
        if self._bar is None:
            self._bar = tqdm(
                total=total,
                initial=done,
                postfix=status,
                file=sys.stderr,
                bar_format="{percentage:3.0f}% |{bar:20}| {elapsed}{postfix}",
                mininterval=0.1 if sys.stderr.isatty() else 2.0,
                miniters=0,
                dynamic_ncols=sys.stderr.isatty(),
                leave=False,
            )
        self._bar.set_postfix_str(status, refresh=False)
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
