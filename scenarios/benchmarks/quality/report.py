"""Comparison tables from saved runs. Of two lines for the same run, the later counts.

python -m scenarios.benchmarks.quality.report FILE.jsonl... [--half tuning --data DATA]
"""

import argparse
import json
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from scenarios.benchmarks.quality.runs import Line, Setting
from scenarios.benchmarks.quality.sets import HALVES, problems

MARGIN = 0.005  # of test R², within which a table counts as matched


def read_lines(files: Iterable[Path]) -> list[Line]:
    return [json.loads(text) for file in files for text in file.read_text().splitlines()]


def _markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in (header, ["---"] * len(header), *rows))


def _count_by_seed(runs: pd.DataFrame, verdict: str) -> str:
    if verdict not in runs or runs[verdict].isna().any():
        return "not judged"
    return ", ".join(f"{each.sum()}/{len(each)}" for _, each in runs[verdict].astype(bool).groupby(runs.seed))


def _recovery(runs: pd.DataFrame) -> str:
    rows, misses = [], []
    for (name, noise, tool, budget), group in runs.groupby(["set", "noise", "tool", "budget"]):
        counts = [_count_by_seed(group, verdict) for verdict in ("recovered", "srbench")]
        rows.append([name, f"{noise:g}", tool, f"{budget:g}", *counts, f"{group.seconds.median():.2f}"])
        missed = group.name[~group.recovered.astype(bool)].value_counts().sort_index()
        if tool == "asyncgp" and len(missed):
            listed = ", ".join(law if times == 1 else f"{law} ({times} seeds)" for law, times in missed.items())
            misses.append(f"asyncgp missed in {name}, noise {noise:g}, {budget:g} s: {listed}")
    header = ["set", "noise", "tool", "seconds", "recovered, by seed", "SRBench's rule", "median seconds used"]
    return "\n\n".join([_markdown(header, rows), *misses])


def _accuracy(runs: pd.DataFrame) -> str:
    medians = runs.groupby(["tool", "budget", "name"])[["r2", "size"]].median()
    columns = {
        f"{tool}, {budget:g} s": each.droplevel([0, 1]) for (tool, budget), each in medians.groupby(level=[0, 1])
    }

    def cell(scores: pd.Series | None) -> str:
        return "" if scores is None else f"{scores['r2']:.4f} ({scores['size']:.0f})"

    rows = [
        [name, *(cell(each.loc[name] if name in each.index else None) for each in columns.values())]
        for name in sorted(set(runs.name))
    ]
    rows.append(["**median**", *(cell(each.median()) for each in columns.values())])
    failures = (runs.r2 < 0).groupby([runs.tool, runs.budget])
    rows.append(["runs below zero or not finite", *(f"{each.sum()}/{len(each)}" for _, each in failures)])
    table = _markdown(["median test R² (size)", *columns], rows)
    return "\n\n".join([table, *_against_operon(medians.reset_index())])


def _against_operon(medians: pd.DataFrame) -> list[str]:
    """The mark on each table is Operon's better setting, at its longest time."""
    operon = medians[medians.tool.str.startswith("operon")]
    marks = operon[operon.budget == operon.budget.max()].sort_values("r2").groupby("name").tail(1)
    pairs = medians[medians.tool == "asyncgp"].merge(marks, on="name", suffixes=("", "_mark"))
    if pairs.empty:
        return []
    pairs["matched"] = pairs.r2 >= pairs.r2_mark - MARGIN
    rows = [
        [f"{budget:g}", f"{each.matched.sum()}/{len(each)}", f"{(each['size'] / each.size_mark).median():.2f}"]
        for budget, each in pairs.groupby("budget")
    ]
    header = ["asyncgp's seconds", f"tables within {MARGIN} of Operon's better setting, or above", "median size ratio"]
    times = [
        f"{label}: {pairs.budget.where(reached, math.inf).groupby(pairs.name).min().median():g} s"
        for label, reached in (("to reach it", pairs.r2 >= pairs.r2_mark), (f"to come within {MARGIN}", pairs.matched))
    ]
    return [_markdown(header, rows), f"Least time tried, median over tables, {'; '.join(times)}"]


def report(lines: list[Line]) -> str:
    if not lines:
        return "no runs"
    runs = pd.DataFrame(lines).drop_duplicates(["name", *Setting._fields], keep="last")
    runs = runs.astype({"r2": float, "size": float}).fillna({"r2": -math.inf})
    kinds = runs.groupby(runs.set == "tables")
    return "\n\n".join(_accuracy(group) if are_tables else _recovery(group) for are_tables, group in kinds)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--half", choices=HALVES)
    parser.add_argument("--data", type=Path, help="needed with --half")
    options = parser.parse_args(arguments)
    lines = read_lines(options.files)
    if options.half:
        if not options.data:
            parser.error("--half needs --data")
        sets = {line["set"] for line in lines}
        kept = {(name, problem.name) for name in sets for problem in problems(options.data, name, options.half)}
        lines = [line for line in lines if (line["set"], line["name"]) in kept]
    print(report(lines))


if __name__ == "__main__":
    main()
