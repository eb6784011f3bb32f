"""The three ways in which a column becomes variables of a formula."""

import datetime
from typing import Any, ClassVar

import attrs
import numpy as np
from attrs.validators import deep_iterable, in_, instance_of, matches_re, min_len
from numpy.typing import NDArray

from asyncgp._support._text import counted, quoted
from asyncgp.tables._column import Column, category_key
from asyncgp.tables._dates import DATE_ORDERS
from asyncgp.tables._numbers import CLOCK

# An array for each variable, with NaN where a row has no value, and notes on cells that could not be used.
Encoded = tuple[dict[str, NDArray[np.float64]], list[str]]


@attrs.frozen
class Input:
    kind: ClassVar[str]
    column: str = attrs.field(validator=instance_of(str))
    # Of its first value, when the file is open in a spreadsheet.
    address: str = attrs.field(validator=matches_re(r"[A-Z]{1,4}[0-9]{1,9}"))

    @property
    def width(self) -> int:
        """How many variables it gives."""
        return 1

    @property
    def meanings(self) -> dict[str, str]:
        """Its variables, each with what it stands for unless that is plain."""
        raise NotImplementedError

    @property
    def stand_ins(self) -> dict[str, float]:
        """What each variable is where the cell is empty, unreadable or an unseen category.

        NaN leaves the row without a prediction. `predict` and every export take the rule from here.
        """
        return dict.fromkeys(self.meanings, np.nan)

    def encode(self, column: Column) -> Encoded:
        raise NotImplementedError


@attrs.frozen
class Number(Input):
    kind = "number"
    unit: str = attrs.field(default="", validator=instance_of(str))  # as written in the cells

    @property
    def meanings(self) -> dict[str, str]:
        return {self.column: "in hours" if self.unit == CLOCK else self.unit and f"in {self.unit}"}

    def encode(self, column: Column) -> Encoded:
        values, unreadable, unit = column.numbers()
        if unit and self.unit and unit != self.unit:
            raise ValueError(f"column {column.name!r} is in {unit!r}, but the model was fitted to {self.unit!r}")
        notes = column.complaint(unreadable | np.isinf(values), "no finite number")
        if unit and not self.unit:
            notes.append(f"Column {column.name!r} is in {unit!r}, but the model was fitted to bare numbers.")
        values[np.isinf(values)] = np.nan
        return {self.column: values}, notes


def _checked_date(_: Any, field: Any, value: str) -> None:
    if datetime.date.fromisoformat(value).isoformat() != value:
        raise ValueError(f"{field.name} must be a date such as 2020-01-31, not {value!r}")


@attrs.frozen
class Date(Input):
    kind = "date"
    origin: str = attrs.field(validator=_checked_date)
    order: str = attrs.field(default="", validator=in_(("", *DATE_ORDERS)))

    @property
    def meanings(self) -> dict[str, str]:
        return {self.column: f"in days since {self.origin}"}

    def encode(self, column: Column) -> Encoded:
        moments, unreadable, _ = column.dates(self.order)
        days = (moments - np.datetime64(self.origin)) / np.timedelta64(1, "D")
        return {self.column: days}, column.complaint(unreadable, "no date")


def _as_tuple(labels: Any) -> Any:
    return tuple(labels) if isinstance(labels, list) else labels


@attrs.frozen
class Category(Input):
    kind = "category"
    labels: tuple[str, ...] = attrs.field(
        converter=_as_tuple, validator=[deep_iterable(instance_of(str), instance_of(tuple)), min_len(2)]
    )

    @property
    def width(self) -> int:
        """Of two labels, the second says it all."""
        return 1 if len(self.labels) == 2 else len(self.labels)

    @property
    def indicators(self) -> dict[str, str]:
        return {f"{self.column}={label}": label for label in self.labels[-self.width :]}

    @property
    def meanings(self) -> dict[str, str]:
        return {name: f"1 if {self.column} is {label}, else 0" for name, label in self.indicators.items()}

    def encode(self, column: Column) -> Encoded:
        codes, found = column.categories()
        known = {category_key(label): position for position, label in enumerate(self.labels)}
        positions = np.array([*(known.get(category_key(label), np.nan) for label in found), np.nan])[codes]
        position_of = {label: position for position, label in enumerate(self.labels)}
        variables = {
            name: np.where(np.isnan(positions), np.nan, positions == position_of[label])
            for name, label in self.indicators.items()
        }
        is_unseen = np.isnan(positions) & (codes >= 0)
        if not is_unseen.any():
            return variables, []
        unseen = quoted(label for label in found if category_key(label) not in known)
        return variables, [
            f"Column {column.name!r} has {counted(int(is_unseen.sum()), 'cell')} with an unseen category, from "
            f"{column.table.place(int(is_unseen.argmax()))}: {unseen}. The model knows {quoted(self.labels)}."
        ]


INPUT_KINDS: dict[str, type[Input]] = {each.kind: each for each in (Number, Date, Category)}
