"""The seam between a problem on a table and the steps before and after its run."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from asyncgp.problems._kind import Problem
from asyncgp.problems.regression.evidence._noise import Noise
from asyncgp.problems.regression.evidence._weighing import Rival


class TableProblem(Problem):
    """A `Regression` or a `Classification`. A solution is a `Formula` for the one, and a `Classifier` for the other."""

    _usual_order = "birth"

    @abstractmethod
    def _refit(self, solution: Any) -> Any:
        """What `refit` gives, for a user's own solution."""

    @abstractmethod
    def _refit_front(self, front: Sequence[Any], best: Any, noise: Noise | None) -> dict[Any, Any]:
        """Each solution from a search on some of these rows, and its refit to all. `best` need not be among them."""

    def _rivals_of(self, best: Any, candidates: Sequence[Any]) -> list[Rival]:
        """Those of such a search's rivals that still are, once they are refitted. None outweighs the best."""
        return []

    def _late_conclusion(self, best: Any, front: Sequence[Any]) -> dict[str, Any]:
        """Fields to replace in a `Result` that lacks its conclusion: one that was pickled, or taken during its run."""
        return {}

    def _notes(self) -> list[str]:
        """What a user should know of the problem itself, in sentences."""
        return []

    @abstractmethod
    def _notes_on(self, solution: Any) -> list[str]:
        """Likewise of a solution: how surely it keeps the constraints, and how it fills the form."""
