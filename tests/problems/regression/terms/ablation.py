"""What each part of the default search contributes: the quality benchmark at one second, with that part taken out.

python -m tests.problems.regression.terms.ablation DATA [--jobs 2]

It is here, and not in `scenarios`, because the parts have no public switches.
"""

import argparse
import multiprocessing
import os
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from attrs import evolve

import asyncgp as gp
from asyncgp.problems.regression.terms._settings import MAIN, SearchSettings
from asyncgp.problems.regression.terms.links import SUM
from scenarios.benchmarks.quality import tools
from scenarios.benchmarks.quality.runs import Setting, run
from scenarios.benchmarks.quality.sets import problems

USUAL = SearchSettings()
SCHEME = USUAL.plan.scheme


def with_samples(**changes):
    return evolve(USUAL, samples=tuple(evolve(sample, **changes) for sample in USUAL.samples))


def without_simplifying(strategy):
    moves = {**strategy.moves, "shrink": 0, "rebase": 0}
    return evolve(strategy, operators={**strategy.operators, "distil": 0}, moves=moves)


VARIANTS = {
    "nothing": USUAL,
    "Virtual Ramping: one population": evolve(USUAL, plan=SCHEME),
    "the merge: restarts alone": evolve(USUAL, plan=gp.Restarts(SCHEME, first_rounds=4, max_rounds=32)),
    "steady state: generations, with 5% elites": evolve(
        USUAL, plan=evolve(USUAL.plan, scheme=gp.Generational(capacity=SCHEME.capacity, elitism=SCHEME.capacity // 20))
    ),
    "every link but the sum": evolve(USUAL, saved=evolve(USUAL.saved, links={SUM: 1}), island_links=(SUM,)),
    "the islands' own small samples": evolve(USUAL, island_samples=(MAIN,)),
    "Levenberg-Marquardt": with_samples(steps=0),
    "the taper on small errors": with_samples(taper=0.0, negligible=0.0),
    "distilling, shrinking and rebasing": evolve(
        USUAL, saved=without_simplifying(USUAL.saved), island=without_simplifying(USUAL.island)
    ),
    "the charge for poles": with_samples(is_cautious=False),
    "all of it: `classic=True`": None,
}


def one_run(variant, problem, noise):
    def pose(X, y):
        problem = gp.Regression(X, y, classic=VARIANTS[variant] is None)
        problem._search = VARIANTS[variant] or USUAL
        return problem

    setting = Setting("", "asyncgp", noise, budget=1.0, seed=1)
    return run(problem, setting, lambda task: tools.run_asyncgp(task, pose))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    laws, tables = problems(options.data, "feynman"), problems(options.data, "tables")
    parts = ((laws, 0.0), (laws[::2], 0.01), (tables, 0.0))
    tools._compile()
    print(f"| taken out | of {len(laws)} laws | of {len(laws[::2])}, with noise | mean R² on tables | size |")
    print("|---" * 5 + "|")
    with multiprocessing.get_context("fork").Pool(options.jobs) as pool:
        for variant in VARIANTS:
            clean, noisy, real = (
                pool.starmap(one_run, [(variant, each, noise) for each in chosen], 1) for chosen, noise in parts
            )
            scores = [max(0.0, line["r2"] or 0.0) for line in real]
            cells = [sum(line["recovered"] for line in lines) for lines in (clean, noisy)]
            cells += [f"{np.mean(scores):.3f}", f"{np.median([line['size'] for line in real]):.0f}"]
            print("|", " | ".join(map(str, (variant, *cells))), "|", flush=True)


if __name__ == "__main__":
    main()
