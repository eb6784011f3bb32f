"""Quality against time, from saved runs.

python -m scenarios.benchmarks.quality.figure OUT.png FILE.jsonl...
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from scenarios.benchmarks.quality.report import MARGIN, read_lines

OURS, THEIRS = "#0072b2", "#d55e00"
LAWS = {"feynman": ("Feynman", OURS), "strogatz": ("Strogatz", "#009e73"), "scales": ("real scales", "#cc79a7")}


def _draw_laws(axes: Axes, runs: pd.DataFrame) -> None:
    """A run that has an exact fit ends early, so its length says when it found the law."""
    longest = runs[(runs.noise == 0) & (runs.budget == runs.budget.max())]
    for name, (label, colour) in LAWS.items():
        for tool, group in longest[longest.set == name].groupby("tool"):
            ends = np.sort(group.seconds[group.recovered.astype(bool)])
            shares = 100 * np.arange(1, len(ends) + 1) / len(group)
            if tool == "asyncgp":
                ends, shares = [*ends, group.budget.max()], [*shares, shares[-1]]
                axes.step(ends, shares, where="post", color=colour, label=label)
            else:
                point = (group.budget.max(), 100 * len(ends) / len(group))
                axes.plot(*point, "o", color=colour)
                axes.annotate(f"{tool.capitalize()}  ", point, ha="right", va="center", color=colour)
    axes.set(title="Laws recovered", ylabel="%", xlabel="seconds", xscale="log", ylim=(0, 103))
    axes.set_xticks([0.1, 1, 10], ["0.1", "1", "10"])
    axes.legend(loc="lower center", frameon=False)


def _draw_tables(axes: Axes, runs: pd.DataFrame) -> None:
    medians = runs[runs.set == "tables"].fillna({"r2": -np.inf}).groupby(["tool", "budget", "name"]).r2.median()
    marks = medians.drop("asyncgp").groupby("name").max()
    leads = (medians["asyncgp"].unstack() - marks).clip(-0.04, 0.04)
    axes.axhspan(-MARGIN, MARGIN, color=THEIRS, alpha=0.15, linewidth=0)
    axes.axhline(0, color=THEIRS)
    axes.plot(leads.index, leads, "o-", color=OURS, alpha=0.5, markersize=3, linewidth=0.8)
    axes.set(title="Real tables: test R² less Operon's at 10 s", xlabel="asyncgp's seconds", xscale="log")
    axes.set_ylabel("a line for each table, cut at ±0.04")
    axes.set_xticks(leads.index, [f"{each:g}" for each in leads.index])
    axes.minorticks_off()


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    options = parser.parse_args(arguments)
    runs, figure = pd.DataFrame(read_lines(options.files)), Figure(figsize=(9, 3.2), layout="constrained")
    for draw, axes in zip((_draw_laws, _draw_tables), figure.subplots(1, 2), strict=True):
        draw(axes, runs)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(options.out, dpi=110)


if __name__ == "__main__":
    main()
