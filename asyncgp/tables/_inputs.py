"""The three ways in which a column becomes variables of a formula."""

import datetime
import math
import re
from collections.abc import Mapping
from typing import Any, ClassVar

import attrs
import numpy as np
from attrs.validators import deep_iterable, in_, instance_of, matches_re, min_len, optional
from numpy.typing import NDArray

from asyncgp._support._pickling import gains_defaults
from asyncgp._support._text import counted, quoted
from asyncgp.tables.columns._column import Column, category_key
from asyncgp.tables.spellings._dates import DATE_ORDERS, USUAL_FIRST_YEAR
from asyncgp.tables.spellings._notations import AS_WRITTEN, MINUTES, NOTATIONS, split_multiple, times_ten_to
from asyncgp.tables.spellings._numbers import CLOCK
from asyncgp.tables.spellings._units import unit_key

_IN_BRACKETS = re.compile(r"[(\[](.*)[)\]]")
_TRUE, _FALSE = (re.compile(rf"^\s*{word}\s*$", re.IGNORECASE) for word in ("true", "false"))
_ONE_COLON = re.compile(r"^\s*\d+:\d\d\s*$")

# An array for each variable, with NaN where a row has no value, and notes on cells that could not be used.
Encoded = tuple[dict[str, NDArray[np.float64]], list[str]]

MISSING_LABEL, OTHER_LABEL = "(missing)", "(other)"


def _checked_number(_: Any, field: Any, value: Any) -> None:
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise ValueError(f"{field.name} must be a finite number, not {value!r}")


@attrs.frozen
class Input:
    """A column that a model uses, with what it takes to read that column again."""

    kind: ClassVar[str]
    column: str = attrs.field(validator=instance_of(str))
    # Of its first value, when the file is open in a spreadsheet.
    address: str = attrs.field(validator=matches_re(r"[A-Z]{1,4}[0-9]{1,9}"))
    # What its variables are where a cell has no value. Without one, such a row has no prediction.
    fill: float | None = attrs.field(default=None, kw_only=True, validator=optional(_checked_number))
    # Whether the table that was fitted had such cells.
    had_gaps: bool = attrs.field(default=False, kw_only=True, validator=instance_of(bool))

    @property
    def width(self) -> int:
        """How many variables it gives."""
        raise NotImplementedError

    @property
    def meanings(self) -> dict[str, str]:
        """Its variables, each with what it stands for unless that is plain."""
        raise NotImplementedError

    @property
    def stored(self) -> list[str]:
        """The names of the arrays that `encode` gives."""
        return list(self.meanings)

    @property
    def explanation(self) -> list[str]:
        """A note on what the column becomes, unless that is plain."""
        measure = self.meanings[self.column]
        return [f"Column {self.column!r} is a number {measure}."] if measure else []

    @property
    def _fills(self) -> dict[str, float]:
        raise NotImplementedError

    @property
    def stand_ins(self) -> dict[str, float]:
        """What each variable is where the cell is empty, unreadable or an unseen category.

        NaN leaves the row without a prediction. `predict` and every export take the rule from here.
        """
        return dict.fromkeys(self.meanings, np.nan) if self.fill is None else self._fills

    def encode(self, column: Column) -> Encoded:
        raise NotImplementedError

    def filled(self, variables: Mapping[str, NDArray[np.float64]]) -> dict[str, NDArray[np.float64]]:
        """What `encode` gave, with the stand-ins in its gaps."""
        gaps = gaps_in(variables)
        return {
            name: np.where(gaps, stand_in, variables[name]) if gaps.any() else variables[name]
            for name, stand_in in self.stand_ins.items()
        }


def gaps_in(variables: Mapping[str, NDArray[np.float64]]) -> NDArray[np.bool_]:
    """The rows in which an encoded input has no value."""
    return np.isnan(next(iter(variables.values())))


@attrs.frozen
class Amount(Input):
    """A column that is one variable, and perhaps a second that says where it is missing."""

    marks_gaps: bool = attrs.field(default=False, kw_only=True, validator=instance_of(bool))

    @property
    def width(self) -> int:
        return 1 + self.marks_gaps

    @property
    def marker(self) -> str:
        return f"{self.column} is missing"

    @property
    def _measure(self) -> str:
        raise NotImplementedError

    @property
    def meanings(self) -> dict[str, str]:
        marker = {self.marker: f"1 if {self.column} has no value, else 0"} if self.marks_gaps else {}
        return {self.column: self._measure, **marker}

    @property
    def _fills(self) -> dict[str, float]:
        return dict(zip(self.meanings, (float(self.fill or 0), 1.0), strict=False))

    def variables_of(self, values: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
        marker = {self.marker: np.where(np.isnan(values), np.nan, 0.0)} if self.marks_gaps else {}
        return {self.column: values, **marker}

    def as_cell(self, value: float) -> Any:
        """A value of its variable, as a table would hold it."""
        return float(value)


@gains_defaults
@attrs.frozen
class Number(Amount):
    """A column of numbers, which is one variable."""

    kind = "number"
    unit: str = attrs.field(default="", validator=instance_of(str))  # as written in the cells
    notation: str | None = attrs.field(default=None, validator=optional(in_(NOTATIONS)))
    # In size, of the values that were fitted, if that is known. It shows when new rows are on another scale.
    largest: float | None = attrs.field(default=None, validator=optional(instance_of((int, float))))
    given_unit: str | None = attrs.field(default=None, validator=optional(instance_of(str)))  # for the search

    @property
    def _measure(self) -> str:
        if self.given_unit and self.given_unit not in _IN_BRACKETS.findall(self.column):
            return f"in {self.given_unit}"
        return "in hours" if self.unit == CLOCK else self.unit and f"in {self.unit}"

    @property
    def may_be_a_switch(self) -> bool:
        """Booleans are fitted as 0 and 1, but a file spells them as words."""
        return self.largest == 1 and not self.unit

    def _scale_in_doubt(self, column: Column, unit: str, sizes: NDArray[np.float64]) -> str | None:
        """Why new cells, which have this unit and these sizes, may be on another scale than those fitted."""
        largest = float(sizes.max())
        is_small = column.table.row_word == "row" if self.largest is None else self.largest > 30 * largest
        if self.unit == "%" and not unit and is_small and largest > 0 and np.median(sizes[sizes > 0]) <= 1:
            return "could be a fraction, but the model was fitted to percentages; write it with %"
        if self.largest is None:
            return None
        if not self.unit and (unit == "%" or (split_multiple(unit)[0] and self.largest > 100 * largest)):
            return "may be on another scale, since the model was fitted to bare numbers; write it as one"
        if self.unit == unit == CLOCK and not self.notation:
            is_longer = largest > 10 * self.largest and column.matches(_ONE_COLON).any()
            if is_longer or (column.notation == MINUTES and self.largest >= 24):
                return "may not be in hours and minutes, as the model's times were; write h:mm:ss in both tables"
        return None

    def encode(self, column: Column) -> Encoded:
        notation = AS_WRITTEN if split_multiple(self.unit)[0] else self.notation
        column.check_spellings(notation)
        values, unreadable, unit = column.numbers(notation)
        if self.may_be_a_switch and unreadable.any():
            values = np.select([column.matches(_TRUE), column.matches(_FALSE)], [1.0, 0.0], values)
            unreadable = unreadable & np.isnan(values)
        if not self.unit and column.holds_fractions and (self.largest is None or self.largest <= 1):
            values, unit = np.array([times_ten_to(-2, value) for value in values.tolist()]), ""
        if unit or self.unit:
            sizes = np.where(np.isfinite(values), abs(values), 0)
            if doubt := self._scale_in_doubt(column, unit, sizes):
                raise column.refusal(sizes == sizes.max(), doubt)
        if unit and self.unit and unit_key(unit) != unit_key(self.unit):
            raise ValueError(f"column {column.name!r} is in {unit!r}, but the model was fitted to {self.unit!r}")
        is_infinite = np.isinf(values)
        notes = column.complaint(unreadable | is_infinite, "no finite number")
        if unit and not self.unit:
            notes.append(f"Column {column.name!r} is in {unit!r}, but the model was fitted to bare numbers.")
        values[is_infinite] = np.nan
        return self.variables_of(values), notes


def _checked_date(_: Any, field: Any, value: str) -> None:
    if datetime.date.fromisoformat(value).isoformat() != value:
        raise ValueError(f"{field.name} must be a date such as 2020-01-31, not {value!r}")


@gains_defaults
@attrs.frozen
class Date(Amount):
    """A column of dates, which becomes the days since its origin."""

    kind = "date"
    origin: str = attrs.field(validator=_checked_date)
    order: str = attrs.field(default="", validator=in_(("", *DATE_ORDERS)))
    # Of the hundred that two-digit years stand for.
    first_year: int | None = attrs.field(default=None, validator=optional(instance_of(int)))

    @property
    def _measure(self) -> str:
        return f"in days since {self.origin}"

    def as_cell(self, value: float) -> str:
        return str(datetime.date.fromisoformat(self.origin) + datetime.timedelta(float(value)))

    @property
    def hundred_from(self) -> int:
        """`first_year`, or what stands for it in a model that was saved without one."""
        return self.first_year or min(USUAL_FIRST_YEAR, int(self.origin[:4]))

    def encode(self, column: Column) -> Encoded:
        moments, unreadable, _ = column.dates(self.order, self.hundred_from)
        days = (moments - np.datetime64(self.origin)) / np.timedelta64(1, "D")
        return self.variables_of(days), column.complaint(unreadable, "no date")


def _as_tuple(labels: Any) -> Any:
    return tuple(labels) if isinstance(labels, list) else labels


@gains_defaults
@attrs.frozen
class Category(Input):
    """A column of labels, which becomes indicators."""

    kind = "category"
    labels: tuple[str, ...] = attrs.field(
        converter=_as_tuple, validator=[deep_iterable(instance_of(str), instance_of(tuple)), min_len(2)]
    )
    # Labels too rare for an indicator of their own. Their rows have all indicators 0.
    pooled: tuple[str, ...] = attrs.field(
        default=(), converter=_as_tuple, validator=deep_iterable(instance_of(str), instance_of(tuple))
    )
    # Each indicator's mean. In arithmetic these give a cell without a known label the average effect.
    shares: tuple[float, ...] = attrs.field(
        default=(), converter=_as_tuple, validator=deep_iterable(_checked_number, instance_of(tuple))
    )

    def __attrs_post_init__(self) -> None:
        if len(self.shares) not in (0, self.width):
            raise ValueError(f"{self.column!r} has {self.width} indicators, but {len(self.shares)} shares")

    @property
    def width(self) -> int:
        """Of two labels, the second says it all."""
        return 1 if len(self.labels) == 2 and not self.pooled else len(self.labels)

    @property
    def indicators(self) -> dict[str, str]:
        return {f"{self.column}={label}": label for label in self.labels[-self.width :]}

    @property
    def meanings(self) -> dict[str, str]:
        return {name: f"1 if {self.column} is {label}, else 0" for name, label in self.indicators.items()}

    @property
    def _fills(self) -> dict[str, float]:
        return dict(zip(self.indicators, self.shares or [float(self.fill or 0)] * self.width, strict=True))

    @property
    def explanation(self) -> list[str]:
        pooled = f" One effect serves {counted(len(self.pooled), 'rare label')}." * bool(self.pooled)
        return [f"Column {self.column!r} becomes {counted(self.width, 'indicator')} for {quoted(self.labels)}.{pooled}"]

    @property
    def labels_gaps(self) -> bool:
        """Whether an empty cell is a label of its own."""
        return self.had_gaps and MISSING_LABEL in self.labels

    def codes(self, indicators: NDArray[np.float64]) -> NDArray[np.intp]:
        """Each row's position among the labels, from its stored columns. It is past them if it has none."""
        if self.width == 1:
            return np.where(indicators[:, 0] % 1, 2, indicators[:, 0]).astype(np.intp)
        return np.where(indicators.max(axis=1) == 1, indicators.argmax(axis=1), len(self.labels))

    def label_at(self, code: int) -> str:
        return (*self.labels, OTHER_LABEL)[code]

    def _values_at(self, positions: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
        position_of = {label: position for position, label in enumerate(self.labels)}
        return {
            name: np.where(np.isnan(positions), np.nan, positions == position_of[label])
            for name, label in self.indicators.items()
        }

    def encode(self, column: Column) -> Encoded:
        every = (*self.labels, *self.pooled)
        codes, found = column.categories(keeps_na="NA" in every)
        known = {category_key(label): position for position, label in enumerate(every)}
        of_a_gap = every.index(MISSING_LABEL) if self.labels_gaps else np.nan
        positions = np.array([*(known.get(category_key(label), np.nan) for label in found), of_a_gap])[codes]
        variables, is_unseen = self._values_at(positions), np.isnan(positions) & (codes >= 0)
        if not is_unseen.any():
            return variables, []
        unseen = quoted(label for label in found if category_key(label) not in known)
        return variables, [
            f"Column {column.name!r} has {counted(int(is_unseen.sum()), 'cell')} with an unseen category, from "
            f"{column.table.place(int(is_unseen.argmax()))}: {unseen}. The model knows {quoted(self.labels)}."
        ]


@attrs.frozen
class Grouping(Category):
    """The column of `groups=`. Even of two labels each has an indicator, so that an unseen one has none.

    There may be thousands, so rows are stored with their label's code instead. See `Preparation.expanded`.
    """

    kind = "groups"

    @property
    def stored(self) -> list[str]:
        return [self.column]

    def codes(self, indicators: NDArray[np.float64]) -> NDArray[np.intp]:
        return indicators[:, 0].astype(np.intp)

    def _values_at(self, positions: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
        return {self.column: positions}

    def filled(self, variables: Mapping[str, NDArray[np.float64]]) -> dict[str, NDArray[np.float64]]:
        return {self.column: np.nan_to_num(variables[self.column], nan=len(self.labels))}

    @property
    def width(self) -> int:
        return len(self.labels)

    @property
    def explanation(self) -> list[str]:
        return [f"Column {self.column!r} holds {len(self.labels):,} groups, whose constants may differ."]


INPUT_KINDS: dict[str, type[Input]] = {each.kind: each for each in (Number, Date, Category, Grouping)}
