"""Judges whole formulas by a problem's constraints, for Python and for a search's kernels."""

import ctypes
import functools
import threading
import weakref
from typing import Any

import numpy as np

from asyncgp._jit._compile import Array, Record, new_record, routine_on
from asyncgp.problems.regression.constraints._anchoring import Anchorer, anchor
from asyncgp.problems.regression.constraints._declaring import Constraint, MaxConstants, MaxInputs, NotInside
from asyncgp.problems.regression.constraints._gate import BROKEN, MEND_LISTED, PROVE, PROVEN, SAMPLED, open_gate
from asyncgp.problems.regression.constraints._judging import FACTS, MOST_MOVABLE, Judge, Probes, answer
from asyncgp.problems.regression.constraints._probing import COARSE, FINE, anchors_of, design_for
from asyncgp.problems.regression.constraints._proving import CLAIM, Prover
from asyncgp.problems.regression.constraints._rules import Rules
from asyncgp.problems.regression.terms.links import LINKS
from asyncgp.problems.regression.terms.solving._workspace import FitWorkspace
from asyncgp.trees._lookups import IFGTZ
from asyncgp.trees._nodes import NODE, VARIABLE, Node, as_tree, branch, fold
from asyncgp.trees._substitution import Substitution
from asyncgp.trees.evaluation._evaluate import Workspace, in_columns, table_of
from asyncgp.trees.formulas._formula import Formula
from asyncgp.trees.simd._lanes import DOUBLE, aligned_zeros

_ROUTINE = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 4)
_USUAL_ROOM = 256


def _keep_alive(holder: Array, *held: Any) -> None:
    """For as long as `holder`, which has their addresses."""
    weakref.finalize(holder, lambda *_: None, *held).atexit = False


def _claims_of(rules: Rules) -> tuple[Array, Array]:
    """One for each limit, and its region."""
    claims, regions = [], []
    for claim in rules.claims:
        slack = rules.tolerance / float(np.ptp(claim.region[claim.column])) ** claim.order
        for sign, least in claim.sides():
            claims.append((claim.order, claim.column, sign, least - slack))
            regions.append(claim.region)
    return np.array(claims, CLAIM), np.array(regions, float).reshape(-1, len(rules.variables), 2)


def _bans_of(rules: Rules) -> Array:
    bans = [each for each in rules.constraints if isinstance(each, NotInside)]
    is_banned, opcode = np.zeros((len(rules.vocabulary.operators) * bool(bans),) * 2, bool), rules.vocabulary.opcode
    for ban in bans:
        is_banned[np.ix_(list(map(opcode, ban.outer)), list(map(opcode, ban.inner)))] = True
    return is_banned


def _for_each_group(tree: Array, inputs: int) -> list[Array]:
    """Variables beyond the inputs are the indicators of groups. Gives a tree without them for each, and for none."""

    def in_group(indicator: int, node: Node, arguments: list[list[Node]]) -> list[Node]:
        if node.op == IFGTZ and (test := arguments[0][0]).op == VARIABLE and test.column >= inputs:
            return arguments[1 if test.column == indicator else 2]
        return branch(node.op, *arguments) if arguments else [node]

    indicators = np.unique(tree["column"][(tree["op"] == VARIABLE) & (tree["column"] >= inputs)]).tolist()
    return [as_tree(fold(tree, functools.partial(in_group, each))) for each in (*indicators, -1)]


class Guard:
    """The compiled form of some `Rules`. The first in a process may have to compile."""

    def __init__(self, rules: Rules) -> None:
        self.rules, self._cells = rules, list[Array]()
        coarse, self.design = design_for(rules, COARSE, is_quick=True), design_for(rules, FINE)
        self._coarse, self._fine = (Probes(self._table(each.points), each.checks) for each in (coarse, self.design))
        anchors, self._anchor_values = anchors_of(rules)
        self._anchor_table = self._table(anchors)
        self._lock, self._room = threading.Lock(), _USUAL_ROOM
        self._judge = self._new_judge(self._room)
        self._address = routine_on(answer, self._judge).address

    def _table(self, points: Array) -> Record:
        rows = points if len(points) else np.zeros((1, points.shape[1]))
        self._cells.append(in_columns(rows, DOUBLE))
        return table_of(self._cells[-1], len(rows), DOUBLE)

    def _new_judge(self, size: int) -> Judge:
        """For trees of up to `size` nodes."""
        rules, anchors = self.rules, len(self._anchor_values)
        substitution = Substitution.of(rules.whole, rules.inputs or ())
        room = substitution.room_for(size)
        most_inputs, most_constants = (
            min((each.count for each in rules.constraints if isinstance(each, kind)), default=2**62)
            for kind in (MaxInputs, MaxConstants)
        )
        claims, regions = _claims_of(rules)
        return Judge(
            new_record(FACTS, most_inputs=most_inputs, most_constants=most_constants, tolerance=rules.tolerance),
            _bans_of(rules),
            claims=claims,
            regions=regions,
            coarse=self._coarse,
            fine=self._fine,
            anchors=self._anchor_table,
            anchor_values=self._anchor_values,
            substitution=substitution,
            prover=Prover.of(rules.is_switch, rules.sources, room),
            evaluator=Workspace.for_trees(room, rules.vocabulary),
            expanded=np.zeros(room, NODE),
            used=np.zeros(room, np.int64),
            values=aligned_zeros((len(self.design.points) + anchors + DOUBLE.lanes,), np.float64),
            movable=np.zeros(MOST_MOVABLE, np.int64),
            system=np.zeros((MOST_MOVABLE + 1, anchors)),
            pivots=np.zeros(anchors, np.int64),
        )

    def _gate_to(self, judge: Judge) -> Array:
        gate = open_gate()
        gate["routine"], gate["judge"] = self._address, judge._address
        return gate

    def gate(self, size: int = _USUAL_ROOM) -> Array:
        """For one worker's kernels, to ask about trees of up to `size` nodes."""
        gate = self._gate_to(judge := self._new_judge(size))
        _keep_alive(gate, judge, self)
        return gate

    def anchor(self, workspace: FitWorkspace, gate: Array) -> None:
        """Makes that workspace's least squares pass through the given points, for as long as `gate` lives."""
        if not len(self._anchor_values) or self.rules.whole is not None:
            return
        with np.errstate(all="ignore"):
            responses = np.array([link.inverse(self._anchor_values) for link in LINKS])
        anchorer = Anchorer.of(workspace, self._anchor_table, responses)
        workspace.state["anchoring"] = routine_on(anchor, anchorer).address
        workspace.state["anchorer"] = anchorer._address
        _keep_alive(gate, anchorer)

    def _ask(self, question: int, tree: Array, movable: Any = ()) -> float:
        if (tree["column"][tree["op"] == VARIABLE] >= len(self.rules.inputs or self.rules.variables)).any():
            raise ValueError("the formula has a variable that the constraints do not know")
        with self._lock:
            if len(tree) > self._room:
                self._room, self._judge = len(tree), self._new_judge(len(tree))
            self._judge.facts["movable"] = count = min(len(movable), MOST_MOVABLE)
            self._judge.movable[:count] = movable[:count]
            gate = self._gate_to(self._judge)
            gate["question"] = question
            _ROUTINE(self._address)(self._judge._address, gate.ctypes.data, tree.ctypes.data, len(tree))
        self.rules.vocabulary.raise_any_error()
        return float(gate["answer"][0])

    def verdict(self, tree: Array) -> int:
        """PROVEN, SAMPLED or BROKEN."""
        return int(self._ask(PROVE, tree.copy()))

    def allows(self, tree: Array) -> bool:
        return self.verdict(tree) != BROKEN

    @functools.cached_property
    def _lenient(self) -> "Guard":
        return Guard(self.rules.with_wider_limits()) if np.isfinite(self.rules.limits).any() else self

    def nearly_allows(self, tree: Array) -> bool:
        """A curve that levels off at a limit is fitted just beyond it half of the time, which a refit can put right."""
        return self._lenient.allows(tree)

    def mended(self, tree: Array, movable: Array) -> Array:
        """With as few as possible of the constants at those positions moved, to pass through the given points."""
        self._ask(MEND_LISTED, tree := tree.copy(), movable)
        return tree

    def verdicts(self, tree: Array) -> list[tuple[Constraint, int]]:
        """For each constraint alone. A formula with constants for each group has its worst group's verdict."""
        trees = _for_each_group(tree, len(self.rules.variables))
        return [(each, min(map(Guard(self.rules.only(each)).verdict, trees))) for each in self.rules.constraints]

    def assurance(self, formula: Formula) -> str:
        """What it is known to keep and how, in sentences."""
        verdicts = self.verdicts(formula._tree)
        proven, sampled = ([repr(each) for each, found in verdicts if found == kind] for kind in (PROVEN, SAMPLED))
        sentences = [f"The formula is proven to keep {', '.join(proven)}."] * bool(proven)
        if sampled:
            sentences.append(
                f"{'It' if proven else 'The formula'} keeps {', '.join(sampled)} at each of {FINE:,} places tried, "
                "but interval arithmetic could not prove that for all."
            )
        if ranges := self.rules.usual_ranges(formula.used_variables):
            sentences.append(f"Unless a constraint says otherwise, that is for {ranges}.")
        return " ".join(sentences)

    def check(self, formula: Formula) -> None:
        if broken := [repr(each) for each, verdict in self.verdicts(formula._tree) if verdict == BROKEN]:
            raise ValueError(
                f"no constants were found with which the formula keeps {' and '.join(broken)}, and is finite "
                f"wherever that applies; the best fit otherwise is {formula}"
            )
