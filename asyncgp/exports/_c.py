"""C99 source."""

import re
from typing import Any

from sympy.printing.c import C99CodePrinter, known_functions_C99, reserved_words

from asyncgp._support._text import printable
from asyncgp.exports._dialect import Dialect
from asyncgp.exports._subject import Subject

_ALSO_TAKEN = (
    "fabs fmin log1p pow sqrt cbrt fmod inline restrict asm typeof bool true false nullptr constexpr alignas alignof "
    "static_assert thread_local linux unix i386 errno math_errhandling predict probabilities highest total top"
)
_RESERVED = {*reserved_words, *known_functions_C99, *_ALSO_TAKEN.split()}
_MACRO = re.compile(r"(?:M|FP|MATH|HUGE)_\w*|S?NAN\w*|INFINITY|MAXFLOAT|NULL")


def _print(expression: Any) -> str:
    # M_PI and its kin are not standard C.
    return " ".join(C99CodePrinter({"strict": True, "math_macros": {}}).doprint(expression).split())


_C = Dialect(name="C", print=_print, number=repr)


def _comment(line: str) -> str:
    """Nothing in it can close the comment, open another, or form a trigraph."""
    return "/* " + re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", printable(line)) + " */"


def to_c(subject: Subject) -> str:
    names = subject.identifiers(_RESERVED)
    names = subject.identifiers(_RESERVED | set(filter(_MACRO.fullmatch, names.values())))
    expressions = [_C.checked(_C.write(formula, names)) for formula in subject.equations.values()]
    parameters = [f"double {name}" for name in names.values()]
    lines = ["#include <math.h>\n", *map(_comment, subject.description(names))]
    if not subject.classes:
        lines += [f"double predict({', '.join(parameters) or 'void'})", "{", f"    return {expressions[0]};", "}"]
        return "\n".join(lines)
    scores = subject.log_odds(expressions)
    each_class = f"    for (int k = 0; k < {len(scores)}; k++)"
    lines += [
        _comment("Returns the position of the likeliest, from 0."),
        f"int predict({', '.join([*parameters, f'double probabilities[{len(scores)}]'])})",
        "{",
        *(f"    probabilities[{index}] = {score};" for index, score in enumerate(scores)),
        "    int highest = 0;",
        f"{each_class} if (probabilities[k] > probabilities[highest]) highest = k;",
        "    /* From log-odds to the log of a probability, in a form that cannot overflow. */",
        f"{each_class} probabilities[k] = fmin(probabilities[k], 0) - log1p(exp(-fabs(probabilities[k])));",
        "    double total = 0, top = probabilities[highest];",
        f"{each_class} total += probabilities[k] = probabilities[k] == top ? 1 : exp(probabilities[k] - top);",
        f"{each_class} probabilities[k] /= total;",
        "    return highest;",
        "}",
    ]
    return "\n".join(lines)
