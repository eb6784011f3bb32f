"""The command that repeats a run."""

import argparse
import shlex

import asyncgp as gp


def repeating_command(options: argparse.Namespace, result: gp.Result) -> str:
    """What was typed, with the seed, with no checkpoint, and with the work that was done in place of a time."""
    budget = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for flag in ("--seconds", "--rounds", "--matings", "--seed", "--checkpoint"):
        budget.add_argument(flag)
    for flag in ("--resume", "--overwrite"):
        budget.add_argument(flag, action="store_true")
    others = budget.parse_known_args(options.arguments)[1]
    if not result.nodes_evaluated:  # a form was fitted, with no search
        return shlex.join(["asyncgp", *others])
    work = ["--rounds", result.rounds] if options.rounds == result.rounds else ["--matings", max(result.matings, 1)]
    command = shlex.join(["asyncgp", *others, *map(str, work), "--seed", str(result.seed)])
    if options.rounds == result.rounds or options.matings == result.matings:
        return command
    # Time stops each population wherever it is, and a count of matings shares them out evenly.
    return f"{command}  # as much work, shared a little differently, so the formula may differ"
