import numpy as np
import pandas as pd
import pytest

import asyncgp as gp

X, Y = np.ones((3, 2)), np.ones(3)


def run(**options):
    return gp.run(gp.Regression(X, Y, primitives=["add"], max_size=5), **options)


CASES = {
    "column 'x1' is nan in row 1": lambda: gp.Regression([[1, 2], [3, np.nan]], [1, 2]),
    "column 'v' is inf in row 0": lambda: gp.Regression(pd.DataFrame({"v": [np.inf]}), [1]),
    "column 'x0' is nan in row 2": lambda: gp.Regression(np.ma.array([1, 2, 3], mask=[0, 0, 1]), Y),
    "column 'n' is nan in row 1": lambda: gp.Regression(pd.DataFrame({"n": pd.array([1, None], "Int64")}), [1, 2]),
    "y is -inf in row 2": lambda: gp.Regression(X, [1, 2, -np.inf]),
    "X has 3 row.* y has 2": lambda: gp.Regression(X, [1, 2]),
    "at least one row.*0, 2": lambda: gp.Regression(np.ones((0, 2)), []),
    "one column.*3, 0": lambda: gp.Regression(np.ones((3, 0)), Y),
    "rows by columns": lambda: gp.Regression(np.ones((3, 2, 2)), Y),
    "y must hold one number for each row": lambda: gp.Regression(X, X),
    "column 'town' must hold only real numbers": lambda: gp.Regression(pd.DataFrame({"town": ["Ayr"]}), [1]),
    "real numbers.*complex": lambda: gp.Regression(X * 1j, Y),
    "'a' is used 2 times": lambda: gp.Regression(X, Y, variables=["a", "a"]),
    "each of X's 2 column": lambda: gp.Regression(X, Y, variables=["a"]),
    "either as y": lambda: gp.Regression(X),
    "unknown primitive 'mull' .did you mean 'mul'": lambda: gp.Regression(X, Y, primitives=["mull"]),
    "at least one primitive": lambda: gp.Regression(X, Y, primitives=[]),
    "list of names": lambda: gp.Regression(X, Y, primitives="add"),
    "unknown loss 'mse'": lambda: gp.Regression(X, Y, loss="mse"),
    "max_size must be at least 1, not 0": lambda: gp.Regression(X, Y, max_size=0),
    "max_size must be at most 4,096, not 5000": lambda: gp.Regression(X, Y, max_size=5000),
    "highest constant must be at least 2": lambda: gp.Regression(X, Y, constants=(2, 1)),
    "unknown operator 'swap'": lambda: gp.Breeding(operators={"swap": 1}),
    "rate above 0": lambda: gp.Breeding(operators={"point": 0}),
    "capacity must be at least 2, not 1": lambda: gp.SteadyState(capacity=1),
    "capacity must be a whole number, not 2.5": lambda: gp.Generational(capacity=2.5),
    "actors must be at least 1, not 0": lambda: gp.SteadyState(actors=0),
    "unknown replacement 'best'": lambda: gp.SteadyState(replacement="best"),
    "elitism must be less than the capacity of 10": lambda: gp.Generational(capacity=10, elitism=10),
    "scheme must be a SteadyState": lambda: gp.VirtualRamping(gp.VirtualRamping()),
    "at least one of seconds": gp.Stop,
    "seconds must be at least 0, not -1": lambda: gp.Stop(seconds=-1),
    "seconds must be finite, not nan": lambda: gp.Stop(seconds=np.nan),
    "rounds must be at least 1, not 0": lambda: gp.Stop(rounds=0),
    "threads must be at least 1, not 0": lambda: run(threads=0),
    "seed must be at least 0, not -1": lambda: run(seed=-1),
    "sweet=True .* classic=True": lambda: gp.run(gp.Regression(X, Y), gp.SteadyState(sweet=True)),
    "stop must be a Stop.*not 5": lambda: run(stop=5),
    "uses mul, but the primitives are add": lambda: run(initial=["x0*x1"]),
    "7 nodes, but max_size is 5": lambda: run(initial=["x0 + x0 + x0 + x0"]),
}


@pytest.mark.parametrize("message", CASES)
def test_the_error_names_the_value_and_the_rule_before_anything_is_prepared(message, monkeypatch):
    monkeypatch.setattr(gp.Regression, "_kind", lambda _: pytest.fail("the run was prepared"))
    with pytest.raises((ValueError, TypeError), match=message):
        CASES[message]()
