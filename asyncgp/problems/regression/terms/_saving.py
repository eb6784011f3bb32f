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
    TERM,
    front_at,
    printed_at,
    records_at,
)
from asyncgp.problems.regression.terms.breeding._portfolio import Portfolio
from asyncgp.trees.formulas._space import FormulaSpace
from asyncgp.trees.variation._checking import check_formulas


def _parts(genomes: Array) -> tuple[Array, Array, Array]:
    """Views of the models, the fronts and the formulas."""
    models, fronts, formulas = np.split(genomes, [front_at(genomes.shape[1]), printed_at(genomes.shape[1])], axis=1)
    return models, fronts, formulas


def _has_formula(genomes: Array) -> Array:
    return np.asarray(records_at(genomes, 1, NOTES)["state"] != BRED)


def pack_models(genomes: Array) -> dict[str, Any]:
    """A front is needed only until there is a formula, and only the steps of its staircase are kept."""
    (models, fronts, formulas), has_formula = _parts(genomes), _has_formula(genomes)
    stairs = opaque(fronts)[~has_formula].ravel().view(STAIR)
    words = stairs.view(np.uint64)
    is_step = np.ones(len(stairs), bool)
    is_step[1:] = (words[2::2] != words[:-2:2]) | (words[3::2] != words[1:-2:2])
    steps = np.flatnonzero(is_step)
    return {
        # A seed has no model yet, only its link and its notes.
        "models": pack_rows(models, np.maximum(records_at(models, 0, HEAD)["length"], FIRST_TERM).astype(np.int64)),
        "formulas": pack_rows(formulas, (1 + formulas["span"][:, 1].astype(np.int64)) * has_formula),
        "steps": stairs[steps],
        "widths": np.diff(steps, append=len(stairs)).astype(np.int32),
    }


def unpack_models(saved: dict[str, Any], storage: Callable[[int], Array]) -> Array:
    models, fronts, formulas = _parts(genomes := storage(len(saved["models"]["lengths"])))
    unpack_rows(saved["models"], models)
    unpack_rows(saved["formulas"], formulas)
    heads = records_at(genomes, 0, HEAD)
    heads["length"] = np.maximum(heads["length"], FIRST_TERM)
    is_bred, widths = ~_has_formula(genomes), as_column(saved["widths"], np.int32, "widths")
    require((widths > 0).all() and widths.sum() == is_bred.sum() * fronts.shape[1], "the steps do not add up")
    steps = opaque(as_column(saved["steps"], STAIR, "steps"))
    opaque(fronts)[is_bred] = np.repeat(steps, widths).reshape(-1, fronts.shape[1])
    return genomes


def _find_terms(models: Array) -> Array:
    """A mask of the nodes that open a term."""
    is_term, ends = np.zeros(models.shape, bool), records_at(models, 0, HEAD)["length"].astype(np.int64)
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
    (models, _, printed), heads, notes = _parts(genomes), records_at(genomes, 0, HEAD), records_at(genomes, 1, NOTES)
    symbols = len(portfolio.grammar((), 1).symbols)  # with nothing left out, so no population has more
    require(np.isin(heads["link"], list(portfolio.links)), "a model has a link that the problem does not allow")
    require(np.isin(notes["state"], (BRED, PRINTED, SEED)), "a model's state is unknown")
    is_term = _find_terms(models)
    require(opaque(models)[is_term].view(TERM)["form"] <= LOGGED, "a term's form is unknown")
    in_tree = leading(models, heads["length"]) & ~is_term
    in_tree[:, :FIRST_TERM] = False
    check_formulas(models[in_tree], models["span"][is_term].astype(np.int64) - 1, space, symbols)

    formulas = printed[_has_formula(genomes), 1:]
    lengths = formulas["span"][:, 0].astype(np.int64)
    require(within(lengths, 1, space.max_size + 1), "a formula is empty or too large")
    check_formulas(formulas[leading(formulas, lengths)], lengths, space, symbols)
