"""What a run hands to its user."""

from typing import Any

import attrs

from asyncgp._support._html import html_table
from asyncgp._support._plain import Plain
from asyncgp._support._text import shortened
from asyncgp.engine.lab._birth_log import BirthLog
from asyncgp.engine.lab._record import ScoringRecord

INTERIM = "interim"


@attrs.frozen(kw_only=True)
class Report(Plain):
    """One population at the end of one round, or with the phase "interim" in the middle of one.

    round: counts from 1, over all populations.
    population, capacity: its number, where 0 is the saved one, and how many members it holds.
    phase: "single", "island", or under ramping "saved", "fresh" or "merged". Under `Stop(scorings=)` there are also
        "interim" reports: at the first score, at each new best, with any score that comes a second after the last
        report, and at the end. Those are not kept in a result's `history`.
    step: the step of the ramping.
    best_loss, best_size: the run's lowest loss so far, and the size of the smallest individual with it.
    leader_loss, median_loss: of this population's members, as the search estimates them. In the default search for
        a table, each island has rows and weights of its own.
    mean_size: of this population's members.
    diversity: distinct losses as a share of the members.
    selection_lag: this round's mean number of admissions between a child's conception and its own.
    matings, scorings, nodes_evaluated, seconds: the run's work so far. Cheap rounds are reported in batches, which
        share one time.
    hypervolume: of the run's front so far, with `objectives=`.
    """

    round: int
    population: int
    phase: str
    step: int
    capacity: int
    best_loss: float
    best_size: int
    leader_loss: float
    median_loss: float
    mean_size: float
    diversity: float
    selection_lag: float
    matings: int
    nodes_evaluated: int
    seconds: float = attrs.field(eq=False)
    scorings: int = 0
    hypervolume: float = 0.0


@attrs.frozen(kw_only=True)
class Result(Plain):
    """What a run found, and the work that it took.

    best: the solution to use, which for a table is a `Formula`. It is None only if nothing fit has been scored.
    front: the best solution of each size that beats all smaller ones, smallest first. The lowest loss is last, even
        if a table's shrunk `best` is larger. With `objectives=` it is the Pareto front, which ends with `best`.
    matings, rounds, nodes_evaluated, seconds: the work done.
    scorings: the calls of an `Objective`'s loss that came back. It is 0 for a table.
    selection_lag: the mean number of admissions between a child's conception and its own.
    failures: counts by cause, which is "nan", "timeout", "error", "crash", "breeding timeout" or "breeding error".
    seed: the one that was given or drawn.
    history: the rounds' reports. Past 2,048 they are evenly thinned, so that memory stays flat.
    best_scorings, standard_error: for a noisy loss, how many scorings `best.loss` is the mean of, and that mean's
        standard error, which is infinite with fewer than two.
    objectives, hypervolume, reference: with `objectives=`, those, and the volume that the front dominates as far as
        the reference point.
    niches: the best solution in each niche that a `Score` has named.
    utilisation: on a simulated clock, the share of the workers' time that was in use.
    log, record: the run's `BirthLog` and `ScoringRecord`, if it keeps a log.
    evidence: for a table, the `Evidence` on the noise and on the best formula's rivals.
    checkpoint_error: if the run's end could not be saved, why not.
    """

    best: Any
    front: list[Any] = attrs.field(repr=False)
    matings: int
    # How many calls beat a limit on the loss or the nodes depends on timing.
    scorings: int = attrs.field(default=0, eq=False)
    rounds: int
    nodes_evaluated: int
    selection_lag: float
    failures: dict[str, int]
    seconds: float = attrs.field(eq=False)
    seed: int
    history: list[Report] = attrs.field(repr=False)
    best_scorings: int | None = None
    standard_error: float | None = None
    objectives: dict[str, str] | None = attrs.field(default=None, repr=False)
    hypervolume: float = attrs.field(default=0.0, repr=False)
    reference: dict[str, float] | None = attrs.field(default=None, repr=False)
    niches: dict[Any, Any] = attrs.field(factory=dict, repr=False)
    utilisation: float | None = attrs.field(default=None, eq=False)
    log: BirthLog | None = attrs.field(default=None, eq=False, repr=False)
    record: ScoringRecord | None = attrs.field(default=None, eq=False, repr=False)
    evidence: Any = attrs.field(default=None, eq=False, repr=False)
    checkpoint_error: str | None = attrs.field(default=None, eq=False, repr=False)

    def _as_fields(self) -> dict[str, Any]:
        """The log and the record are files, of any length. JSON's keys are only text, so the niches are a list."""
        fields = {name: value for name, value in Plain._as_fields(self).items() if name not in ("log", "record")}
        return {**fields, "niches": list(self.niches.values())}

    def _repr_html_(self) -> str:
        def numbers(each: Any) -> list[Any]:
            if self.objectives:
                return [f"{value:.6g}" for value in each.losses.values()]
            return [each.size, "" if each.loss is None else f"{each.loss:.6g}"]

        headings = (*(self.objectives or ("size", "loss")), "solution")
        rows = [(*numbers(each), shortened(str(each), 400)) for each in self.front]
        chosen = next((index for index, each in enumerate(self.front) if str(each) == str(self.best)), None)
        caption = f"{self.matings:,} matings in {self.seconds:.1f} s, seed {self.seed}. The best is in bold."
        return f"{html_table(headings, rows, chosen)}<p>{caption}</p>"


class History:
    """Every report at first, then every second one, and so on. The latest is always kept."""

    MOST = 2048

    def __init__(self) -> None:
        self._kept: list[Report] = []
        self._latest: Report | None = None
        self._stride = 1

    def add(self, report: Report) -> None:
        self._latest = report
        if (report.round - 1) % self._stride == 0:
            self._kept.append(report)
            if len(self._kept) > self.MOST:
                self._kept, self._stride = self._kept[::2], 2 * self._stride

    def reports(self) -> list[Report]:
        is_extra = self._latest is not None and self._latest is not self._kept[-1]
        return [*self._kept, self._latest] if self._latest and is_extra else list(self._kept)
