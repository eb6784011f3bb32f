import argparse
from pathlib import Path
from typing import Any

from asyncgp.cli._table_options import add_reading_options, comma_list
from asyncgp.cli.settings._class_weights import class_weights
from asyncgp.cli.settings._constraints import constraints
from asyncgp.cli.settings._form import named_bounds, named_values
from asyncgp.cli.settings._units import units


def _perform(options: argparse.Namespace) -> None:
    from asyncgp.cli._fit import fit

    fit(options)


def add_command(commands: Any) -> None:
    parser = commands.add_parser(
        "fit",
        help="find a formula for one column of a table",
        description="Finds a formula for one column of a table from the others. Ctrl-C prints the best so far.",
        epilog="example: asyncgp fit planets.csv --target period --save model.json --report report.html",
        usage="asyncgp fit FILE --target COLUMN [options]",
    )
    settings: list[str] = []
    parser.set_defaults(perform=_perform, settings=settings)

    def setting(group: Any, flag: str, **details: Any) -> None:
        """A flag that goes to `TableSearch` under its own name, if it is given."""
        settings.append(group.add_argument(flag, **{"default": None} | details).dest)

    parser.add_argument("file", type=Path, metavar="FILE", help="CSV, TSV, a whitespace table, xlsx or Parquet")

    outputs = parser.add_argument_group("what to write")
    outputs.add_argument("--json", action="store_true", help="print the result as one JSON object")
    outputs.add_argument("--save", type=Path, metavar="MODEL", help="save the model, for predict and export")
    outputs.add_argument("--report", type=Path, metavar="PAGE", help="write a report as one HTML page")

    targets = parser.add_argument_group("what to predict")
    setting(targets, "--target", metavar="COLUMN", help="the column to predict, by name or position from 1")
    setting(targets, "--classify", action="store_true", help="its numbers are classes, as words always are")
    setting(targets, "--weights", metavar="COLUMN", help="how much each row counts")
    setting(targets, "--class-weight", type=class_weights, metavar="HOW", help="balanced, or such as yes=5,no=1")
    setting(targets, "--sigma", metavar="COLUMN", help="each target's known standard deviation")
    setting(targets, "--groups", metavar="COLUMN", help="labels whose rows share a form, but may differ in constants")
    setting(targets, "--relax", type=float, metavar="SHARE", help="accept this share of its range either way")
    setting(targets, "--lower", metavar="COLUMN", help="instead of a target, a lower bound for each row")
    setting(targets, "--upper", metavar="COLUMN", help="an upper bound; an empty cell is no bound")
    setting(targets, "--distance", metavar="TO", help="measure a miss to the edge (default) or midpoint")
    setting(
        targets,
        "--loss",
        metavar="NAME",
        help="auto (default), squared, absolute, relative, poisson, robust or exponential",
    )
    setting(targets, "--holdout", type=float, metavar="SHARE", help="kept from the search (0.2 from 50 rows up)")
    setting(targets, "--holdout-by", metavar="COLUMN", help="keep back its latest rows or whole groups; or: random")
    targets.add_argument("--test", type=Path, metavar="FILE", help="judge by this table, in place of a holdout")

    inputs = parser.add_argument_group("what to predict it from (lists of names or positions, such as mass,3)")
    for flag, meaning in (
        ("--inputs", "only these columns (default: all that are usable)"),
        ("--ignore", "not these"),
        ("--categories", "these hold codes, not amounts"),
        ("--amounts", "these hold amounts, although they look like codes"),
    ):
        inputs.add_argument(flag, action="append", metavar="LIST", help=meaning)

    form = parser.add_argument_group("what you know of the formula")
    form.add_argument("--form", metavar="TEXT", help='constants to fit, or functions to find: "a*x/(K + x)", "x*f(t)"')
    for flag, read, meaning in (
        ("--start", named_values, "first guesses for its constants, such as a=200,K=0.1"),
        ("--bounds", named_bounds, "their limits, such as K=0:,n=1:4"),
        ("--fixed", named_values, "values that are not to be fitted"),
    ):
        form.add_argument(flag, type=read, action="extend", metavar="LIST", help=meaning)

    effort = parser.add_argument_group("how long")
    budget = effort.add_mutually_exclusive_group()
    budget.add_argument("--seconds", type=float, metavar="S", help="time to search (default: 10)")
    budget.add_argument("--rounds", type=int, metavar="N", help="rounds to search; with --seed, repeatable")
    budget.add_argument("--matings", type=int, metavar="N", help="likewise, in finer steps")
    effort.add_argument("--seed", type=int, metavar="N", help="default: a random one, which is printed")
    effort.add_argument("--threads", type=int, metavar="N", help="default: one for each core")

    long_runs = parser.add_argument_group("long runs")
    long_runs.add_argument("--checkpoint", type=Path, metavar="PATH", help="save the run every few seconds")
    existing = long_runs.add_mutually_exclusive_group()
    existing.add_argument("--resume", action="store_true", help="continue it; the budget covers all sittings")
    existing.add_argument("--overwrite", action="store_true", help="replace it with a fresh run")
    long_runs.add_argument("--scheduler", metavar="ADDRESS", help="search on a Dask cluster, such as tcp://host:8786")

    search = parser.add_argument_group("the search")
    setting(search, "--primitives", type=comma_list, metavar="LIST", help="such as add,sub,mul,div,sqrt")
    setting(search, "--max-size", type=int, metavar="N", help="most nodes in a formula (default: 120 or more)")
    setting(
        search,
        "--units",
        type=units,
        metavar="LIST",
        help="such as force=N,speed=km/h; header reads them from the file",
    )
    setting(
        search,
        "--no-constant-units",
        action="store_false",
        dest="constant_units",
        help="every constant must be a pure number",
    )
    setting(
        search,
        "--constraints",
        type=constraints,
        action="extend",
        metavar="LIST",
        help='such as "Increasing(m), Within(0, None), Through({m: 0}, 0)"',
    )
    search.add_argument("--capacity", type=int, metavar="N", help="members of a population")
    search.add_argument("--actors", type=int, metavar="N", help="mating actors")
    setting(search, "--classic", action="store_true", help="plain Koza-style GP, with no search aids")
    add_reading_options(parser)
