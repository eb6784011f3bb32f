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
    exact = [
        {
            "name": f"{value:.15g}",
            "group": None,
            "value": value,
            "error": 0.0,
            "low": value,
            "high": value,
            "unit": str(unit),
        }
        for value, unit in zip(
            named._tree["value"][list(inferred.numbers)].tolist(), inferred.numbers.values(), strict=True
        )
    ]
    return pd.DataFrame([*rows.to_dict("records"), *exact], columns=rows.columns) if exact else rows
