"""How many scorings does the usual plan need to solve a bit string, against the best capacity in hindsight?

python -m scenarios.benchmarks.bit_strings {capacities,ablation} [--set tuning] [--runs N] [--no-model]

Every run has its own hidden mask or landscape. Scorings take log-normal times on a simulated clock. The defaults were
tuned on the "tuning" set. The "development" set showed where they fell short, so figures come from the "fresh" one.
"""

import argparse
import functools
import itertools
import math
import statistics

import attrs
import numpy as np

import asyncgp as gp

CAPACITIES = (2, 5, 20, 80, 320)
MOST_SCORINGS = 100_000
CLOCK = gp.SimulatedClock.lognormal(math.exp(-0.5), 1)  # a mean of 1


def masked(loss, length, random):
    mask = random.random(length) < 0.5
    return (lambda bits: loss(bits ^ mask)), gp.BitString(length)


def one_max(length, random):
    return masked(np.count_nonzero, length, random)


def leading_ones(length, random):
    return masked(lambda bits: length - int(bits.argmax()) if bits.any() else 0, length, random)


def traps(blocks, width, random):
    """A block is best when empty, but otherwise is better the fuller it is."""
    costs = np.array([0, *range(width, 0, -1)])
    return masked(lambda bits: int(costs[bits.reshape(blocks, width).sum(axis=1)].sum()), blocks * width, random)


def nk(length, neighbours, random):
    """Each bit and the next few have a random whole cost. Dynamic programming finds the least total."""
    tables = random.integers(1_000_000, size=(length - neighbours, 2 << neighbours))
    least = np.zeros(1 << neighbours, int)
    for table in tables:
        least = (np.repeat(least, 2) + table).reshape(2, -1).min(axis=0)
    rows, powers, optimum = np.arange(len(tables)), 1 << np.arange(neighbours + 1), int(least.min())
    return (lambda bits: int(tables[rows, np.convolve(bits, powers, "valid")].sum()) - optimum), gp.BitString(length)


def scattered(make, random):
    """The same problem with its bits shuffled, so that related ones are no longer neighbours."""
    loss, genome = make(random)
    order = random.permutation(genome.length)
    return (lambda bits: loss(bits[order])), genome


def tour(cities, random):
    """Cities on a circle, as a user's own genome, whose mutation reverses a stretch."""
    places = np.exp(2j * np.pi * np.sort(random.random(cities)))

    def length(order):
        return np.abs(places[order] - places[np.roll(order, 1)]).sum()

    def reverse(order, random):
        start, end = sorted(random.integers(cities + 1, size=2))
        order[start:end] = order[start:end][::-1].copy()
        return order

    genome = gp.Genome(create=lambda random: random.permutation(cities), mutate=reverse, copy=np.copy)
    shortest = length(np.arange(cities)) + 1e-9
    return (lambda order: max(0.0, length(order) - shortest)), genome


# Each has its least loss at 0.
SETS = {
    "tuning": {
        "one-max, 80 bits": functools.partial(one_max, 80),
        "leading ones, 40 bits": functools.partial(leading_ones, 40),
        "10 traps of 4 bits": functools.partial(traps, 10, 4),
        "NK, 32 bits, K = 3": functools.partial(nk, 32, 3),
        "NK, 36 bits, K = 4": functools.partial(nk, 36, 4),
        "6 scattered traps of 4 bits": functools.partial(scattered, functools.partial(traps, 6, 4)),
        "scattered NK, 28 bits, K = 2": functools.partial(scattered, functools.partial(nk, 28, 2)),
    },
    "development": {
        "one-max, 200 bits": functools.partial(one_max, 200),
        "leading ones, 64 bits": functools.partial(leading_ones, 64),
        "8 traps of 5 bits": functools.partial(traps, 8, 5),
        "NK, 40 bits, K = 4": functools.partial(nk, 40, 4),
        "a tour of 30 cities": functools.partial(tour, 30),
    },
    "fresh": {
        "one-max, 150 bits": functools.partial(one_max, 150),
        "leading ones, 56 bits": functools.partial(leading_ones, 56),
        "9 traps of 5 bits": functools.partial(traps, 9, 5),
        "NK, 44 bits, K = 4": functools.partial(nk, 44, 4),
        "scattered NK, 32 bits, K = 2": functools.partial(scattered, functools.partial(nk, 32, 2)),
        "7 scattered traps of 4 bits": functools.partial(scattered, functools.partial(traps, 7, 4)),
    },
}
FIRST_SEEDS = {"tuning": 0, "development": 1000, "fresh": 5000}


def solve(make, plan_from, seed, settings, most):
    """The scorings and the simulated time to solve it, which are infinite if it takes more than `most` scorings."""
    loss, genome = make(np.random.default_rng(seed))
    calls = itertools.count()  # those still under way at the end are paid for too

    async def on_the_loop(candidate):  # these losses are quicker than a trip to a thread
        next(calls)
        return loss(candidate)

    problem = gp.Objective(on_the_loop, genome=genome)
    plan = plan_from(gp.usual_plan(problem, **settings))
    result = gp.run(problem, plan, stop=gp.Stop(loss=0, scorings=most), seed=seed, clock=CLOCK)
    return (next(calls), result.seconds) if result.best.loss <= 0 else (math.inf, math.inf)


def medians(make, plan_from, seeds, settings, most=MOST_SCORINGS):
    runs = []
    for seed in seeds:
        runs.append(solve(make, plan_from, seed, settings, most))
        if 2 * runs.count((math.inf, math.inf)) > len(seeds):
            return math.inf, math.inf
    return tuple(map(statistics.median, zip(*runs, strict=True)))


def usual(plan):
    return plan


def changed(plan, **settings):
    return attrs.evolve(plan, scheme=attrs.evolve(plan.scheme, **settings))


def fixed(capacity, plan):
    return attrs.evolve(plan.scheme, capacity=capacity)


ABLATIONS = {
    "usual": usual,
    "no ramping": lambda plan: plan.scheme,
    "the paper's doubling of g": lambda plan: attrs.evolve(plan, patience=None),
    "no merging": lambda plan: gp.Restarts(plan.scheme, patience=plan.patience),
    "no model": functools.partial(changed, learning="cheap"),
    "plain operators": functools.partial(changed, learning="off"),
    "waiting for each round": functools.partial(changed, barrier=True),
}


RIVALS = {
    "best fixed capacity": {},
    "the same, no model": {"learning": "cheap"},
    "the same, plain operators": {"learning": "off"},
}


def best_capacity(make, seeds, settings, capacities, own):
    best, chosen = math.inf, None
    for capacity in capacities:
        # A run that has gone well past the best median so far cannot lower it.
        most = int(min(best + settings["actors"], 3 * own, MOST_SCORINGS))
        plan_from = functools.partial(fixed, capacity)
        if (scorings := medians(make, plan_from, seeds, settings, most)[0]) < best:
            best, chosen = scorings, capacity
    return f"{own / best:.2f} ({best:,.0f} at {chosen})" if chosen else f"unsolved in {most:,}"


def against_capacities(make, seeds, settings, capacities):
    own = medians(make, usual, seeds, settings)[0]
    return [f"{own:,.0f}", *(best_capacity(make, seeds, settings | each, capacities, own) for each in RIVALS.values())]


def ablated(make, seeds, settings):
    own, *others = ABLATIONS.values()
    scorings, seconds = medians(make, own, seeds, settings)
    rest = [medians(make, each, seeds, settings, int(min(4 * scorings, MOST_SCORINGS)))[1] / seconds for each in others]
    return [f"{seconds:,.0f}", *(f"{ratio:.1f}" if ratio < math.inf else "unsolved" for ratio in rest)]


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["capacities", "ablation"])
    parser.add_argument("--set", choices=SETS, default="fresh")
    parser.add_argument("--runs", type=int, default=7, help="an odd number")
    parser.add_argument("--actors", type=int, default=8)
    parser.add_argument("--capacities", type=int, nargs="+", default=CAPACITIES)
    parser.add_argument("--no-model", action="store_true")
    options = parser.parse_args(arguments)
    settings = {"actors": options.actors, "learning": "cheap" if options.no_model else "full"}
    if options.part == "capacities":
        row_of = functools.partial(against_capacities, capacities=options.capacities)
        caption, columns = "Median scorings to solve, then their ratios.", ["usual plan", *RIVALS]
    else:
        row_of, columns = ablated, [*ABLATIONS]
        caption = "Median time to solve, then its multiples, within four times the scorings."
    seeds = range(FIRST_SEEDS[options.set], FIRST_SEEDS[options.set] + options.runs)
    print(f"{caption}\n\n| problem | {' | '.join(columns)} |\n{'|---' * (1 + len(columns))}|")
    for name, make in SETS[options.set].items():
        print("|", " | ".join([name, *row_of(make, seeds, settings)]), "|", flush=True)


if __name__ == "__main__":
    main()
