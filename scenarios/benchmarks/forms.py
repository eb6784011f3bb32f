"""Forms: NIST's certified fits, the laws that the plain search misses, and what a form costs in speed.

python -m scenarios.benchmarks.forms DATA [nist] [laws] [speed] [--only NAME ...] [--matings N] [--seed N]
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import asyncgp as gp
from scenarios.benchmarks.quality.judge import judge
from scenarios.benchmarks.quality.laws import feynman

# For each law, its plainest true factor or term, and its most intricate. The function takes what the rest of it uses.
HINTS = {
    "I.9.18": ("G*m1*m2*f(x1, x2, y1, y2, z1, z2)", "f(G, m1, m2)/((x2 - x1)**2 + (y2 - y1)**2 + (z2 - z1)**2)"),
    "III.9.52": (
        "p_d*Ef/h*f(t, omega, omega_0)",
        "sin((omega - omega_0)*t/2)**2*f(p_d, Ef, t, h, omega, omega_0)",
    ),
    "test_2": (
        "m*k_G/L**2 + f(m, k_G, L, E_n, theta1, theta2)",
        "(1 + sqrt(1 + 2*E_n*L**2/(m*k_G**2))*cos(theta1 - theta2))*f(m, k_G, L)",
    ),
    "test_8": ("E_n*f(E_n, m, c, theta)", "f(E_n)/(1 + E_n/(m*c**2)*(1 - cos(theta)))"),
    "test_10": ("acos(f(c, v, theta2))", "acos((cos(theta2) - v/c)*f(c, v, theta2))"),
    "test_12": ("q*Volt*d/y**2 + f(q, y, d, epsilon)", "f(q, y, Volt, d) - q**2*d*y/(4*pi*epsilon*(y**2 - d**2)**2)"),
    "test_13": ("q/epsilon*f(r, d, alpha)", "f(q, epsilon)/sqrt(r**2 + d**2 - 2*r*d*cos(alpha))"),
    "test_14": ("Ef*cos(theta)*f(r, d, alpha)", "f(Ef, theta)*(d**3/r**2*(alpha - 1)/(alpha + 2) - r)"),
    "test_16": ("q*Volt + f(m, c, p, q, A_vec)", "sqrt((p - q*A_vec)**2*c**2 + m**2*c**4) + f(q, Volt)"),
    "test_20": (
        "(alpha*h*omega_0/(m*c*omega))**2*f(omega, omega_0, beta)",
        "(omega_0/omega + omega/omega_0 - sin(beta)**2)*f(omega, omega_0, alpha, h, m, c)",
    ),
}
SPEED_FORMS = (None, "x0*f(x1, x2, x3)", "x0*f(x1, x2, x3) + c", "f(x0, x1)*g(x2, x3)", "exp(f(x0, x1, x2, x3))")
Row = Sequence[Any]


def _digits(found: Any, certified: Any) -> str:
    """That the worst of them has right. NIST gives eleven."""
    return f"{-np.log10(np.max(abs(np.asarray(found) / certified - 1), initial=1e-11)):.1f}"


def nist(options: argparse.Namespace) -> Iterator[Row]:
    yield "problem", "digits of the constants", "of their errors", "with no starts, of the sum of squares", "seconds"
    for name, formula, parameters, rss, _ in pd.read_csv(options.data / "nist.csv").itertuples(index=False):
        if options.only and name not in options.only:
            continue
        table = pd.read_csv(options.data / "nist" / f"{name}.csv")
        names, *numbers = zip(*(each.split(":") for each in parameters.split(";")), strict=True)
        far, _, values, errors = np.array(numbers, float)
        form = gp.Form(formula, start=dict(zip(names, far, strict=True)))
        constants = gp.fit_table(table, "target", form=form, holdout=0).constants.set_index("name").loc[list(names)]
        started = time.perf_counter()
        loss = gp.fit_table(table, "target", form=formula).best.loss
        seconds = f"{time.perf_counter() - started:.2f}"
        yield (
            name,
            _digits(constants.value, values),
            _digits(constants.error, errors),
            _digits(loss * len(table), rss),
            seconds,
        )


def laws(options: argparse.Namespace) -> Iterator[Row]:
    yield "law", "recovered", "matings", "form"
    stop = gp.Stop(matings=options.matings) if options.matings else gp.Stop(seconds=10)
    for law in feynman(options.data):
        for form in HINTS.get(law.name, ()) if not options.only or law.name in options.only else ():
            problem = gp.Regression(*law.sample(options.seed), variables=law.variables, form=form)
            result = gp.run(problem, stop=stop, seed=options.seed, threads=1)
            yield law.name, judge(law, str(result.best)).reason or "yes", result.matings, form


def speed(options: argparse.Namespace) -> Iterator[Row]:
    yield "rows", "form", "matings a second", "against no form"
    for rows in (100, 1000):
        X = (random := np.random.default_rng(0)).uniform(1, 3, (rows, 4))
        y = X[:, 0] * np.sqrt(X[:, 1]) * (2 + np.sin(X[:, 2] * X[:, 3])) + random.normal(0, 0.1, rows)
        rates = []
        for form in SPEED_FORMS:
            problem = gp.Regression(X, y, form=form, loss="squared")
            gp.run(problem, stop=gp.Stop(matings=1), threads=1)  # compiles
            started = time.process_time()
            result = gp.run(problem, stop=gp.Stop(matings=options.matings or 200_000), seed=options.seed, threads=1)
            rates.append(result.matings / (time.process_time() - started))
            yield rows, form or "none", f"{rates[-1]:,.0f}", f"{rates[-1] / rates[0]:.2f}"


PARTS = {part.__name__: part for part in (nist, laws, speed)}


def main(arguments: Sequence[str] | None = None) -> list[Row]:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with nist.csv, nist/ and feynman.csv")
    parser.add_argument("parts", nargs="*", metavar="part", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="these problems or laws")
    parser.add_argument("--matings", type=int, help="for each search; by default ten seconds, or 200,000 for speed")
    parser.add_argument("--seed", type=int, default=0)
    options, rows = parser.parse_args(arguments), []
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"choose from {', '.join(PARTS)}, not {', '.join(sorted(unknown))}")
    gp.fit_table({"x": [1, 2, 3], "y": [2, 4, 7]}, "y", form="a*x**b")  # compiles
    for name in options.parts or PARTS:
        for row in PARTS[name](options):
            print(" | ".join(map(str, row)), flush=True)
            rows.append(row)
    return rows


if __name__ == "__main__":
    main()
