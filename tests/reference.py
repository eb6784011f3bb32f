"""Formulas in plain numpy, sharing no code with the package."""

import numpy as np

FUNCTIONS = {
    "add": (2, np.add),
    "sub": (2, np.subtract),
    "mul": (2, np.multiply),
    "div": (2, np.divide),
    "neg": (1, np.negative),
    "square": (1, np.square),
    "pow": (2, lambda a, b: np.array([x**y for x, y in zip(*np.broadcast_arrays(np.atleast_1d(a), b), strict=True)])),
    "abs": (1, np.abs),
    "sqrt": (1, np.sqrt),
    "exp": (1, np.exp),
    "log": (1, np.log),
    "sin": (1, np.sin),
    "cos": (1, np.cos),
    "tanh": (1, np.tanh),
    "asin": (1, np.arcsin),
    "acos": (1, np.arccos),
    "atan": (1, np.arctan),
    "tan": (1, np.tan),
    "min": (2, np.minimum),
    "max": (2, np.maximum),
    "aq": (2, lambda a, b: a / np.sqrt(1 + b * b)),
    "ifgtz": (3, lambda c, a, b: np.where(c > 0, a, b)),
    "pdiv": (2, lambda a, b: np.where(b == 0, 1, np.divide(a, b))),
    "plog": (1, lambda a: np.where(a <= 0, 0, np.log(a))),
    "psqrt": (1, lambda a: np.where(a <= 0, 0, np.sqrt(a))),
}
# These round exactly, so any correct evaluator gives the same bits.
EXACT = ["add", "sub", "mul", "div", "neg", "square", "abs", "sqrt", "min", "max", "aq", "ifgtz", "pdiv", "psqrt"]
VARIABLES = ["a", "b", "c"]


def random_expression(random, names, depth):
    """A variable's name, a number, or a tuple of a function's name and its arguments."""
    if depth == 0 or random.random() < 0.15:
        return str(random.choice(VARIABLES)) if random.random() < 0.7 else float(random.integers(-24, 25) / 8)
    name = str(random.choice(names))
    return (name, *(random_expression(random, names, depth - 1) for _ in range(FUNCTIONS[name][0])))


def as_calls(expression):
    if isinstance(expression, tuple):
        return f"{expression[0]}({', '.join(map(as_calls, expression[1:]))})"
    return str(expression)


def value_of(expression, X):
    if isinstance(expression, tuple):
        with np.errstate(all="ignore"):
            return FUNCTIONS[expression[0]][1](*(value_of(each, X) for each in expression[1:]))
    return X[:, VARIABLES.index(expression)] if isinstance(expression, str) else np.full(len(X), expression, X.dtype)


def value_of_text(text, columns):
    """What Python itself makes of a printed formula."""
    columns = dict(columns)
    with np.errstate(all="ignore"):
        value = eval(text, {name: function for name, (_, function) in FUNCTIONS.items()}, columns)
    return np.broadcast_to(value, len(next(iter(columns.values()))))


def noisy_table(rows=40, seed=0):
    random = np.random.default_rng(seed)
    X = random.uniform(1, 5, (rows, 3))
    return X, X[:, 0] * X[:, 1] + np.sin(X[:, 2]) + random.normal(0, 0.3, rows)
