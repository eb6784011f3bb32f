import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from asyncgp._jit._compile import Array
from asyncgp._support._checks import check_choice
from asyncgp.fitting._form import Form, as_form
from asyncgp.fitting._form_notes import notes_on_bounds, notes_on_form
from asyncgp.fitting._template import Template
from asyncgp.population._archive import Archive
from asyncgp.population._plans import Scheme, VirtualRamping
from asyncgp.problems._identity import answers_of, described, public_settings
from asyncgp.problems._kind import Kind, SingleProblem
from asyncgp.problems.regression._losses import DISTANCES, LOGISTIC, LOSSES, Loss
from asyncgp.problems.regression._measuring import Meter, measure_tree
from asyncgp.problems.regression._own_loss import OwnLoss
from asyncgp.problems.regression._row_losses import ROW_LOSSES, row_loss
from asyncgp.problems.regression._spaces import space_to_search
from asyncgp.problems.regression._table_kind import Task
from asyncgp.problems.regression._table_problem import TableProblem
from asyncgp.problems.regression._targets import Targets, checked_inputs, checked_sigma, precisions
from asyncgp.problems.regression._tree_kind import TreeKind
from asyncgp.problems.regression._views import Views
from asyncgp.problems.regression.additive._kind import AdditiveKind
from asyncgp.problems.regression.additive._space import AnswerSpace
from asyncgp.problems.regression.constraints._declaring import Constraint
from asyncgp.problems.regression.constraints._guard import Guard
from asyncgp.problems.regression.constraints._rules import Rules
from asyncgp.problems.regression.evidence._noise import Noise
from asyncgp.problems.regression.evidence._weighing import Rival
from asyncgp.problems.regression.forms._kind import FormKind
from asyncgp.problems.regression.forms._space import FormSpace
from asyncgp.problems.regression.groups._labels import Groups
from asyncgp.problems.regression.groups._leeway import Leeway
from asyncgp.problems.regression.groups._weighing import Mixer
from asyncgp.problems.regression.terms._kind import TermKind
from asyncgp.problems.regression.terms._settings import SearchSettings
from asyncgp.problems.regression.terms._space import ModelSpace
from asyncgp.problems.regression.units._dimensions import Dimensions
from asyncgp.problems.regression.units._kind import UnitsKind
from asyncgp.trees._custom import Primitive
from asyncgp.trees.evaluation._evaluate import Workspace
from asyncgp.trees.formulas._formula import Formula
from asyncgp.trees.formulas._space import USUAL_CONSTANTS
from asyncgp.trees.variation._breeding import Breeding

if TYPE_CHECKING:
    from asyncgp.problems.regression._refitter import Refitter

_NAMED_LOSSES = {**LOSSES, LOGISTIC.name: LOGISTIC, "auto": LOSSES["squared"]}


class Regression(SingleProblem, TableProblem):
    """Find a formula in the columns of `X` that predicts `y`.

    X: rows by columns, as an array, a data frame or a dict of columns. It is copied.
    y: a target for each row. Or give `lower` and `upper`, either of which may be left out or be infinite.
    weights: how much each row counts in the mean. Rows that weigh nothing are left out.
    sigma: in place of weights, each target's known standard deviation, or one for all. A row weighs 1/sigma**2.
    relax: widens each target both ways by this share of the targets' range.
    distance: a prediction's error is 0 inside its interval, and otherwise is measured to the nearest "edge"
        or to the "midpoint".
    loss: "auto" finds out whether errors are even or grow with the value, and whether there are outliers, and
        chooses and fits `best` by that. Where no law is in sight, `best` may be a sum of hinges and tables of
        effects, with shrunk weights. The loss that it reports is the mean squared error.
        Or the mean of the "squared" or "absolute" error, or "exponential", the mean of 2**|error| - 1.
        "relative" squares the error over the target, "poisson" is the deviance of counts, and "robust" is Huber's.
        "logistic" is the log loss of a formula for the log-odds that y is 1 and not 0.
        Or the mean of your own function of (prediction, target), which numba must be able to compile.
    form: the formula as far as it is known, as text or a `Form`. With "Vm*x/(K + x)" the named constants are fitted,
        there is no search, and "auto" means "squared". With "x*f(y) + c" the unknown function is searched for.
    groups: a label for each row. One form is found for all, and those of its constants that need to differ by group.
        Formulas then have an indicator for each label after the columns of X, which `with_groups` adds to new rows.
    units: each column's unit, as in {"v": "km/h", "t": "s", "y": "m"}, with the target's under its own name, "y" or
        "target". A column that is left out is a pure number. Units guide the search, and every formula is sound.
    constant_units: whether a constant may stand for a quantity that is not in the table, such as g. If so, formulas
        that need none are still preferred.
    constraints: a list of what every formula must keep to: `Increasing`, `Decreasing`, `Convex`, `Concave`, `Within`,
        `Through`, `MaxInputs`, `MaxConstants` and `NotInside`.
    variables: names for the columns, if X has none or others are wanted.
    primitives, max_size, max_depth: limits on the whole printed formula. By default it may have 120 nodes, and 10 more
        for each variable after the third, up to 600.
    constants: where random constants come from: a pair (low, high), a `range`, a list of those, or None.
    breeding: how trees are created and varied.
    classic: plain Koza-style GP, on single trees, with no fitted constants and no other search aid.
    """

    _search = SearchSettings()
    form: Form | None = None

    def __init__(
        self,
        X: Any,
        y: Any = None,
        *,
        lower: Any = None,
        upper: Any = None,
        weights: Any = None,
        sigma: Any = None,
        relax: float = 0.0,
        distance: str = "edge",
        loss: str | Callable[[float, float], float] = "auto",
        form: Form | str | None = None,
        groups: Any = None,
        units: Mapping[str, Any] | None = None,
        constant_units: bool = True,
        constraints: Iterable[Constraint] | None = None,
        variables: Iterable[str] | None = None,
        primitives: Iterable[str | Primitive] | None = None,
        max_size: int | None = None,
        max_depth: int | None = None,
        constants: Any = USUAL_CONSTANTS,
        breeding: Breeding | None = None,
        classic: bool = False,
    ) -> None:
        if not callable(loss):
            check_choice("loss", loss, [*_NAMED_LOSSES, *ROW_LOSSES])
        check_choice("distance", distance, DISTANCES)
        self.loss, self.distance, self.classic = loss, distance, bool(classic)
        self.X, self.variables = checked_inputs(X, variables)
        self._targets = Targets.checked(len(self.X), y, lower, upper, relax)
        self._groups = None if groups is None else Groups.checked(groups, len(self.X))
        self._sigma = None if sigma is None else checked_sigma(sigma, len(self.X))
        self._prepare_rows(weights)

        self._units = Dimensions.checked(units, self.variables, getattr(y, "name", None), constant_units)
        settings = {"variables": self.variables, "constants": constants, "max_depth": max_depth, "breeding": breeding}
        self._space = space_to_search(primitives, max_size, self._units, self.classic, **settings)
        if form is not None:
            self.form = as_form(form)
            self._space = FormSpace.within(self._space, self.form, len(self.X))
        self._rules = Rules.of(constraints, self.X, self.variables, self._space.vocabulary, self._targets.aim)
        # An answer may be more than evolution breeds, unless the user has said what it must be like.
        self._answer_space = self._space
        is_restricted = any(each is not None for each in (primitives, max_depth, form))
        if self._fits_constants and not (is_restricted or self._units or self._rules or self._groups):
            self._answer_space = AnswerSpace.around(self._space, may_grow=max_size is None)
        self.primitives, self.max_size = self._space.primitives, int(self._answer_space.max_size)
        self.max_depth, self.constants, self.breeding, self.relax = max_depth, constants, self._space.breeding, relax

        self._settle_loss()
        if self._groups:
            self._groups.check_beside(self.variables, self.loss, self._targets, self._fits_constants)
            self._groups.check_form(self._template)

    def _prepare_rows(self, weights: Any) -> None:
        """Checks the targets against the loss, weighs the rows, and leaves out those that weigh nothing."""
        if self.distance == "midpoint":
            self._targets.check_midpoints()
        if self.loss == LOGISTIC.name:
            self._targets = self._targets.as_classes()
        if self._sigma is not None:
            if weights is not None or self.loss not in ("auto", "squared"):
                other = f"loss={self.loss!r}" if weights is None else "weights"
                raise ValueError(f"sigma weighs each squared error by 1/sigma**2, so it cannot go with {other}")
            weights = precisions(self._sigma)
        # Before any row is left out, so that an error names the right one.
        self._own_loss = row_loss(str(self.loss), self._targets) if self.loss in ROW_LOSSES else None
        if weights is not None:
            self._targets, kept = self._targets.weighted(weights)
            self.X, self._groups = self.X[kept], self._groups and self._groups.of_rows(kept)
            self.X.flags.writeable = False

    def _settle_loss(self) -> None:
        """Compiles a user's own. "auto" becomes "squared" where the search cannot weigh the noise."""
        loss, has_intervals = self.loss, self._targets.lower is not None
        if (callable(loss) or self._own_loss) and has_intervals:
            which = "a loss of your own" if callable(loss) else f"the {loss} loss"
            raise ValueError(f"{which} takes one target for each row, so it cannot go with intervals")
        if loss == "auto" and (has_intervals or not (self._needs_search and self._fits_constants)):
            self.loss = "squared"
        if callable(loss):
            self._own_loss = OwnLoss.of(loss)

    def with_groups(self, X: Any, groups: Any) -> Array:
        """New rows as this problem's formulas take them. A label that is unseen, or None, gets the shared constants."""
        if self._groups is None:
            raise ValueError("this problem was given no groups, so its formulas take X as it is")
        return self._groups.new_rows(X, groups, self.variables)

    @property
    def _task(self) -> Task:
        return Task(self.X, self._targets, self._loss, self.distance, self._space, rules=self._rules)

    @functools.cached_property
    def _mixer(self) -> Mixer:
        assert self._groups is not None
        guard = Guard(self._rules) if self._rules else None
        leeway = Leeway(self._space, self._template, self._units, guard, weighs_noise=self.loss == "auto")
        return Mixer(self._task, self._groups, leeway)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_mixer"}

    def _conclusion(self, kind: Kind, archive: Archive) -> dict[str, Any]:
        return self._mixer.conclude_search(kind, archive) if self._groups else {}

    def _late_conclusion(self, best: Formula, front: Sequence[Formula]) -> dict[str, Any]:
        return self._mixer.conclude_again(best, front) if self._groups else {}

    def _refit(self, solution: Any) -> Formula:
        if not isinstance(solution, Formula | str):
            raise TypeError(f"formula must be a Formula or its text, not {solution!r}")
        if self._groups:
            return self._within_constraints(self._mixer.refit(self._space.present(self._checked(solution))))
        from asyncgp.problems.regression._refitter import Refitter  # it loads scipy

        return self._within_constraints(Refitter(self).refit(solution))

    def _refitter_of_finds(self) -> "Mixer | Refitter":
        """For formulas that a search found, which are nearly at their optimum."""
        from asyncgp.problems.regression._refitter import FROM_A_SEARCH, Refitter  # it loads scipy

        return self._mixer if self._groups else Refitter(self, FROM_A_SEARCH)

    def _refit_front(self, front: Sequence[Formula], best: Formula, noise: Noise | None) -> dict[Formula, Formula]:
        return self._refitter_of_finds().refit_front(front, best, noise)

    def _rivals_of(self, best: Formula, candidates: Sequence[Formula]) -> list[Rival]:
        return self._refitter_of_finds().rivals_of(best, candidates)

    def _notes(self) -> list[str]:
        obstacle = self._units and self._units.obstacle
        return [f"Some constant must carry a unit: {obstacle}."] if obstacle else []

    def _notes_on(self, solution: Formula) -> list[str]:
        shared = self._mixer.shared(solution) if self._groups else solution
        notes = [Guard(self._rules).assurance(shared)] if self._rules else []
        if self._template:
            notes += (notes_on_bounds if self._groups else notes_on_form)(self._template, shared)
        return notes

    @property
    def _loss(self) -> Loss:
        return self._own_loss or _NAMED_LOSSES[str(self.loss)]

    @property
    def _fits_constants(self) -> bool:
        return isinstance(self._space, ModelSpace)

    @property
    def _template(self) -> Template | None:
        return self._space.template if isinstance(self._space, FormSpace) else None

    @property
    def _needs_search(self) -> bool:
        return self._template is None or bool(self._template.functions)

    def _solution(self) -> Formula:
        from asyncgp.problems.regression.forms._solving import solve  # it loads scipy

        return self._within_constraints(self._mixer.solve() if self._groups else solve(self))

    def _within_constraints(self, formula: Formula) -> Formula:
        """The same formula, or a ValueError."""
        if self._rules:
            Guard(self._rules).check(formula)
        return formula

    def _scored(self, formula: Formula | str) -> Formula:
        """The formula as it stands, with its loss on this problem."""
        tree, vocabulary = self._checked(formula), self._space.vocabulary
        views = Views(self.X, self._targets, self._loss, self.distance)
        cost = measure_tree(tree, views.exact, Workspace.for_trees(len(tree), vocabulary), Meter.of(views))
        vocabulary.raise_any_error()
        return self._space.present(tree, self._loss.from_cost(cost, views.error_unit))

    def _checked(self, solution: Any) -> Any:
        return self._answer_space.tree_of(self._mixer.shared(solution) if self._groups else solution)

    def _object_to_no_result(self) -> None:
        if self._rules:
            raise ValueError(
                f"no formula that was tried keeps {self._rules}; check that some formula can, and then allow more "
                "time, more primitives or a larger max_size"
            )

    def _usual_plan(self) -> VirtualRamping:
        return self._search.plan if self._fits_constants else super()._usual_plan()

    def _check_plan(self, scheme: Scheme) -> None:
        super()._check_plan(scheme)
        if getattr(scheme, "sweet", False) and self._fits_constants:
            raise ValueError(
                "sweet=True breeds from children that are being scored, but the default search for a table rewrites"
                " a child as it scores it; give the problem classic=True"
            )

    def _seconds_to_search(self, seconds: float) -> float:
        """Weighing the contenders takes a moment, and an additive formula or the groups' constants take longer."""
        to_conclude = 1.0 if self._groups else (0.2 + min(0.4, self.X.size / 100_000)) * (self.loss == "auto")
        return seconds - min(to_conclude, seconds / 2)

    def _kind(self) -> Kind:
        task = self._mixer.task_to_search() if self._groups else self._task
        if self.form is not None:
            return FormKind(task, self._search, weighs_noise=self.loss == "auto" and not self._groups)
        if not self._fits_constants:
            return TreeKind(task, self.classic)
        if self.loss == "auto" and isinstance(self._answer_space, AnswerSpace):
            return AdditiveKind(task, self._search, self._answer_space)
        return (UnitsKind if self._units else TermKind)(task, self._search, weighs_noise=self.loss == "auto")

    def _identity(self) -> dict[str, Any]:
        """Runs that hold the same costs, and draw the same primitives, can go on from each other."""
        loss = answers_of(self.loss, 2) if callable(self.loss) else self._loss.name
        drawn = [each for each in self.primitives if each not in getattr(self._space, "only_in_families", ())]
        settings = {**public_settings(self), "loss": loss, "primitives": drawn, "targets": self._targets}
        settings |= {"max_size": int(self._space.max_size)}
        settings |= {"units": self._units} if self._units else {}
        settings |= {"groups": self._groups} if self._groups else {}
        settings |= self._rules.identity() if self._rules else {}
        return described({"type": type(self).__name__, **settings})

    def __repr__(self) -> str:
        return f"<Regression on {len(self.X):,} rows of {', '.join(self.variables)}, {self.loss} loss>"
