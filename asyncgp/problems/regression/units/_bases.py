"""Buckingham's theorem: a law is a monomial with the target's dimensions, times a function of dimensionless groups.

The groups come from *repeating variables*: some inputs whose dimensions give all the others'. Each other input, over
the product of their powers that has its dimensions, is a group. A law that is short in one such basis may be long in
another, so a search takes a few.
"""

import itertools
import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.problems.regression.units._differences import Pairs, pairs_that_act_as_differences
from asyncgp.problems.regression.units._dimensions import Dimensions
from asyncgp.trees._nodes import CONSTANT, VARIABLE, Node, as_tree, branch
from asyncgp.trees._primitives import ADD, DIV, MUL, POW, SUB

_MOST_CHOICES, _MOST_ROWS = 150, 1024  # of repeating variables that are compared, and of rows that they are tried on
_MOST_INPUTS, _MOST_GROUPS = 256, 3000  # in a table that has bases, and in all the choices together
_LARGEST_DENOMINATOR = 12
# These count as much as so many exponents of 1.
_FOR_A_POLE, _FOR_A_SHARED_VARIABLE, _FOR_LOST_ROWS = 6.0, 1.5, 40.0
_NEARLY_WHOLE = 0.2
_FARTHEST = 1e100  # squares of such values still fit in a float


class Basis(NamedTuple):
    """A change of variables. Its monomials are exponents of the inputs, in coherent units."""

    dimensions: Dimensions
    groups: Array
    divisor: Array  # of the target
    differences: Pairs = ()  # the first of each pair stands for itself less the second, which is left out
    is_absolute: bool = True  # or else temperatures stay in degrees Celsius or Fahrenheit

    @property
    def zeros(self) -> Array:
        return self.dimensions.zeros * self.is_absolute

    def inputs(self, X: Array) -> Array:
        inputs = X + self.zeros[:-1]
        for column, other in self.differences:
            inputs[:, column] -= inputs[:, other]
        return np.asarray(inputs)

    def _monomial(self, exponents: Array, log_scale: float = 0.0) -> tuple[float, list[tuple[int, float]]]:
        logarithm = float(exponents @ self.dimensions.log_scales[:-1]) - log_scale
        factor = float(f"{math.exp(min(logarithm, 700.0)):.13g}")  # so that 1000 is not 999.9999999999998
        return factor, [(column, power) for column, power in enumerate(exponents.tolist()) if power]

    @property
    def _monomials(self) -> list[tuple[float, list[tuple[int, float]]]]:
        return [*map(self._monomial, self.groups), self._monomial(self.divisor, self.dimensions.log_scales[-1])]

    @np.errstate(all="ignore")
    def values(self, X: Array) -> tuple[Array, Array, Array]:
        """The groups, the divisor, and a mask of the rows on which they are of use."""
        inputs, columns = self.inputs(X), np.ones((len(X), len(self.groups) + 1))
        for column, (factor, powers) in zip(columns.T, self._monomials, strict=True):
            column *= math.prod((inputs[:, each] ** power for each, power in powers), start=factor)
        is_usable = (abs(columns) < _FARTHEST).all(axis=1) & (abs(columns[:, -1]) > 1 / _FARTHEST)
        return columns[:, :-1], columns[:, -1], is_usable

    def _nodes(self, factor: float, powers: list[tuple[int, float]]) -> list[Node]:
        nodes = [Node(CONSTANT, value=factor)]
        for column, power in powers:
            base = [Node(VARIABLE, column=column)]
            if (other := dict(self.differences).get(column)) is not None:
                base = branch(SUB, base, [Node(VARIABLE, column=other)])
            elif zero := float(self.zeros[column]):
                base = branch(ADD, base, [Node(CONSTANT, value=zero)])
            raised = base if abs(power) == 1 else branch(POW, base, [Node(CONSTANT, value=abs(power))])
            nodes = branch(MUL if power > 0 else DIV, nodes, raised)
        return nodes

    def group_trees(self) -> list[Array]:
        return [as_tree(self._nodes(*each)) for each in self._monomials[:-1]]

    def whole_tree(self, hole: int) -> Array:
        """The target, with the variable numbered `hole` for the function of the groups."""
        nodes = branch(MUL, self._nodes(*self._monomials[-1]), [Node(VARIABLE, column=hole)])
        zero = float(self.zeros[-1])
        return as_tree(branch(SUB, nodes, [Node(CONSTANT, value=zero)]) if zero else nodes)

    @property
    def key(self) -> tuple[Any, ...]:
        """Equal for two bases that differ only in the order of their groups."""
        return (
            frozenset(map(tuple, self.groups.tolist())),
            tuple(self.divisor.tolist()),
            self.differences,
            self.is_absolute,
        )

    @property
    def has_groups(self) -> bool:
        return bool(self.groups.any())

    @property
    def changes_the_target(self) -> bool:
        return self._monomials[-1] != (1.0, []) or bool(self.zeros[-1])

    @property
    def changes_nothing(self) -> bool:
        is_plain = np.array_equal(self.groups, np.eye(len(self.divisor)))
        return is_plain and not self.changes_the_target and all(factor == 1 for factor, _ in self._monomials)


def _choices(exponents: Array) -> Iterator[tuple[int, ...]]:
    """Sets of repeating variables: all that there are, or a fixed sample of them."""
    columns = np.flatnonzero(exponents.any(axis=1)).tolist()
    rank = int(np.linalg.matrix_rank(exponents)) if columns else 0
    most = min(_MOST_CHOICES, _MOST_GROUPS // len(exponents))
    if math.comb(len(columns), rank) <= most:
        every = itertools.combinations(columns, rank)
        yield from (each for each in every if not rank or np.linalg.matrix_rank(exponents[list(each)]) == rank)
        return
    random, like = np.random.default_rng(0), dict[bytes, list[int]]()
    for column in columns:
        like.setdefault(exponents[column].tobytes(), []).append(column)
    for _ in range(most):
        chosen: list[int] = []
        for column in random.permutation([random.choice(each) for each in like.values()]).tolist():
            if len(chosen) < rank and np.linalg.matrix_rank(exponents[[*chosen, column]]) > len(chosen):
                chosen.append(column)
        yield tuple(sorted(chosen))


def _basis_on(dimensions: Dimensions, repeating: tuple[int, ...], differences: Pairs) -> Basis | None:
    exponents, inputs = dimensions.exponents, len(dimensions.inputs)
    solved = np.linalg.lstsq(exponents[list(repeating)].T, exponents.T)[0].T if repeating else np.zeros((inputs + 1, 0))
    monomials = np.zeros((inputs + 1, inputs))
    groups = []
    for column, row in enumerate(solved.tolist()):
        powers = [Fraction(each).limit_denominator(_LARGEST_DENOMINATOR) for each in row]
        monomials[column, list(repeating)] = powers
        if column < inputs and column not in (*repeating, *dict(differences).values()):
            whole = math.lcm(*(each.denominator for each in powers))
            groups.append(np.rint(whole * (np.eye(1, inputs, column)[0] - monomials[column])))
    if not np.allclose(monomials @ exponents[:-1], exponents, 0, 1e-11):
        return None
    # With no group the law is one constant, which a search finds on a column of ones.
    return Basis(dimensions, np.array(groups or [np.zeros(inputs)]), monomials[-1], differences)


def _awkwardness(basis: Basis, X: Array) -> float:
    """Laws have small exponents. An input that comes near zero or changes sign makes a poor unit of the others."""
    monomials, absolute = np.vstack([basis.groups, -basis.divisor]), basis.inputs(X)
    poles = np.count_nonzero(monomials[:, (absolute.min(axis=0) <= 0) & (absolute.max(axis=0) >= 0)] < 0)
    lost = 1 - basis.values(X)[2].mean()
    return float(abs(monomials).sum() + _FOR_A_POLE * poles + _FOR_LOST_ROWS * lost) if lost <= 0.5 else math.inf


@np.errstate(all="ignore")
def _following_the_rows(basis: Basis, X: Array, y: Array) -> Basis:
    """Moves into the divisor each group of which the target is nearly a whole power."""
    groups, divisor, _ = basis.values(X)
    logarithms = np.log(abs(np.column_stack([groups, (y + basis.zeros[-1]) / divisor])))
    is_positive = np.append((groups > 0).all(axis=0), True)
    logarithms = logarithms[:, is_positive][np.isfinite(logarithms[:, is_positive]).all(axis=1)]
    if len(logarithms) <= 2 * logarithms.shape[1] or logarithms.shape[1] == 1:
        return basis
    logarithms -= logarithms.mean(axis=0)
    powers = np.linalg.lstsq(logarithms[:, :-1], logarithms[:, -1])[0]
    whole = np.rint(powers) * (abs(powers - np.rint(powers)) < _NEARLY_WHOLE) * (abs(powers) < 4.5)
    return basis._replace(divisor=basis.divisor + whole @ basis.groups[is_positive[:-1]])


def _plainest(dimensions: Dimensions, X: Array, differences: Pairs) -> Iterator[Basis]:
    """Each is the plainest of those that are unlike the ones before it."""
    exponents = dimensions.exponents[:-1].copy()
    exponents[[other for _, other in differences]] = 0.0
    found = {each: _basis_on(dimensions, each, differences) for each in _choices(exponents)}
    bases = {each: basis for each, basis in found.items() if basis is not None}
    marks = {each: _awkwardness(basis, X) for each, basis in bases.items()}
    seen = set[Any]()
    while min(marks.values(), default=math.inf) < math.inf:
        best = min(marks, key=marks.__getitem__)
        marks = {each: mark + _FOR_A_SHARED_VARIABLE * len({*each} & {*best}) for each, mark in marks.items()}
        del marks[best]
        if bases[best].key not in seen:
            seen.add(bases[best].key)
            yield bases[best]


def choose_bases(dimensions: Dimensions, X: Array, y: Array, count: int) -> list[Basis]:
    """Up to `count`, the likeliest first. There are none if the inputs cannot give the target's unit."""
    if X.shape[1] > _MOST_INPUTS:
        return []
    X, y = (each[:: 1 + len(each) // _MOST_ROWS] for each in (X, y))
    differences = pairs_that_act_as_differences(dimensions, X, y)
    reduced = list(itertools.islice(_plainest(dimensions, X, differences), count - 1)) if differences else []
    plain = [*reduced, *itertools.islice(_plainest(dimensions, X, ()), count)]
    # Where every column is a pure number, a divisor would only take islands from the plain search.
    followed = [_following_the_rows(each, X, y) for each in plain] if dimensions.exponents.any() else plain
    # A power that the rows suggest suits a product, but may spoil a sum. So the second basis goes without.
    offered = [*followed[:1], *plain[1:2], *followed[2:], *plain[:1], *followed[1:2]]
    if plain and np.count_nonzero(dimensions.zeros) > 1:  # a mean of temperatures holds on any scale
        offered.insert(1, plain[0]._replace(is_absolute=False))
    distinct = {each.key: each for each in offered}
    return [each for each in distinct.values() if not each.changes_nothing][:count]
