"""What scikit-learn calls X, as a table."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array, validate_data

from asyncgp.problems.regression.groups._labels import texts_of
from asyncgp.tables._options import ReadingOptions
from asyncgp.tables._table import Grid, Table
from asyncgp.trees._inputs import checked_names, default_names


def _with_switches_as_numbers(cells: pd.DataFrame) -> pd.DataFrame:
    """A gap changes the type of a column of booleans, and must not change how it is read."""
    switches = [name for name, column in cells.items() if pd.api.types.infer_dtype(column) == "boolean"]
    return cells.astype(dict.fromkeys(switches, "boolean")).astype(dict.fromkeys(switches, float))


def _cells(estimator: Any, X: Any) -> pd.DataFrame:
    if hasattr(X, "columns") and not isinstance(X, pd.DataFrame):
        X = pd.DataFrame({name: list(X[name]) for name in X.columns})
    if isinstance(X, pd.DataFrame) and len(X) and any(each.kind not in "biufc" for each in X.dtypes):
        return _with_switches_as_numbers(X)
    if not isinstance(X, pd.DataFrame):
        X = check_array(X, dtype=None, ensure_all_finite=False, estimator=estimator, input_name="X")
        if X.dtype.kind not in "biuf":
            return _with_switches_as_numbers(pd.DataFrame(X).infer_objects())
    numbers = check_array(X, dtype=np.float64, ensure_all_finite="allow-nan", estimator=estimator, input_name="X")
    return pd.DataFrame(numbers, copy=False)


def checked_table(estimator: Any, X: Any, group_name: str | None = None, groups: Any = None, *, reset: bool) -> Table:
    """Under the estimator's feature names, or x0, x1 and so on. Its rows count from 0, and an index is no column.

    With a `group_name`, the labels of the `groups` are a last column, which is empty if there are none.
    """
    cells = _cells(estimator, X)
    validate_data(estimator, X if hasattr(X, "columns") else cells.to_numpy(), reset=reset, skip_check_array=True)
    names = checked_names(getattr(estimator, "feature_names_in_", default_names(cells.shape[1])))
    if group_name is not None:
        if group_name in names:
            raise ValueError(f"{group_name!r} names the groups and a column of X; drop it, or set the parameter groups")
        cells, names = cells.set_axis(list(names), axis=1), (*names, group_name)
        cells[group_name] = np.array(texts_of(groups, len(cells)), object)
    grid = Grid(cells.reset_index(drop=True), list(names), row_word="row", first_row=2, has_exact_names=True)
    return Table(grid, ReadingOptions())
