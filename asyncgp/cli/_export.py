"""`asyncgp export`."""

import argparse
from typing import Any

from asyncgp._support._output import check_outputs
from asyncgp._support._text import printable
from asyncgp.cli._model_options import add_model_options, chosen_model, chosen_output


def _perform(options: argparse.Namespace) -> None:
    check_outputs([options.output], [options.model])
    source = chosen_model(options).export(options.to)
    with chosen_output(options) as output:
        print(*map(printable, source.split("\n")), sep="\n", file=output)


def add_command(commands: Any) -> None:
    parser = commands.add_parser(
        "export",
        help="write a saved formula in another language",
        description="Writes a saved model's formula, or another on its front, as source for another program.",
        epilog="example: asyncgp export model.json --to c --output formula.c",
    )
    parser.set_defaults(perform=_perform)
    parser.add_argument("--to", required=True, metavar="LANGUAGE", help="python, c, latex, sympy, spreadsheet or text")
    add_model_options(parser)
