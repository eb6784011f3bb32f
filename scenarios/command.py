"""The command line that every scenario shares."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import attrs
import pandas as pd

import asyncgp as gp


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"must be a whole number from 0 up, not {text!r}")
    return int(text)


class Command(argparse.ArgumentParser):
    """Takes --quick, --seed and --out. A scenario may add arguments of its own."""

    def __init__(self, about: str | None) -> None:
        super().__init__(description=about, formatter_class=argparse.RawDescriptionHelpFormatter)
        self.add_argument("--quick", action="store_true", help="a tiny version, which shows only that it works")
        self.add_argument("--seed", type=_seed, default=1, help="the manual's figures are from the default, 1")
        self.add_argument("--out", type=Path, default=Path("out"), help="for tables and figures (default: %(default)s)")

    def parse(self, arguments: Sequence[str] | None = None) -> argparse.Namespace:
        """Makes the output folder too. A quick run gets one inside it, so that it overwrites no real results."""
        options = self.parse_args(arguments)
        options.out /= "quick" if options.quick else ""
        try:
            options.out.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            self.error(f"--out must be a folder that can be made: {error}")
        return options


def save_history(result: gp.Result, path: Path) -> None:
    """What a scenario of one run leaves in its output folder."""
    pd.DataFrame(map(attrs.asdict, result.history)).to_csv(path, index=False)
    print(f"Wrote the run's history to {path}")
