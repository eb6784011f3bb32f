import keyword
import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING

import attrs

from asyncgp.problems.regression.classes._classifier import Classifier, Predictor, equations_of
from asyncgp.trees.formulas._formula import Formula

if TYPE_CHECKING:  # it loads pandas
    from asyncgp.tables._preparation import Preparation


@attrs.frozen
class Subject:
    """What is exported, with what the table that it came from adds."""

    predictor: Predictor
    target: str
    # With one, an export follows `Model.predict`, where a number that is not finite is a missing one.
    # Without, it follows `Formula.predict`, which is IEEE arithmetic throughout.
    preparation: "Preparation | None" = None

    @property
    def equations(self) -> dict[str, Formula]:
        return equations_of(self.predictor, self.target)

    @property
    def classes(self) -> tuple[object, ...]:
        return self.predictor.classes if isinstance(self.predictor, Classifier) else ()

    @property
    def is_softmax(self) -> bool:
        return isinstance(self.predictor, Classifier) and self.predictor.is_softmax

    def stand_ins(self, identifiers: Mapping[str, str]) -> dict[str, float]:
        """By identifier, the number that is used in place of a missing one."""
        every = self.preparation.stand_ins if self.preparation else {}
        return {name: every[each] for each, name in identifiers.items() if math.isfinite(every.get(each, math.nan))}

    @property
    def filling(self) -> list[str]:
        """Sentences on the gaps of the table that was fitted. They hold users' text."""
        return self.preparation.filling(self.predictor.used_variables) if self.preparation else []

    def required(self, identifiers: Mapping[str, str]) -> list[str]:
        """The identifiers without which a row has no prediction."""
        stand_ins = self.stand_ins(identifiers)
        return [name for name in identifiers.values() if self.preparation and name not in stand_ins]

    def log_odds(self, expressions: list[str]) -> list[str]:
        """An expression for each class, from one for each formula."""
        return [f"-({expressions[0]})", *expressions] if len(self.classes) == 2 else expressions

    def identifiers(self, reserved: Collection[str], of: Iterable[str] | None = None) -> dict[str, str]:
        """A distinct ASCII name for each variable that is used, or for each of these."""
        names: dict[str, str] = {}
        for variable in self.predictor.used_variables if of is None else of:
            letters = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", variable))
            name = re.sub(r"[^A-Za-z0-9]+", "_", letters).strip("_")[:60]
            name = name if name[:1].isalpha() else f"x{name}"
            while name in reserved or keyword.iskeyword(name) or name in names.values():
                name += "_"
            names[variable] = name
        return names

    def description(self, identifiers: Mapping[str, str]) -> list[str]:
        """Lines for a comment. They hold users' text, so the caller must keep them from ending it."""
        lines = [
            f"Gives the probability of each class of {self.target!r}." if self.classes else f"Predicts {self.target!r}."
        ]
        if self.classes:
            lines.append(f"The classes are, in order: {', '.join(map(repr, self.classes))}.")
        meanings = self.preparation.meanings if self.preparation else {}
        for variable, name in identifiers.items():
            if (meaning := meanings.get(variable)) or name != variable:
                lines.append(f"{name}: {variable!r}" + (f", {meaning}" if meaning else ""))
        if self.preparation and identifiers:
            lines.append("For an empty cell or an unseen category, each of that column's variables is NaN.")
            lines += [
                f"An empty cell of {name!r} is an exception. It has the label (missing), so it makes no variable NaN."
                for name in self.preparation.with_labelled_gaps(identifiers)
            ]
        lines += [
            f"Where {name} is NaN, it counts as {value!r}." for name, value in self.stand_ins(identifiers).items()
        ]
        return lines
