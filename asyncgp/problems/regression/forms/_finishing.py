"""Finishing a form's genome that may reach the front: a fit on many rows, short constants, and its cost on all rows."""

import math

from asyncgp._jit._compile import Array, Record, kernel, subroutine
from asyncgp.problems.regression.constraints._gate import admits
from asyncgp.problems.regression.forms._fitting import refit
from asyncgp.problems.regression.forms._genome import NAMED, copy_form, model_at, number_at
from asyncgp.problems.regression.forms._polishing import cost_and_size, polish
from asyncgp.problems.regression.forms._workspace import (
    PREDICTIONS,
    FormWorkspace,
    cost_of_predictions,
    is_sound,
    predict,
    write_body,
)
from asyncgp.problems.regression.terms._constraints import charge_for, is_allowed
from asyncgp.problems.regression.terms._finishing import (
    MOST_DIGITS,
    above,
    cost_after_rounding,
    cost_to_beat,
    print_if_better,
    round_constants,
)
from asyncgp.problems.regression.terms._model import SEED, appraise, notes_of, printed_at
from asyncgp.problems.regression.terms._settings import FINAL, MAIN, SCREENING
from asyncgp.trees._nodes import CONSTANT, copy_tree
from asyncgp.trees.simplifying._digits import to_digits
from asyncgp.trees.simplifying._products import NO_ROOM
from asyncgp.trees.simplifying._tidying import tidy


@subroutine
def _cost_with_digits(workspace: FormWorkspace, genome: Array, digits: int) -> float:
    """Leaves the formula in hand. With more than the most digits, nothing is rounded."""
    layout, numbers, sample = workspace.layout, workspace.spare, workspace.whole.samples[FINAL]
    for function in range(layout.shape.functions):
        body, scorer = workspace.bodies[function], workspace.parts[function].scorer
        if not write_body(workspace, genome[model_at(layout, function)], function):
            return math.inf
        if digits <= MOST_DIGITS:
            round_constants(body[: body[0].span], digits, numbers)
            copy_tree(numbers, body)
            # Rounding may have left a factor or a power of 1.
            start = tidy(scorer.assembler.product, body, True, scorer.assembler.draft)
            if start != NO_ROOM and is_allowed(scorer.constraints, scorer.assembler.draft[start:]):
                copy_tree(scorer.assembler.draft[start:], body)
        if not is_allowed(scorer.constraints, body[: body[0].span]):
            return math.inf
    copy_tree(genome, numbers)
    for index in range(layout.shape.constants * (digits <= MOST_DIGITS)):
        number = numbers[number_at(NAMED + index)]
        number.value = min(max(to_digits(number.value, digits), layout.lower[index]), layout.upper[index])
    return cost_of_predictions(workspace, sample) if predict(workspace, sample, numbers, PREDICTIONS) else math.inf


@kernel
def _write_rounded(workspace: FormWorkspace, genome: Array, cost: float) -> bool:
    """Finds the fewest digits that keep the cost, by bisection."""
    limit, too_few, enough = cost_after_rounding(workspace.whole.samples[FINAL], cost), 0, MOST_DIGITS + 1
    while enough - too_few > 1:
        digits = (too_few + enough) // 2
        if _cost_with_digits(workspace, genome, digits) <= limit:
            enough = digits
        else:
            too_few = digits
    is_written = _cost_with_digits(workspace, genome, enough) < math.inf
    return is_written and is_allowed(workspace.whole.constraints, workspace.tree[: workspace.tree[0].span])


@kernel
def _is_lone_name(workspace: FormWorkspace, value: float) -> bool:
    """Whether this number of the formula in hand is a named constant that has no bounds and stands nowhere else."""
    layout, places = workspace.layout, 0
    for node in workspace.tree[: workspace.tree[0].span]:
        places += node.op == CONSTANT and abs(node.value) == abs(value)
    for index in range(layout.shape.constants * (places == 1)):
        if abs(workspace.spare[number_at(NAMED + index)].value) == abs(value):
            return bool(layout.lower[index] == -math.inf and layout.upper[index] == math.inf)
    return False


@kernel
def _admits(workspace: FormWorkspace) -> bool:
    """The formula in hand. A body's constants may be mended, but only if the form has that body once."""
    tree = workspace.tree[: workspace.tree[0].span]
    for node in tree:
        node.type = not (node.op == CONSTANT and _is_lone_name(workspace, node.value))
        for function in range(len(workspace.bodies)):
            body, is_single = workspace.bodies[function], workspace.layout.calls[function] == 1
            for own in body[: body[0].span * (is_single and node.op == CONSTANT)]:
                node.type *= not (own.op == CONSTANT and abs(own.value) == abs(node.value))
    is_admitted = admits(workspace.whole.constraints.gate, tree)
    for node in tree:
        node.type = 0
    return is_admitted


@subroutine
def finish_form(workspace: FormWorkspace, genome: Array, child: Record) -> None:
    """Refits a copy on many rows. If it beats the front there, prints it and takes its cost on all rows."""
    whole, trial, shape = workspace.whole, workspace.trial, workspace.layout.shape
    head, final = genome[: shape.length], whole.samples[FINAL]
    is_main = child.sample == MAIN or notes_of(genome).state == SEED
    doubt = whole.finish.sampling_error if is_main else -whole.finish.sampling_error
    copy_form(workspace.layout, genome, trial)
    for index, slack in ((SCREENING, whole.samples[SCREENING].screening_slack), (FINAL, 0.0)):
        fit = refit(workspace, index, trial, 0, shape.functions, whole.samples[index].steps)
        to_beat = above(cost_to_beat(whole, head, max(1, fit.size - 1)), slack + doubt)
        if not (fit.key < math.inf and fit.cost < to_beat):
            return
    polish(workspace, final, trial, final.steps)
    cost, size = cost_and_size(workspace, final, trial)
    cautious = above(cost, math.expm1(fit.risk * (1.0 if is_main else final.risk_to_an_answer)))
    if not (cautious < above(cost_to_beat(whole, head, size), doubt) and _write_rounded(workspace, trial, cost)):
        return
    if not (_admits(workspace) and is_sound(workspace, workspace.tree)):
        child.key, child.tried_at = child.key + charge_for(whole.constraints, 0.0, is_main), 0
    elif print_if_better(whole, head, child, workspace.tree):
        appraise(head[printed_at(len(head)) :], fit.risk)
