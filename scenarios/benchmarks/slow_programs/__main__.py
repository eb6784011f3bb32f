"""How few scorings formulas and programs need, against DEAP at each of three sizes of population.

python -m scenarios.benchmarks.slow_programs {laws,ant,multiplexer,pendulum} [--deap] [--no-ranges] [--seeds N]

The figure is the expected number of scorings to solve a task: all that were spent, over the runs that solved it.
Eight scorings are in flight, and are admitted in order of birth so that a seed repeats a run.
"""

import argparse
import functools

import numpy as np

import asyncgp as gp
from scenarios.benchmarks.slow_programs import pendulum
from scenarios.benchmarks.slow_programs.tasks import LAWS, MOST_SCORINGS, SOLVED, error
from scenarios.programs import ant, multiplexer


def posed(task, seed, has_ranges):
    """The problem, and the loss that solves it."""
    if task not in LAWS:
        return {"ant": ant, "multiplexer": multiplexer}[task].objective(), 0
    (rows, targets), ranges = LAWS[task].table(seed), LAWS[task].ranges

    def loss(formula):
        return error(formula.predict(rows), targets)

    return gp.Objective(loss, ranges, ranges=ranges if has_ranges else None), SOLVED * targets.var()


def scorings_to_solve(task, plan_for, has_ranges, seed):
    problem, goal = posed(task, seed, has_ranges)
    stop = gp.Stop(scorings=MOST_SCORINGS[task], loss=goal)
    result = gp.run(problem, plan_for(problem), stop=stop, seed=seed, threads=1)
    return result.scorings, result.best.loss <= goal


def expected(solve, seeds):
    spent, solved = np.sum([solve(seed) for seed in seeds], axis=0)
    return f"{'' if solved else 'over '}{spent / max(solved, 1):,.0f} ({solved} of {len(seeds)})"


def report_pendulum(plan_for, has_ranges, seeds):
    costs, errors = [], []
    for seed in seeds:
        best, cost = pendulum.swing_up(plan_for, seed, has_ranges)
        costs.append(cost)
        errors.append(abs(best.loss / cost - 1))
        print(f"fresh {cost:.0f}, reported {best.loss:.0f}: {best.rounded(3)}", flush=True)
    print(f"cost: median {np.median(costs):.0f}, mean {np.mean(costs):.0f}, worst {max(costs):.0f}")
    print(f"reported loss: median error {np.median(errors):.0%}, worst {max(errors):.0%}")


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", choices=["laws", "ant", "multiplexer", "pendulum", *LAWS])
    parser.add_argument("--deap", action="store_true", help="run the peer instead")
    parser.add_argument("--no-ranges", action="store_true", help="keep the variables' ranges from the search")
    parser.add_argument("--learning", choices=["off", "cheap", "full"], default="full")
    parser.add_argument("--seeds", type=int, default=15)
    parser.add_argument("--first-seed", type=int, default=200, help="those under 200 were used for tuning")
    options = parser.parse_args(arguments)
    seeds, has_ranges = range(options.first_seed, options.first_seed + options.seeds), not options.no_ranges
    plan_for = functools.partial(gp.usual_plan, order="birth", learning=options.learning)
    if options.task == "pendulum":
        if options.deap:
            parser.error("the peer does not run on the pendulum")
        return report_pendulum(plan_for, has_ranges, seeds)
    for task in LAWS if options.task == "laws" else [options.task]:
        if options.deap:
            from scenarios.benchmarks.slow_programs import peer

            solvers = {size: functools.partial(peer.scorings_to_solve, task, size) for size in peer.POPULATIONS[task]}
        else:
            solvers = {"asyncgp": functools.partial(scorings_to_solve, task, plan_for, has_ranges)}
        print(task, *(f"{name}: {expected(solve, seeds)}" for name, solve in solvers.items()), sep="  ", flush=True)


if __name__ == "__main__":
    main()
