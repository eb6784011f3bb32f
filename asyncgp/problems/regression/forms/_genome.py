"""The genome of a form with unknown functions, and the formula that it stands for.

It opens like the default search's genome, with a front and a printed formula, but where that has its terms this has
some *numbers*. A model for each unknown function follows, and then the *anchor*: the model that breeding replaced.
"""

import attrs
import numpy as np

from asyncgp._jit._bundle import Bundle
from asyncgp._jit._compile import Array, Record, as_int, kernel, new_record, record_type, subroutine
from asyncgp.fitting._template import MOST_FUNCTIONS, UNKNOWN, Template
from asyncgp.problems.regression.terms._model import FIRST_TERM, front_at
from asyncgp.trees._nodes import VARIABLE, Node, as_tree, branch, copy_tree, fold, measure_spans, put_constant
from asyncgp.trees._primitives import NEG

# The numbers: the function that was bred, what scoring is to do, and the mother's key, which scoring replaces.
ACTIVE, TASK, KEY = range(3)
# Then for each function its size, the nodes that it is charged beyond that, and its risk. Last the named constants.
SIZES = 3
SURPLUSES = SIZES + MOST_FUNCTIONS
RISKS = SURPLUSES + MOST_FUNCTIONS
NAMED = RISKS + MOST_FUNCTIONS
TASKS = FIT_ACTIVE, FIT_ALL, POLISH_FIRST = range(3)

SHAPE = record_type(
    inputs=np.int64,
    constants=np.int64,
    functions=np.int64,
    own_nodes=np.int64,  # of the formula, outside its unknown functions
    length=np.int64,  # of the genome before the models
    room=np.int64,  # for each model
)


def _with_signs_in_leaves(template: Template) -> Array:
    """A named constant's `value` is its sign, so that -k takes one node, as it does in print."""

    def combine(node: Node, below: list[list[Node]]) -> list[Node]:
        if node.op == VARIABLE and node.column >= len(template.variables):
            return [node._replace(value=1.0)]
        if node.op == NEG and below[0][0].op == VARIABLE and below[0][0].value:
            return [below[0][0]._replace(value=-below[0][0].value)]
        return branch(node.op, *below) if below else [node]

    return as_tree(fold(template.tree, combine))


@attrs.frozen(eq=False)
class Layout(Bundle):
    """A template and its genomes, as kernels see them."""

    shape: Record
    tree: Array
    arguments: Array  # by function: where each of its arguments starts in the tree
    calls: Array  # by function: how often the form has it
    lower: Array
    upper: Array

    @classmethod
    def of(cls, template: Template, length: int) -> "Layout":
        """`length` is that of the default search's genome."""
        tree, functions = _with_signs_in_leaves(template), template.functions
        arguments = np.zeros((len(functions), max(len(each.arguments) for each in functions)), np.int64)
        for number, function in enumerate(functions):
            start = int(np.argmax(tree["op"] == UNKNOWN + number)) + 1
            for index in range(len(function.arguments)):
                arguments[number, index], start = start, start + int(tree[start]["span"])
        counts = {"inputs": len(template.variables), "constants": len(template.names), "functions": len(functions)}
        calls = np.array([np.count_nonzero(tree["op"] == UNKNOWN + number) for number in range(len(functions))])
        own_nodes = len(template.simplest()) - calls.sum()
        shape = new_record(SHAPE, **counts, own_nodes=own_nodes, length=length, room=front_at(length))
        return cls(shape, tree, arguments, calls, np.array(template.lower), np.array(template.upper))


@kernel
def number_at(index: int) -> int:
    """Each number is a term of one constant, so that it is saved and checked as any model is."""
    return FIRST_TERM + 2 * index + 1


@kernel
def model_at(layout: Layout, function: int) -> slice:
    """The anchor comes after the last function."""
    start = layout.shape.length + function * layout.shape.room
    return slice(start, start + layout.shape.room)


@kernel
def copy_form(layout: Layout, source: Array, target: Array) -> None:
    """The numbers and the functions' models."""
    copy_tree(source, target)
    for function in range(layout.shape.functions):
        copy_tree(source[model_at(layout, function)], target[model_at(layout, function)])


@kernel
def nodes_in_arguments(layout: Layout, model: Array, function: int) -> int:
    """How many more a function has once its arguments are written out."""
    more = 0
    for node in model[FIRST_TERM : model[0].span]:
        if node.op == VARIABLE:
            more += layout.tree[layout.arguments[function, node.column]].span - 1
    return more


@kernel
def _put_node(layout: Layout, genome: Array, position: int, out: Array, at: int) -> int:
    node = layout.tree[position]
    if node.op == VARIABLE and node.column >= layout.shape.inputs:
        return put_constant(out, at, node.value * genome[number_at(NAMED + node.column - layout.shape.inputs)].value)
    out[at] = node
    return at + 1


@kernel
def put_argument(layout: Layout, genome: Array, function: int, index: int, out: Array, at: int) -> int:
    start = layout.arguments[function, index]
    for position in range(start, start + layout.tree[start].span):
        at = _put_node(layout, genome, position, out, at)
    return at


@subroutine
def write_whole(layout: Layout, genome: Array, bodies: Array, out: Array) -> int:
    """The formula with the genome's named constants and these bodies. Gives its size, or 0 if `out` is too short."""
    position = at = 0
    limit = len(out) - len(layout.tree)
    while position < len(layout.tree) and at < limit:
        node = layout.tree[position]
        if node.op < UNKNOWN or node.arity == 0:
            position, at = position + 1, _put_node(layout, genome, position, out, at)
            continue
        function = as_int(node.op) - UNKNOWN
        for inner in bodies[function, : bodies[function, 0].span]:
            if at >= limit:
                return 0
            if inner.op == VARIABLE:
                at = put_argument(layout, genome, function, as_int(inner.column), out, at)
            else:
                out[at], at = inner, at + 1
        position += node.span
    if position < len(layout.tree):
        return 0
    measure_spans(out, at)
    return at
