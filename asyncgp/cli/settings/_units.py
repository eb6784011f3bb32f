"""`--units`."""

import argparse

from asyncgp.cli._table_options import comma_list


def units(text: str) -> dict[str, str] | str:
    """Such as F=N,v=km/h."""
    if text == "header":
        return text
    pairs = [each.rpartition("=") for each in comma_list(text)]
    if not pairs or not all(column for column, _, _ in pairs):
        raise argparse.ArgumentTypeError(f"{text!r} must be header, or a list such as force=N,speed=km/h")
    return {column.strip(): unit for column, _, unit in pairs}
