"""Asynchronous steady-state genetic programming."""

import importlib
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


def __getattr__(name: str) -> Any:
    # numba loads only when the engine is first used, so that `asyncgp --help` is quick.
    if name in ("asyncio", "dask", "report", "sklearn", "study"):
        return importlib.import_module(f"asyncgp.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"asyncgp.{_HOMES[name]}"), name)
    if not name.startswith("_") or name == "__all__":
        api = importlib.import_module("asyncgp._api")
        if name == "__all__" or name in api.__all__:
            return getattr(api, name)
    raise AttributeError(f"module 'asyncgp' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__getattr__("__all__"), *_HOMES, *globals()]
