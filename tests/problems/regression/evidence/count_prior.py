"""Counts how often real laws use each construct, and writes the default search's prior over forms.

python -m tests.problems.regression.evidence.count_prior DATA

The laws are the Feynman, Strogatz and NIST formulas in DATA, and the curve families below. An experiment varies only
a few of a law's quantities, so each law is counted with every choice of up to four as inputs, and the rest held fixed.
"""

import collections
import csv
import itertools
import json
import re
import sys
from pathlib import Path

import asyncgp as gp
from asyncgp.problems.regression.evidence import _prior
from asyncgp.problems.regression.evidence._shapes import shape_of

# By how familiar they are. `c` is any constant, and `u` to `x` are inputs.
FAMILIES = {
    8: ["c", "c*x", "c*x + c", "c*x**c", "c*exp(c*x)", "c*x + c*w + c", "c*x + c*w + c*v + c"],
    3: ["c*x**c*w**c", "c*x**c*w**c*v**c", "c*x + c*w + c*v + c*u + c", "c*x + c*w", "c*x + c*w + c*x*w + c"],
    4: [
        *["c*exp(c*x) + c", "c*x/(x + c)", "c/(1 + c*exp(c*x))", "c*x**2 + c*x + c", "c*log(x) + c", "c/x"],
        *["c*exp(c*(x + c)**2)", "c*x**2", "c*sqrt(x)"],
    ],
    2: [
        *["c*x**c + c", "c/(x + c)", "c/x + c", "c*x**2 + c", "c*x**2 + c*x", "c*exp(c/x)", "c*x**1.5", "c/x**2"],
        *["c/(1 + c*exp(c*x)) + c", "c/(1 + c*x**c)", "c*exp(c*exp(c*x))", "c*exp(c*(x + c)**2) + c", "c*x**3"],
        *["c/((x + c)**2 + c)", "c*exp(c*x) + c*exp(c*x)", "c*x*exp(c*x)", "c*cos(c*x + c) + c", "c*cos(c*x + c)"],
        *["c*exp(c*x)*cos(c*x + c)", "c*min(x, c) + c", "c/(x + c) + c", "c*exp(c/(x + c))", "c*(x + c)**c"],
    ],
    1: [
        *["c/(1 + c*x**c) + c", "c/((x + c)**2 + c) + c", "c*exp(c*x) + c*exp(c*x) + c", "c*x**c*exp(c*x)"],
        *["c*exp(c*x)*cos(c*x + c) + c", "c*exp(c*x)*cos(c*x)", "c*cos(c*x)", "c*min(x, c)", "c*x + c*min(x, c) + c"],
        *["c*exp(c*x**c)", "c*exp(c*x**c) + c", "c*exp(c*x**2)", "c*exp(c*x**2) + c", "c*log(x + c) + c"],
        *["c*log(c*x + 1)", "c*x/(x**2 + c*x + c)", "c*x + c/x + c", "c*x + c/x", "c*sqrt(x) + c", "c*sqrt(x + c)"],
        *["c/(x**2 + c)", "c*x**2/(x**2 + c)", "c/sqrt(x**2 + c)", "c*x/sqrt(x**2 + c)", "c*x**3 + c*x**2 + c*x + c"],
        *["c*x/(x + c) + c*x", "c*x/(x + c) + c", "c*(exp(c*x) + c)**3", "c*(exp(c*x) + c)**c", "c*(x + c)**2"],
        *["c*exp(c*(log(x) + c)**2)", "c*exp(c*(x + c)**2) + c*x + c", "c*exp(c*x) + c*x + c", "c*tanh(c*x)"],
        *["c*exp(c*(x + c)**2) + c*exp(c*(x + c)**2)", "c*exp(c*(x + c)**2) + c*exp(c*(x + c)**2) + c"],
        *["c*exp(c*x) + c*exp(c*x) + c*exp(c*x)", "c*x**c + c*x**c", "c*x**3 + c*x", "c/(x + c)**2", "c*x**4"],
        *["c*tan(c*x)", "c*tan(c*x) + c", "c*w*tan(c*x)", "c*w/tan(c*x)"],
    ],
}
MOST_INPUTS = 4


def shape(text, inputs):
    """Every other name is a constant of no special value."""
    text = re.sub(r"\b[A-Za-z_]\w*\b(?!\()", lambda name: name[0] if name[0] in inputs else "1.234", text)
    formula = gp.Formula.parse(text, inputs)
    return shape_of(formula._tree, formula._vocabulary.operators)


def weighted_shapes(data):
    for weight, texts in FAMILIES.items():
        yield from ((shape(text, list("uvwx")), weight / 2) for text in texts)
    for name in ("feynman", "strogatz", "nist"):
        for law in csv.DictReader((data / f"{name}.csv").read_text().splitlines()):
            names = sorted(set(re.findall(r"\b[A-Za-z_]\w*\b(?!\()", law["formula"])) - {"pi"})
            if name == "nist":
                yield shape(law["formula"], [each for each in names if each.startswith("x")]), 0.5
                continue
            sizes = range(1, min(MOST_INPUTS, len(names)) + 1)
            for size in sizes:
                choices = list(itertools.combinations(names, size))
                yield from ((shape(law["formula"], each), 1 / len(sizes) / len(choices)) for each in choices)


def main(data):
    counts = collections.defaultdict(lambda: collections.defaultdict(collections.Counter))
    for each, weight in weighted_shapes(data):
        for question, context, answer in _prior.choices_in(each):
            counts[question][context][answer] += weight
        counts["shape"][str(len(set(each.columns())))][each.spelt()] += weight
    for inputs, shapes in counts["shape"].items():
        # Rare slices of one law say more of that law than of laws at large.
        common = {text: weight for text, weight in shapes.items() if weight >= 0.15}
        counts["shape"][inputs] = {text: weight / shapes.total() for text, weight in common.items()}
    rounded = json.loads(json.dumps(counts), parse_float=lambda text: float(f"{float(text):.3g}"))
    lines = [
        f'"{question}": {{\n' + ",\n".join(f' "{each}": {json.dumps(table[each])}' for each in sorted(table)) + "\n}"
        for question, table in sorted(rounded.items())
    ]
    Path(_prior.__file__).with_name("prior.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
