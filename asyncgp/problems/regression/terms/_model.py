"""The genome: a model, its population's front as it was at breeding, and the formula that prints the model.

A model is `link(offset + weight*term + ...)`. Under the product link a term may be *logged*, so that its weight is an
exponent. It is a HEAD, its NOTES, and then for each term a TERM and a tree. All those records are the size of a node,
with a length where a node has its span, so `copy_tree` copies a model whole or a term at a time.
"""

from typing import Any

import numpy as np

from asyncgp._jit._compile import Array, Record, as_int, kernel, read_as, record_type, subroutine
from asyncgp._support._columns import opaque
from asyncgp.problems.regression.terms.links import PRODUCT
from asyncgp.trees._nodes import CONSTANT, copy_nodes
from asyncgp.trees._primitives import ADD, DIV, EXP, LOG, MUL, NEG, OPCODES, SQRT, SQUARE, SUB
from asyncgp.trees.simplifying._products import is_fixed_power

FIRST_TERM = 2
PLAIN, LOGGED = range(2)
# A SEED has a formula and no model yet. It is scored as it stands too.
BRED, PRINTED, SEED = range(3)

# Functions of a pure number.
WAVES, GROWTHS, ANGLES = ("sin", "cos", "tan"), ("exp", "log", "tanh"), ("asin", "acos", "atan")
TRANSCENDENTAL = (*WAVES, *GROWTHS, *ANGLES)
_TRANSCENDENTAL_BITS = sum(1 << OPCODES[name] for name in TRANSCENDENTAL)

MOST_TERMS = 40
_SPARE_NODES = 120  # for the terms' own nodes, and for those that a child has before it is pruned

HEAD = record_type(
    link=np.uint16,
    length=np.uint16,
    unused=(np.uint8, 3),
    is_negative=np.uint8,  # of a product
    offset=np.float64,
)
# What breeding tells scoring.
NOTES = record_type(
    unused=np.uint16,
    nodes_added=np.uint16,  # to the mother's
    nodes_removed=np.uint16,
    state=np.uint8,
    harshness=np.uint8,  # how many times over pruning quadruples the price of a node
    share_left=np.float64,  # of the first frame's variance; until scoring, it is the mother's
)
TERM = record_type(
    form=np.uint16,  # PLAIN or LOGGED
    span=np.uint16,
    unused=np.uint16,
    is_tunable=np.uint8,  # its constants may move
    is_negative=np.uint8,
    weight=np.float64,
)
MOST_HARSHNESS = 7
# The front at one size.
STAIR = record_type(bar=np.float64, cost=np.float64)
# Goes before the formula, for choosing among formulas.
APPRAISAL = record_type(risk=np.float64, unused=np.float64)


def genome_length(max_size: int) -> int:
    return 3 * (max_size + 1) + _SPARE_NODES


def scratch_length(max_size: int) -> int:
    """Room for a model and a formula."""
    return 2 * (max_size + 1) + _SPARE_NODES


@kernel
def is_transcendental(op: int) -> bool:
    return op < 64 and (_TRANSCENDENTAL_BITS >> op) & 1 == 1


@kernel
def front_at(length: int) -> int:
    """Where the model's room ends, in a genome of this length."""
    return (length + 2 * _SPARE_NODES) // 3


@kernel
def printed_at(length: int) -> int:
    """Where the appraisal is, and after it the formula."""
    return (2 * length + _SPARE_NODES) // 3


@kernel
def head_of(model: Array) -> Record:
    return read_as(model[0], HEAD)


@kernel
def notes_of(model: Array) -> Record:
    return read_as(model[1], NOTES)


@kernel
def term_of(model: Array, position: int) -> Record:
    return read_as(model[position], TERM)


@kernel
def stair_at(genome: Array, size: int) -> Record:
    """The front at this size or at the largest, as it was when the child was bred."""
    return read_as(genome[min(front_at(len(genome)) + size, printed_at(len(genome)) - 1)], STAIR)


@kernel
def appraise(printed: Array, risk: float) -> None:
    appraisal = read_as(printed[0], APPRAISAL)
    appraisal.risk, appraisal.unused = risk, 0.0


def records_at(genomes: Array, position: int, record: np.dtype[Any]) -> Array:
    """For Python: a view of what one genome, or each of several, holds there."""
    return opaque(genomes)[..., position : position + 1].view(record)[..., 0]


@kernel
def is_product(model: Array) -> bool:
    return head_of(model).link == PRODUCT


@kernel
def start_model(model: Array, link: int) -> None:
    head = head_of(model)
    head.link, head.length, head.is_negative, head.offset = link, FIRST_TERM, 0, 0.0


@kernel
def count_terms(model: Array) -> int:
    count, term = 0, FIRST_TERM
    while term < head_of(model).length:
        count, term = count + 1, term + model[term].span
    return count


@kernel
def term_at(model: Array, index: int) -> int:
    term = as_int(FIRST_TERM)
    for _ in range(index):
        term += model[term].span
    return term


@subroutine
def append_term(model: Array, tree: Array, position: int, form: int, is_new: bool) -> None:
    """Does nothing if the model is full."""
    term, span = as_int(head_of(model).length), as_int(tree[position].span)
    if term + 1 + span <= len(model):
        record = term_of(model, term)
        record.form, record.span, record.is_tunable = form, span + 1, is_new
        copy_nodes(tree, position, span, model, term + 1)
        head_of(model).length += span + 1


@subroutine
def add_terms(model: Array, tree: Array) -> None:
    """Adds a tidy tree, in as many parts as can have a weight of their own. It may be overwritten."""
    position, size = 0, as_int(tree[0].span)
    plain_until = 0 if is_product(model) else size
    while position < size:
        node, is_plain = tree[position], position < plain_until
        op, end = node.op, position + node.span
        has_factors = op == MUL or op == DIV or op == SQUARE or op == SQRT or is_fixed_power(tree, position)
        if is_plain and is_product(model) and op == LOG:
            append_term(model, tree, position + 1, LOGGED, True)
        elif op == EXP and not is_plain:
            plain_until, end = end, position + 1
        elif op == NEG or ((op == ADD or op == SUB) if is_plain else has_factors):
            end = position + 1
        elif op != CONSTANT:
            append_term(model, tree, _without_coefficient(tree, position), PLAIN if is_plain else LOGGED, True)
        position = end


@kernel
def _without_coefficient(tree: Array, root: int) -> int:
    """Takes the constant off the front of a product, in place. Gives the new root."""
    leaf = root
    while tree[leaf].op == MUL or (leaf == root and tree[leaf].op == DIV):
        leaf += 1
    if leaf == root or tree[leaf].op != CONSTANT:
        return root
    if tree[leaf - 1].op == DIV:
        tree[leaf].value = 1.0
        return root
    for position in range(leaf - 2, root - 1, -1):
        tree[position + 2] = tree[position]
        tree[position + 2].span -= 2
    return root + 2
