"""The stretch of each input that a model was fitted on."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._text import counted

# A further sample may pass an end by this many times the mean distance of the outermost few values from the next.
_OUTERMOST, _MARGINS = 5, 4.0
_SHARES_OF_THE_RANGE = 0.1, 1.0  # the least and the most that this margin may be
_MOST_TIMES_THE_HIGHEST = 3.0  # on a logarithmic scale, where a share of the range can be a huge factor


class Range(NamedTuple):
    """The lowest and highest values, and bounds that more rows of the same kind would seldom pass."""

    far_below: float
    low: float
    high: float
    far_above: float


def spans_decades(values: Array) -> bool:
    """Whether they are positive, differ widely, and lie more evenly on a logarithmic scale."""
    if not (len(values) and values.min() > 0 and values.max() / 30 > values.min()):
        return False
    off_centre = [abs((np.median(each) - each.min()) / np.ptp(each) - 0.5) for each in (values, np.log(values))]
    return bool(off_centre[1] < off_centre[0])


def _beyond(ordered: Array) -> float:
    """Past the last of these: further if they thin out towards it."""
    tail, span = ordered[-1 - _OUTERMOST :], ordered[-1] - ordered[0]
    share = _MARGINS * np.mean(tail[1:] - tail[0]) / span if span else 0.0
    return float(ordered[-1] + span * np.clip(share, *_SHARES_OF_THE_RANGE))


@np.errstate(all="ignore")
def _range_of(values: Array) -> Range:
    seen = np.unique(values)
    is_logarithmic = spans_decades(seen)
    spaced = np.log(seen) if is_logarithmic else seen
    far = np.array([_beyond(spaced[::-1]), _beyond(spaced)])
    if is_logarithmic:
        far = np.minimum(np.exp(far), _MOST_TIMES_THE_HIGHEST * seen[-1])
    below, above = np.nan_to_num(far).tolist()
    return Range(below, float(seen[0]), float(seen[-1]), above)


def ranges_of(X: Array, variables: Sequence[str], wanted: Sequence[str]) -> dict[str, Range]:
    return {name: _range_of(X[:, variables.index(name)]) for name in wanted}


def notes_on_range(
    ranges: Mapping[str, Range],
    columns: Mapping[str, Array],
    stand_ins: Mapping[str, float],
    place: Callable[[int], str],
    *,
    only_far: bool,
) -> list[str]:
    """A sentence for each column that leaves its range. What stands in a gap was not measured, so it cannot."""
    notes = []
    for name, values in columns.items():
        if (known := ranges.get(name)) is None:
            continue
        low, high = (known.far_below, known.far_above) if only_far else (known.low, known.high)
        if (is_outside := ((values < low) | (values > high)) & (values != stand_ins[name])).any():
            first, rows = int(is_outside.argmax()), counted(int(is_outside.sum()), "row")
            notes.append(
                f"On {rows}, from {place(first)}, {name!r} lies {'far ' * only_far}outside the range that was fitted: "
                f"{values[first]:.6g} against {known.low:.6g} to {known.high:.6g}. Nothing shows that the formula "
                "holds there."
            )
    return notes
