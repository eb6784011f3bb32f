"""Whether a table is a time series, in which a row drawn at random is given away by its neighbours."""

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.models._linear import least_squares, least_squares_by_group
from asyncgp.tables._dataset import Dataset
from asyncgp.tables._inputs import Amount, Category, Date
from asyncgp.tables.selecting._codes import is_calendar, names_a_time
from asyncgp.tables.selecting._smoothing import trimmed_variance

_MOST_ROWS_AT_ONCE = 12  # as the months of a year are. More are a cross-section, unless they form series
_FEWEST_MOMENTS = 5  # of many series, so that the last is no more than the usual holdout
_ADVANCING = 0.75  # the least share of a series' rows that are later than the row before
_LEAST_CORRELATION = 0.2
_LAGS = (1, 3, 9)


def _signal(data: Dataset) -> Array:
    """One number for each row, whatever is predicted."""
    if data.has_classes:
        labels = data.outputs["target"]
        return np.asarray(labels == labels[0], float)
    given = np.array([data.outputs[role] for role in ("target", "lower", "upper") if role in data.outputs])
    values = np.ma.masked_invalid(given).mean(axis=0).filled(0)
    return np.asarray(values / (abs(values).max() or 1))


def _unexplained(data: Dataset, column: int) -> Array:
    """What a linear model of the other inputs leaves."""
    y, every = _signal(data), np.ones(len(data.X), bool)
    if data.X.shape[1] == 1:
        return np.asarray(y - y.mean())
    fit = least_squares_by_group if data.groups else least_squares
    return np.asarray(y - fit(np.delete(data.X, column, axis=1), y, np.ones(len(y)), every, every))


def _follows_itself(errors: Array) -> bool:
    """Whether the correlation of neighbours is both sizeable and three standard errors above none."""
    least = max(_LEAST_CORRELATION, 3 / np.sqrt(len(errors)))
    return bool(abs(errors).max() > 1e-9 and errors[1:] @ errors[:-1] > least * (errors @ errors))


def _third_differences(times: Array, errors: Array, lag: int) -> Array:
    """Divided differences, which are zero on any parabola. Each is scaled to leave independent noise as it is."""
    places = np.arange(len(times) - 3 * lag)[:, np.newaxis] + lag * np.arange(4)
    own = (times[places] - times[places[:, :1]]) / (times[places[:, 3:]] - times[places[:, :1]])
    weights = 1 / (own[:, :, np.newaxis] - own[:, np.newaxis] + np.eye(4)).prod(axis=2)
    return np.asarray((weights * errors[places]).sum(axis=1) / np.linalg.norm(weights, axis=1))


def _wanders(times: Array, errors: Array) -> bool:
    """Whether they are like a random walk, whose third differences have a variance in proportion to their lag.

    For independent noise that variance stays as it is, and for a smooth curve it grows as the sixth power.
    """
    if len(errors) < 5 * _LAGS[-1]:
        return False
    near, middle, far = (trimmed_variance(_third_differences(times, errors, lag)) for lag in _LAGS)
    return near > 1e-19 and 1.6 * near < middle < 10 * near and 2.5 * near < far < 10 * middle


def _series_codes(data: Dataset) -> list[Array]:
    """Each row's label in each category, since a table may hold a series for each."""
    categories = [each for each in data.preparation.inputs if isinstance(each, Category)]
    return [each.codes(data.X[:, data.preparation.columns_of(each)]) for each in categories]


def _are_even(sizes: Array) -> bool:
    usual = np.median(sizes)
    return bool(usual > 0 and np.mean(abs(sizes - usual) <= usual / 4) >= 0.75)


def _series_orders(data: Dataset, times: Array, moments: int) -> list[Array]:
    """The ways in which the rows can be read as one series after another, each in order of time."""
    orders = [np.argsort(times, kind="stable")] * (is_narrow := len(times) <= _MOST_ROWS_AT_ONCE * moments)
    if not is_narrow and moments < _FEWEST_MOMENTS:
        return []
    for codes in _series_codes(data):
        order = np.lexsort([times, codes])
        if is_narrow or np.mean(np.diff(times[order]) > 0) >= _ADVANCING:
            orders.append(order)
    # The column that names the series may be no input.
    if not is_narrow and np.mean(np.diff(times) > 0) >= _ADVANCING:
        orders.append(np.arange(len(times)))
    return orders


def _is_time(data: Dataset, each: Amount) -> bool:
    times = data.X[:, (column := data.preparation.variables.index(each.column))]
    steps = np.diff(times)
    is_in_order, is_named = (steps >= 0).all() or (steps <= 0).all(), names_a_time(each.column)
    is_dated = isinstance(each, Date) or is_calendar(each.column, times)
    if not (is_dated or is_in_order or is_named):
        return False
    moments, first, counts = np.unique(times, return_index=True, return_counts=True)
    if not is_dated:  # the time since an experiment began, or any other count, is a series only if the target wanders
        is_log = is_in_order and is_named and len(moments) >= _ADVANCING * len(times)
        is_clock = is_log or _are_even(np.diff(np.sort(times)))
        return is_clock and not data.has_classes and _wanders(moments, _unexplained(data, column)[first])
    # A year in which each house was built is in no order. Series that follow each other have as many rows each year.
    is_clock = isinstance(each, Date) or bool(is_in_order) or (_are_even(np.diff(moments)) and _are_even(counts))
    if not (is_clock and (orders := _series_orders(data, times, len(moments)))):
        return False
    errors = _unexplained(data, column)
    return any(_follows_itself(errors[own]) for own in orders)


def time_of_series(data: Dataset) -> Amount | None:
    """The input that is a time series' time, if there is one. Dates come first."""
    amounts = [each for each in data.preparation.inputs if isinstance(each, Amount)]
    amounts.sort(key=lambda each: not isinstance(each, Date))
    return next((each for each in amounts if _is_time(data, each)), None)
