"""Scorings needed to match the hypervolume of pymoo at 5,000 scorings, and of Optuna at 200.

python -m scenarios.benchmarks.trade_offs [PROBLEM ...] [--seeds 5] [--first-seed 200] [--cache FOLDER]

It needs the `peers` extra. Every solver is judged on the front of all that it has scored.
"""

import argparse
import bisect
import math
import statistics
from pathlib import Path

import moocore
import numpy as np

from scenarios.benchmarks.trade_offs import _solvers as solvers
from scenarios.benchmarks.trade_offs._problems import PROBLEMS, STANDARD, TUNING

PEERS = {"pymoo": (5000, [solvers.nsga2, solvers.sms_emoa]), "Optuna": (200, [solvers.tpe])}
PEER_SEEDS = range(100, 105)


def peer_run(solver, name, scorings, seed, cache):
    path = cache and cache / f"{solver.__name__}-{name}-{scorings}-{seed}.npy"
    if path and path.exists():
        return np.load(path)
    rows = np.array(solver(PROBLEMS[name], scorings, seed))
    if path:
        np.save(path, rows)
    return rows


def feasible(rows):
    return rows[np.isfinite(rows).all(axis=1)]


def yardstick(problem, runs):
    """Hypervolume as a share of the box from the ideal point to a tenth beyond the true front and the peer's own."""
    fronts = [moocore.filter_dominated(feasible(rows)) for rows in runs if len(feasible(rows))]
    worst = np.maximum(problem.nadir, np.median([front.max(axis=0) for front in fronts], axis=0))
    spans = 1.1 * (worst - problem.ideal)

    def hypervolume(rows):
        scaled = (feasible(rows) - problem.ideal) / spans
        return moocore.hypervolume(scaled, ref=1) if len(scaled) else 0.0

    return hypervolume


def scorings_to_reach(target, rows, hypervolume):
    count = bisect.bisect_left(range(len(rows) + 1), target, key=lambda count: hypervolume(rows[:count]))
    return count if count <= len(rows) else math.inf


def compare(name, ours, peer, cache):
    """Medians over the seeds: the peer's hypervolume, ours with the same budget, and our scorings to reach theirs."""
    budget, algorithms = PEERS[peer]
    theirs = [[peer_run(solver, name, budget, seed, cache) for seed in PEER_SEEDS] for solver in algorithms]
    hypervolume = yardstick(PROBLEMS[name], [rows for runs in theirs for rows in runs])
    target = max(statistics.median(map(hypervolume, runs)) for runs in theirs)
    reached = statistics.median(hypervolume(rows[:budget]) for rows in ours)
    return target, reached, statistics.median(scorings_to_reach(target, rows, hypervolume) for rows in ours)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("problems", nargs="*", default=list(PROBLEMS), help=" ".join(PROBLEMS))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=200)
    parser.add_argument("--scorings", type=int, default=5000, help="our own budget")
    parser.add_argument("--cheap", action="store_true", help="with learning='cheap', as under a budget of seconds")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the peers' runs")
    options = parser.parse_args()
    if options.cache:
        options.cache.mkdir(parents=True, exist_ok=True)
    solver = solvers.cheap if options.cheap else solvers.asyncgp
    seeds, needed = range(options.first_seed, options.first_seed + options.seeds), {peer: [] for peer in PEERS}
    print("| problem |" + "".join(f" {peer} at {PEERS[peer][0]:,} | ours | scorings to match |" for peer in PEERS))
    for name in options.problems:
        ours, cells = [np.array(solver(PROBLEMS[name], options.scorings, seed)) for seed in seeds], ""
        for peer in PEERS:
            target, reached, scorings = compare(name, ours, peer, options.cache)
            needed[peer] += [scorings] * (name in STANDARD)
            cells += f" {target:.4f} | {reached:.4f} | {scorings:,.0f} |"
        print(f"| {name}{'' if name in TUNING else ' (held out)'} |{cells}", flush=True)
    for peer, counts in needed.items():
        if counts:
            print(f"Median scorings to match {peer} on the standard problems: {statistics.median(counts):,.0f}")


if __name__ == "__main__":
    main()
