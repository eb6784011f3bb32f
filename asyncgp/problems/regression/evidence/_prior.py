"""A prior over forms: how many nats it takes to write a shape down, given how often real laws use each construct.

It is an even mixture of two priors. One is a probabilistic grammar, in which each choice depends on the construct
around it. The other is a list of whole shapes. `tests/problems/regression/evidence/count_prior.py` counts both.
"""

import functools
import importlib.resources
import json
import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from asyncgp.problems.regression.evidence._shapes import FITTED, Shape

_LONGEST = 3  # a list's next item is as likely after this many as after any more
# How many observations a context borrows from all the contexts of its question, and they from a uniform guess.
_BORROWED, _UNSEEN = 3.0, 0.5
# Collections of laws hold no table whose inputs say nothing of its target, but users' files do.
_NATS_FOR_NO_RELATION = 1.0
_ANSWERS = {"kind": 11, "power": 21}  # how many there may be, if not two

Choice = tuple[str, str, str]  # a question, its context and the answer


def choices_in(shape: Shape, place: str = "top") -> Iterator[Choice]:
    """What must be said, one step at a time, to write the shape down, apart from which input is which."""
    for count in range(place != "top", len(shape.terms) + 1):
        yield "term", f"{place} {min(count, _LONGEST)}", str(count < len(shape.terms))
    terms = "many" if len(shape.terms) > 1 else "one"
    if shape.terms and place != "exp" and not (terms == "one" and place.endswith("sum")):
        yield "offset", f"{place} {terms}", str(shape.has_offset)
    for term in shape.terms:
        for count, factor in enumerate(term, 1):
            yield "factor", f"{place} {terms} {min(count, _LONGEST)}", str(count < len(term))
            yield "kind", f"{place} {'alone' if len(term) == 1 else 'beside'}", factor.kind
            if factor.kind != "exp":
                power = "fitted" if factor.power == FITTED else format(factor.power, "g")
                yield "power", f"{factor.kind} {place} {'alone' if len(term) == 1 else 'beside'}", power
            is_nested = place not in ("top", "sum")
            for argument in factor.arguments:
                yield from choices_in(argument, f"inner {factor.kind}" if is_nested else factor.kind)


def _orders(shape: Shape) -> float:
    """The logarithm of the number of orders in which the same terms and factors could have been said."""

    def of(items: tuple[object, ...]) -> float:
        return math.lgamma(len(items) + 1) - sum(math.lgamma(count + 1) for count in Counter(items).values())

    inner = (argument for term in shape.terms for factor in term for argument in factor.arguments)
    return of(shape.terms) + sum(map(of, shape.terms)) + sum(map(_orders, inner))


@functools.cache
def _counts() -> dict[str, dict[str, dict[str, float]]]:
    return dict(json.loads(importlib.resources.files(__package__).joinpath("prior.json").read_text()))


@functools.cache
def _nats_for(choice: Choice) -> float:
    question, context, answer = choice
    contexts = _counts()[question]
    everywhere = sum(map(Counter, contexts.values()), Counter[str]())
    usual = (everywhere[answer] + _UNSEEN) / (everywhere.total() + _UNSEEN * _ANSWERS.get(question, 2))
    here = contexts.get(context, {})
    return -math.log((here.get(answer, 0) + _BORROWED * usual) / (sum(here.values()) + _BORROWED))


def prior_nats(shape: Shape, inputs: int) -> float:
    columns = shape.columns()
    if not (used := len(set(columns))):
        return -_NATS_FOR_NO_RELATION
    # Which inputs appear, each at least once, and then which goes where. Laws seldom leave an input out.
    subsets = math.log(math.comb(inputs, used)) + math.log(1 + inputs - used)
    naming = subsets + math.lgamma(used + 1) + (len(columns) - used) * math.log(max(1, used))
    said = sum(map(_nats_for, choices_in(shape)))
    by_grammar = max(said / 2, said - _orders(shape))
    listed = _counts()["shape"].get(str(used), {}).get(shape.spelt(), 0.0)
    return naming + math.log(2) - float(np.logaddexp(-by_grammar, math.log(listed) if listed else -math.inf))
