"""Made to be copied: a problem of your own, asynchronous against generational, a table and a figure.

Copy this file into the same folder, change its four steps, and `python -m scenarios` lists your copy too.
"""

import numpy as np

import asyncgp as gp
from asyncgp import study
from scenarios.command import Command

CPU_SECONDS = 7  # shown in the list

# 1. The problem: the shortest tour of thirty towns. A genome may be any Python object.
TOWNS = np.random.default_rng(0).uniform(0, 100, (30, 2))
DISTANCES = np.linalg.norm(TOWNS[:, None] - TOWNS, axis=2)


async def length(tour):
    """A plain `def` works too, on threads. A loss as quick as this one is better off without them."""
    return DISTANCES[tour, np.roll(tour, 1)].sum()


def reverse_a_stretch(tour, random):
    """Draw only from `random`, so that a seed repeats the run, and leave the parent unchanged."""
    start, end = sorted(random.integers(len(tour) + 1, size=2))
    return tour[:start] + tour[start:end][::-1] + tour[end:]


TOURS = gp.Genome(create=lambda random: random.permutation(len(TOWNS)).tolist(), mutate=reverse_a_stretch)


def main(arguments=None):
    options = Command(__doc__).parse(arguments)

    # 2. The arms. Twenty simulated workers each take about a second over a scoring, but sometimes far longer.
    shared = {"capacity": 40, "actors": 20, "learning": "off"}  # "off" leaves the operators as you wrote them
    plans = {"asynchronous": gp.SteadyState(**shared), "generational": gp.Generational(**shared, elitism=1)}
    problem, clock = gp.Objective(length, genome=TOURS), gp.SimulatedClock.lognormal(median=1, sigma=1)
    arms = [study.Arm(name, problem, plan, options={"clock": clock}) for name, plan in plans.items()]

    # 3. The study. Every arm gets the same seeds and the same simulated time.
    seconds, runs = (40, 3) if options.quick else (250, 10)
    results = study.Study(arms, stop=gp.Stop(seconds=seconds), runs=runs, seed=options.seed).run(progress=False)

    # 4. A table, a test and a figure.
    print(results.runs.groupby("arm")[["loss", "matings", "utilisation"]].median().round(2))
    print(f"Wilcoxon's p for equal losses: {study.compare(results)['p_wilcoxon'].item():.2g}")
    results.save(options.out / "tours")
    study.plot_convergence(results, work="seconds").savefig(options.out / "tours.png")
    print(f"Drew {options.out / 'tours.png'}")
    return results


if __name__ == "__main__":
    main()
