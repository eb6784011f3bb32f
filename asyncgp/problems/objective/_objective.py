import functools
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np

from asyncgp._support._callables import check_callable, is_async
from asyncgp._support._checks import check_choice, check_real, check_whole, unknown
from asyncgp.population._plans import Ramping, Scheme, SteadyState
from asyncgp.problems._identity import described, public_settings
from asyncgp.problems._kind import Kind, SingleProblem
from asyncgp.problems._scoring import Fitness, takes_scoring
from asyncgp.problems.objective._genomes import BitString, Genome, Solution
from asyncgp.problems.objective._learning import LEARNERS, LearningVariation, checked_learners
from asyncgp.problems.objective._objective_kind import ObjectiveKind
from asyncgp.problems.objective._variation import GenomeVariation, Space, Variation, present
from asyncgp.problems.objective.bits._variation import BitVariation
from asyncgp.problems.objective.learning._learner import MOST_DIMENSIONS
from asyncgp.problems.objective.trade_offs._front_variation import FrontVariation
from asyncgp.problems.objective.trade_offs._objectives import Objectives, checked_objectives
from asyncgp.problems.objective.trade_offs._pareto_kind import ParetoKind
from asyncgp.problems.objective.trees._fingerprints import checked_ranges
from asyncgp.problems.objective.trees._variation import LearningTreeVariation
from asyncgp.trees._inputs import checked_names
from asyncgp.trees.formulas._space import USUAL_CONSTANTS, USUAL_MAX_SIZE, USUAL_PRIMITIVES, FormulaSpace
from asyncgp.trees.programs._programs import Programs

_USUAL_CACHE = 100_000
_FORMULA_SETTINGS = {
    "primitives": USUAL_PRIMITIVES,
    "constants": USUAL_CONSTANTS,
    "max_size": USUAL_MAX_SIZE,
    "max_depth": None,
    "breeding": None,
}


def _space_of(variables: Iterable[str] | None, genome: Any, settings: dict[str, Any]) -> Space:
    for name in settings.keys() - _FORMULA_SETTINGS.keys():
        raise TypeError(unknown("setting", name, [*(Objective.__init__.__kwdefaults__ or ()), *_FORMULA_SETTINGS]))
    if (variables is None) == (genome is None):
        raise ValueError("an Objective needs either variables=, to search formulas, or genome=, and not both")
    if isinstance(variables, Genome | Programs):
        raise TypeError("the second argument names a formula's variables; give a genome as Objective(loss, genome=...)")
    if variables is not None:
        space = FormulaSpace(variables=checked_names(variables), **_FORMULA_SETTINGS | settings)  # type: ignore[arg-type]
        if not (space.variables or space.has_constants):
            raise ValueError("a formula needs variables or constants, but there are neither")
        return space
    if not isinstance(genome, Genome | Programs):
        raise TypeError(f"genome must be a Programs, Parameters, BitString, RealVector or Genome, not {genome!r}")
    if settings:
        raise ValueError(f"{', '.join(settings)} can be set only for formulas, not with genome=")
    return genome


class Objective(SingleProblem):
    """Find whatever gives the lowest `loss`.

    loss: a `def` or an `async def` of one candidate. It returns a number, or a number for each case, whose mean
        is then the loss. NaN makes the candidate unfit. A `Score` says more. With `*, scoring` it is given a `Call`.
        None is for `AskTell`, where you do the scoring.
    variables: search formulas in these. `primitives`, `constants`, `max_size`, `max_depth` and `breeding` are
        then as for `Regression`.
    ranges: the (low, high) between which any of the variables lie. Formulas are tried there before they are scored.
    genome: or search these: a `Parameters`, `Programs`, `BitString`, `RealVector` or `Genome`.
    learners: for studies, what breeds `Parameters` or a `RealVector`: "covariance" with any of "model", "hops" and
        "restarts". By default all do, as far as the plan's `learning` allows.
    maximize: higher is better.
    objectives: two or more, as in {"cost": "min", "strength": "max"}. The loss returns a dict of them, and the
        result's `front` is their Pareto front. The run fills in "size" itself. The first of the others is the `loss`.
    reference: the worst value of each objective that adds to the hypervolume. By default the first scores set it.
    feasible: a quick test of a candidate. One that fails it is unfit, and the loss is not called.
    executor: where a plain function runs: on "threads", on "processes", or on your own `Executor`.
    timeout: seconds for one call of the loss, or of breeding that awaits, after which the candidate is unfit.
    retries: further calls after an exception, a timeout or a dead process.
    on_error: an exception makes the run "raise" a `FitnessError`, or "skip" the candidate as unfit.
    cache: whether to remember scores, or how many (True is 100,000). Failures are never remembered.
    noisy: the loss is called as `loss(candidate, seed)`, and leaders are scored again and judged on their mean.
    rescores: with `noisy`, how many leading members are scored again after each round, besides the usual tenth.
    """

    def __init__(
        self,
        loss: Callable[..., Any] | None,
        variables: Iterable[str] | None = None,
        *,
        ranges: Mapping[str, tuple[float, float]] | None = None,
        genome: Genome | Programs | None = None,
        learners: Collection[str] | None = None,
        maximize: bool = False,
        objectives: Mapping[str, str] | None = None,
        reference: Mapping[str, float] | None = None,
        feasible: Callable[[Any], bool] | None = None,
        executor: str | Executor = "threads",
        timeout: float | None = None,
        retries: int = 0,
        on_error: str = "raise",
        cache: bool | int = False,
        noisy: bool = False,
        rescores: int | None = None,
        **formula_settings: Any,
    ) -> None:
        self._space = _space_of(variables, genome, formula_settings)
        self._ranges = checked_ranges(ranges, getattr(self._space, "variables", None))
        self._breeding_awaits = isinstance(self._space, Genome) and self._space._awaits
        self.learners = checked_learners(learners, self._space)
        self.objectives, self.reference = checked_objectives(objectives, reference)
        for name, setting in {"maximize": maximize, "noisy": noisy, "learners": learners}.items():
            if setting and objectives:
                raise ValueError(f"{name}= is for a single loss, so it cannot go with objectives=")
        if feasible is not None:
            check_callable("feasible", feasible, "candidate")
        self.feasible = feasible
        if loss is not None:
            keywords = {"scoring": None} if takes_scoring(loss) else {}
            check_callable("loss", loss, *(("candidate", "seed") if noisy else ("candidate",)), **keywords)
        if not callable(getattr(executor, "submit", None)):
            check_choice("executor", executor, ("threads", "processes"))
        if executor != "threads" and is_async(loss):
            raise ValueError(f"an async loss runs on your own event loop, so it cannot have executor={executor!r}")
        if timeout is not None:
            check_real("timeout", timeout, 1e-6)
        check_whole("retries", retries, 0)
        check_choice("on_error", on_error, ("raise", "skip"))
        cache = _USUAL_CACHE * cache if isinstance(cache, bool) else cache
        check_whole("cache", cache, 0)
        if cache and noisy:
            raise ValueError("a noisy loss cannot have a cache, which would keep one lucky score for ever")
        if rescores is not None:
            check_whole("rescores", rescores, 1)
            if not noisy:
                raise ValueError(f"rescores={rescores} needs noisy=True")
        self.loss, self.maximize, self.executor, self.timeout = loss, bool(maximize), executor, timeout
        if self.objectives:
            self.maximize = self.objectives[Objectives(self.objectives).asked[0]] == "max"
        self.retries, self.on_error, self.cache, self.noisy, self.rescores = retries, on_error, cache, noisy, rescores

    def _checked(self, solution: Any) -> Any:
        if isinstance(self._space, Genome):
            return self._space._checked(solution.genome if isinstance(solution, Solution) else solution)
        return self._space.tree_of(solution).tobytes()

    @property
    def _fitness(self) -> Fitness:
        settings = (self.executor, self.timeout, self.retries, self.on_error, self.noisy)
        return Fitness(self.loss, functools.partial(present, self._space), *settings)

    def _usual_plan(self) -> Ramping:
        """A small population gets furthest on few scorings, so the plan grows only when one has stalled."""
        if self.objectives:  # a front needs more members than an optimum does
            scheme = SteadyState(capacity=32, replacement="worst", only_if_better=True, tournament=2)
            return Ramping(scheme, max_capacity=256, overlap=False, patience=20)
        scheme = SteadyState(capacity=10, replacement="worst", only_if_better=True, tournament=8)
        if self.noisy:  # members that stayed until they were beaten would be the luckiest
            scheme = SteadyState(capacity=10, replacement="oldest")
        # A population has not stalled until it has had time to try each bit a few times.
        patience = max(20, self._space.length // 2) if isinstance(self._space, BitString) else 20
        return Ramping(scheme, max_capacity=1280, overlap=False, patience=patience)

    def _check_plan(self, scheme: Scheme) -> None:
        space = self._space
        if getattr(scheme, "sweet", False) and isinstance(space, Genome) and (space._awaits or space._breed):
            raise ValueError(
                "sweet=True draws parents from the children in flight, which have no score for `breed` to see, "
                "and no genome while their own breeding awaits"
            )

    def _check_saving(self) -> None:
        if isinstance(self._space, Genome) and not self._space._can_be_saved:
            raise ValueError("a checkpoint holds no pickle, so the Genome needs encode= and decode=")

    def _variation(self) -> Variation:
        if not isinstance(space := self._space, Genome):
            variation = LearningTreeVariation(space, self._ranges, self.noisy)
            if self.objectives:
                variation.follow_own_plan()
            return variation
        if isinstance(space, BitString) and not space._is_plain:
            return BitVariation(space)
        if (box := space._box(MOST_DIMENSIONS)) is None:
            return GenomeVariation(space)
        if self.objectives:
            return FrontVariation(space, box, len(self.objectives))
        return LearningVariation(space, box, self.learners or LEARNERS, self.noisy)

    def _kind(self) -> Kind:
        settings = {name: getattr(self, name) for name in ("maximize", "cache", "noisy", "rescores")}
        settings["is_feasible"] = self.feasible and self._is_feasible
        if self.objectives:
            return ParetoKind(self._variation(), self.objectives, self.reference, **settings)
        return ObjectiveKind(self._variation(), **settings)

    def _is_feasible(self, genome: Any) -> bool:
        assert self.feasible is not None
        if not isinstance(answer := self.feasible(present(self._space, genome)), bool | np.bool_):
            raise TypeError(f"feasible must return True or False, not {answer!r}; a Score takes a graded violation")
        return bool(answer)

    def _identity(self) -> dict[str, Any]:
        """The loss is code, which cannot be compared. Where it runs and how it fails may change between sittings."""
        space: Any = self._space
        if isinstance(space, Programs):
            symbols = space.grammar().symbols
            space = {
                "type": "Programs",
                "names": [*space._language._names, *space.inputs],
                "symbols": {name: symbols[name].tolist() for name in ("op", "type", "takes", "low", "high", "whole")},
                "limits": space._limits,
            }
        elif isinstance(space, Genome):
            settings = {name: each for name, each in public_settings(space).items() if not callable(each)}
            space = {"type": type(space).__name__, **settings}
        settings = {name: getattr(self, name) for name in ("learners", "maximize", "cache", "noisy", "rescores")}
        # As a list, since the order of the objectives matters.
        settings |= {"objectives": self.objectives and list(self.objectives.items()), "reference": self.reference}
        return described({"type": type(self).__name__, "genome": space, "ranges": self._ranges, **settings})

    def __repr__(self) -> str:
        return f"<Objective {getattr(self.loss, '__name__', self.loss)}>"
