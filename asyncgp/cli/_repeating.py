"""The command that repeats a run."""

import argparse
import shlex

import asyncgp as gp


def repeating_command(options: argparse.Namespace, fit: gp.Fit) -> str:
    """What was typed, with the seed, with no checkpoint, and with the work that was done in place of a time."""
    budget = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for flag in ("--seconds", "--rounds", "--matings", "--seed", "--checkpoint"):
        budget.add_argument(flag)
    for flag in ("--resume", "--overwrite"):
        budget.add_argument(flag, action="store_true")
    others, result = budget.parse_known_args(options.arguments)[1], fit.result
    work = ["--rounds", result.rounds] if options.rounds == result.rounds else ["--matings", max(result.matings, 1)]
    command = shlex.join(["asyncgp", *others, *map(str, work), "--seed", str(result.seed)])
    if len(fit.model.classes) > 2 and options.rounds != result.rounds and options.matings != result.matings:
        return f"{command}  # similar, but not the same: the classes shared the time, and here they share the work"
    return command
