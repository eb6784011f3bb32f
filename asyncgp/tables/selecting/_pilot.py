"""A short search on a table's complete rows, for a law that filled cells would hide from the real one."""

from collections.abc import Mapping

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.tables.selecting._choosing import FEWEST_ALIKE
from asyncgp.tables.selecting._gaps import AS_NOISY, Candidate, Rows, any_of, gaps_leaving
from asyncgp.tables.selecting._smoothing import trimmed_variance

_MATINGS, _MOST_ROWS = 30_000, 200
_FEWEST_ROWS, _ENOUGH_ROWS = 15, 30
_LAW = 0.003  # the share of the target's variance that a law may leave


@np.errstate(all="ignore")
def inputs_of_hidden_law(candidates: Mapping[str, Candidate], rows: Rows, target: Array) -> list[str]:
    """The columns with gaps that the law needs. There are none if no law shows."""
    from asyncgp.engine._stop import Stop  # reading a table should not load the engine
    from asyncgp.engine.running._blocking import run
    from asyncgp.problems.regression._regression import Regression

    gaps = gaps_leaving(candidates, rows, np.clip(rows.sum() / 2, _FEWEST_ROWS, _ENOUGH_ROWS))
    if not gaps:
        return []
    variables = [(name, values) for name, each in candidates.items() for values in each.with_fill(rows).filled.values()]

    def sample_of(chosen: Rows) -> tuple[Array, Array]:
        some = np.random.default_rng(0).permutation(np.flatnonzero(chosen))[:_MOST_ROWS]
        return np.column_stack([values[some] for _, values in variables]), target[some]

    X, y = sample_of(rows & ~any_of(gaps, rows))
    learnt, unit = 3 * len(y) // 4, abs(y).max()
    problem = Regression(X[:learnt], y[:learnt], loss="squared")
    try:
        law = run(problem, stop=Stop(matings=_MATINGS), seed=0, threads=1).best
    except BaseException as interruption:
        vars(interruption).pop("result", None)  # the user would take it for that of their own search
        raise
    variance = np.inf if law is None else trimmed_variance((law.predict(X) - y)[learnt:] / unit)
    if not variance < _LAW * trimmed_variance((y - np.median(y)) / unit):
        return []

    def is_just_an_offset(own: Rows) -> bool:
        X, y = sample_of(own)
        errors = (law.predict(X) - y) / unit
        return len(y) >= FEWEST_ALIKE and trimmed_variance(errors - np.median(errors)) <= AS_NOISY * variance

    needed = {variables[law.variables.index(name)][0] for name in law.used_variables}
    return [name for name, own in gaps.items() if name in needed and not is_just_an_offset(own)]
