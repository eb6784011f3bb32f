"""The value of `--constraints`."""

import argparse
from typing import Any


def constraints(text: str) -> list[Any]:
    from asyncgp.problems.regression.constraints._reading import read_constraints  # --help needs none of it

    try:
        return read_constraints(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
