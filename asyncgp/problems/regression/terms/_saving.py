"""Models as arrays, for a checkpoint or a worker, and whether those from a file are safe for kernels."""

from collections.abc import Callable
from typing import Any

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._columns import as_column, leading, opaque, pack_rows, require, unpack_rows, within
from asyncgp.problems.regression.terms._model import (
    BRED,
    FIRST_TERM,
    HEAD,
    LOGGED,
    NOTES,
    PRINTED,
    SEED,
    STAIR,
    printed_at,
)
from asyncgp.problems.regression.terms._portfolio import Portfolio
from asyncgp.trees.formulas._space import FormulaSpace
from asyncgp.trees.variation._checking import check_formulas


def _parts(genomes: Array) -> tuple[Array, Array]:
    """Views of the models, and of what follows them."""
    at = printed_at(np.empty(genomes.shape[1]))
    return genomes[:, :at], genomes[:, at:]


def _has_formula(genomes: Array) -> Array:
    return np.asarray(genomes["arity"][:, NOTES] != BRED)


def pack_models(genomes: Array) -> dict[str, Any]:
    """Where a genome holds a front in place of a formula, only the steps of that staircase are kept."""
    (models, rest), has_formula = _parts(genomes), _has_formula(genomes)
    stairs = opaque(rest)[~has_formula].ravel().view(STAIR)
    words = stairs.view(np.uint64)
    is_step = np.ones(len(stairs), bool)
    is_step[1:] = (words[2::2] != words[:-2:2]) | (words[3::2] != words[1:-2:2])
    steps = np.flatnonzero(is_step)
    return {
        # A seed has no model yet, only its link and its notes.
        "models": pack_rows(models, np.maximum(models["span"][:, HEAD], FIRST_TERM).astype(np.int64)),
        "formulas": pack_rows(rest, (1 + rest["span"][:, 1].astype(np.int64)) * has_formula),
        "steps": stairs[steps],
        "widths": np.diff(steps, append=len(stairs)).astype(np.int32),
    }


def unpack_models(saved: dict[str, Any], storage: Callable[[int], Array]) -> Array:
    models, rest = _parts(genomes := storage(len(saved["models"]["lengths"])))
    unpack_rows(saved["models"], models)
    unpack_rows(saved["formulas"], rest)
    models["span"][:, HEAD] = np.maximum(models["span"][:, HEAD], FIRST_TERM)
    is_bred, widths = ~_has_formula(genomes), as_column(saved["widths"], np.int32, "widths")
    require((widths > 0).all() and widths.sum() == is_bred.sum() * rest.shape[1], "the steps do not add up")
    steps = opaque(as_column(saved["steps"], STAIR, "steps"))
    opaque(rest)[is_bred] = np.repeat(steps, widths).reshape(-1, rest.shape[1])
    return genomes


def _find_terms(models: Array) -> Array:
    """A mask of the nodes that open a term."""
    is_term, ends = np.zeros(models.shape, bool), models["span"][:, HEAD].astype(np.int64)
    require(ends <= models.shape[1], "a model is too large")
    at = np.full(len(models), FIRST_TERM)
    while len(rows := np.flatnonzero(at < ends)):
        spans = models["span"][rows, at[rows]]
        require(spans >= 2, "a term is empty")
        is_term[rows, at[rows]] = True
        at[rows] += spans
    require(at == ends, "a model's terms do not add up")
    return is_term


def check_models(genomes: Array, space: FormulaSpace, portfolio: Portfolio) -> None:
    """Only what a kernel could trip over. A model that is merely odd is pruned or outranked like any other."""
    models, rest = _parts(genomes)
    symbols = len(portfolio.grammar((), 1).symbols)  # with nothing left out, so no population has more
    require(np.isin(models["op"][:, HEAD], list(portfolio.links)), "a model has a link that the problem does not allow")
    require(np.isin(models["arity"][:, NOTES], (BRED, PRINTED, SEED)), "a model's state is unknown")
    is_term = _find_terms(models)
    require(models["op"][is_term] <= LOGGED, "a term's form is unknown")
    in_tree = leading(models, models["span"][:, HEAD]) & ~is_term
    in_tree[:, :FIRST_TERM] = False
    check_formulas(models[in_tree], models["span"][is_term].astype(np.int64) - 1, space, symbols)

    formulas = rest[_has_formula(genomes), 1:]
    lengths = formulas["span"][:, 0].astype(np.int64)
    require(within(lengths, 1, space.max_size + 1), "a formula is empty or too large")
    check_formulas(formulas[leading(formulas, lengths)], lengths, space, symbols)
