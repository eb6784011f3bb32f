"""A small study that maximises. `released/` holds its tables and its checkpoint as version 0.1.0 saved them."""

import asyncgp as gp
from asyncgp import study

DIGITS = gp.Genome(
    create=lambda random: random.integers(1, 10, size=random.integers(1, 4)).tolist(),
    mutate=lambda digits, random: [*digits[random.integers(2) :], int(random.integers(1, 10))],
    size=len,
)
PLAN = gp.SteadyState(capacity=6, actors=2, order="birth")


def arm(name, score, maximize, **options):
    async def loss(digits):
        return score(digits) if maximize else -score(digits)

    return study.Arm(name, gp.Objective(loss, genome=DIGITS, maximize=maximize), PLAN, options=options)


def design(maximize=True):
    """Either way round it is the same search, so the one's losses are the other's negated."""
    arms = [arm("sum", sum, maximize), arm("near", lambda digits: -(10.0 ** -len(digits)), maximize)]
    return study.Study(arms, stop=gp.Stop(rounds=4), runs=4)
