"""Garbles what users write, and what a model saves. Each must be taken, or refused with a ValueError or a TypeError.

python -m tests.fuzzing.fuzzer FOLDER TRIALS
"""

import copy
import functools
import json
import random
import re
import sys
import time
import traceback
import warnings
from pathlib import Path

import numpy as np

import asyncgp as gp
from asyncgp.problems.regression.constraints._reading import read_constraints

X = np.random.default_rng(0).uniform(1, 3, (24, 2))
Y = X[:, 0] * np.tile([2.0, 3, 5], 8) / (1 + X[:, 1]) + np.random.default_rng(1).normal(0, 0.02, 24)
TABLE = {"x": X[:, 0], "t": X[:, 1], "site": ["a", "b", "c d"] * 8, "y": Y}
INDICATORS = ["x", "site=a", "site=b", "site=c d"]

_ODDITIES = [
    *"()[]{}`'\",:=*/^-+. \n\0\\²µé٣",
    "**",
    "0",
    "1e999",
    "1e-320",
    "9" * 400,
    "9**9**9",
    "None",
    "nan",
    "\ud800",
]
_VALUES = [None, True, -1, 0, 2, 10**30, 1e308, -1e308, 0.5, "", "x", "1/0", [], [[]], [0, 0], [[1e308]], {}, {"a": 1}]
_FORMS = [
    "Vm*x**n/(K + x**n) - c",
    "x*f(t) + c*exp(-k*t)",
    "f(x - v*t, t)*g_1(`x`)/(1 + f(x - v*t, t))",
    "-a*sin(pi*x^2)/log(t + b) + max(x, t0)",
]
_UNITS = ["kg*m/s^2", "kg m s-2", "m/s²", "miles per hour", "J/kg K", "L/100 km", "k$", "°C", "{visits}/day", "m^(1/3)"]
_CONSTRAINTS = [
    "Increasing(x, over=(0, 50)), Concave('t'), Through({x: 0}, 0)",
    "Within(0, None, over={x: (0, 5), t: [1, 2]}), MaxInputs(2)",
    "[NotInside([sin, cos], exp), MaxConstants(4), Convex(x), Through({x: 1.5, t: -2}, 1e3)]",
]
_EFFECTS = ["site{a: 1.5, b: -2e3, `c d`: 0, else: 1}*x", "x**site{b: 2, else: .5} - `site`{else: 3}/`site=a`"]


def garbled(texts, chance):
    words = [re.findall(r"\w+|.", each) for each in texts]
    pieces = list(chance.choice(words))
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(pieces) + 1)
        new = chance.choice(
            [[], [chance.choice(_ODDITIES)], [chance.choice(chance.choice(words))], pieces[at : at + 4]]
        )
        pieces[at : at + chance.randint(0, 2)] = new * chance.choice([1] * 20 + [2, 3, 3000])
    return "".join(pieces)


def _places(content):
    for key in content if isinstance(content, dict) else range(len(content)):
        yield content, key
        if isinstance(content[key], dict | list):
            yield from _places(content[key])


@functools.cache
def _saved_model(folder):
    units = {"x": "m", "t": "s", "y": "kg"}
    gp.fit_table(TABLE, "y", form="a*x/(b + t)", groups="site", units=units).model.save(folder / "whole.json")
    return json.loads((folder / "whole.json").read_text())


def _tampered(folder, chance):
    content = copy.deepcopy(_saved_model(folder))
    holder, key = chance.choice(list(_places(content)))
    if chance.random() < 0.15:
        del holder[key]
    else:
        is_text = isinstance(holder[key], str) and holder[key] and chance.random() < 0.5
        holder[key] = garbled([holder[key]], chance) if is_text else chance.choice(_VALUES)
    return json.dumps(content)


def _use_model(folder, text):
    (path := folder / "model.json").write_text(text)
    model = gp.Model.load(path)
    rows = TABLE | {"site": ["a", "new", None] * 8}
    assert len(model.predict(rows)) == len(model.predict_interval(rows)[0]) == len(Y)
    model.save(path)


def _use_form(text):
    problem = gp.Regression(X, Y, variables=["x", "t"], form=text)
    if not problem._needs_search and len(text) % 8 == 0:  # a fit takes a hundred times as long
        best = gp.run(problem).best
        assert gp.Formula.parse(str(best), ["x", "t"]) == best


def _use_table(text):
    formula = gp.Formula.parse(text, INDICATORS)
    again = gp.Formula.parse(str(formula), INDICATORS)
    np.testing.assert_array_equal(again.predict(np.eye(4)), formula.predict(np.eye(4)))


def subjects(folder):
    """For each, how to make an input and how to use it."""
    pose = functools.partial(gp.Regression, X, Y, variables=["x", "t"])
    return {
        "forms": (functools.partial(garbled, _FORMS), _use_form),
        "units": (functools.partial(garbled, _UNITS), lambda text: pose(units={"x": text, "t": "s", "y": "N"})),
        "constraints": (
            functools.partial(garbled, _CONSTRAINTS),
            lambda text: pose(constraints=read_constraints(text)),
        ),
        "effects": (functools.partial(garbled, _EFFECTS), _use_table),
        "models": (functools.partial(_tampered, folder), functools.partial(_use_model, folder)),
    }


def outcome(use, text):
    """A refusal must be one of ours, and short enough to read. Anything else is raised."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # of unseen labels
            use(text)
    except (ValueError, TypeError) as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        is_ours = last.filename.startswith(str(Path(gp.__file__).parent)) and "raise" in last.line
        if not (is_ours and 10 < len(str(error)) < 1000):
            raise
        return "refused"
    return "taken"


def main(folder, trials):
    for name, (make, use) in subjects(folder).items():
        counts, slowest, failures = {"taken": 0, "refused": 0, "failed": 0}, (0.0, ""), {}
        for seed in range(trials):
            text, started = make(random.Random(seed)), time.process_time()
            try:
                counts[outcome(use, text)] += 1
            except Exception as error:
                counts["failed"] += 1
                place = traceback.extract_tb((error.__context__ or error).__traceback__)[-1]
                failures.setdefault((place.name, place.lineno), f"seed {seed}, {text[:60]!a}: {error!a:.200}")
            slowest = max(slowest, (time.process_time() - started, text[:60]))
        print(name, counts, f"slowest {slowest[0]:.2f} s, {slowest[1]!a}", *failures.items(), sep="\n  ", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
