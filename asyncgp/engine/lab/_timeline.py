"""Simulated scorings in flight: a heap ordered by finish time, and then by birth."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from asyncgp._jit._compile import Array, Record, entry, kernel, new_record, record_type, subroutine
from asyncgp._jit._random import STREAM, normal, start_stream, uniform
from asyncgp.engine.lab._clock import BY_LOSS, BY_SIZE, HEAVY_TAILED, LOGNORMAL, SimulatedClock

STATE = record_type(
    now=np.float64,
    end=np.float64,
    busy=np.float64,  # worker-seconds so far
    workers=np.int64,
    in_flight=np.int64,
    started=np.int64,
    stream=STREAM,
)
EVENT = record_type(finish=np.float64, number=np.int64, home=np.int64, cell=np.int64)
# For BY_LOSS, `a` and `b` bound its rows of `points`.
FACTOR = record_type(shape=np.int64, a=np.float64, b=np.float64)

# Keeps a child's time apart from the stream that bred it, so that the clock changes nothing but the timing.
_TIMING = np.uint64(0x5DEECE66D)


class Timeline(NamedTuple):
    """The simulated time, the scorings in flight, and the model of how long each takes."""

    state: Record
    events: Array  # the heap, then one spare place
    factors: Array
    points: Array  # rows of cost and seconds

    @classmethod
    def of(cls, clock: SimulatedClock, workers: int, end: float, cost_of: Callable[[float], float]) -> "Timeline":
        factors, points = [], list[tuple[float, float]]()
        for shape, *values in clock._factors:
            if shape == BY_LOSS:
                factors.append((shape, len(points), len(points) + len(values)))
                points += sorted((cost_of(loss), seconds) for loss, seconds in values)
            else:
                factors.append((shape, *values))
        state = new_record(STATE, end=end, workers=workers)
        return cls(state, np.zeros(workers + 1, EVENT), np.array(factors, FACTOR), np.array(points).reshape(-1, 2))


@kernel
def _interpolate(points: Array, cost: float) -> float:
    if cost <= points[0, 0]:
        return points[0, 1]
    for above in range(1, len(points)):
        if cost < points[above, 0]:
            share = (cost - points[above - 1, 0]) / (points[above, 0] - points[above - 1, 0])
            return points[above - 1, 1] + share * (points[above, 1] - points[above - 1, 1])
    return points[-1, 1]


@kernel
def _duration(timeline: Timeline, seed: int, child: Record) -> float:
    stream, seconds = timeline.state.stream, 1.0
    start_stream(stream, seed ^ _TIMING, child.birth)
    for factor in timeline.factors:
        if factor.shape == LOGNORMAL:
            seconds *= factor.a * math.exp(factor.b * normal(stream))
        elif factor.shape == HEAVY_TAILED:
            seconds *= factor.a * (1.0 - uniform(stream)) ** (-1.0 / factor.b)
        elif factor.shape == BY_SIZE:
            seconds *= factor.a * float(max(child.size, 1)) ** factor.b
        elif factor.shape == BY_LOSS:
            seconds *= _interpolate(timeline.points[int(factor.a) : int(factor.b)], child.estimate)
        else:
            seconds *= factor.a + (factor.b - factor.a) * uniform(stream)
    return seconds


@kernel
def _is_sooner(one: Record, other: Record) -> bool:
    return one.finish < other.finish or (one.finish == other.finish and one.number < other.number)


@subroutine
def start_scoring(
    timeline: Timeline, seed: int, child: Record, home: int, cell: int, times: float, more: float
) -> None:
    """Puts a scored child on a worker, for as long as the model says, multiplied by `times`, and `more` seconds."""
    state, events = timeline.state, timeline.events
    new = events[-1]
    new.finish = state.now + times * _duration(timeline, seed, child) + more
    new.number, new.home, new.cell = state.started, home, cell
    place = state.in_flight
    while place and _is_sooner(new, events[(place - 1) // 2]):
        events[place] = events[(place - 1) // 2]
        place = (place - 1) // 2
    events[place] = new
    state.started += 1
    state.in_flight += 1


@kernel
def pass_time(state: Record, until: float) -> None:
    state.busy += state.in_flight * (until - state.now)
    state.now = until


@subroutine
def finish_scoring(timeline: Timeline) -> None:
    """Moves on to the soonest event, `events[0]`, and removes it."""
    state, events = timeline.state, timeline.events
    pass_time(state, events[0].finish)
    state.in_flight -= 1
    last, place = events[state.in_flight], 0
    while 2 * place + 1 < state.in_flight:
        below = 2 * place + 1
        below += below + 1 < state.in_flight and _is_sooner(events[below + 1], events[below])
        if _is_sooner(last, events[below]):
            break
        events[place] = events[below]
        place = below
    events[place] = last


start_step, finish_step, duration_step = entry(start_scoring), entry(finish_scoring), entry(_duration)
