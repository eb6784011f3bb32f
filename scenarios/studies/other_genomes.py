"""Does Virtual Ramping help evolutionary algorithms other than GP, as its paper suspects?

Each plan gets the same number of scorings. Restarts doubles its epochs as Virtual Ramping does but merges nothing,
and the large population is what one might choose with more memory.
"""

import numpy as np

import asyncgp as gp
from asyncgp import study
from scenarios.command import Command

CPU_SECONDS = 65

BITS, TRAP, DIMENSIONS = 100, 4, 10
CAPACITY, SCORINGS, RUNS, SEED_OFFSET = 30, 6000, 15, 2003


def bits_clear(bits):
    return BITS - np.count_nonzero(bits)


# A block is best when full, but otherwise is better the emptier it is.
TRAP_COST = np.array([*range(1, TRAP + 1), 0])


def traps(bits):
    return int(TRAP_COST[bits.reshape(-1, TRAP).sum(axis=1)].sum())


def sphere(x):
    return float(x @ x)


def rastrigin(x):
    return float(x @ x + 10 * (len(x) - np.cos(2 * np.pi * x).sum()))


# Each has its least loss at 0.
PROBLEMS = {
    "one-max": (bits_clear, gp.BitString(BITS)),
    "deceptive traps": (traps, gp.BitString(BITS)),
    "sphere": (sphere, gp.RealVector(-5.12, 5.12, length=DIMENSIONS, cross_rate=0.9)),
    "Rastrigin": (rastrigin, gp.RealVector(-5.12, 5.12, length=DIMENSIONS, cross_rate=0.9)),
}
SMALL = gp.SteadyState(capacity=CAPACITY, actors=1, learning="off")
PLANS = {
    "Virtual Ramping": gp.VirtualRamping(SMALL),
    "one small population": SMALL,
    "one large population": gp.SteadyState(capacity=5 * CAPACITY, actors=1, learning="off"),
    "restarts": gp.Restarts(SMALL),
}


def run_study(name, scorings, runs, workers, seed):
    loss, genome = PROBLEMS[name]

    async def on_the_loop(candidate):  # these losses are quicker than a trip to a thread
        return loss(candidate)

    arms = [study.Arm(plan, gp.Objective(on_the_loop, genome=genome), PLANS[plan]) for plan in PLANS]
    # Nodes, unlike matings, also count the scoring of each fresh population.
    stop = gp.Stop(nodes=scorings * genome.length)
    return study.Study(arms, stop=stop, runs=runs, seed=SEED_OFFSET + seed).run(workers=workers, progress=False)


def row_of(name, results):
    if len(results.failures):
        raise RuntimeError(f"some runs of {name} failed:\n{results.failures}")
    ramping, *others = PLANS
    medians = results.runs.groupby("arm")["loss"].median()
    tests = study.compare(results, "loss", baseline=ramping).reset_index().set_index("arm")["p_mann_whitney"]
    return [name, f"{medians[ramping]:.3g}", *(f"{medians[plan]:.3g} (p = {tests[plan]:.1g})" for plan in others)]


def main(arguments=None):
    command = Command(__doc__)
    command.add_argument("--runs", type=int, default=RUNS)
    command.add_argument("--workers", type=int, help="processes (default: one for each core)")
    options = command.parse(arguments)
    scorings, runs = (300, 2) if options.quick else (SCORINGS, options.runs)

    print(f"Median loss of {runs} runs after {scorings:,} scorings; p is Mann-Whitney's against Virtual Ramping.\n")
    print(f"| problem | {' | '.join(PLANS)} |\n{'|---' * (1 + len(PLANS))}|")
    studies = {}
    for name in PROBLEMS:
        studies[name] = run_study(name, scorings, runs, options.workers, options.seed)
        studies[name].save(options.out / f"Other genomes, {name}")
        print("|", " | ".join(row_of(name, studies[name])), "|", flush=True)
    return studies


if __name__ == "__main__":
    main()
