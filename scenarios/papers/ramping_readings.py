"""How much it matters how the Virtual Ramping paper is read. Each reading changes one of our choices."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from asyncgp import study
from scenarios.papers._ramping_arms import CHOSEN, WITH, WITHOUT, Reading, table_runs
from scenarios.papers._ramping_problems import TASKS, Task
from scenarios.papers._ramping_published import published_levels
from scenarios.papers._session import Session, perform, print_table

CPU_SECONDS = 1400

CHOICES = {
    "as chosen": CHOSEN,
    "replace the worst": Reading(replacement="worst"),
    "replace at random": Reading(replacement="random"),
    "replace the parent, if better": Reading(replacement="parent", only_if_better=True),
    "reproduction is copying": Reading(reproduction="copy"),
    "halve with replacement": Reading(halving="draws"),
    "constants in -1 to 1": Reading(constants=(-1, 1)),
    "w_e = 0: constants stay put": Reading(numeric_share=0),
    "first g = 8": Reading(first_rounds=8),
    "centre the target": Reading(normalising="target"),
    "centre inputs and target": Reading(normalising="all"),
    "centre them, and scale to unit variance": Reading(normalising="all, and scale"),
    # No reading of the paper, but it shows what the exponential fitness costs.
    "absolute error as the fitness": Reading(loss="absolute"),
}
DATA = {f"data set {seed} for every run": Reading(data_seed=seed) for seed in range(1, 7)}
WORK = {"as chosen": CHOSEN, "a node counts once": Reading(counts_each_row=False)}


def _levels(results: study.Results, measure: str) -> str:
    means = study.summarise(results, measure)["mean"]
    (z,) = study.compare(results, measure, baseline=WITHOUT)["z"]
    return f"{means[WITH]:.3f} / {means[WITHOUT]:.3f} ({z:.1f})"


def _compare(session: Session, readings: Mapping[str, Reading], runs: int, tasks: Sequence[Task] = TASKS) -> None:
    tasks = tasks[:1] if session.quick else tasks
    results = {
        name: [reading.run(session, f"Reading, {name.replace(':', ',')}", task, runs, seed=3) for task in tasks]
        for name, reading in readings.items()
    }
    published = ["published", *("{:.3f} / {:.3f}".format(*published_levels(task.name)) for task in tasks)]
    for rule, measure in (("as the paper words it", "misclassified"), ("by strict classes", "strictly")):
        print_table(
            f"The share misclassified {rule}: with / without Virtual Ramping (z)",
            ["reading", *(task.name for task in tasks)],
            [published, *([name, *(_levels(each, measure) for each in row)] for name, row in results.items())],
        )


def outliers(session: Session) -> None:
    """Splits the runs of Tables 1 and 2 by their largest training target, which rules the exponential fitness."""
    rows = []
    for task in TASKS[1:]:
        runs = pd.concat([table_runs(session, number, task).runs for number in (1, 2)], ignore_index=True)
        largest = np.array([abs(CHOSEN.data(task, seed)[0].y).max() for seed in runs["seed"]])
        for _, quarter in runs.assign(largest=largest).groupby(pd.qcut(largest, 4), observed=True):
            means = quarter.groupby("arm")["misclassified"].mean()
            span = f"{quarter['largest'].min():,.0f} to {quarter['largest'].max():,.0f}"
            rows.append([task.name, span, f"{means[WITH]:.3f}", f"{means[WITHOUT]:.3f}"])
    print_table("The share misclassified, by quarters", ["", "largest training target", "with", "without"], rows)


def main(arguments: Sequence[str] | None = None) -> None:
    parts = {
        "choices": lambda session: _compare(session, CHOICES, runs=12, tasks=TASKS[:2]),
        "data": lambda session: _compare(session, DATA, runs=10),
        "work": lambda session: _compare(session, WORK, runs=8),
        "outliers": outliers,
    }
    perform(__doc__, parts, arguments)


if __name__ == "__main__":
    main()
