"""The `asyncgp` command. Each command imports the engine only when it runs, so that help is instant."""

import argparse
import atexit
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence

from asyncgp.cli import _export, _fit_options, _predict_options, _warm_up
from asyncgp.cli._messages import tell
from asyncgp.cli._signals import Terminated, raising_on_sigterm

INTERRUPTED, PIPE_CLOSED, TERMINATED = 130, 141, 143


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="asyncgp",
        description="Finds formulas by asynchronous genetic programming.",
        epilog="example: asyncgp fit planets.csv --target period",
    )
    commands = parser.add_subparsers(title="commands", dest="command", required=True)
    for command in (_fit_options, _predict_options, _export, _warm_up):
        command.add_command(commands)
    return parser


def _load_libraries() -> None:
    """For a process of our own. Collecting garbage among the libraries' objects is slow, and finds little."""
    gc.disable()
    importlib.import_module("asyncgp.models")
    gc.freeze()
    gc.set_threshold(100_000)
    gc.enable()
    atexit.register(gc.freeze)


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    options.arguments = list(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal may lack a name's letters. A file or a pipe gets them all, whatever the console's encoding.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    try:
        with raising_on_sigterm():
            if arguments is None:
                _load_libraries()
            options.perform(options)
        sys.stdout.flush()
    except BrokenPipeError:  # as with `| head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except (ValueError, OSError, MemoryError) as error:
        tell(f"asyncgp: error: {error}")
        return 2
    except KeyboardInterrupt as interruption:
        tell("asyncgp: interrupted")
        return TERMINATED if isinstance(interruption, Terminated) else INTERRUPTED
    return 0
