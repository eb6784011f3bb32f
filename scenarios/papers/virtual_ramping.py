"""Tables 1 and 2 and Figure 6 of the Virtual Ramping paper, with the published figures beside ours."""

import functools
import time
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from asyncgp import study
from scenarios.papers._ramping_arms import WITH, WITHOUT, table_runs
from scenarios.papers._ramping_problems import TASKS
from scenarios.papers._ramping_published import PUBLISHED, TESTS
from scenarios.papers._session import Session, error_bars, panels, perform, print_table, with_interval

CPU_SECONDS = 480


def _rows(number: int, problem: str, results: study.Results) -> Iterator[list[str]]:
    for test, paper in zip(TESTS, PUBLISHED[number, problem], strict=True):
        ramped, plain = (row for _, row in study.summarise(results, test).iterrows())
        (z,) = study.compare(results, test, baseline=WITHOUT)["z"]
        yield [
            f"{problem}, {test}",
            f"{paper.mean_with:.3f} / {with_interval(ramped, 'mean')}",
            f"{paper.variance_with:.4f} / {ramped['variance']:.4f}",
            f"{paper.mean_without:.3f} / {with_interval(plain, 'mean')}",
            f"{paper.variance_without:.4f} / {plain['variance']:.4f}",
            f"{paper.z:.2f} / {z:.2f}",
        ]


def _both_rules(problem: str, results: study.Results) -> Iterator[list[str]]:
    for rule, measure in (("as worded", "misclassified"), ("strict", "strictly")):
        means = [with_interval(row, "mean") for _, row in study.summarise(results, measure).iterrows()]
        test = study.compare(results, measure, baseline=WITHOUT).iloc[0]
        yield [problem, rule, *means, f"{test['z']:.2f}", f"{test['a12']:.2f}", f"{test['p_wilcoxon']:.1g}"]


def _figure_6(by_problem: dict[str, study.Results]) -> Figure:
    figure = panels(len(by_problem))
    for axes, (problem, results) in zip(figure.axes, by_problem.items(), strict=True):
        for shift, arm, field in ((-0.2, WITH, "mean_with"), (0.2, WITHOUT, "mean_without")):
            ours = pd.DataFrame([100 * study.summarise(results, test).loc[arm] for test in TESTS])
            places = np.arange(len(TESTS)) + shift
            axes.bar(places, ours["mean"], 0.38, yerr=error_bars(ours, "mean"), capsize=3, label=arm)
            theirs = [100 * getattr(column, field) for column in PUBLISHED[1, problem]]
            label = "published" if arm == WITH else None
            axes.plot(places - 0.1, theirs, "D", color="black", markerfacecolor="white", label=label)
        axes.set(title=problem, xticks=range(len(TESTS)), xticklabels=TESTS, ylim=(0, 50))
    figure.axes[0].set_ylabel("mean % misclassified, with 95% interval")
    figure.axes[0].legend()
    return figure


def table(number: int, session: Session) -> None:
    started = time.perf_counter()
    by_problem = {task.name: table_runs(session, number, task) for task in TASKS}
    seconds = time.perf_counter() - started
    print_table(
        f"Table {number}: the share misclassified, as published / ours (95% interval)",
        ["", "mean with", "variance", "mean without", "variance", "z"],
        [row for problem, results in by_problem.items() for row in _rows(number, problem, results)],
    )
    print_table(
        "Both test sets together, by each rule for a misclassification",
        ["", "rule", "with", "without", "z", "A12", "paired p"],
        [row for problem, results in by_problem.items() for row in _both_rules(problem, results)],
    )
    if not session.resume:
        print(f"\nThe runs took {seconds:.0f} s.")
    if number == 1:
        session.save(_figure_6(by_problem), "ramping-figure-6")


def main(arguments: Sequence[str] | None = None) -> None:
    perform(__doc__, {f"table{number}": functools.partial(table, number) for number in (1, 2)}, arguments)


if __name__ == "__main__":
    main()
