"""The unit of each constant."""

import pandas as pd

from asyncgp.problems.regression.units._dimensions import Dimensions
from asyncgp.problems.regression.units._inference import infer
from asyncgp.trees.formulas._formula import Formula


def with_units(constants: pd.DataFrame, named: Formula, units: Dimensions) -> pd.DataFrame:
    """With a last column of units, and a row for each exact number in the formula that carries one."""
    values = constants.groupby("name", sort=False)["value"].first()
    inputs = len(named.variables) - len(values)
    names = named.variables[inputs:]
    inferred = infer(units, named._tree, values[list(names)].tolist(), inputs, named._vocabulary)
    if inferred is None:  # such as a power that differs by group, of a quantity with a unit
        return constants.assign(unit=None)
    rows = constants.assign(unit=constants["name"].map(dict(zip(names, map(str, inferred.names), strict=True))))
    numbers = dict.fromkeys((float(named._tree["value"][at]), str(unit)) for at, unit in inferred.numbers.items())
    exact = [(f"{value:.15g}", None, value, 0.0, value, value, unit) for value, unit in numbers]
    table = pd.DataFrame([*rows.itertuples(index=False, name=None), *exact], columns=rows.columns, dtype=object)
    return table.astype(dict.fromkeys(("value", "error", "low", "high"), float))
