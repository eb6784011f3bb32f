"""One worker's scratch for fitting a form."""

import attrs
import numpy as np

from asyncgp._jit._bundle import Bundle
from asyncgp._jit._compile import Array, Record, address_of, kernel, new_record, record_type, subroutine
from asyncgp.problems.regression._measuring import measure
from asyncgp.problems.regression.forms._genome import Layout, model_at, write_whole
from asyncgp.problems.regression.terms._assembly import assemble
from asyncgp.problems.regression.terms._scoring import TermScorer
from asyncgp.problems.regression.terms.links import LINKS
from asyncgp.problems.regression.units._balancing import Balancer, balance
from asyncgp.trees._nodes import copy_tree
from asyncgp.trees.evaluation._evaluate import run_tree
from asyncgp.trees.simd._lanes import aligned_zeros

# Rows of scratch. A slope for each constant that is polished comes after them.
PREDICTIONS, ERRORS, WEIGHTS, LEVELS, SLOPES, FIRST_SLOPE = range(6)

PART = record_type(
    arguments=np.int64,
    arguments_move=np.bool_,  # with the named constants
    is_linear=np.bool_,  # the form is, in this function
    is_exact=np.bool_,  # and the loss is least squares, so its working problem does not depend on its own values
    scale=np.float64,  # of its values
)


# What one of a function's samples holds.
WORKING = record_type(
    is_settled=np.bool_,  # the same working problem for every child, which was posed before the search
    salt=np.uint64,  # otherwise a hash of the one that was posed last
    has_arguments=np.bool_,  # that suit every child
    # The whole formula's cost is the working problem's times the ratio, plus that of the rows that it cannot move.
    ratio=np.float64,
    rest=np.float64,
)


@attrs.frozen(eq=False)
class Part(Bundle):
    """One unknown function's scorer. Its samples that are not settled lie in this worker's own memory."""

    facts: Record
    scorer: TermScorer
    working: Array  # by sample
    memory: Array

    @classmethod
    def of(cls, scorer: TermScorer, arguments: int, working: Array, **facts: float) -> "Part":
        samples, frames, changes = scorer.samples.copy(), scorer.frames.copy(), ~working["is_settled"]
        columns, strides = arguments + 2 + 2 * len(LINKS), samples["rows"][changes] + 8
        memory = aligned_zeros((columns * strides.sum(),), np.float64)
        starts = memory.ctypes.data + 8 * columns * (np.cumsum(strides) - strides)
        addresses = starts[:, np.newaxis] + 8 * np.outer(strides, np.arange(columns))
        view = samples["subset"]
        view["table"]["cells"][changes], view["table"]["column_bytes"][changes] = starts, 8 * strides
        view["targets"][changes], view["weights"][changes] = addresses[:, arguments], addresses[:, arguments + 1]
        frames["response"][changes], frames["weights"][changes] = np.split(addresses[:, arguments + 2 :], 2, axis=1)
        own = attrs.evolve(scorer, samples=samples, frames=frames)
        return cls(new_record(PART, arguments=arguments, **facts), own, working, memory)


@attrs.frozen(eq=False)
class FormWorkspace(Bundle):
    """All that one worker needs to fit a form and print it."""

    layout: Layout
    whole: TermScorer  # for its samples, limits and evaluator, which are those of the whole formula
    parts: tuple[Part, ...]  # with repeats, up to the most functions that a form may have
    bodies: Array  # a tree for each function
    tree: Array  # the whole formula
    trial: Array  # a genome
    spare: Array  # a model
    rows: Array
    sizes: Array  # that the named constants are expected to have
    moving: Array  # the constants that are being polished
    products: Array
    matrix: Array
    balancer: Balancer  # with no room, unless constants may not carry units


@kernel
def row_of(workspace: FormWorkspace, index: int) -> int:
    return address_of(workspace.rows[index])


@kernel
def is_settled(workspace: FormWorkspace, index: int) -> bool:
    """Whether on this sample the form is one function with one working problem, so that nothing needs polishing."""
    return bool(workspace.parts[0].working[index].is_settled)


@kernel
def is_sound(workspace: FormWorkspace, tree: Array) -> bool:
    """Whether no constant needs a unit that it may not have."""
    if not len(workspace.balancer.tree):
        return True
    balance(workspace.balancer, tree)
    return bool(workspace.balancer.state.dimensional_constants == 0)


@subroutine
def write_body(workspace: FormWorkspace, model: Array, function: int) -> bool:
    assembler = workspace.parts[function].scorer.assembler
    tree = assembler.tree[assemble(assembler, model, True) :]
    if not 0 < len(tree) < workspace.bodies.shape[1] - 2:
        return False
    copy_tree(tree, workspace.bodies[function])
    return True


@kernel
def write_bodies(workspace: FormWorkspace, genome: Array, left_out: int) -> bool:
    for function in range(workspace.layout.shape.functions):
        if function != left_out and not write_body(workspace, genome[model_at(workspace.layout, function)], function):
            return False
    return True


@kernel
def write_formula(workspace: FormWorkspace, genome: Array) -> bool:
    return (
        write_bodies(workspace, genome, -1)
        and write_whole(workspace.layout, genome, workspace.bodies, workspace.tree) > 0
    )


@subroutine
def predict(workspace: FormWorkspace, sample: Record, genome: Array, row: int) -> int:
    """Writes the formula with the bodies in hand, and its values in that row. Gives its size, or 0 if too long."""
    size, scratch = write_whole(workspace.layout, genome, workspace.bodies, workspace.tree), workspace.whole.workspace
    if size:
        table = sample.subset.table
        run_tree(workspace.tree, table, scratch.evaluator, table.blocks, row_of(workspace, row))
        scratch.state.work += size * sample.subset.rows
    return size


@kernel
def cost_of_predictions(workspace: FormWorkspace, sample: Record) -> float:
    view = sample.subset
    return measure(view, workspace.whole.workspace.meter, row_of(workspace, PREDICTIONS), 0, view.table.blocks)
