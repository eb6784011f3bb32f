import argparse
import time
from typing import Any

import asyncgp as gp


def _perform(options: argparse.Namespace) -> None:
    started = time.perf_counter()
    gp.warm_up(everything=options.everything)
    print(f"The kernels are compiled and cached ({time.perf_counter() - started:.0f} s).")


def add_command(commands: Any) -> None:
    parser = commands.add_parser(
        "warm-up",
        help="compile the kernels ahead of time",
        description="Compiles the kernels into the cache, which then works read-only on this kind of processor.",
        epilog="example: NUMBA_CACHE_DIR=/opt/kernels asyncgp warm-up",
    )
    parser.add_argument("--everything", action="store_true", help="also those for forms, groups, units and constraints")
    parser.set_defaults(perform=_perform)
