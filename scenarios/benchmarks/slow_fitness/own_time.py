"""The engine's own time for each scoring of a real vector, in each quarter of a run. Run it on an idle machine.

python -m scenarios.benchmarks.slow_fitness.own_time
"""

import time

import numpy as np

import asyncgp as gp

SCORINGS, ACTORS = 4000, 8
CASES = [(10, "full"), (10, "cheap"), (10, "off"), (2, "full"), (40, "full"), (100, "full"), (200, "cheap")]


def rosenbrock(values):
    """Its valley keeps the model in use, which is the costly case."""
    return float(np.sum(100 * (values[1:] - values[:-1] ** 2) ** 2 + (1 - values[:-1]) ** 2))


def seconds_for_each(dimensions, learning):
    problem = gp.Objective(None, genome=gp.RealVector(-5, 5, length=dimensions))
    search = gp.AskTell(problem, gp.usual_plan(problem, actors=ACTORS, learning=learning), seed=1)
    random, out, seconds = np.random.default_rng(1), list(iter(search.ask, None)), []
    for _ in range(SCORINGS):
        trial = out.pop(random.integers(len(out)))
        loss, started = rosenbrock(trial.candidate), time.perf_counter()
        search.tell(trial, loss)
        out += iter(search.ask, None)
        seconds.append(time.perf_counter() - started)
    return np.array(seconds)


def main():
    seconds_for_each(2, "cheap")  # compiles
    print("| dimensions | learning | mean ms in each quarter | longest ms |\n|---|---|---|---|")
    for dimensions, learning in CASES:
        milliseconds = 1000 * seconds_for_each(dimensions, learning)
        quarters = ", ".join(f"{quarter.mean():.2f}" for quarter in np.split(milliseconds, 4))
        print(f"| {dimensions} | {learning} | {quarters} | {milliseconds.max():.1f} |", flush=True)


if __name__ == "__main__":
    main()
