"""Figures 1, 2 and 3 of the Virtual Ramping paper: rounds slow down as trees grow, but a node's cost holds steady."""

from collections.abc import Sequence

import numpy as np

import asyncgp as gp
from scenarios.papers._ramping_arms import CHOSEN
from scenarios.papers._ramping_problems import TASKS, Array
from scenarios.papers._session import Session, panels, perform, print_table

CPU_SECONDS = 30

MEDIUM = TASKS[1]


def _course(seed: int, ends: range, repeats: int) -> Array:
    """For each stretch between two ends: when it ended, a round's time, the mean size, and a node's time.

    The engine reads the clock only between batches of rounds. But a seed repeats a run exactly, so a stretch
    takes the difference between two runs that stop at its ends.
    """
    problem, plan = CHOSEN.problem(MEDIUM, seed), CHOSEN.scheme(MEDIUM.capacity)
    timings = [
        [gp.run(problem, plan, stop=gp.Stop(rounds=end), seed=seed, threads=1) for end in ends] for _ in range(repeats)
    ]
    seconds = np.min([[result.seconds for result in results] for results in timings], axis=0)
    nodes = [result.nodes_evaluated for result in timings[0]]
    sizes = np.array([report.mean_size for report in timings[0][-1].history[ends.start :]])
    spent = np.diff(seconds)
    return np.array(
        [seconds[1:], 1e3 * spent / ends.step, sizes.reshape(-1, ends.step).mean(axis=1), 1e9 * spent / np.diff(nodes)]
    )


def effort(session: Session) -> None:
    ends, repeats, runs = (range(1, 5), 1, 1) if session.quick else (range(1, 74, 6), 3, 3)
    figure, rows = panels(3), []
    for seed in map(session.seed_for, range(1, (session.runs or runs) + 1)):
        elapsed, *curves = _course(seed, ends, repeats)
        for axes, curve in zip(figure.axes, curves, strict=True):
            axes.plot(elapsed, curve, ".-", label=f"seed {seed}")
        round_time, size, node_time = curves
        rows.append(
            [
                seed,
                f"{round_time[-1] / round_time[0]:.1f}",
                f"{size[0]:.0f} to {size[-1]:.0f}",
                f"{np.corrcoef(round_time, size)[0, 1]:.3f}",
                f"{np.median(node_time):.2f} ({node_time.min():.2f} to {node_time.max():.2f})",
            ]
        )
    titles = ("1. milliseconds a round", "2. mean tree size", "3. nanoseconds a node and row")
    for axes, title in zip(figure.axes, titles, strict=True):
        axes.set(title=f"Figure {title}", xlabel="seconds into the run", ylim=(0, 1.05 * axes.get_ylim()[1]))
    figure.axes[0].legend()
    print_table(
        "The Medium problem without Virtual Ramping (published: 6 to 7 times slower, correlation 0.97)",
        ["seed", "last rounds' time / first", "mean size", "correlation", "ns a node and row: median (range)"],
        rows,
    )
    session.save(figure, "ramping-figures-1-2-3")


def main(arguments: Sequence[str] | None = None) -> None:
    perform(__doc__, {"effort": effort}, arguments)


if __name__ == "__main__":
    main()
