"""The building blocks of programs."""

import inspect
from collections.abc import Callable, Hashable, Sequence
from typing import Any, ForwardRef

from asyncgp._jit._annotations import signature_of
from asyncgp._support._callables import check_callable, is_async, name_for, required_parameters
from asyncgp._support._checks import check_whole
from asyncgp.trees.variation._grammar import MAX_ARITY

UNSTATED: Any = inspect.Parameter.empty


class Function:
    """One of your own Python functions, as a node of a program. A bare function is taken as `Function(it)`.

    name: how it prints; by default its own.
    takes: its arguments' types, or just their number. By default they are read from its signature.
    returns: its result's type; by default its annotation. Types matter only if the `Programs` has `returns`.
    lazy: it gets each argument as a function of nothing, to call if and when it wants the value.
    action: it gets the program's context, such as a simulator, before its other arguments.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        name: str | None = None,
        takes: Sequence[Hashable] | int | None = None,
        returns: Hashable = UNSTATED,
        lazy: bool = False,
        action: bool = False,
    ) -> None:
        self.function, self.name, self.lazy, self.action = function, name_for(function, name), lazy, action
        if is_async(function):
            raise TypeError(f"a program cannot await, so {self.name} must be a plain function; the loss may be async")
        hints = _annotations(function)
        if takes is None:
            if (parameters := required_parameters(function)) is None:
                raise TypeError(f"{self.name} does not say how many arguments it takes, so give takes=")
            if action and not parameters:
                raise TypeError(f"the action {self.name} must take the context as its first argument")
            # A lazy function's annotations describe callables, not the values that they give.
            takes = [UNSTATED if lazy else hints.get(each.name, UNSTATED) for each in parameters[action:]]
        count = len(takes) if isinstance(takes, list | tuple) else takes
        check_whole(f"the number of {self.name}'s arguments", count, 0, MAX_ARITY)
        self.takes = tuple(takes) if isinstance(takes, Sequence) else (UNSTATED,) * takes
        check_callable(self.name, function, *["context"] * action, *"abcdefgh"[: len(self.takes)])
        self.returns = hints.get("return", UNSTATED) if returns is UNSTATED else returns
        arguments = ["context"] * action + ["lambda: {}" if lazy else "{}"] * len(self.takes)
        self._template = f"SELF({', '.join(arguments)})"
        self._control: str | None = None  # "test" or "sequence", for the nodes whose meaning is known

    @classmethod
    def conditional(
        cls, test: Callable[[Any], Any] | None = None, *, name: str | None = None, returns: Hashable = UNSTATED
    ) -> "Function":
        """Runs only one of two branches.

        Without `test` it is `if_then_else(condition, yes, no)`, and the condition's type is `bool`.
        With it, it is `name(yes, no)`, and asks `test(context)`.
        """
        if test is None:
            made = cls(_inline, name=name or "if_then_else", takes=(bool, returns, returns), returns=returns, lazy=True)
            made._template = "({1} if {0} else {2})"
        else:
            made = cls(test, name=name or f"if_{name_for(test, None)}", takes=0, lazy=True, action=True)
            made._template, made.takes, made.returns = "({} if SELF(context) else {})", (returns, returns), returns
            made._control = "test"
        return made

    @classmethod
    def sequence(cls, steps: int = 2, *, name: str | None = None, returns: Hashable = UNSTATED) -> "Function":
        """Runs its arguments in order, and gives the last one's value."""
        check_whole("steps", steps, 2, MAX_ARITY)
        made = cls(_inline, name=name or f"do{steps}", takes=(returns,) * steps, returns=returns)
        made._template, made._control = f"({'{}, ' * steps})[-1]", "sequence"
        return made

    def __repr__(self) -> str:
        return f"<Function {self.name} of {len(self.takes)}>"


def _inline(*_: Any) -> Any:
    """Stands for a function whose template is all that there is to it."""


def _annotations(function: Callable[..., Any]) -> dict[str, Any]:
    if function is _inline or not inspect.isroutine(function):
        return {}
    try:
        return inspect.get_annotations(function, eval_str=True)
    except Exception:  # one is named only under TYPE_CHECKING, say; its type can still be given by hand
        signature = signature_of(function)
        hints = {name: each.annotation for name, each in signature.parameters.items()}
        hints["return"] = signature.return_annotation
        return {name: hint for name, hint in hints.items() if not isinstance(hint, str | ForwardRef)}
