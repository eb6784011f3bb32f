"""What the papers' scenarios share: their command line, their output folder, and printing."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

import attrs
import pandas as pd
from matplotlib.figure import Figure

import asyncgp as gp
from asyncgp import study
from scenarios.command import Command

_TABLES = ("arms", "runs", "rounds")


@attrs.frozen
class Session:
    """One performance of a scenario, with what its command line asked for."""

    out: Path
    quick: bool
    resume: bool
    runs: int | None
    workers: int | None
    seed: int = 1

    def seed_for(self, experiment: int) -> int:
        """Experiments are numbered below 100, so that no two share a seed under any `--seed`."""
        return (experiment + 100 * (self.seed - 1)) % 2**63

    def run(self, title: str, arms: Sequence[study.Arm], stop: gp.Stop, runs: int, seed: int) -> study.Results:
        """Arm by arm, so that an interrupted experiment can be resumed. The arms still share their seeds."""
        runs = self.runs or (2 if self.quick else runs)
        parts = []
        for arm in arms:
            folder = self.out / f"{title} ({runs} runs, seed {self.seed})" / quote(arm.name, safe=" %,=")
            # The marker comes last, so that half-written tables are never taken for whole ones.
            marker = folder / "complete"
            if self.resume and marker.exists():
                parts.append(study.Results.load(folder))
                continue
            design = study.Study([arm], stop=stop, runs=runs, seed=self.seed_for(seed))
            parts.append(design.run(workers=self.workers, progress=not self.quick))
            marker.unlink(missing_ok=True)
            parts[-1].save(folder)
            marker.touch()
        tables = (pd.concat([getattr(part, name) for part in parts], ignore_index=True) for name in _TABLES)
        results = study.Results(*tables)
        if len(results.failures):
            print(f"\nThese runs of {title} failed:\n{results.failures.to_string(index=False)}")
        return results

    def save(self, figure: Figure, name: str) -> None:
        figure.savefig(self.out / f"{name}.png", dpi=20 if self.quick else 80)
        print(f"\nDrew {self.out / name}.png")


def perform(about: str, parts: Mapping[str, Callable[[Session], None]], arguments: Sequence[str] | None) -> None:
    """Runs the parts that the command line names, or all of them."""
    command = Command(about)
    command.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)} (default: all)")
    command.add_argument("--resume", action="store_true", help="keep the arms that are already in the output folder")
    command.add_argument("--runs", type=int, help="runs an arm, in place of the experiment's own number")
    command.add_argument("--workers", type=int, help="processes (default: one for each core)")
    options = command.parse(arguments)
    if unknown := [part for part in options.parts if part not in parts]:
        command.error(f"unknown part {unknown[0]!r}; it must be one of {', '.join(parts)}")
    if options.runs is not None and options.runs < 2:
        command.error(f"--runs must be at least 2, not {options.runs}")
    for part in options.parts or parts:
        parts[part](Session(options.out, options.quick, options.resume, options.runs, options.workers, options.seed))


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n{title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(map(str, row)), "|")


def with_interval(row: pd.Series, statistic: str, style: str = ".3f") -> str:
    return f"{row[statistic]:{style}} ({row[f'{statistic}_low']:{style}} to {row[f'{statistic}_high']:{style}})"


def error_bars(table: pd.DataFrame, statistic: str) -> list[pd.Series]:
    return [table[statistic] - table[f"{statistic}_low"], table[f"{statistic}_high"] - table[statistic]]


def panels(count: int, width: float = 11, height: float = 3.6) -> Figure:
    figure = Figure(figsize=(width, height), layout="constrained")
    figure.subplots(1, count)
    return figure
