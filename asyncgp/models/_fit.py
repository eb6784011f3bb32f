import functools
from typing import Any, NamedTuple

import attrs
import pandas as pd

from asyncgp._jit._compile import Array
from asyncgp._support._html import element
from asyncgp.engine._results import Result
from asyncgp.models._holdout import FEWEST_ROWS
from asyncgp.models._judges import Judge, NumberJudge, Scores
from asyncgp.models._model import Model, typeset
from asyncgp.models._showing import (
    figure,
    front_in_html,
    scores_in_html,
)
from asyncgp.models.uncertainty._assessment import CONSTANTS_COLUMNS, Assessment, ChiSquared
from asyncgp.problems.regression.additive._building import AdditiveFormula
from asyncgp.problems.regression.classes._classifier import Classifier, Predictor
from asyncgp.problems.regression.evidence._noise import Noise
from asyncgp.problems.regression.evidence._weighing import Rival
from asyncgp.trees.formulas._formula import Formula

_RUN_FIGURES = ("seed", "rounds", "matings", "nodes_evaluated", "seconds")


class Outlier(NamedTuple):
    """A row that is too far from the formula to be noise."""

    row: int  # among those that were used
    position: int  # in the user's table
    place: str  # such as "line 7"


@attrs.frozen(eq=False, repr=False, slots=False)
class Fit:
    """A model with the evidence for it.

    model: its constants are fitted to all rows.
    result: the run's own, from the rows that the search saw.
    notes: what was used and what was not, in sentences.
    """

    model: Model
    result: Result
    notes: list[str]
    loss_name: str
    _judge: Judge
    _held_out: Array
    _unseen: dict[int, Array]  # by size: the predictions for the held-out rows, from before the refit
    _assessment: Assessment | None  # for a target of numbers
    _outliers: list[Outlier]
    _caution: str = ""  # on what the held-out rows can show
    _is_tested: bool = False  # whether they are a test table's, to which nothing was fitted

    @property
    def best(self) -> Predictor:
        return self.model.best

    @property
    def constants(self) -> pd.DataFrame:
        """Each fitted constant, by its name in `named_formula`, with its standard error and its 95% interval.

        One that differs by group has a row for each, after a row with no `group`, which has its typical value.
        A table of effects has one name in the formula, and a row here for each label, such as `c2[town=Ayr]`.
        With `units`, a last column has each one's `unit`, and an exact number that carries one has a row too.
        """
        return self._assessment.constants.copy() if self._assessment else pd.DataFrame(columns=CONSTANTS_COLUMNS)

    @property
    def named_formula(self) -> Formula | None:
        """`best`, with the variables c1, c2 and so on in place of its fitted constants."""
        return self._assessment.named_formula if self._assessment else None

    @property
    def rivals(self) -> tuple[Rival, ...]:
        """Formulas that the data cannot tell from the best, likeliest first. The rest of the weight is the best's."""
        return self._assessment.rivals if self._assessment else ()

    @property
    def measure_next(self) -> dict[str, Any] | None:
        """The inputs, within their ranges, at which the best and its rivals part most. None if it has no rivals."""
        return self._assessment.measure_next if self._assessment else None

    @property
    def noise(self) -> Noise | None:
        """As found, or as a loss assumes. Its outliers are positions in the table, from 0; `notes` has their lines."""
        positions = tuple(each.position for each in self._outliers)
        return attrs.evolve(self._assessment.noise, outliers=positions) if self._assessment else None

    @property
    def chi_squared(self) -> ChiSquared | None:
        """With `sigma`: its `value`, `degrees_of_freedom` and `p_value`. Outliers do not count."""
        return self._assessment.chi_squared if self._assessment else None

    @property
    def _was_searched(self) -> bool:
        """False for a form with no unknown functions."""
        return self.result.nodes_evaluated > 0

    @property
    def _fitted_rows(self) -> int:
        return len(self._held_out) - self._is_tested * int(self._held_out.sum())

    @functools.cached_property
    def _on_left_out(self) -> Scores:
        predictions = self._assessment.left_out if self._assessment and not self._unseen else None
        if predictions is None:
            return {}
        return self._judge.scores(predictions, self._judge.weights > 0)

    @functools.cached_property
    def _on_all_rows(self) -> Scores:
        rows = ~self._held_out if self._is_tested else slice(None)
        return self._judge.scores(self._judge.predictions(self.best, self._judge.X[rows]), rows)

    @functools.cached_property
    def _on_held_out(self) -> dict[int, Scores]:
        return {size: self._judge.scores(values, self._held_out) for size, values in self._unseen.items()}

    @functools.cached_property
    def _of_rival(self) -> Scores:
        predictions = self._judge.rival_predictions(self._held_out) if self._unseen else None
        return {} if predictions is None else self._judge.scores(predictions, self._held_out)

    @property
    def scores(self) -> dict[str, float | None]:
        """Such as `r2`, `holdout_r2` and `linear_holdout_r2`. The last two are None if no rows were held out.

        A small table then has `leave_one_out_r2` and `leave_one_out_rmse`.
        """
        groups = {"": self._on_all_rows, "holdout_": self._on_held_out.get(self.best.size, {})}
        groups |= {"linear_holdout_": self._of_rival} if self._judge.rival else {}
        groups |= {"leave_one_out_": self._on_left_out} if self._on_left_out else {}
        return {prefix + name: own.get(name) for prefix, own in groups.items() for name in self._judge.headings}

    @property
    def verdict(self) -> str:
        """Whether the formula earns its place, in a sentence or two."""
        caution = f" {self._caution}" if self._caution and not self._is_tested else ""
        if self._on_left_out:
            chosen = " The form was chosen on all rows, so new rows may do worse."
            return (
                "No rows were held out. With each row left out of the fit in turn, the RMS error is "
                f"{figure(self._on_left_out['rmse'])}.{chosen * self._was_searched}{caution}"
            )
        if not self._unseen:
            few = f" That takes {FEWEST_ROWS} rows, or --holdout." if len(self._held_out) < FEWEST_ROWS else ""
            return f"No rows were held out, so nothing shows how it does on new ones.{few}"
        is_proportional = (
            self.noise and self.noise.kind == "proportional" and not isinstance(self.best, AdditiveFormula)
        )
        if is_proportional and isinstance(self._judge, NumberJudge):
            # Otherwise the few largest targets would decide.
            in_proportion = attrs.evolve(self, judge=self._judge.in_proportion())
            own, rival = in_proportion._on_held_out[self.best.size]["r2"], in_proportion._of_rival["r2"]
            measure = f"With each error measured against its value, R^2 is {figure(own)} against {figure(rival)}."
            return f"{in_proportion._verdict_on_held_out()} {measure}{caution}"
        return self._verdict_on_held_out() + caution

    def _verdict_on_held_out(self) -> str:
        main, rival = self._judge.main, self._judge.rival
        own = self._on_held_out[self.best.size]
        overfits = self._judge.shortfall(own) > 2 * self._judge.shortfall(self._on_all_rows) + 0.05
        warning = " It does much worse there than on all rows, so try a smaller formula." if overfits else ""
        if not rival:
            return f"{own[main]:.0%} of its predictions for the held-out rows are inside their bounds.{warning}"
        if not any(self._judge.beats_a_constant(each, self._held_out) for each in (own, self._of_rival)):
            return f"On the held-out rows, neither it nor a {rival} beats a constant. Do not rely on it."
        missed, missed_by_rival = (self._judge.shortfall(each) for each in (own, self._of_rival))
        if not self._judge.beats_a_constant(own, self._held_out):
            return f"On the held-out rows it does worse than a {rival}, and no better than a constant."
        # Less than this is rounding, or one lucky row.
        margin = 0.05 * max(missed, missed_by_rival) + (1e-12 if main == "r2" else 1.0 / self._held_out.sum())
        if abs(missed - missed_by_rival) <= margin:
            return f"On the held-out rows it does about as well as a {rival}.{warning}"
        outcome = "beats" if missed < missed_by_rival else "does worse than"
        return f"On the held-out rows it {outcome} a {rival}.{warning}"

    def summary(self) -> dict[str, Any]:
        """What `asyncgp fit --json` prints."""
        main = self._judge.main

        def describe(each: Predictor) -> dict[str, Any]:
            by_class = {"formulas": list(map(str, each.formulas))} if isinstance(each, Classifier) else {}
            return {"formula": str(each), **by_class, "size": each.size, "loss": each.loss}

        return {
            "target": self.model.target,
            **({"classes": list(self.model.classes)} if self.model.classes else {}),
            **describe(self.best),
            "loss_name": self.loss_name,
            **dict.fromkeys(("r2", "holdout_r2")),
            **self.scores,
            **self._uncertainty(),
            "rows": self._fitted_rows,
            "holdout_rows": int(self._held_out.sum()),
            "features": list(self.best.variables),
            "front": [
                describe(each) | {f"holdout_{main}": self._on_held_out.get(each.size, {}).get(main)}
                for each in self.model.front
            ],
            "notes": self.notes,
            **{name: getattr(self.result, name) for name in _RUN_FIGURES},
        }

    def _uncertainty(self) -> dict[str, Any]:
        if self.noise is None:
            return {}
        return {
            "named_formula": str(self.named_formula),
            "constants": self.constants.to_dict("records"),
            "noise": self.noise.to_dict(),
            "outliers": [each.place for each in self._outliers],
            "chi_squared": self.chi_squared._asdict() if self.chi_squared else None,
            "rivals": [
                {"formula": str(formula), "size": formula.size, "loss": formula.loss, "weight": weight}
                for formula, weight in self.rivals
            ],
            "measure_next": self.measure_next,
        }

    @property
    def _group_column(self) -> str:
        """Empty without `groups`."""
        return getattr(self.model._preparation.grouping, "column", "")

    @property
    def _shown(self) -> Predictor:
        """`best`, or with `groups` its form."""
        return (self._group_column and self.named_formula) or self.best

    def __repr__(self) -> str:
        scores = ", ".join(f"{name} {figure(value)}" for name, value in self.scores.items() if value is not None)
        return f"<Fit of {self.model.target!r}: {self._shown} ({scores})>"

    def _repr_html_(self) -> str:
        front = element("details", element("summary", "The best formula at each size"), front_in_html(self))
        return f"{typeset(self._shown, self.model.target)}{scores_in_html(self)}{element('p', self.verdict)}{front}"
