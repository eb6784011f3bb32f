"""The units of a problem's columns, and what they say of a formula."""

import functools
import math
import threading
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._checks import unknown
from asyncgp._support._text import listed
from asyncgp.problems.regression.units._balancing import Balancer, balance_tree
from asyncgp.problems.regression.units._spelling import Measure, Unit, measure_of, read_unit
from asyncgp.trees._nodes import CONSTANT
from asyncgp.trees._primitives import POW
from asyncgp.trees.simplifying._digits import is_simple

# Nearly any formula balances if its constants may carry units, and few do if they may not. So one that does has passed
# a test that it could have failed, and the others are charged for that: once, and then for each such constant.
_NATS_IF_ANY, _NATS_EACH = 4.0, 1.5
_NUDGE = 0.0123
TARGET = None  # a key for the target's unit that no input can have as its name


class Balance(NamedTuple):
    """A tree that is dimensionally sound, and how many of its constants have dimensions."""

    tree: Array
    dimensional_constants: int

    def needs_more_than(self, other: "Balance") -> bool:
        """Whether it needs another factor, or a dimensional constant where the other has none."""
        return len(self.tree) > len(other.tree) or self.dimensional_constants > other.dimensional_constants == 0


def unit_of_column(name: str, unit: Any) -> Unit:
    if unit is not None and not isinstance(unit, str) and not hasattr(unit, "dimensionality"):
        raise TypeError(f"the unit of {name!r} must be text, such as 'm/s', not {unit!r}")
    try:
        return read_unit("" if unit is None else unit if isinstance(unit, str) else format(unit, "D"))
    except ValueError as error:
        raise ValueError(f"for {name!r}, {error}") from None


@attrs.frozen(slots=False)
class Dimensions:
    """The unit of each input and of the target, and whether constants may carry units."""

    inputs: tuple[Unit, ...]
    target: Unit
    constant_units: bool

    @classmethod
    def checked(cls, units: Any, variables: Sequence[str], target: Any, constant_units: bool) -> "Dimensions | None":
        """`target` is the target's own name, if it has one. An input that `units` leaves out is a pure number."""
        if units is None:
            if not constant_units:
                raise ValueError("constant_units=False needs the columns' units")
            return None
        if not isinstance(units, Mapping):
            raise TypeError(f"units must map names to units, such as {{'x0': 'km/h', 'y': 'm'}}, not {units!r}")
        names = [each for each in dict.fromkeys([target, "y", "target"]) if isinstance(each, str)]
        names = [each for each in names if each not in variables]
        for name in units:
            if name not in (*variables, *names, TARGET):
                raise ValueError(f"units has an {unknown('name', name, [*variables, *names])}")
        if len(given := [name for name in (*names, TARGET) if name in units]) != 1:
            raise ValueError(f"units must give the target's unit once, under {' or '.join(map(repr, names))}")
        inputs = tuple(unit_of_column(name, units.get(name)) for name in variables)
        dimensions = cls(inputs, unit_of_column(given[0] or "the target", units[given[0]]), bool(constant_units))
        if not constant_units and (obstacle := dimensions.obstacle):
            raise ValueError(f"{obstacle}; add the input that is missing, or let constants carry units")
        return dimensions

    @functools.cached_property
    def _words(self) -> list[str]:
        """Of words that mean the same, such as item and items, the first stands for all."""
        words: dict[Measure, str] = {}
        for unit in (self.target, *self.inputs):
            for word, _ in unit.powers:
                words.setdefault(measure_of(word), word)
        return list(words.values())

    @functools.cached_property
    def _names(self) -> list[str]:
        return sorted({name for word in self._words for name, _ in measure_of(word).dimensions})

    @functools.cached_property
    def rows(self) -> Array:
        """Each input's unit and then the target's, as `Balancer` holds them."""
        measures, units = list(map(measure_of, self._words)), (*self.inputs, self.target)
        meanings = [
            [*(dict(each.dimensions).get(name, 0.0) for name in self._names), math.log(each.scale)] for each in measures
        ]
        powers = np.zeros((len(units), len(measures)))
        for row, unit in zip(powers, units, strict=True):
            for word, power in unit.powers:
                row[measures.index(measure_of(word))] += power
        return np.hstack([powers @ np.reshape(meanings, (len(measures), len(self._names) + 1)), powers])

    @property
    def exponents(self) -> Array:
        """Of each dimension: a row for each input, and last the target's."""
        return self.rows[:, : len(self._names)]

    @property
    def log_scales(self) -> Array:
        return self.rows[:, len(self._names)]

    @functools.cached_property
    def zeros(self) -> Array:
        """What each input and the target need added, to be absolute temperatures."""
        return np.array([unit.zero for unit in (*self.inputs, self.target)])

    @property
    def obstacle(self) -> str:
        """Why no formula without a dimensional constant can have the target's unit. Empty if one can."""
        inputs, target = self.exponents[:-1].T, self.exponents[-1]
        if not len(target) or np.allclose(inputs @ np.linalg.lstsq(inputs, target)[0], target):
            return ""
        absent = [name.strip("[]") for name, *has in zip(self._names, target, inputs, strict=True) if _lacks(*has)]
        given = listed(dict.fromkeys(str(unit) for unit in self.inputs if unit.powers)) or "none"
        reason = f", since none involves {' or '.join(absent)}" if absent else ""
        return f"no product of powers of the inputs' units ({given}) gives the target's ({self.target}){reason}"

    def balancer(self, room: int) -> Balancer:
        return Balancer.of(self.rows, len(self._names), np.unique([0.0, *self.zeros]), room)

    def balance(self, tree: Array) -> Balance:
        balancer = _scratch(self, max(256, 1 << len(tree).bit_length()), threading.get_ident())
        size = balance_tree(balancer, np.array(tree))
        return Balance(balancer.tree[:size].copy(), int(balancer.state.dimensional_constants))

    def balanced(self, tree: Array) -> Array | None:
        """With a factor of 1 wherever a unit needs a constant to carry it. None if constants may carry none."""
        balance = self.balance(tree)
        return balance.tree if self.constant_units or not balance.dimensional_constants else None

    def nats(self, tree: Array) -> float:
        """What its dimensional constants add to a formula's description."""
        count = self.balance(tree).dimensional_constants
        return count and (_NATS_IF_ANY + _NATS_EACH * count if self.constant_units else math.inf)

    def held(self, tree: Array) -> Array:
        """A mask of the constants that the units fix, and that no fit may move."""
        # Of all numbers, only these may stand beside a quantity with a unit and not count as dimensional constants.
        exempt = [*self.zeros[self.zeros != 0], *[0.0] * (not self.constant_units)]
        is_held = (tree["op"] == CONSTANT) & np.isin(abs(tree["value"]), exempt)
        powers = np.flatnonzero(tree["op"] == POW)
        exponents = powers + 1 + tree["span"][powers + 1]
        before = self.balance(tree) if len(exponents) else None
        for position in exponents[tree["op"][exponents] == CONSTANT].tolist():
            moved = tree.copy()
            moved["value"][position] += _NUDGE
            is_held[position] = self.balance(moved).needs_more_than(cast(Balance, before))
        return np.asarray(is_held)

    def respelt(self, tree: Array, other: Array) -> Array | None:
        """Another spelling of `tree`, balanced. None if it is less sound, or parts a fitted power among its factors."""

        def odd_and_held(each: Array) -> int:
            return sum(not is_simple(value) for value in each["value"][self.held(each)].tolist())

        if (balanced := self.balanced(other)) is None or self.nats(balanced) > self.nats(tree):
            return None
        return balanced if odd_and_held(balanced) <= odd_and_held(tree) else None

    def unit_of(self, row: Array) -> Unit:
        """In the user's own words. Words that cancel, as in N*s^2/(kg*m), leave a pure number."""
        meaning, powers = np.split(np.where(abs(row) > 1e-7, row, 0.0), [len(self._names) + 1])
        return Unit(tuple(each for each in zip(self._words, powers.tolist(), strict=True) if each[1] and meaning.any()))


@functools.lru_cache(maxsize=16)
def _scratch(dimensions: Dimensions, room: int, thread: int) -> Balancer:
    """Making one takes far longer than balancing a tree."""
    return dimensions.balancer(room)


def _lacks(wanted: float, given: Array) -> bool:
    return bool(wanted and not given.any())
