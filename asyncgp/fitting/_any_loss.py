"""Constants that minimise a loss of which only the value is known."""

from collections.abc import Callable

import numpy as np
from scipy import linalg, optimize

from asyncgp._jit._compile import Array
from asyncgp.fitting._curve import Curve, unit_steps

_ROUNDS = 6
_WORST = 1e6  # in place of an infinite loss, from which scipy cannot step back


@np.errstate(all="ignore")
def minimize_loss(curve: Curve, loss: Callable[[Array], float], start: Array, aims: Array, steps: int) -> Array:
    """A local optimum of `loss`, a function of the constants. `aims` are roughly where the predictions should be.

    Each round measures the constants by how far they move the predictions, and the loss by how much that changes it.
    So neither units nor a loss's scale and offset matter.
    """
    best, lowest = start, loss(start)

    def scaled(change: Array) -> float:
        nonlocal best, lowest
        if (value := loss(constants := centre + directions @ change)) < lowest:
            best, lowest = constants, value
        return min((value - level) / unit, _WORST)

    for _ in range(_ROUNDS):
        centre, level, errors = best, lowest, curve(best) - aims
        if steps <= 0 or not np.isfinite(level):
            break
        directions = unit_steps(curve.triangle(centre, errors, np.ones(len(aims)))[:, 1:])[0] * linalg.norm(errors)
        changes = [abs(loss(centre + each) - level) for each in directions.T]
        if not (unit := min((each for each in changes if 0 < each < np.inf), default=0)):
            break
        origin = np.zeros(len(changes))
        # Unlike BFGS, SLSQP asks nothing of the slope along a step, so the kinks of an absolute error do not stop it.
        options: dict[str, object] = {"maxiter": min(steps, 200), "ftol": 1e-14}
        steps -= optimize.minimize(scaled, origin, method="SLSQP", jac="3-point", options=options).nit + 1
        if level - lowest < 1e-10 * unit:  # slopes lead no further, but a loss with jumps has none to follow
            simplex = np.vstack([origin, np.eye(len(origin))])
            options = {"initial_simplex": simplex, "maxfev": min(steps, 100) * len(origin), "xatol": 1e-8}
            optimize.minimize(scaled, origin, method="Nelder-Mead", options=options)
            if level - lowest < 1e-10 * unit:
                break
    return best
