"""The Virtual Ramping paper's other claims: no tuning, flat memory, smaller trees, less premature convergence."""

import tracemalloc
from collections.abc import Iterator, Sequence

import attrs
import pandas as pd
from matplotlib.axes import Axes

import asyncgp as gp
from asyncgp import study
from scenarios.papers._ramping_arms import CHOSEN, WITHOUT, table_runs
from scenarios.papers._ramping_problems import TASKS, Task
from scenarios.papers._session import Session, error_bars, panels, perform, print_table, with_interval

CPU_SECONDS = 360

CAPACITIES = (30, 100, 300, 1000, 3000, 10_000)
FIXED, VIRTUAL, RESTARTS, RAMPING = "Fixed", "Virtual Ramping", "Restarts", "Ramping from"
# Nearly every run lasts this long, so sizes can be compared after equally many rounds.
EARLY_ROUNDS = 40


def _rivals(task: Task, capacities: Sequence[int]) -> list[study.Arm]:
    plans = {
        **{f"{FIXED} {capacity}": CHOSEN.scheme(capacity) for capacity in capacities},
        **{f"{VIRTUAL} {capacity}": CHOSEN.virtual_ramping(capacity) for capacity in capacities},
        f"{RESTARTS} {task.capacity}": gp.Restarts(CHOSEN.scheme(task.capacity), first_rounds=1, max_rounds=None),
        f"{RAMPING} 10": CHOSEN.ramping(10, max_capacity=10_240),
    }
    return [CHOSEN.arm(name, task, plan) for name, plan in plans.items()]


def _draw_rivals(axes: Axes, summary: pd.DataFrame) -> None:
    for family, style in ((VIRTUAL, "o-"), (FIXED, "s-"), (RESTARTS, "^"), (RAMPING, "D")):
        rows = summary[summary.index.str.startswith(family)]
        capacities = [int(name.split()[-1]) for name in rows.index]
        label = family.removesuffix(" from")
        axes.errorbar(capacities, rows["mean"], error_bars(rows, "mean"), fmt=style, capsize=3, label=label)
    axes.set(xscale="log", xlabel="capacity at the start", ylim=(0, None))


def tuning(session: Session) -> None:
    tasks, capacities = (TASKS[:1], CAPACITIES[:2]) if session.quick else (TASKS[:2], CAPACITIES)
    figure = panels(len(tasks))
    for axes, task in zip(figure.axes, tasks, strict=True):
        stop = CHOSEN.stop(task, session.quick)
        results = session.run(f"Tuning, {task.name}", _rivals(task, capacities), stop, runs=12, seed=4)
        summary = study.summarise(results, "misclassified")
        # Picked with hindsight, on the runs that it is then compared on, which flatters it.
        best_fixed = str(summary[summary.index.str.startswith(FIXED)]["mean"].idxmin())
        tests = study.compare(results, "misclassified", baseline=best_fixed).droplevel("against")["p_wilcoxon"]
        print_table(
            f"{task.name}: the share misclassified at equal work",
            ["plan and capacity", "mean (95% interval)", f"paired p against {best_fixed}, by Holm"],
            [[arm, with_interval(row, "mean"), f"{tests.get(arm, 1):.1g}"] for arm, row in summary.iterrows()],
        )
        _draw_rivals(axes, summary)
        axes.set_title(task.name)
    figure.axes[0].set_ylabel("share misclassified, with 95% interval")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    session.save(figure, "ramping-tuning")


def _peak_megabytes(plan: gp.Plan, merges: int) -> float:
    problem, rounds = CHOSEN.problem(TASKS[0], seed=1), 2 ** (merges + 1) - 1
    gp.run(problem, plan, stop=gp.Stop(matings=1))  # so that loading the kernels is not counted
    tracemalloc.start()
    try:
        gp.run(problem, plan, stop=gp.Stop(rounds=rounds), seed=1, threads=1)
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def memory(session: Session) -> None:
    merges = range(1, 3 if session.quick else 7)
    plans = {FIXED: CHOSEN.scheme(100), VIRTUAL: CHOSEN.virtual_ramping(100), "Ramping": CHOSEN.ramping(100, 10_000)}
    print_table(
        "Peak megabytes allocated on Easy from a capacity of 100, by the number of merges",
        ["plan", *map(str, merges)],
        [[name, *(f"{_peak_megabytes(plan, count):.0f}" for count in merges)] for name, plan in plans.items()],
    )


def _traits(rounds: pd.DataFrame) -> dict[str, float]:
    """Of one run."""
    last, standing = rounds.iloc[-1], rounds[rounds["phase"] != "fresh"]
    nearly_final = rounds[rounds["best_loss"] <= 1.1 * last["best_loss"]]
    return {
        f"mean size over the first {EARLY_ROUNDS} rounds": rounds["mean_size"].head(EARLY_ROUNDS).mean(),
        "mean size over all rounds": rounds["mean_size"].mean(),
        "size of the best": last["best_size"],
        "% distinct losses in the last saved population": 100 * standing["diversity"].iloc[-1],
        "% of the budget spent on getting within 10% of the final loss": (
            100 * nearly_final["nodes_evaluated"].iloc[0] / last["nodes_evaluated"]
        ),
    }


def _trait_rows(problem: str, results: study.Results) -> Iterator[list[str]]:
    by_run = results.rounds.groupby(["arm", "run"])
    traits = pd.DataFrame({run: _traits(rounds) for run, rounds in by_run}).T
    results = attrs.evolve(results, runs=results.runs.join(traits, on=["arm", "run"]))
    for trait in traits.columns:
        means = [with_interval(row, "mean", ".0f") for _, row in study.summarise(results, trait).iterrows()]
        (z,) = study.compare(results, trait, baseline=WITHOUT)["z"]
        yield [problem, trait, *means, f"{z:.1f}"]


def populations(session: Session) -> None:
    """From the runs of Table 1."""
    by_problem = {task.name: table_runs(session, 1, task) for task in TASKS[: 1 if session.quick else None]}
    print_table(
        "Sizes and convergence: means (95% interval)",
        ["", "measure", "with", "without", "z"],
        [row for problem, results in by_problem.items() for row in _trait_rows(problem, results)],
    )
    problem, results = next(iter(by_problem.items()))
    figure = panels(2)
    study.plot_convergence(results, axes=figure.axes[0])
    study.plot_sizes(results, axes=figure.axes[1])
    figure.suptitle(problem)
    session.save(figure, "ramping-populations")


def main(arguments: Sequence[str] | None = None) -> None:
    perform(__doc__, {"tuning": tuning, "memory": memory, "populations": populations}, arguments)


if __name__ == "__main__":
    main()
