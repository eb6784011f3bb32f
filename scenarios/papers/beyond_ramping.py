"""How near the Virtual Ramping paper's levels its closest readings come, and what our own default search does."""

import functools
from collections.abc import Sequence

import attrs

import asyncgp as gp
from asyncgp import study
from scenarios.papers._ramping_arms import CHOSEN, WITH, WITHOUT, Reading
from scenarios.papers._ramping_problems import TASKS, Task
from scenarios.papers._ramping_published import published_levels
from scenarios.papers._session import Session, perform, print_table, with_interval

CPU_SECONDS = 1200

MEASURE = "misclassified"
CLOSEST = Reading(replacement="parent", only_if_better=True)
# Other choices that did better than ours on Medium, when tried alone, are added to the closest reading.
COMBINATIONS = {
    "alone": CLOSEST,
    "constants in -1 to 1": attrs.evolve(CLOSEST, constants=(-1, 1)),
    "w_e = 0": attrs.evolve(CLOSEST, numeric_share=0),
    "first g = 8": attrs.evolve(CLOSEST, first_rounds=8),
    "halve with replacement": attrs.evolve(CLOSEST, halving="draws"),
    "constants in -1 to 1, w_e = 0": attrs.evolve(CLOSEST, constants=(-1, 1), numeric_share=0),
}
# The closest reading, and the combination that did best in `choose`.
CONFIRMED = ("alone", "constants in -1 to 1")
CHOOSING_SEED, CONFIRMING_SEED, DEFAULT_SEED = 6, 7, 8


def choose(session: Session) -> None:
    """Only the problems whose levels are missed, and only the arm with Virtual Ramping."""
    tasks, means = TASKS[1:], []
    for task in tasks:
        arms = [each.arm(name, task, each.virtual_ramping(task.capacity)) for name, each in COMBINATIONS.items()]
        results = session.run(f"Choosing, {task.name}", arms, CHOSEN.stop(task, session.quick), 12, CHOOSING_SEED)
        means.append(study.summarise(results, MEASURE)["mean"])
    print_table(
        "The share misclassified with Virtual Ramping, if a child replaces its parent only when no worse",
        ["combined with", *(task.name for task in tasks), "mean"],
        [[name, *(f"{each[name]:.3f}" for each in (*means, sum(means) / len(means)))] for name in COMBINATIONS],
    )


def confirm(session: Session) -> None:
    rows = []
    for name in CONFIRMED:
        for task in TASKS:
            results = COMBINATIONS[name].run(session, f"Confirming, {name}", task, 100, CONFIRMING_SEED)
            summary, published = study.summarise(results, MEASURE), published_levels(task.name)
            levels = [
                f"{theirs:.3f} / {with_interval(summary.loc[arm], 'mean')}"
                for arm, theirs in zip((WITH, WITHOUT), published, strict=True)
            ]
            test = study.compare(results, MEASURE, baseline=WITHOUT).iloc[0]
            rows.append([name, task.name, *levels, f"{test['z']:.1f}", f"{test['p_wilcoxon']:.1g}"])
    header = ["combined with", "problem", "with", "without", "z", "paired p"]
    print_table("The share misclassified on other seeds, as published / ours (95% interval)", header, rows)


def _with_no_settings(task: Task, seed: int) -> gp.Regression:
    return gp.Regression(*CHOSEN.data(task, seed)[0])


def default(session: Session) -> None:
    """Another algorithm altogether. Only the rows, the budget and the scoring of the tests are the paper's."""
    rows = []
    for task in TASKS:
        arm = study.Arm("default", functools.partial(_with_no_settings, task), measures=CHOSEN.measures(task))
        # A run that has fitted its training rows exactly need not spend the rest.
        stop = attrs.evolve(CHOSEN.stop(task, session.quick), loss=1e-20)
        results = session.run(f"Default, {task.name}", [arm], stop, 100, DEFAULT_SEED)
        ours = [with_interval(study.summarise(results, each).iloc[0], "mean") for each in (MEASURE, "strictly")]
        level = published_levels(task.name)[0]
        rows.append([task.name, f"{level:.3f}", f"{level / 2:.4f}", *ours])
    header = ["problem", "published, with Virtual Ramping", "half of it", "the default search", "by strict classes"]
    print_table("The share misclassified (95% interval)", header, rows)


def main(arguments: Sequence[str] | None = None) -> None:
    perform(__doc__, {"choose": choose, "confirm": confirm, "default": default}, arguments)


if __name__ == "__main__":
    main()
