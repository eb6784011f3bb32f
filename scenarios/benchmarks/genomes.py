"""Matings a second with a Python fitness, beside DEAP and LEAP, and the cost of calling a formula.

python -m scenarios.benchmarks.genomes [ant] [multiplexer] [bits] [calling] [--seeds 3] [--rounds 20]

All but `calling` need the `peers` extra.
"""

import argparse
import functools
import itertools
import math
import statistics
import timeit

import asyncgp as gp
from scenarios.benchmarks import _genome_peers as peers
from scenarios.benchmarks._genome_peers import Pace
from scenarios.programs import ant, multiplexer

TASKS = {"ant": (ant.pellets_missed, ant.PROGRAMS), "multiplexer": (multiplexer.wrong_cases, multiplexer.PROGRAMS)}
WORKERS = {"one thread": 0, "two processes": 2}
ACTORS, LEAP_IN_FLIGHT = 50, (8, 100)
TYPED = {
    "3.4*x + 6.5/v": lambda x, v: 3.4 * x + 6.5 / v,
    "sin(1.5*x) * exp(-v) + sqrt(x*x + v*v) - 0.3*x*v": lambda x, v, sin=math.sin, exp=math.exp, sqrt=math.sqrt: (
        sin(1.5 * x) * exp(-v) + sqrt(x * x + v * v) - 0.3 * x * v
    ),
}


def run_asyncgp(loss, genome, capacity, rounds, seed, processes, initial=()):
    problem = gp.Objective(loss, genome=genome, executor="processes" if processes else "threads")
    plan = gp.SteadyState(capacity=capacity, actors=ACTORS, tournament=peers.TOURNAMENT, learning="off")
    result = gp.run(problem, plan, stop=gp.Stop(rounds=rounds), seed=seed, threads=processes or 1, initial=initial)
    first, *later = result.history
    rate = (later[-1].matings - first.matings) / (later[-1].seconds - first.seconds)
    return Pace(rate, statistics.fmean(report.mean_size for report in later))


def compare(label, ours, settings_of_theirs, seeds):
    """Prints medians over the seeds. For each seed the peer is given its quickest setting."""
    pairs = [(ours(seed=seed), max(theirs(seed=seed) for theirs in settings_of_theirs)) for seed in range(1, seeds + 1)]
    ratios = [one.matings / other.matings for one, other in pairs]
    rates, sizes = (
        " / ".join(f"{statistics.median(getattr(pair[side], measure) for pair in pairs):,.0f}" for side in (0, 1))
        for measure in Pace._fields
    )
    ratio = f"**{statistics.median(ratios):.1f}** ({min(ratios):.1f} to {max(ratios):.1f})"
    print(f"| {label} | {rates} | {ratio} | {sizes} |", flush=True)


def compare_programs(task, options):
    loss, usual = TASKS[task]
    rates = {"crossover": peers.CROSSOVER, "subtree": 1 - peers.CROSSOVER}
    # DEAP's quickest crossover cuts anywhere, and about half of these trees' nodes are leaves.
    breeding = gp.Breeding(operators=rates, inner_bias=0.5)
    programs = gp.Programs(usual.functions, inputs=usual.inputs, max_size=usual.max_size, breeding=breeding)
    # Both sides start from the same trees.
    source = gp.AskTell(gp.Objective(None, genome=programs), gp.SteadyState(capacity=peers.CAPACITY), seed=0)
    first = [source.ask().candidate for _ in range(peers.CAPACITY)]
    for label, processes in WORKERS.items():
        shared = {"rounds": options.rounds, "processes": processes}
        ours = functools.partial(run_asyncgp, loss, programs, peers.CAPACITY, initial=first, **shared)
        theirs = functools.partial(peers.run_deap, task, first, usual.max_size, **shared)
        compare(f"DEAP, {task}, {label}", ours, [theirs], options.seeds)


def compare_bits(options):
    genome = gp.BitString(peers.BITS, cross_rate=peers.CROSSOVER)
    for label, processes in WORKERS.items():
        ours = functools.partial(
            run_asyncgp, peers.bits_clear, genome, peers.BITS_CAPACITY, 10 * options.rounds, processes=processes
        )
        theirs = [
            functools.partial(peers.run_leap, 50 * options.rounds, processes=processes, in_flight=in_flight)
            for in_flight in LEAP_IN_FLIGHT
        ]
        compare(f"LEAP, bit strings, {label}", ours, theirs, options.seeds)


def nanoseconds(function, calls):
    timer = timeit.Timer("function(x, v)", "x, v = 0.7, 1.3", globals={"function": function})
    return min(timer.repeat(7, calls)) / calls * 1e9


def compare_calling(calls):
    print("\n| nanoseconds a call | nodes | typed in Python | `formula.function(x, v)` | `formula(x, v)` |")
    print("|---" * 5 + "|")
    for text, typed in TYPED.items():
        formula = gp.Formula.parse(text, ["x", "v"])
        assert all(formula(*point) == typed(*point) for point in itertools.product((0.7, 1.3), repeat=2))
        times = (f"{nanoseconds(function, calls):.0f}" for function in (typed, formula.function, formula))
        print(f"| `{text}` | {formula.size} | {' | '.join(times)} |")


def main(arguments=None):
    known = [*TASKS, "bits", "calling"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=known)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--rounds", type=int, default=20, help="of 1,000 programs; the other parts scale with it")
    options = parser.parse_args(arguments)
    if not set(options.parts) <= set(known) or options.seeds < 1 or options.rounds < 3:
        parser.error(f"parts must be among {', '.join(known)}, with at least 1 seed and 3 rounds")

    if options.parts != ["calling"]:
        print("| asyncgp / peer | matings a second | ratio (range) | mean size |\n" + "|---" * 4 + "|")
    for task in TASKS:
        if task in options.parts:
            compare_programs(task, options)
    if "bits" in options.parts:
        compare_bits(options)
    if "calling" in options.parts:
        compare_calling(10_000 * options.rounds)


if __name__ == "__main__":
    main()
