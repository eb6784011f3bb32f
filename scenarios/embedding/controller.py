"""Evolves a formula that balances a pole on a cart, against a simulator in worker processes.

A poor controller drops the pole at once and a good one is simulated to the end, so scoring times are very uneven.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import asyncgp as gp
from scenarios.command import Command, save_history

CPU_SECONDS = 15

GRAVITY, CART_MASS, POLE_MASS, HALF_POLE = 9.8, 1.0, 0.1, 0.5  # SI units
MOST_FORCE, TRACK, MOST_ANGLE = 10.0, 2.4, 0.5
TICK, TICKS = 0.02, 500


class State(NamedTuple):
    x: float
    v: float
    angle: float
    spin: float


class Episode(NamedTuple):
    cost: float  # from 0, for standing upright in the middle all the time, to 1, for falling at once
    stayed_up: bool


def simulate(controller: Callable[..., float], start: State) -> Episode:
    x, v, angle, spin = start
    mass, cost = CART_MASS + POLE_MASS, 0.0
    for tick in range(TICKS):
        push = controller(x, v, angle, spin)
        if abs(x) > TRACK or abs(angle) > MOST_ANGLE or math.isnan(push):
            return Episode((cost + TICKS - tick) / TICKS, False)
        force, sin, cos = MOST_FORCE * max(-1.0, min(1.0, push)), math.sin(angle), math.cos(angle)
        drive = (force + POLE_MASS * HALF_POLE * spin**2 * sin) / mass
        turning = (GRAVITY * sin - cos * drive) / (HALF_POLE * (4 / 3 - POLE_MASS * cos**2 / mass))
        v += TICK * (drive - POLE_MASS * HALF_POLE * turning * cos / mass)
        spin += TICK * turning
        x, angle = x + TICK * v, angle + TICK * spin
        cost += (abs(x) / TRACK + abs(angle) / MOST_ANGLE) / 4
    return Episode(cost / TICKS, True)


def random_starts(count: int, seed: int) -> list[State]:
    starts = np.random.default_rng(seed).uniform(-1, 1, (count, 4)) * State(x=1.2, v=0.5, angle=0.15, spin=0.3)
    return [State(*start) for start in starts.tolist()]


def evolve(rounds: int, seed: int) -> gp.Result:
    starts = random_starts(6, seed=0)

    def loss(formula: gp.Formula) -> list[float]:
        return [simulate(formula.function, start).cost for start in starts]

    problem = gp.Objective(
        loss, State._fields, primitives=["add", "sub", "mul"], max_size=25, executor="processes", timeout=30, cache=True
    )
    # Birth order makes the seed repeat the run. Without it, no worker would ever wait for a slow episode.
    plan = gp.VirtualRamping(gp.SteadyState(capacity=200, actors=16, order="birth"), first_rounds=4)
    return gp.run(problem, plan, stop=gp.Stop(rounds=rounds), seed=seed)


def unseen_starts_survived(controller: Callable[..., float]) -> int:
    return sum(simulate(controller, start).stayed_up for start in random_starts(100, seed=1))


def main(arguments=None) -> None:
    command = Command(__doc__)
    command.add_argument("--rounds", type=int, default=40)
    options = command.parse(arguments)
    result = evolve(1 if options.quick else options.rounds, options.seed)
    print(f"push = {result.best}")
    print(f"loss {result.best.loss:.4f} after {result.matings:,} matings in {result.seconds:.1f} s")
    print(
        f"It keeps the pole up for {TICK * TICKS:.0f} s from {unseen_starts_survived(result.best)} of 100 new starts."
    )
    save_history(result, options.out / "controller.csv")


if __name__ == "__main__":
    main()
