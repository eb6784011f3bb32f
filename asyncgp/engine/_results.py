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
    """One population at the end of one round, or with the phase "interim" in the middle of one."""

    round: int  # from 1, over all populations
    population: int  # 0 is the saved one
    phase: str  # "single", "island", or under ramping "saved", "fresh" or "merged"
    step: int  # of the ramping
    capacity: int
    best_loss: float  # of the run so far
    best_size: int  # of the smallest individual with that loss
    leader_loss: float  # of this population's best member, as the search estimates it
    median_loss: float  # likewise
    mean_size: float
    diversity: float  # distinct losses as a share of the members
    selection_lag: float  # this round's mean number of admissions between a child's conception and its own
    matings: int  # in the run so far
    nodes_evaluated: int
    seconds: float = attrs.field(eq=False)
    scorings: int = 0  # calls of an Objective's loss
    hypervolume: float = 0.0  # of the run's front so far, with `objectives=`


@attrs.frozen(kw_only=True)
class Result(Plain):
    """What a run found, and the work that it took."""

    best: Any  # a Formula for a table; None only if nothing fit has been scored
    # Smallest first, each with a lower loss than the one before. With `objectives=`, the Pareto front, best last.
    front: list[Any] = attrs.field(repr=False)
    matings: int
    # Calls of an Objective's loss that came back. How many beat a limit on the loss or the nodes depends on timing.
    scorings: int = attrs.field(default=0, eq=False)
    rounds: int
    nodes_evaluated: int
    selection_lag: float
    # An Objective's failures by cause: "nan", "timeout", "error", "crash", "breeding timeout" or "breeding error".
    failures: dict[str, int]
    seconds: float = attrs.field(eq=False)
    seed: int  # repeats the run, if none was given
    history: list[Report] = attrs.field(repr=False)  # evenly thinned in a long run, so memory stays flat
    # For a noisy loss: how many scorings `best.loss` is the mean of, and that mean's standard error.
    best_scorings: int | None = None
    standard_error: float | None = None
    # With `objectives=`: those, and the volume that the front dominates as far as the reference point.
    objectives: dict[str, str] | None = attrs.field(default=None, repr=False)
    hypervolume: float = attrs.field(default=0.0, repr=False)
    reference: dict[str, float] | None = attrs.field(default=None, repr=False)
    niches: dict[Any, Any] = attrs.field(factory=dict, repr=False)  # the best solution in each that a `Score` has named
    utilisation: float | None = attrs.field(default=None, eq=False)  # the share of simulated worker time in use
    log: BirthLog | None = attrs.field(default=None, eq=False, repr=False)
    record: ScoringRecord | None = attrs.field(default=None, eq=False, repr=False)  # an Objective's, if it has a log
    evidence: Any = attrs.field(default=None, eq=False, repr=False)  # for a table: the noise, and the best's rivals
    checkpoint_error: str | None = attrs.field(default=None, eq=False, repr=False)  # why it holds an earlier state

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
