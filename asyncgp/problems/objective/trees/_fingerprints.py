"""Tells when two trees are one thing written differently.

A fingerprint only steers what is proposed. No loss is ever copied from one tree to another and reported.
"""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._checks import check_real, unknown
from asyncgp.trees.evaluation._probes import POINTS, Probes
from asyncgp.trees.formulas._space import FormulaSpace
from asyncgp.trees.programs._canonical import ControlFlow
from asyncgp.trees.programs._programs import Programs

TreeSpace = FormulaSpace | Programs
Ranges = Sequence[tuple[float, float] | None]  # for each variable


def checked_ranges(ranges: Any, variables: Sequence[str] | None) -> Ranges:
    if ranges is None:
        return [None] * len(variables or ())
    if variables is None:
        raise ValueError("ranges can be set only for formulas, not with genome=")
    if not isinstance(ranges, Mapping):
        raise TypeError(f"ranges must be a dict from a variable's name to (low, high), not {ranges!r}")
    pairs = {}
    for name, pair in ranges.items():
        if name not in variables:
            raise ValueError(unknown("variable", name, variables))
        if not isinstance(pair, tuple | list | np.ndarray) or np.shape(pair) != (2,):
            raise TypeError(f"the range of {name} must be a pair (low, high), not {pair!r}")
        check_real(f"the low end of {name}", pair[0], -1e300, 1e300)
        check_real(f"the high end of {name}", pair[1], pair[0], 1e300)
        pairs[name] = float(pair[0]), float(pair[1])
    return [pairs.get(name) for name in variables]


def can_probe(space: TreeSpace) -> bool:
    """A user's Python function may be slow or have effects, so only the loss may call it."""
    return isinstance(space, FormulaSpace) and all(each.compiled for each in space.vocabulary.own)


def hypercube(dimensions: int) -> Array:
    """A Latin hypercube of probe points in the unit cube, the same for every run."""
    random, shape = np.random.default_rng(0), (POINTS, dimensions)
    return (random.random(shape).argsort(axis=0) + random.random(shape)) / POINTS


def _telling_points(ranges: Ranges) -> Array:
    """A variable with no range takes both signs, and sizes from 1e-12 to 1e12. Half of the rows are all positive."""
    unit, rows = hypercube(len(ranges)), np.arange(POINTS)[:, None]
    scales = np.ones((POINTS, 1))
    scales[: POINTS // 2, 0] = np.logspace(-12, 12, POINTS // 2)
    points: Array = 4 * scales * np.where(rows % 2, 2 * unit - 1, unit)
    for column, ends in enumerate(ranges):
        if ends is not None:
            points[:, column] = ends[0] + unit[:, column] * (ends[1] - ends[0])
    return points


def digest(content: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest(), signed=True)


class Fingerprints:
    """Goes by a formula's values at probe points, by a program's flow of control, or failing those by the nodes."""

    def __init__(self, space: TreeSpace, ranges: Ranges) -> None:
        self._probes, self._flow = None, ControlFlow(space.functions if isinstance(space, Programs) else ())
        if isinstance(space, FormulaSpace) and can_probe(space):
            self._probes = Probes(_telling_points(ranges), space.max_size, space.vocabulary)

    @property
    def follows_control_flow(self) -> bool:
        return self._flow.is_used

    def of_rows(self, trees: Array) -> list[int]:
        """Each is NOWHERE_FINITE for a formula that has no finite value at any probe point."""
        if self._probes is not None:
            fingerprints: list[int] = self._probes(trees)[1].tolist()
            return fingerprints
        return [self.of(row[:size]) for row, size in zip(trees, trees["span"][:, 0].tolist(), strict=True)]

    def of(self, tree: Array) -> int:
        if self._probes is not None:
            return int(self._probes(tree[None].copy())[1][0])
        return self._flow.fingerprint(tree) if self._flow.is_used else digest(tree.tobytes())
