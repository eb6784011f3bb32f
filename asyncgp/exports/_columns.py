"""How a second exported function gets a formula's variables from the table's columns."""

from collections.abc import Callable, Collection

import attrs

from asyncgp.exports._subject import Subject
from asyncgp.tables._inputs import MISSING_LABEL, Category, Input

_TAKEN = {"place", "place_of", "variables_from"}


@attrs.frozen
class Columns:
    """The columns behind the variables that are used."""

    _inputs: dict[str, Input]  # by identifier
    _variables: tuple[str, ...]

    @classmethod
    def of(cls, subject: Subject, reserved: Collection[str]) -> "Columns | None":
        """None if each variable is a column already."""
        used = subject.predictor.used_variables
        inputs = subject.preparation.inputs_behind(used) if subject.preparation else []
        if not inputs or {each.column for each in inputs} == set(used):
            return None
        names = subject.identifiers({*reserved, *_TAKEN}, (each.column for each in inputs))
        return cls({names[each.column]: each for each in inputs}, tuple(used))

    @property
    def names(self) -> list[str]:
        return list(self._inputs)

    @property
    def labels(self) -> dict[str, list[str]]:
        """All that each category knows. An empty one stands for a gap, where that has an effect of its own."""
        return {
            name: ["" if each.labels_gaps and label == MISSING_LABEL else label for label in each.labels + each.pooled]
            for name, each in self._inputs.items()
            if isinstance(each, Category)
        }

    def arguments(self, place_of: Callable[[str], str]) -> list[str]:
        """An expression for each variable, given one for a label's place. Multiplying by 0 keeps a gap's NaN."""
        texts: dict[str, str] = {}
        for name, each in self._inputs.items():
            if isinstance(each, Category):
                place, places = place_of(name), {label: at for at, label in enumerate(each.labels)}
                texts |= {own: f"({place} == {places[label]}) + 0*{place}" for own, label in each.indicators.items()}
            else:  # and the variable that says that it is missing
                texts |= dict(zip(each.meanings, (name, f"0*{name}"), strict=False))
        return [texts[each] for each in self._variables]

    def describe(self, function: str) -> str:
        return f"As {function}, with one argument for each column. A category is given as its label."
