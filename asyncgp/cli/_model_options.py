"""What the commands that take a saved model share."""

import argparse
import contextlib
import sys
from pathlib import Path
from typing import TextIO

import asyncgp as gp
from asyncgp._support._output import open_output


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a file from `asyncgp fit --save`")
    parser.add_argument("--size", type=int, metavar="N", help="use the front's formula of this size")
    parser.add_argument("--output", "-o", type=Path, metavar="PATH", help="default: standard output")


def chosen_model(options: argparse.Namespace) -> "gp.Model":
    model = gp.Model.load(options.model)
    return model if options.size is None else model.at_size(options.size)


def chosen_output(options: argparse.Namespace) -> contextlib.AbstractContextManager[TextIO]:
    return open_output(options.output) if options.output else contextlib.nullcontext(sys.stdout)
