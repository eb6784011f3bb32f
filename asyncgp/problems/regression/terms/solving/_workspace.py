"""One worker's scratch for fitting models, and the records that say what they are fitted to."""

import attrs
import numpy as np

from asyncgp._jit._bundle import Bundle
from asyncgp._jit._compile import Array, Record, new_record, record_type
from asyncgp.problems.regression._measuring import Meter
from asyncgp.problems.regression._views import VIEW
from asyncgp.problems.regression.terms._model import MOST_TERMS
from asyncgp.problems.regression.terms._settings import SampleSettings
from asyncgp.problems.regression.terms.links import LINKS
from asyncgp.trees._vocabulary import Vocabulary
from asyncgp.trees.evaluation._bounds import Box
from asyncgp.trees.evaluation._evaluate import Workspace
from asyncgp.trees.simd._lanes import aligned_zeros

MOST_CONSTANTS = 14  # that move at once
# The columns of the least-squares problem: the response, the offset, the terms, and a slope for each constant.
RESPONSE, OFFSET, FIRST_COLUMN = range(3)
MOST_COLUMNS = FIRST_COLUMN + MOST_TERMS + MOST_CONSTANTS

# A weighted least-squares problem that stands in for the loss. The first three fields are addresses.
FRAME = record_type(response=np.int64, weights=np.int64, total_weight=np.float64, salt=np.uint64)
# Some rows with their weights, and how models are ranked on them.
SAMPLE = record_type(
    **{field.name: field.type for field in attrs.fields(SampleSettings)},
    subset=VIEW,
    rows=np.int64,  # with the filling
    shelf=np.int64,  # where its columns are kept
    floor=np.float64,  # an excess this low is exact
    cushion=np.float64,  # added to an excess before its logarithm is taken
    log_unit=np.float64,  # of the excess of a constant
    charge=np.float64,  # for each node, against the logarithm of a squared error
    first_steps=np.int64,  # before any reweighing
    later_steps=np.int64,  # after each
    reweighings=(np.int64, len(LINKS)),
)

# A term's values on a frame: (values - mean) * unit, whose weighted root mean square is `norm`.
ENTRY = record_type(
    fingerprint=np.uint64,
    values=np.int64,
    signs=np.int64,
    used_at=np.int64,
    is_recent=np.bool_,
    sign=np.int8,  # of a logged term: 1, -1, or 0 if it changes
    mean=np.float64,
    unit=np.float64,
    norm=np.float64,  # 0 if the term is of no use: constant, or not finite
)
SHELF = record_type(first=np.int64, count=np.int64, hand=np.int64)
MEMO = record_type(fingerprint=np.uint64, value=np.float64)
RANGE = record_type(fingerprint=np.uint64, low=np.float64, high=np.float64)

FREE, PINNED, DROPPED = range(3)
COLUMN = record_type(
    entry=np.int64,
    term=np.int64,  # its position in the model
    position=np.int64,  # of the constant, for a slope
    state=np.int64,
    scale=np.float64,  # turns its coefficient into a weight
    weight=np.float64,
    size=np.int64,
    constants=np.float64,  # that are not simple; a function such as sin counts as a half
    before=np.float64,  # a constant's value before a step
)
STATE = record_type(
    frame=FRAME,
    solves=np.int64,
    frames=np.int64,
    columns=np.int64,  # without the slopes
    work=np.int64,
    max_size=np.int64,
    has_offset=np.bool_,
    is_least_squares=np.bool_,  # the first frame of a sum is the loss itself
    degree=np.float64,
    error_unit=np.float64,
    # If models must pass through given points: the addresses of a routine that sees to it, and of its first argument.
    anchoring=np.int64,
    anchorer=np.int64,
    # Rows of scratch.
    raw=np.int64,
    sums=np.int64,
    predictions=np.int64,
    anchors=np.int64,
    slopes=np.int64,
    shifts=np.int64,
    working_response=np.int64,
    working_weights=np.int64,
)
_SCRATCH = ("raw", "sums", "predictions", "anchors", "slopes", "shifts", "working_response", "working_weights")
_MEMO_PLACES = 1 << 13


@attrs.frozen(eq=False)
class FitWorkspace(Bundle):
    """One worker's scratch for least squares."""

    state: Record
    columns: Array
    matrix: Array
    # A memo of columns, of their products and of terms' ranges. It changes no result, only the time taken.
    entries: Array
    shelves: Array
    places: Array
    products: Array
    ranges: Array
    memory: Array
    evaluator: Workspace
    meter: Meter
    box: Box

    @classmethod
    def of(
        cls, shelf_rows: list[int], room: int, vocabulary: Vocabulary, meter: Meter, box: Box, **facts: float
    ) -> "FitWorkspace":
        # A shelf must hold the columns of one problem and their raw values, and should stay near the processor.
        counts = [int(np.clip(1_000_000 // rows, 2 * MOST_COLUMNS, 512)) for rows in shelf_rows]
        # The odd line keeps columns from competing for the same places in the cache.
        strides = np.repeat([*shelf_rows, max(shelf_rows)], [*counts, len(_SCRATCH)]) + 8
        memory = aligned_zeros((2, strides.sum()), np.float64)
        addresses = memory.ctypes.data + 8 * (np.cumsum(strides) - strides)
        entries = np.zeros(sum(counts), ENTRY)
        entries["values"] = addresses[: len(entries)]
        entries["signs"] = entries["values"] + memory.strides[0]
        shelves = np.zeros(len(counts), SHELF)
        shelves["count"], shelves["first"] = counts, np.cumsum(counts) - counts
        return cls(
            state=new_record(STATE, **facts, **dict(zip(_SCRATCH, addresses[len(entries) :], strict=True))),
            columns=np.zeros(MOST_COLUMNS, COLUMN),
            matrix=aligned_zeros((MOST_COLUMNS + 1, -(-MOST_COLUMNS // 8) * 8), np.float64),
            entries=entries,
            shelves=shelves,
            places=np.zeros(_MEMO_PLACES, np.int32),
            products=np.zeros(2 * _MEMO_PLACES, MEMO),
            ranges=np.zeros(_MEMO_PLACES // 4, RANGE),
            memory=memory,
            evaluator=Workspace.for_trees(room, vocabulary),
            meter=meter,
            box=box,
        )
