import keyword
import re
import unicodedata
from collections.abc import Collection, Mapping

import attrs

from asyncgp.problems.regression._classifier import Classifier, Predictor, equations_of
from asyncgp.trees.formulas._formula import Formula


@attrs.frozen
class Subject:
    """What is exported, with what the table that it came from adds."""

    predictor: Predictor
    target: str
    meanings: Mapping[str, str]  # of the variables that need explaining
    cells: Mapping[str, str]  # how a spreadsheet gets each variable

    @property
    def equations(self) -> dict[str, Formula]:
        return equations_of(self.predictor, self.target)

    @property
    def classes(self) -> tuple[object, ...]:
        return self.predictor.classes if isinstance(self.predictor, Classifier) else ()

    def log_odds(self, expressions: list[str]) -> list[str]:
        """An expression for each class, from one for each formula."""
        return [f"-({expressions[0]})", *expressions] if len(self.classes) == 2 else expressions

    def identifiers(self, reserved: Collection[str]) -> dict[str, str]:
        """A distinct ASCII name for each variable that is used."""
        names: dict[str, str] = {}
        for variable in self.predictor.used_variables:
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
        for variable, name in identifiers.items():
            if (meaning := self.meanings.get(variable)) or name != variable:
                lines.append(f"{name}: {variable!r}" + (f", {meaning}" if meaning else ""))
        return lines
