"""A search restated in a basis: its settings, and its task, with weights that keep the loss the user's."""

from collections.abc import Collection
from typing import Any, cast

import attrs
import numpy as np

from asyncgp.problems.regression._table_kind import Task
from asyncgp.problems.regression._targets import Targets
from asyncgp.problems.regression.terms._settings import FIRST_ISLAND, SearchSettings
from asyncgp.problems.regression.terms._space import ModelSpace
from asyncgp.problems.regression.units._bases import Basis
from asyncgp.trees._substitution import HOLE


def settings_in(basis: Basis, settings: SearchSettings) -> SearchSettings:
    """A law in groups has few fitted constants, so these islands seldom draw one, and charge more for it."""
    islands = (attrs.evolve(each, constant=6.0, exponent=6.0) for each in settings.samples[FIRST_ISLAND:])
    return attrs.evolve(
        settings,
        samples=(*settings.samples[:FIRST_ISLAND], *islands),
        island=attrs.evolve(settings.island, plain=0.95, centred=0.0),
        small_family=settings.small_family if len(basis.groups) == 1 else 0.05,  # one group makes a curve
    )


def _degree(task: Task, basis: Basis) -> float | None:
    """The power of the divisor by which a row's loss shrinks. None if there is no such power."""
    if not basis.changes_the_target or (task.loss.name == "relative" and not basis.zeros[-1]):
        return 0.0
    return task.loss.degree if task.loss.scales else None


def _can_be_written(basis: Basis, primitives: Collection[Any]) -> bool:
    exponents = np.vstack([basis.groups, basis.divisor])
    step = 0.5 if "sqrt" in primitives else 1.0
    return ("pow" in primitives or not (exponents % step).any()) and ("div" in primitives or exponents.min() >= 0)


@np.errstate(all="ignore")
def task_in(basis: Basis, task: Task) -> tuple[Task, float] | None:
    """Also the ratio of its mean loss to the user's. None if the loss, the primitives or the rows do not allow it."""
    if (degree := _degree(task, basis)) is None or not _can_be_written(basis, task.space.primitives):
        return None
    groups, divisor, is_usable = basis.values(task.inputs)
    groups, divisor, given = np.ascontiguousarray(groups[is_usable]), divisor[is_usable], task.targets

    def divided(values: np.ndarray) -> np.ndarray:
        return np.asarray((values[is_usable] + basis.zeros[-1]) / divisor)

    aim, lower, upper = divided(given.aim), None, None
    if given.lower is not None and given.upper is not None:
        lower, upper = np.sort([divided(given.lower), divided(given.upper)], axis=0)
    weights = abs(divisor) ** degree * (1.0 if given.weights is None else given.weights[is_usable])
    if not (len(aim) and np.isfinite(aim).all() and 0 < (mean := weights.sum() / len(task.inputs)) < np.inf):
        return None
    is_even = given.weights is None and np.ptp(weights) == 0
    targets = Targets(aim, lower, upper, None if is_even else np.maximum(weights / weights.mean(), 1e-300))
    names = tuple(f"group{number}" for number in range(groups.shape[1]))
    space = attrs.evolve(cast(ModelSpace, task.space), variables=names, units=None)
    rules = task.rules and task.rules.behind(basis.whole_tree(HOLE), basis.group_trees())
    return task._replace(inputs=groups, targets=targets, space=space, divisor=divisor, rules=rules), 1 / float(mean)
