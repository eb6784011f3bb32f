"""Which group each row belongs to."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._text import quoted, shortened
from asyncgp.fitting._template import Template
from asyncgp.problems.regression._targets import Targets, checked_inputs
from asyncgp.trees._inputs import default_names, named_columns

MOST_GROUPS = 2000


def _is_missing(label: Any) -> bool:
    return not isinstance(label, str) and str(label) in ("None", "nan", "<NA>", "NaT")


def texts_of(labels: Any, rows: int) -> list[str | None]:
    """1 and 1.0 are one label, since a gap turns a column of whole numbers into floats."""
    if labels is None:
        return [None] * rows
    if isinstance(labels, str):
        raise TypeError(f"groups must hold a label for each row, not {shortened(labels)!r}; fit_table takes a column")
    values = np.asarray(labels, object)
    if values.size != rows or values.shape[:1] != (rows,):
        raise ValueError(f"groups must hold a label for each of X's {rows:,} row(s), but its shape is {values.shape}")
    return [
        None if _is_missing(each) else str(each).removesuffix(".0" * isinstance(each, float | np.floating))
        for each in values.ravel().tolist()
    ]


@attrs.frozen(eq=False)
class Groups:
    """A label for each row. A formula reads it through an indicator for each label, named as `Subject=3` is."""

    name: str
    labels: tuple[str, ...]
    codes: Array  # each row's position among the labels

    @classmethod
    def checked(cls, given: Any, rows: int) -> "Groups":
        """Labels keep the order in which they first appear. A pandas Series lends its name."""
        if isinstance(given, Groups):
            return given
        texts = texts_of(given, rows)
        if None in texts:
            raise ValueError(f"groups has no label in row {texts.index(None)} (counting from 0), but each needs one")
        positions = {label: at for at, label in enumerate(dict.fromkeys(map(str, texts)))}
        if not 2 <= len(positions) <= MOST_GROUPS:
            raise ValueError(f"groups must hold from 2 to {MOST_GROUPS:,} different labels, not {len(positions):,}")
        name = getattr(given, "name", None)
        codes = np.array([positions[str(each)] for each in texts])
        return cls(name if isinstance(name, str) else "group", tuple(positions), codes)

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(f"{self.name}={label}" for label in self.labels)

    def check_beside(self, variables: Sequence[str], loss: Any, targets: Targets, fits_constants: bool) -> None:
        """Raises a ValueError unless a problem's other settings suit a mixed model."""
        if clash := [each for each in variables if each == self.name or each.startswith(f"{self.name}=")]:
            raise ValueError(
                f"{clash[0]!r} cannot be an input, since {self.name!r} names the groups; drop or rename it"
            )
        if not fits_constants:
            raise ValueError(
                "groups need fitted constants, so not classic=True, constants=None or primitives without mul"
            )
        if targets.lower is not None:
            raise ValueError("groups need one number for each row's target, so they cannot go with bounds or relax")
        if loss not in ("auto", "squared"):
            raise ValueError(
                "groups are fitted by the likelihood of the noise, so the loss must be 'auto' or 'squared', not "
                f"{loss!r}; 'auto' allows for outliers, for counts and for errors in proportion to the value"
            )

    def check_form(self, template: Template | None) -> None:
        """The groups' column is no input, so its name would pass for a constant's."""
        if template and self.name in template.names:
            raise ValueError(
                f"the form cannot use {self.name!r}, since that names the groups; its constants may differ by group "
                "anyway, so write a constant where the groups matter"
            )

    def of_rows(self, rows: Any) -> "Groups":
        return attrs.evolve(self, codes=self.codes[rows])

    def new_rows(self, X: Any, labels: Any, variables: Sequence[str]) -> Array:
        """As `beside`, from what a user gives. A data frame's columns are matched by name."""
        columns = named_columns(X)
        if columns is not None and set(variables) <= set(columns):
            X = {name: columns[name] for name in variables}
        elif columns is not None and tuple(variables) != default_names(len(columns)):
            raise ValueError(f"X must have the columns {quoted(variables)}, but it has {quoted(columns)}")
        rows = checked_inputs(X, variables)[0]
        positions: dict[str | None, int] = {label: at for at, label in enumerate(self.labels)}
        return self.beside(rows, np.array([positions.get(each, -1) for each in texts_of(labels, len(rows))]))

    def beside(self, X: Array, codes: Array) -> Array:
        """The inputs, and then the indicators."""
        return np.column_stack([X, codes[:, np.newaxis] == np.arange(len(self.labels))])
