"""Finds a differential equation from a noisy trajectory, by integrating each candidate in an Objective.

A reactor is fed at a known, varying rate u, and its contents x react in pairs: dx/dt = u - 0.7 x^2. Only noisy readings
of x are given. Their differences are mostly noise, so no slope is estimated: each candidate's whole course is compared.
"""

import math

import numpy as np
from matplotlib.figure import Figure

import asyncgp as gp
from scenarios.command import Command

CPU_SECONDS = 5

STEP, READINGS, NOISE = 0.25, 60, 0.1
TIMES = STEP * np.arange(1, READINGS + 1)
# At each reading, and halfway between two.
FEED = [8 * math.sin(0.3 * STEP * half_step) ** 2 for half_step in range(2 * READINGS + 1)]


def true_slope(x, u):
    return u - 0.7 * x * x


def trajectory(slope):
    """From an empty reactor, by the classical Runge-Kutta method. NaN from where it blows up."""
    x, course = 0.0, np.full(READINGS, math.nan)
    for reading in range(READINGS):
        before, midway, after = FEED[2 * reading : 2 * reading + 3]
        k1 = slope(x, before)
        k2 = slope(x + STEP / 2 * k1, midway)
        k3 = slope(x + STEP / 2 * k2, midway)
        k4 = slope(x + STEP * k3, after)
        x += STEP / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        if not abs(x) < 1e6:
            break
        course[reading] = x
    return course


def information_criterion(formula):
    """Schwarz's, with each node counted as a parameter. The lowest loss on the front has begun to fit the noise."""
    return READINGS * math.log(formula.loss) + formula.size * math.log(READINGS)


def main(arguments=None):
    options = Command(__doc__).parse(arguments)
    truth = trajectory(true_slope)
    readings = truth + np.random.default_rng(options.seed).normal(0, NOISE, READINGS)

    async def squared_error(formula):
        return np.mean((trajectory(formula.function) - readings) ** 2)

    primitives = ["add", "sub", "mul", "div"]
    problem = gp.Objective(squared_error, ["x", "u"], primitives=primitives, constants=(-2, 2), max_size=13)
    stop = gp.Stop(matings=300 if options.quick else 10_000)
    result = gp.run(problem, gp.usual_plan(problem, actors=1), stop=stop, seed=options.seed)

    best = min(result.front, key=information_criterion)
    for each in result.front:
        print(f"{'*' if each is best else ' '} size {each.size:2}  error {math.sqrt(each.loss):.4f}  dx/dt = {each}")
    print(f"The truth is u - 0.7*x**2, and the noise is {NOISE}.")

    figure = Figure(figsize=(7, 3.5), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": "t", "ylabel": "x"})
    axes.plot(TIMES, readings, ".", color="grey", label="readings")
    axes.plot(TIMES, truth, ":", color="black", label="truth")
    axes.plot(TIMES, trajectory(best.function), label=f"dx/dt = {best.rounded(3)}")
    figure.legend(loc="outside upper center", ncols=3)
    figure.savefig(options.out / "differential-equation.png")
    print(f"Drew {options.out / 'differential-equation.png'}")
    return best


if __name__ == "__main__":
    main()
