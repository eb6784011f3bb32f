"""The default search under `loss="auto"`. At its end, a formula that looks like no law is challenged and tamed."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.population._layout import Population
from asyncgp.problems.regression._table_kind import Task
from asyncgp.problems.regression.additive._building import Builder
from asyncgp.problems.regression.additive._inputs import Inputs
from asyncgp.problems.regression.additive._space import AnswerSpace
from asyncgp.problems.regression.evidence._weighing import LAWS_SIZE, front_through
from asyncgp.problems.regression.terms._archive import ContenderArchive
from asyncgp.problems.regression.terms._kind import TermKind
from asyncgp.problems.regression.terms._settings import FINAL, SearchSettings
from asyncgp.trees.formulas._formula import Formula

_FEWEST_ROWS = 12


class AdditiveKind(TermKind):
    """Evolves as its base does. Only the answer differs."""

    def __init__(self, task: Task, settings: SearchSettings, answers: AnswerSpace) -> None:
        super().__init__(task, settings, weighs_noise=True)
        self._task, self._answers, self._is_challenged = task, answers, len(task.inputs) >= _FEWEST_ROWS

    def archive(self, cost_limit: float) -> ContenderArchive:
        super().archive(cost_limit)  # for what it compiles
        return AdditiveArchive(self, cost_limit, self._replacement)

    def memory(self) -> dict[str, Any]:
        return super().memory() | {"is_challenged": self._is_challenged}

    def recall(self, memory: dict[str, Any]) -> None:
        super().recall(memory)
        self._is_challenged &= bool(memory.get("is_challenged"))  # an older run goes on under the squared loss

    @np.errstate(all="ignore")
    def _replacement(self, best: Formula, front: list[Formula], is_law: bool) -> Formula | None:
        """A law is challenged only by tables of effects, which evolution cannot write, and it is never tamed."""
        X, targets = self._task.inputs, self._task.targets
        if not self._is_challenged or not (spread := np.ptp(targets.aim)):
            return None
        share_left = np.var((best.predict(X) - targets.aim) / spread) / np.var(targets.aim / spread)
        is_law |= bool(best.size <= LAWS_SIZE and share_left < self._settings.samples[FINAL].laws_share)
        if is_law and not Inputs.of(X, self._answers.variables).categories:
            return None
        builder = Builder(X, targets, self._answers)
        return builder.challenge(best, front) or (None if is_law else builder.tamed(best))


class _Answer(NamedTuple):
    """What takes the place of the evolved best, if anything does, and the front that this was worked out from."""

    entries: object
    formula: Formula | None


class AdditiveArchive(ContenderArchive):
    """Its best may be a formula that never evolved. That takes a moment to build, so only a finished run has one."""

    def __init__(
        self, kind: TermKind, cost_limit: float, replace: Callable[[Formula, list[Formula], bool], Formula | None]
    ) -> None:
        super().__init__(kind, cost_limit)
        self._replace, self._answer = replace, _Answer(None, None)
        self._last_entries: object = None

    def review(self, population: Population, genomes: Array, rescore: Callable[..., None] | None) -> None:
        super().review(population, genomes, rescore)
        self._last_entries = self._entries if rescore is None else None

    def _replacement(self) -> Formula | None:
        entries, is_inexact = self._entries, self._kind.exact_cost < self.lowest_cost < np.inf
        if entries is not self._last_entries or self.has_met_limit or not is_inexact:
            return None
        if entries is not self._answer.entries:
            is_law = self._weighed().best is not None
            self._answer = _Answer(entries, self._replace(super().best(), super().front(), is_law))
        return self._answer.formula

    def best(self) -> Any:
        return self._replacement() or super().best()

    def evidence(self) -> dict[str, Any]:
        return {"evidence": None} if self._replacement() else super().evidence()

    def front(self) -> list[Any]:
        """The lowest loss of all comes last, even if a shrunk formula is larger."""
        evolved, best = super().front(), self._replacement()
        if best is None:
            return evolved
        front = front_through(best, evolved)
        return front + evolved[-1:] * (evolved[-1].loss < front[-1].loss)
