"""What the workers did, from a birth log."""

import os

import numpy as np
import pandas as pd

from asyncgp._jit._compile import Array
from asyncgp._support._checks import check_whole
from asyncgp.engine.lab._birth_log import BirthLog

Log = BirthLog | str | os.PathLike[str]


def opened(log: Log) -> BirthLog:
    if isinstance(log, BirthLog):
        return log
    if isinstance(log, str | os.PathLike):
        return BirthLog(log)
    raise TypeError(f"log must be the `result.log` of a run with log=True, or a log's path, not {log!r:.80}")


def worker_timelines(log: Log) -> pd.DataFrame:
    """A row for each turn of each worker: its `start` and `finish`, and the `population` and `children` it scored.

    A turn that was never `completed` lasts until the run ends, or until the worker is given another.
    """
    log = opened(log)
    births, ending = log.births().dropna(subset="start"), log.ending
    end = ending["seconds"] if ending else births["finish"].max()
    turns = (
        births.groupby(["worker", "start", "finish", "population"], dropna=False).size().reset_index(name="children")
    )
    cut_at = turns.groupby("worker")["start"].shift(-1).fillna(end)
    turns = turns.assign(completed=turns["finish"].notna(), finish=turns["finish"].fillna(cut_at))
    return turns.astype({"worker": int})


def most_workers(log: BirthLog) -> int:
    """A run may have been resumed with more than it began with."""
    return int(max(each.get("workers", 0) for each in [log.settings, *log._entries("resumed")]))


def _time_since(moments: Array, until: Array) -> Array:
    """For each of `until`, the sum of the times that have passed since each earlier moment."""
    moments = np.sort(moments)
    earlier = np.searchsorted(moments, until)
    return np.asarray(earlier * until - np.concatenate([[0], np.cumsum(moments)])[earlier])


def utilisation(log: Log, intervals: int = 100) -> pd.DataFrame:
    """The share of the workers' time that was in use, in equal intervals from the first scoring to the run's end.

    The mean of the column is the whole run's utilisation.
    """
    check_whole("intervals", intervals, 1, 10**7)
    log = opened(log)
    turns, ending = worker_timelines(log), log.ending
    first, last = turns["start"].min(), ending["seconds"] if ending else turns["finish"].max()
    if not first < last:
        raise ValueError("the log covers no time, so it has no utilisation")
    edges = np.linspace(first, last, intervals + 1)
    busy = _time_since(turns["start"].to_numpy(), edges) - _time_since(turns["finish"].to_numpy(), edges)
    shares = np.diff(busy) / np.diff(edges) / most_workers(log)
    return pd.DataFrame({"start": edges[:-1], "finish": edges[1:], "utilisation": shares.clip(0, 1)})
