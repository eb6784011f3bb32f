"""Asynchronous steady-state genetic programming."""

import ast
import functools
import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from asyncgp._api import *  # noqa: F403
    from asyncgp.exports import export as export
    from asyncgp.models import Fit as Fit
    from asyncgp.models import Model as Model
    from asyncgp.models import TableSearch as TableSearch
    from asyncgp.models import fit_table as fit_table
    from asyncgp.tables import Table as Table
    from asyncgp.tables import read_table as read_table

# These need pandas or sympy, so `import *` leaves them out.
_HOMES = {"export": "exports", "Table": "tables", "read_table": "tables"}
_HOMES |= dict.fromkeys(("Fit", "Model", "TableSearch", "fit_table"), "models")


@functools.cache
def _modules() -> dict[str, str]:
    """Where each name in `_api.py` is defined. Running that file would load them all, and a program uses few."""
    statements = ast.parse(Path(__file__).with_name("_api.py").read_bytes()).body
    imports = (each for each in statements if isinstance(each, ast.ImportFrom))
    return {alias.name: str(each.module) for each in imports for alias in each.names}


def __getattr__(name: str) -> Any:
    if name in ("asyncio", "dask", "report", "sklearn", "study"):
        return importlib.import_module(f"asyncgp.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"asyncgp.{_HOMES[name]}"), name)
    if name == "__all__":
        return sorted(_modules())
    if name in _modules():
        return getattr(importlib.import_module(_modules()[name]), name)
    raise AttributeError(f"module 'asyncgp' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_modules(), *_HOMES, *globals()]
