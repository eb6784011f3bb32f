"""Laws from a few noisy rows, and NIST's sets against their experts' models.

python -m scenarios.benchmarks.quality.few_rows DATA laws --half held-out [--seconds 10 | --matings N]
python -m scenarios.benchmarks.quality.few_rows DATA rescaled --half held-out
python -m scenarios.benchmarks.quality.few_rows DATA nist
"""

import argparse
import math
import os
import zlib
from pathlib import Path
from typing import Any

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import sympy

import asyncgp as gp
from scenarios.benchmarks.quality.judge import count_nodes, judge
from scenarios.benchmarks.quality.laws import Law, _records
from scenarios.benchmarks.quality.refit import Model, refit_by_relative_error
from scenarios.benchmarks.quality.sets import HALVES, problems
from scenarios.benchmarks.quality.tables import read_table

ROWS_AN_INPUT, MOST_ROWS, NOISE, NEW_ROWS = 30, 120, 0.02, 1000
SECONDS_TO_JUDGE = 60
BIC_BEHIND = 6


def search(X: np.ndarray, y: np.ndarray, variables: tuple[str, ...], stop: gp.Stop, seed: int) -> gp.Result:
    return gp.run(gp.Regression(X, y, variables=variables), stop=stop, seed=seed, threads=1)


def is_law(law: Law, formula: gp.Formula) -> bool:
    """A wrong formula can imitate a smooth curve of one input to 0.01%."""
    return judge(law, str(formula), SECONDS_TO_JUDGE, 1e-6 if len(law.variables) == 1 else 1e-4).recovered


def noisy_rows(law: Law, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """X, y, and new rows."""
    random, inputs = np.random.default_rng([seed, zlib.crc32(law.name.encode())]), len(law.variables)
    X = random.uniform(law.low, law.high, (min(MOST_ROWS, ROWS_AN_INPUT * inputs), inputs))
    return X, law.value(X) * random.normal(1, NOISE, len(X)), random.uniform(law.low, law.high, (NEW_ROWS, inputs))


def form_of(expression: Any) -> Any:
    """Without its coefficients, their signs or its fitted exponents."""
    if expression.is_number:
        return "c"
    if expression.is_Pow and expression.exp.is_number:
        exponent = float(expression.exp)
        return "pow", form_of(expression.base), exponent if (2 * exponent).is_integer() else "c"
    parts = [form_of(each) for each in expression.args if not (expression.is_Mul and each.is_number)]
    if expression.is_Mul and len(parts) == 1:
        return parts[0]
    return type(expression).__name__.replace("sin", "cos"), sorted(map(str, parts)) or str(expression)


def keeps_its_form(law: Law, stop: gp.Stop, seed: int) -> bool:
    """When each input and the target is multiplied by its own factor, between a thousandth and a thousand."""
    X, y, _ = noisy_rows(law, seed)
    *factors, factor = 10 ** np.random.default_rng([seed, len(law.formula)]).uniform(-3, 3, len(law.variables) + 1)
    one, other = (search(*rows, law.variables, stop, seed).best for rows in ((X, y), (X * factors, y * factor)))
    is_same = form_of(one.sympy()) == form_of(other.sympy())
    print("same   " if is_same else "changed", law.name, one, "|", other, flush=True)
    return is_same


def try_law(law: Law, stop: gp.Stop, seed: int) -> tuple[bool, bool, float]:
    """Whether the best is the law; whether it or a rival is; and its error over that of the true form, fitted."""
    X, y, new = noisy_rows(law, seed)
    result = search(X, y, law.variables, stop, seed)
    # A law with no constant of its own still gets a scale, or its error would be 0.
    truth = Model(law.sympy() if law.sympy().has(sympy.Float) else 1.000001 * law.sympy(), law.variables)
    fitted = truth.value(new, refit_by_relative_error(truth, X, y))
    errors = [np.sqrt(np.mean((each - law.value(new)) ** 2)) for each in (result.best.predict(new), fitted)]
    is_best, rivals = is_law(law, result.best), getattr(getattr(result, "evidence", None), "rivals", ())
    print("found " if is_best else "missed", law.name, result.best, flush=True)
    is_named = is_best or any(is_law(law, rival.formula) for rival in rivals)
    return is_best, is_named, float(np.nan_to_num(errors[0] / errors[1], nan=np.inf))


def try_nist(data: Path, record: dict[str, str], stop: gp.Stop, seed: int) -> bool:
    """Level with the expert: near its BIC, at most twice its size plus 6, and no wave where it has none."""
    name, variables, X, y = read_table(data / "nist" / f"{record['name']}.csv")
    best, expert = search(X, y, variables, stop, seed).best, sympy.sympify(record["formula"])

    def bic(squares: float, constants: int) -> float:
        return len(y) * math.log(squares + 1e-22 * np.var(y)) + constants * math.log(len(y))

    values = [node.label for node in best.root.walk() if node.kind == "constant"]
    constants = sum(abs(value) > 5 or 2 * value != round(2 * value) for value in values)
    behind = bic(best.loss * len(y), constants) - bic(float(record["rss"]), len(record["parameters"].split(";")))
    has_new_wave = best.sympy().has(sympy.sin, sympy.cos) and not expert.has(sympy.sin, sympy.cos)
    is_level = behind <= BIC_BEHIND and count_nodes(best.sympy()) <= 2 * count_nodes(expert) + 6 and not has_new_wave
    print("level " if is_level else "behind", name, f"{behind:+.1f}", best, flush=True)
    return is_level


def parse_with_budget(
    parser: argparse.ArgumentParser, arguments: list[str] | None
) -> tuple[argparse.Namespace, gp.Stop]:
    """Adds the flags that choose laws, a budget and a seed."""
    parser.add_argument("--half", choices=HALVES, help="of the laws; by default, both")
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument("--seconds", type=float, default=10.0)
    parser.add_argument("--matings", type=int, help="in place of seconds, which depend on the machine")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args(arguments)
    return options, gp.Stop(matings=options.matings) if options.matings else gp.Stop(seconds=options.seconds)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("set", choices=("laws", "rescaled", "nist"))
    options, stop = parse_with_budget(parser, arguments)
    if options.set == "nist":
        records = [
            each for each in _records(options.data / "nist.csv") if each["name"] in (options.only or each["name"])
        ]
        level = sum(try_nist(options.data, each, stop, options.seed) for each in records)
        print(f"Level with the expert's model on {level} of {len(records)}.")
        return
    laws = [
        law for law in problems(options.data, "experiments", options.half) if law.name in (options.only or law.name)
    ]
    if options.set == "rescaled":
        print(f"Of {len(laws)} laws, {sum(keeps_its_form(law, stop, options.seed) for law in laws)} keep their form.")
        return
    found, named, excess = np.transpose([try_law(law, stop, options.seed) for law in laws])
    print(f"Of {len(laws)} laws, {found.sum():.0f} are the best, and {named.sum():.0f} the best or a rival.")
    print(f"The median error is {np.median(excess):.2f} times that of the true form.")


if __name__ == "__main__":
    main()
