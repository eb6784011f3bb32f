"""A whole tree with its sums and products in canonical form."""

from asyncgp._jit._compile import Array, as_int, kernel, subroutine
from asyncgp.trees._nodes import copy_nodes
from asyncgp.trees._primitives import COS, DIV, MUL, NEG, SQRT, SQUARE
from asyncgp.trees.simplifying._products import NO_ROOM, Product, gather, is_fixed_power, start_product, write_product
from asyncgp.trees.simplifying._sums import drop_scale, gather_sum, is_sum, start_sum, write_sum

# A node's roles. If it is OUTER, then scaling it only scales the tree. In a cosine, its sign does not matter.
_OUTER, _IN_PRODUCT, _IN_SUM, _IN_COSINE = 1, 2, 4, 8


@kernel
def _is_product(op: int) -> bool:
    return (op == MUL) | (op == DIV) | (op == SQUARE) | (op == NEG)


@kernel
def _find_roles(tree: Array, is_final: bool, roles: Array) -> None:
    roles[0] = 0 if is_final else _OUTER
    for position in range(as_int(tree[0].span)):
        op, argument = as_int(tree[position].op), position + 1
        role = _IN_PRODUCT * _is_product(op) + _IN_SUM * is_sum(op) + _IN_COSINE * (op == COS)
        if _is_product(op) or op == SQRT or is_fixed_power(tree, position):
            role += roles[position] & _OUTER
        for _ in range(tree[position].arity):
            roles[argument] = role
            argument += tree[argument].span


@subroutine
def tidy(product: Product, tree: Array, is_final: bool, out: Array) -> int:
    """Rewrites `tree` at the end of `out`, and gives its start, or NO_ROOM.

    Unless it `is_final`, the result may differ by a positive factor, which a term's weight takes up.
    """
    _find_roles(tree, is_final, product.roles)
    top = len(out)
    for position in range(as_int(tree[0].span) - 1, -1, -1):
        if top == 0:
            return NO_ROOM
        top -= 1
        out[top] = tree[position]
        op, role, span = as_int(out[top].op), product.roles[position], 1
        for _ in range(out[top].arity):
            span += out[top + span].span
        out[top].span, end = span, top + span
        if (_is_product(op) and not role & _IN_PRODUCT) or is_fixed_power(out, top):
            start_product(product, 1.0)
            gather(product, out, top)
            if role & _IN_COSINE:
                product.state.coefficient = abs(product.state.coefficient)
            span = write_product(product, out, is_final, product.spare)
        elif is_sum(op) and not role & _IN_SUM:
            start_sum(product, 0.0)
            gather_sum(product, out, top)
            if role & _OUTER:
                drop_scale(product)
            span = write_sum(product, out, is_final, product.spare)
        else:
            continue
        if span == NO_ROOM or span > end:
            return NO_ROOM
        top = end - span
        copy_nodes(product.spare, 0, span, out, top)
    return top
