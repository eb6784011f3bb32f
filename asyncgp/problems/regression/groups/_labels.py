"""Which group each row belongs to."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._text import shortened

MOST_GROUPS = 1000


def _is_missing(label: Any) -> bool:
    return label is None or str(label) in ("nan", "<NA>", "NaT") and not isinstance(label, str)


def _texts(labels: Any, rows: int) -> list[str | None]:
    """1 and 1.0 are one label, since a gap turns a column of whole numbers into floats."""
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
        texts = _texts(given, rows)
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

    def check_beside(self, variables: Sequence[str]) -> None:
        if clash := [each for each in variables if each == self.name or each.startswith(f"{self.name}=")]:
            raise ValueError(f"{clash[0]!r} cannot be an input, since {self.name!r} names the groups; drop or rename it")

    def of_rows(self, rows: Any) -> "Groups":
        return attrs.evolve(self, codes=self.codes[rows])

    def codes_of(self, labels: Any, rows: int) -> Array:
        """-1 for a label that is unseen or missing."""
        positions: dict[str | None, int] = {label: at for at, label in enumerate(self.labels)}
        return np.array([positions.get(each, -1) for each in _texts(labels, rows)], int)

    def beside(self, X: Array, codes: Array) -> Array:
        """The inputs, and then the indicators."""
        return np.column_stack([X, codes[:, np.newaxis] == np.arange(len(self.labels))])
