"""A study's design, and running it."""

import contextlib
import logging
import os
from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np

from asyncgp._support._bar import Bar
from asyncgp._support._checks import check_choice, check_whole, whole
from asyncgp.engine._results import Result
from asyncgp.engine._stop import Stop
from asyncgp.engine.cluster._connection import ClusterError, check_scheduler
from asyncgp.engine.running._options import usable_cores
from asyncgp.engine.saving._files import Place
from asyncgp.study._arm import Arm, Measure, checked_measures
from asyncgp.study._cluster import perform_on_cluster
from asyncgp.study._processes import perform_all
from asyncgp.study._results import Results
from asyncgp.study._saving import open_saved
from asyncgp.study._tables import tabulate
from asyncgp.study._trial import Measurements, Replicate


def _checked_arms(arms: Iterable[Arm]) -> tuple[Arm, ...]:
    listed = tuple(arms) if isinstance(arms, Iterable) else ()
    if not listed or not all(isinstance(arm, Arm) for arm in listed):
        raise TypeError(f"arms must be a list of one or more Arm(name, problem, plan), not {arms!r}")
    names = [arm.name for arm in listed]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"each arm needs a name of its own, but {repeated[0]!r} is used more than once")
    return listed


@attrs.frozen(eq=False)
class Study:
    """Runs each arm `runs` times, all on the same budget and the same seeds.

    seed: gives the runs' seeds. Arms of one capacity and one way of making trees start from the same populations.
    measures: more columns for the table of runs: functions that take a run's `Result` and give a number.
    """

    arms: tuple[Arm, ...] = attrs.field(converter=_checked_arms)
    stop: Stop = attrs.field(kw_only=True)
    runs: int = attrs.field(default=30, validator=whole(1), kw_only=True)
    seed: int = attrs.field(default=0, validator=whole(0), kw_only=True)
    measures: dict[str, Measure] = attrs.field(factory=dict, converter=checked_measures, kw_only=True)

    @stop.validator
    def _check_stop(self, _: Any, stop: Any) -> None:
        if not isinstance(stop, Stop):
            raise TypeError(f"stop must be a Stop, such as Stop(nodes=1e8), not {stop!r}")
        if stop.loss is not None and sum(limit is not None for limit in attrs.astuple(stop)) == 1:
            raise ValueError("stop needs a budget besides loss, or a run that never reaches it would never end")

    @property
    def seeds(self) -> list[int]:
        """One for each run. Asking for more runs leaves the first ones as they were."""
        return [int(seed) for seed in np.random.SeedSequence(self.seed).generate_state(self.runs)]

    def _trials(self) -> list[Replicate]:
        """The arms take turns, so that a busy spell on the machine or an interruption falls on all alike."""
        arms = [attrs.evolve(arm, measures={**self.measures, **arm.measures}) for arm in self.arms]
        return [Replicate(arm, run, seed, self.stop) for run, seed in enumerate(self.seeds) for arm in arms]

    def run(
        self,
        *,
        workers: int | None = None,
        progress: bool = True,
        checkpoint: str | os.PathLike[str] | None = None,
        resume: bool = False,
        overwrite: bool = False,
        scheduler: Any = None,
    ) -> Results:
        """Performs every run. A KeyboardInterrupt or a ClusterError has those that ended as its `results`.

        workers: how many processes, by default one for each core. With 1, the runs stay in this process.
        progress: whether to show a bar on standard error.
        checkpoint: a file that gets each run as it ends.
        resume: does only the runs that it lacks, which may be of more arms or more `runs` than before.
        overwrite: starts it afresh. With neither, a file that exists is refused.
        scheduler: a Dask scheduler's address, or a `Client`, whose workers do the runs.
        """
        place = Place.of(checkpoint, resume, overwrite)
        if scheduler is not None:
            check_scheduler(scheduler)
            if workers is not None:
                raise ValueError("workers counts this machine's processes, so it cannot go with a scheduler")
        workers = usable_cores() if workers is None else workers
        check_whole("workers", workers, 1, 1024)
        trials = self._trials()
        for path in (trial.log_path for trial in trials):
            if path and path.exists() and not (place and place.continues):
                raise FileExistsError(f"the log {path} already exists, and a study never overwrites one")
        outcomes: dict[Replicate, Measurements] = {}
        try:
            with open_saved(place, trials) as saved:
                if saved is not None:
                    trials, outcomes = saved.trials, dict(saved.outcomes)
                left = [trial for trial in trials if trial not in outcomes]
                finished = perform_on_cluster(left, scheduler) if scheduler and left else perform_all(left, workers)
                bar = Bar(total=len(trials), initial=len(outcomes), unit="run", disable=not progress)
                with contextlib.closing(finished), bar:
                    for trial, outcome in finished:
                        outcomes[trial] = outcome
                        if saved is not None:
                            saved.add(trial, outcome)
                        bar.advance(1)
        except (KeyboardInterrupt, ClusterError) as interruption:
            interruption.results = tabulate(trials, outcomes)  # type: ignore[union-attr]
            raise
        results = tabulate(trials, outcomes)
        if len(failures := results.failures):
            first = failures.iloc[0]
            logging.getLogger("asyncgp").warning(
                f"{len(failures):,} of {len(trials):,} runs failed. Run {first['run']} of {first['arm']!r}: "
                + first["error"]
            )
        return results

    def repeat(self, arm: str, run: int) -> Result:
        """One run alone, in this process. It gives the whole `Result`, or raises the error that the run met."""
        check_choice("arm", arm, [each.name for each in self.arms])
        check_whole("run", run, 0, self.runs - 1)
        trial = next(each for each in self._trials() if (each.arm.name, each.run) == (arm, run))
        # A log goes to a temporary file, so that the study's own stays as it is.
        return trial.search(trial.arm.problem_for(trial.seed), **({"log": True} if trial.log_path else {}))
