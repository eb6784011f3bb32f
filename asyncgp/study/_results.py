"""A study's tables, in memory and as CSV files."""

import csv
import os
from collections.abc import Callable, Iterable
from pathlib import Path

import attrs
import pandas as pd

from asyncgp._support._checks import check_choice
from asyncgp._support._csv import read_csv
from asyncgp.study._direction import LOSS_COLUMNS, described_as_maximizing, mended_losses

WORKS = ("nodes_evaluated", "matings", "rounds", "seconds")

_TEXT_COLUMNS = {
    "arms": ("arm", "problem", "plan", "stop", "options"),
    "runs": ("arm", "error", "best"),
    "rounds": ("arm", "phase"),
}
# A spreadsheet would compute a cell that starts with one of the others, unless an apostrophe comes first.
_NEEDS_APOSTROPHE = ("'", "=", "+", "-", "@", "\t", "\r", "\n", " ")


def _escaped(text: str) -> str:
    return f"'{text}" if text.startswith(_NEEDS_APOSTROPHE) else text


def _unescaped(text: str) -> str:
    return text.removeprefix("'")


def _with_text(table: pd.DataFrame, name: str, change: Callable[[str], str]) -> pd.DataFrame:
    return table.assign(**{column: table[column].map(change) for column in _TEXT_COLUMNS[name]}).rename(columns=change)


@attrs.frozen(eq=False, repr=False)
class Results:
    """Three data frames: a row for each arm's settings, for each run, and for each run's rounds.

    arms: each arm's `problem`, `plan`, `stop` and `options` as text, and whether to `maximize`. No data is stored.
    runs: each run's `arm`, `run`, `seed`, `failed` and `error`; its `best` as text, with its `size` and `loss`; the
        `lowest_loss` on its front; `matings`, `rounds`, `nodes_evaluated`, `seconds` and `selection_lag`;
        `utilisation`, if it was simulated; and your measures. For an arm that maximises, `lowest_loss` is the
        highest score, and is -inf if nothing fit was found.
    rounds: `arm`, `run` and the fields of a `Report`. Past 2,048 rounds a run's rows are thinned, but each round
        that improved the best loss stays.

    In saved files, text that a spreadsheet would compute has an apostrophe in front, which `load` removes.
    """

    arms: pd.DataFrame
    runs: pd.DataFrame
    rounds: pd.DataFrame

    @property
    def names(self) -> list[str]:
        """The arms' names."""
        return list(self.arms["arm"])

    @property
    def failures(self) -> pd.DataFrame:
        """The runs that failed, each with its cause."""
        return self.runs.loc[self.runs["failed"], ["arm", "run", "seed", "error"]]

    def select(self, arms: Iterable[str]) -> "Results":
        """Only these arms, in this order."""
        names = list(dict.fromkeys([arms] if isinstance(arms, str) else arms))
        if not names:
            raise ValueError("select needs the name of at least one arm")
        for name in names:
            check_choice("arm", name, self.names)
        tables = (self.arms, self.runs, self.rounds)
        return Results(*(pd.concat([rows_of(table, name) for name in names], ignore_index=True) for table in tables))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes arms.csv, runs.csv and rounds.csv."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name in _TEXT_COLUMNS:
            table = _with_text(getattr(self, name), name, _escaped)
            table.to_csv(Path(folder, f"{name}.csv"), index=False, quoting=csv.QUOTE_NONNUMERIC)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Results":
        """Reads a folder that `save` wrote."""

        def read(name: str) -> pd.DataFrame:
            path, texts = Path(folder, f"{name}.csv"), _TEXT_COLUMNS[name]
            numbers = [column for column in pd.read_csv(path, nrows=0) if column not in texts]
            # Types are not guessed, so that an arm called "NA" or "1" stays text.
            table = read_csv(
                path, dtype=dict.fromkeys(texts, str), keep_default_na=False, na_values=dict.fromkeys(numbers, "")
            )
            return _with_text(table, name, _unescaped)

        arms, runs, rounds = map(read, _TEXT_COLUMNS)
        if "maximize" not in arms:
            arms.insert(2, "maximize", arms["problem"].map(described_as_maximizing))
            inverted = runs["arm"].isin(arms.loc[arms["maximize"], "arm"])
            for column, losses in mended_losses(runs["loss"]).items():
                runs[column] = runs[column].mask(inverted, losses)
        return cls(arms, runs, rounds)

    def __repr__(self) -> str:
        return f"<Results of {len(self.runs):,} runs, {len(self.failures):,} failed, of {self.names}>"


def rows_of(table: pd.DataFrame, arm: str) -> pd.DataFrame:
    return table[table["arm"] == arm]


def check_measure(table: pd.DataFrame, measure: str) -> None:
    numbers = table if table.empty else table.select_dtypes(["number", "bool"])  # with no rows there are no types
    check_choice("measure", measure, list(numbers.columns))


def values_by_arm(results: Results, measure: str) -> dict[str, pd.Series]:
    """Each arm's values of a measure, by run. A run that failed before giving one has none."""
    check_measure(results.runs, measure)
    return {
        arm: rows_of(results.runs, arm).set_index("run", drop=False)[measure].dropna().astype(float)
        for arm in results.names
    }


def round_column(work: str) -> str:
    """The name in the table of rounds for one of `WORKS`."""
    check_choice("kind of work", work, WORKS)
    return "round" if work == "rounds" else work


def is_simulated(results: Results, arm: str) -> bool:
    return "SimulatedClock." in rows_of(results.arms, arm)["options"].iloc[0]


def is_maximized(results: Results, arm: str, measure: str) -> bool:
    """Whether higher is better. That is known only of the problem's own loss."""
    return measure in LOSS_COLUMNS and True in list(rows_of(results.arms, arm).get("maximize", ()))


def count_runs(results: Results, arm: str) -> dict[str, int]:
    runs = rows_of(results.runs, arm)
    return {"runs": len(runs), "failed": int(runs["failed"].sum())}
