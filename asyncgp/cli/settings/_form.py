"""The values of `--start`, `--bounds` and `--fixed`."""

import argparse
from collections.abc import Callable
from typing import Any, TypeVar

from asyncgp.cli._table_options import comma_list

T = TypeVar("T")


def _by_name(text: str, read: Callable[[str], T], example: str) -> list[tuple[str, T]]:
    try:
        pairs = [each.rsplit("=", 1) for each in comma_list(text)]
        return [(name.strip(), read(value)) for name, value in pairs]
    except ValueError:
        raise argparse.ArgumentTypeError(f"give a list such as {example}, not {text!r}") from None


def _ends(text: str) -> tuple[float | None, float | None]:
    low, high = (float(each) if each.strip() else None for each in text.split(":"))
    return low, high


def named_values(text: str) -> list[tuple[str, float]]:
    return _by_name(text, float, "Vm=200,K=0.1")


def named_bounds(text: str) -> list[tuple[str, tuple[float | None, float | None]]]:
    return _by_name(text, _ends, "K=0:,n=1:4")


def form_setting(options: argparse.Namespace) -> dict[str, Any]:
    from asyncgp.fitting._form import Form  # --help needs none of it

    details = {name: dict(pairs) for name in ("start", "bounds", "fixed") if (pairs := getattr(options, name))}
    if options.form is None and details:
        raise ValueError(f"--{next(iter(details))} is for the constants of a --form")
    return {} if options.form is None else {"form": Form(options.form, **details)}
