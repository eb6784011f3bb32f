"""SRBench's rule, which published figures use: the difference from the law, or the ratio, simplifies to a constant.

It rounds constants to three decimals, so it says little about laws at real-life scales. It is slow, so it is a
separate pass, which adds its verdict to each saved line that has none:

python -m scenarios.benchmarks.quality.srbench_rule DATA FILE.jsonl
"""

import argparse
import functools
import json
from pathlib import Path
from typing import Any

import sympy

import asyncgp as gp
from scenarios.benchmarks.quality.laws import Law
from scenarios.benchmarks.quality.report import read_lines, report
from scenarios.benchmarks.quality.sets import problems
from scenarios.benchmarks.quality.time_limit import OutOfTime, time_limit

LEAST_R2 = 0.5  # below this, SRBench does not try


def _rounded(expression: Any) -> Any:
    """To exact fractions, since sympy tells 2.0 from 2."""
    numbers = expression.atoms(sympy.Float, sympy.Rational)
    return expression.xreplace({each: sympy.Rational(f"{float(each):.3f}") for each in numbers})


def _is_constant(expression: Any) -> bool:
    expression = _rounded(expression)
    return bool(expression.is_number and expression.is_finite)


def srbench_accepts(law: Law, formula: str, seconds: float = 5) -> bool:
    try:
        with time_limit(seconds):
            found = _rounded(gp.Formula.parse(formula, law.variables).sympy())
            truth = _rounded(law.sympy().subs(sympy.pi, sympy.pi.evalf()))
            if found.is_number or truth.is_number:
                return False
            difference, ratio = found - truth, found / truth
            if _is_constant(difference) or ratio.is_number:
                return True
            return _is_constant(sympy.simplify(difference, ratio=1)) or sympy.simplify(ratio, ratio=1).is_number
    except (OutOfTime, ArithmeticError, TypeError, ValueError):
        return False


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("file", type=Path)
    parser.add_argument("--seconds", type=float, default=5, help="for each formula; a slower one is refused")
    options = parser.parse_args(arguments)

    laws = functools.cache(lambda name: {law.name: law for law in problems(options.data, name)})
    lines = read_lines([options.file])
    for line in lines:
        if "recovered" in line and "srbench" not in line:
            law, fits = laws(line["set"])[line["name"]], (line["r2"] or 0) > LEAST_R2
            line["srbench"] = fits and srbench_accepts(law, line["formula"], options.seconds)
    options.file.write_text("".join(json.dumps(line) + "\n" for line in lines))
    print(report(lines))


if __name__ == "__main__":
    main()
