"""Relaxed Genetic Programming: the experiment as published, and then the larger ones that its authors ask for."""

from collections.abc import Sequence

import asyncgp as gp
from asyncgp import study
from scenarios.papers._relaxed_arms import ERROR, GENERATIONAL, GENERATIONS, PUBLISHED_WIDTHS, RAMPED, arms
from scenarios.papers._relaxed_reports import draw_by_width, figure_2, figure_3, figure_4, print_widths
from scenarios.papers._session import Session, panels, perform, print_table

CPU_SECONDS = 600

MORE_WIDTHS = (0, 0.5, 1, 2, 3, 5, 10)
MAIN_WIDTHS = (0, 1, 2, 5)
NOISE = 1  # percent of the range


def _run(
    session: Session, title: str, widths: Sequence[float], plan: gp.Plan, *, runs: int, seed: int, noise: float = 0
) -> study.Results:
    # A round is 400 matings under either plan, so the budgets are equal.
    stop = gp.Stop(rounds=3 if session.quick else GENERATIONS)
    widths = (0, 1, 10) if session.quick else widths
    results = session.run(title, arms(widths, plan, noise), stop, runs, seed)
    print_widths(title, results)
    return results


def _print_growth(results: study.Results) -> None:
    sizes = results.rounds.pivot_table("best_size", index="arm", columns="round", aggfunc="mean", sort=False)
    shown = [generation for generation in sizes.columns if generation == 1 or generation % 10 == 0]
    rows = ([arm, *(f"{size:.0f}" for size in row)] for arm, row in sizes[shown].iterrows())
    print_table("The best formula's mean size, by generation", ["width", *map(str, shown)], rows)


def published(session: Session) -> None:
    results = _run(session, "As published", PUBLISHED_WIDTHS, GENERATIONAL, runs=40, seed=1)
    _print_growth(results)
    for number, draw in ((2, figure_2), (3, figure_3), (4, figure_4)):
        session.save(draw(results), f"relaxed-figure-{number}")


def extended(session: Session) -> None:
    experiments = {
        "More runs and widths": (MORE_WIDTHS, GENERATIONAL, 0),
        "Noisy targets": (MAIN_WIDTHS, GENERATIONAL, NOISE),
        "Steady state with Virtual Ramping": (MAIN_WIDTHS, RAMPED, 0),
    }
    figure = panels(2, height=4)
    errors, sizes = figure.axes
    for title, (widths, plan, noise) in experiments.items():
        results = _run(session, title, widths, plan, runs=1000, seed=2, noise=noise)
        _print_growth(results)
        draw_by_width(errors, results, ERROR, "median", title)
        draw_by_width(sizes, results, "size", "mean", title)
    errors.set_ylim(bottom=0)
    sizes.set_ylim(bottom=0)
    errors.legend()
    session.save(figure, "relaxed-extended")


def main(arguments: Sequence[str] | None = None) -> None:
    perform(__doc__, {"published": published, "extended": extended}, arguments)


if __name__ == "__main__":
    main()
