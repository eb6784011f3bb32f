"""What each part of the default search contributes: the quality benchmark at one second, with that part taken out.

python -m tests.problems.regression.terms.ablation DATA [--jobs 2]

It is here, and not in `scenarios`, because the parts have no public switches.
"""

import argparse
import functools
import multiprocessing
import os
from pathlib import Path
from unittest import mock

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import attrs
import numpy as np

import asyncgp as gp
from asyncgp.engine.running import _options
from asyncgp.problems.regression.terms import _bases, _portfolio
from asyncgp.problems.regression.terms._model import SUM
from asyncgp.problems.regression.terms._samples import MAIN, SAMPLES
from scenarios.benchmarks.quality import tools
from scenarios.benchmarks.quality.runs import Setting, run
from scenarios.benchmarks.quality.sets import problems

PLAN = gp.usual_plan(gp.Regression([1, 2], [1, 2]))
BET_OF = _portfolio.bet_of


def with_plan(plan):
    return mock.patch.object(_options, "usual_plan", return_value=plan)


def with_samples(**changes):
    return mock.patch.object(_bases, "SAMPLES", [sample._replace(**changes) for sample in SAMPLES])


def with_bets(change):
    return mock.patch.object(_portfolio, "bet_of", lambda population: change(BET_OF(population)))


def _without_simplifying(bet):
    return bet._replace(operators=bet.operators | {"distil": 0}, moves=bet.moves | {"shrink": 0, "rebase": 0})


VARIANTS = {
    "nothing": lambda: with_plan(PLAN),
    "Virtual Ramping: one population": lambda: with_plan(PLAN.scheme),
    "the merge: restarts alone": lambda: with_plan(gp.Restarts(PLAN.scheme, first_rounds=4, max_rounds=32)),
    "steady state: generations, with 5% elites": lambda: with_plan(
        attrs.evolve(PLAN, scheme=gp.Generational(capacity=PLAN.scheme.capacity, elitism=PLAN.scheme.capacity // 20))
    ),
    "every link but the sum": lambda: with_bets(lambda bet: bet._replace(links={SUM: 1})),
    "the islands' own small samples": lambda: with_bets(lambda bet: bet._replace(basis=MAIN)),
    "Levenberg-Marquardt": lambda: with_samples(steps=0),
    "the taper on small errors": lambda: with_samples(taper=0.0, negligible=0.0),
    "distilling, shrinking and rebasing": lambda: with_bets(_without_simplifying),
    "the charge for poles": lambda: with_samples(is_cautious=False),
    "all of it: `classic=True`": lambda: mock.patch.object(
        gp, "Regression", functools.partial(gp.Regression, classic=True)
    ),
}


def one_run(variant, problem, noise):
    with VARIANTS[variant]():
        return run(problem, Setting("", "asyncgp", noise, budget=1.0, seed=1))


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
