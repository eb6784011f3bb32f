import functools
import operator
from collections.abc import Callable
from typing import Any, ClassVar

import attrs

from asyncgp.trees._tree import Tree
from asyncgp.trees._walking import Subtree, as_subtree
from asyncgp.trees.programs._language import Language


@attrs.frozen(eq=False, repr=False, slots=False)
class Program(Tree):
    """One tree of a `Programs`. Call it with the context, if any function is an action, and then the inputs."""

    _language: Language
    loss: float | None = None

    @property
    def root(self) -> Subtree:
        """Its top node, from which the tree can be walked."""
        return as_subtree(self._tree, self._language.describe)

    @functools.cached_property
    def function(self) -> Callable[..., Any]:
        """The program compiled to a plain Python function, which is the quickest for thousands of calls."""
        return self._language.compile(self._tree)

    @functools.cached_property
    def _runner(self) -> Callable[..., Any]:
        return self._language.runner(self._tree)

    __call__: ClassVar[Any] = property(operator.attrgetter("_runner"))

    def __reduce__(self) -> tuple[Any, ...]:
        return Program, (self._tree, self._language, self.loss), self._assessment

    def __str__(self) -> str:
        return self._language.text(self._tree)

    def __repr__(self) -> str:
        return f"<Program {self} (size {self.size})>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))
