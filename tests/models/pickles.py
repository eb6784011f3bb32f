"""Models of each kind. Version 0.1.0 wrote `released.pickle` by running this file."""

import math
import pickle
from pathlib import Path

import numpy as np
import pandas as pd

import asyncgp as gp
from asyncgp.sklearn import SymbolicClassifier, SymbolicRegressor

X = pd.DataFrame({"a": 1.0 + np.arange(40) % 7, "b": 2.0 + np.arange(40) % 5})
Y = X.a / X.b
TABLE = X.assign(town=["Ayr", "Oban"] * 20, day=pd.date_range("2020", periods=40))
PATH = Path(__file__).with_name("released.pickle")

if __name__ == "__main__":
    budget = {"max_time": None, "max_matings": 1500, "max_size": 9, "random_state": 0}
    y = Y + (TABLE.town == "Oban") + np.arange(40)
    models = {
        "regressor": SymbolicRegressor(**budget).fit(X, Y),
        "classifier": SymbolicClassifier(**budget).fit(X, np.digitize(Y, [0.7, 1.3])),
        "model": gp.fit_table(TABLE.assign(y=y), "y", stop=gp.Stop(matings=5000), seed=0).model,
        "formula": gp.Formula.parse("hypot(a, b)", ["a", "b"], [gp.Primitive(math.hypot, arity=2)]),
    }
    held = {name: (each, each.predict(TABLE if name == "model" else X).tolist()) for name, each in models.items()}
    PATH.write_bytes(pickle.dumps(held, 4))
