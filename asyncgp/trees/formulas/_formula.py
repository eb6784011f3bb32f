import functools
import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._checks import check_whole, unknown
from asyncgp.trees._codegen import write_function
from asyncgp.trees._custom import Primitive
from asyncgp.trees._inputs import as_columns, as_numbers, as_rows, checked_names, default_names, named_columns
from asyncgp.trees._lookups import collapsed
from asyncgp.trees._nodes import CONSTANT, VARIABLE, Node, tree_depth, with_used_columns
from asyncgp.trees._scalars import NAMES
from asyncgp.trees._tree import Tree
from asyncgp.trees._vocabulary import BUILT_IN, Vocabulary
from asyncgp.trees._walking import Subtree, as_subtree
from asyncgp.trees.evaluation._evaluate import evaluate, evaluate_columns
from asyncgp.trees.formulas._parsing import parse
from asyncgp.trees.formulas._printing import to_latex, to_sympy, to_text
from asyncgp.trees.formulas._rounding import all_significant

# Python's own arithmetic differs from `predict` on all but floats: on whole numbers, lists and float32, say.
_TO_FLOAT = dict.fromkeys({int, bool, *(np.dtype(code).type for code in "?efd" + np.typecodes["AllInteger"])}, float)


@functools.lru_cache(maxsize=16)
def _scalar_code(vocabulary: Vocabulary, variables: int) -> tuple[list[str], dict[str, Any], str]:
    """A template for each opcode, the names that they use, and the body around the whole expression."""
    templates = []
    namespace: dict[str, Any] = {"to_float": _TO_FLOAT, "float": float, "type": type, **NAMES}
    for opcode, each in enumerate(vocabulary.operators):
        namespace[f"f{opcode}"] = each.scalar
        call = each.scalar if isinstance(each.scalar, str) else f"f{opcode}({'{}, ' * each.arity})"
        templates.append(call if each.compute else f"float({call})")
    names = [f"v{column}" for column in range(variables)]
    conversions = "".join(
        f"\n  if type({name}) is not float: {name} = to_float[type({name})]({name})" for name in names
    )
    # Whatever Python refuses, arrays included, goes to the evaluator.
    body = f"\n try:{conversions}\n  return {{}}\n except Exception: pass\n return in_ieee({', '.join(names)})"
    return templates, namespace, body


def _broadcast(tree: Array, vocabulary: Vocabulary, *values: Any) -> Any:
    columns = np.broadcast_arrays(*(as_numbers("a formula's argument", value) for value in values))
    rows = np.stack(columns, axis=-1).reshape(-1, len(values)) if values else np.zeros((1, 0))
    result = evaluate(tree, rows, vocabulary=vocabulary)
    return result.reshape(columns[0].shape) if values and columns[0].ndim else float(result[0])


@attrs.frozen(eq=False, repr=False, slots=False)
class Formula(Tree):
    """An expression in named variables. What `str` prints is exactly what `predict` computes.

    Call it with a number or an array for each variable, in order or by name.
    `loss` is the problem's own loss, or None for a formula that no run has scored.
    """

    variables: tuple[str, ...]
    loss: float | None = None
    _vocabulary: Vocabulary = BUILT_IN

    @classmethod
    def parse(
        cls, text: str, variables: Iterable[str] | None = None, primitives: Iterable[Primitive] = ()
    ) -> "Formula":
        """Reads what `str` prints. `variables` gives their order; `primitives` are any of your own that it uses."""
        vocabulary = Vocabulary.of(primitives)
        return cls(*parse(text, None if variables is None else checked_names(variables), vocabulary), None, vocabulary)

    @property
    def size(self) -> int:
        """Its variables, constants and operators. `**2` counts as one, and a table as its distinct values."""
        tree, tables = collapsed(self._tree, self.variables)
        return len(tree) + sum(table.size - 1 for table in tables)

    @property
    def depth(self) -> int:
        """The most operators between the root and a leaf or a table."""
        return tree_depth(collapsed(self._tree, self.variables)[0])

    @property
    def root(self) -> Subtree:
        """Its top node, from which the tree can be walked."""
        operators = self._vocabulary.operators

        def describe(node: Node) -> tuple[str, Any]:
            if node.op == CONSTANT:
                return "constant", node.value
            return (
                ("variable", self.variables[node.column])
                if node.op == VARIABLE
                else ("function", operators[node.op].name)
            )

        return as_subtree(self._tree, describe)

    @property
    def used_variables(self) -> tuple[str, ...]:
        """Those of `variables` that appear in it."""
        return self._on_used_variables[1]

    @functools.cached_property
    def _on_used_variables(self) -> tuple[Array, tuple[str, ...]]:
        """Its tree with only those variables numbered, and their names."""
        tree, used = with_used_columns(self._tree)
        return tree, tuple(self.variables[column] for column in used)

    def rounded(self, digits: int) -> "Formula":
        """With its constants cut to so many significant digits, for reading. That is another model, with no `loss`."""
        check_whole("digits", digits, 1, 17)
        tree = self._tree.copy()
        shorter = all_significant(tree["value"], digits)
        tree["value"] = np.where(np.isfinite(shorter), shorter, tree["value"])
        return Formula(tree, self.variables, None, self._vocabulary)

    @functools.cached_property
    def function(self) -> Callable[..., Any]:
        """The formula as a plain Python function. Like `predict`, it gives NaN or infinity where Python would raise."""
        templates, namespace, body = _scalar_code(self._vocabulary, len(self.variables))
        namespace = {**namespace, "in_ieee": functools.partial(_broadcast, self._tree, self._vocabulary)}
        parameters = {f"v{column}": name for column, name in enumerate(self.variables)}
        function = write_function(self._tree, parameters, templates, namespace, lambda node: repr(node.value), body)
        function.__qualname__ = "formula"
        return function

    # A method would put a second Python call around each one.
    __call__: ClassVar[Any] = property(operator.attrgetter("function"))

    def __reduce__(self) -> tuple[Any, ...]:
        return Formula, (self._tree, self.variables, self.loss, self._vocabulary), self._assessment

    def predict(self, X: Any) -> Array:
        """The value on each row, in float64. A data frame's columns are matched by name."""
        columns = named_columns(X)
        if columns is None or self._goes_by_position(columns):
            rows = as_rows(X)
            if rows.shape[1] != len(self.variables) and self.variables:
                raise ValueError(
                    f"X must have {len(self.variables)} column(s), one for each variable, not {rows.shape[1]}"
                )
            return evaluate(self._tree, rows, vocabulary=self._vocabulary)

        tree, names = self._on_used_variables
        for name in names:
            if name not in columns:
                raise ValueError(f"the formula needs a column that X lacks: {unknown('column', name, columns)}")
        arrays = as_columns({name: columns[name] for name in names})
        return evaluate_columns(tree, arrays, len(next(iter(arrays or columns.values()), ())), self._vocabulary)

    def _goes_by_position(self, columns: Mapping[str, Any]) -> bool:
        """A formula fitted to an array has no real names to match."""
        return not any(name in columns for name in self.variables) and self.variables == default_names(len(columns))

    def sympy(self) -> Any:
        """As a sympy expression, with a `Symbol` of each variable's exact name."""
        return to_sympy(self._tree, self.variables, self._vocabulary.operators)

    def latex(self) -> str:
        """As LaTeX, for use inside an equation."""
        return to_latex(self._tree, self.variables, self._vocabulary.operators)

    def __str__(self) -> str:
        return to_text(self._tree, self.variables, self._vocabulary.operators)

    def __repr__(self) -> str:
        loss = "" if self.loss is None else f", loss {self.loss:.6g}"
        return f"<Formula {self} (size {self.size}{loss})>"

    def _repr_latex_(self) -> str:
        latex = to_latex(self.rounded(6)._tree, self.variables, self._vocabulary.operators, any_script=True)
        return rf"$\displaystyle {latex}$"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formula) and (str(self), self.variables) == (str(other), other.variables)

    def __hash__(self) -> int:
        return hash((str(self), self.variables))
