import argparse
from pathlib import Path
from typing import Any

from asyncgp.cli._model_options import add_model_options
from asyncgp.cli._table_options import add_reading_options


def _perform(options: argparse.Namespace) -> None:
    from asyncgp.cli._predict import predict

    predict(options)


def add_command(commands: Any) -> None:
    parser = commands.add_parser(
        "predict",
        help="apply a saved model to a table",
        description="Writes the table as CSV with a column of predictions added. Columns are matched by name.",
        usage="asyncgp predict MODEL FILE [options]",
        epilog="example: asyncgp predict model.json new.csv --output predicted.csv",
    )
    parser.set_defaults(perform=_perform)
    add_model_options(parser)
    parser.add_argument("file", type=Path, metavar="FILE", help="a table with the columns that the formula uses")
    parser.add_argument(
        "--interval",
        type=float,
        nargs="?",
        const=0.95,
        metavar="LEVEL",
        help="add the columns low and high, between which this share of new targets should fall (default: 0.95)",
    )
    add_reading_options(parser)
