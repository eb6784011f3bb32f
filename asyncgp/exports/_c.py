"""C99 source."""

import functools
import re
from typing import Any

from sympy.printing.c import C99CodePrinter, known_functions_C99, reserved_words

from asyncgp._support._text import printable
from asyncgp.exports._columns import Columns
from asyncgp.exports._dialect import Dialect
from asyncgp.exports._subject import Subject

_ALSO_TAKEN = (
    "inline restrict asm typeof typeof_unqual bool true false nullptr constexpr alignas alignof static_assert "
    "thread_local linux unix i386 errno math_errhandling complex HUGE DOMAIN SING OVERFLOW UNDERFLOW TLOSS PLOSS "
    "X_TLOSS predict probabilities highest total top value isfinite isnan fabs fmin log1p"
)
_RESERVED = {*reserved_words, *known_functions_C99, *_ALSO_TAKEN.split()}
_MACRO = re.compile(r"(?:M|FP|MATH|HUGE|ASYNCGP)_\w*|S?NAN\w*|INFINITY|MAXFLOAT|NULL")
# fmin and fmax would drop a NaN. The guard lets several exports share a file.
_HELPER = """#ifndef ASYNCGP_{0}
#define ASYNCGP_{0}
static double {0}(double a, double b) {{ return a {1} b || isnan(a) ? a : b; }}
#endif
"""
_HELPERS = {name: _HELPER.format(name, sign) for name, sign in (("min_or_nan", "<"), ("max_or_nan", ">"))}
_PLACE_OF = """
#ifndef ASYNCGP_place_of
#define ASYNCGP_place_of
#include <string.h>
/* The label must be spelt exactly. NULL and "" are an empty cell. */
static double place_of(const char *label, const char **labels)
{
    for (int k = 0; labels[k]; k++) if (!strcmp(label ? label : "", labels[k])) return k;
    return NAN;
}
#endif
"""


class _Printer(C99CodePrinter):
    """Prints sympy expressions as C in which `min` and `max` keep NaN."""

    def _print_Min(self, expression: Any) -> str:
        helper = f"{type(expression).__name__.lower()}_or_nan"
        return functools.reduce(lambda a, b: f"{helper}({a}, {b})", map(self._print, expression.args))

    _print_Max = _print_Min


def _print(expression: Any) -> str:
    # M_PI and its kin are not standard C.
    return " ".join(_Printer({"strict": True, "math_macros": {}}).doprint(expression).split())


def _table(cases: list[tuple[str, str]], otherwise: str) -> str:
    return "(" + "".join(f"{indicator} > 0 ? {value} : " for indicator, value in cases) + f"{otherwise})"


_C = Dialect(name="C", print=_print, table=_table, number=repr)


def _comment(line: str) -> str:
    """Nothing in it can close the comment, open another, or form a trigraph."""
    return "/* " + re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", printable(line)) + " */"


def _functions_called(subject: Subject) -> set[str]:
    blanks = dict.fromkeys(subject.predictor.used_variables, "0")
    return {name for each in subject.equations.values() for name in re.findall(r"(\w+)\(", _C.write(each, blanks))}


def _string(text: str) -> str:
    """With octal escapes, which no later character can extend and no trigraph can hide in."""
    return '"' + re.sub(rb"[^\w .,+-]", lambda each: b"\\%03o" % each[0][0], text.encode()).decode() + '"'


def _from_columns(columns: Columns, classes: int) -> list[str]:
    parameters = [f"const char *{name}" if name in columns.labels else f"double {name}" for name in columns.names]
    places = {name: f"place[{at}]" for at, name in enumerate(columns.labels)}
    arguments = columns.arguments(places.__getitem__)
    if classes:
        parameters, arguments = [*parameters, f"double probabilities[{classes}]"], [*arguments, "probabilities"]
    return [
        _PLACE_OF if places else "",
        _comment(columns.describe("predict")),
        f"{'int' if classes else 'double'} predict_from_columns({', '.join(parameters)})",
        "{",
        *[f"    double place[{len(places)}];"] * bool(places),
        *(
            f"    {places[name]} = place_of({name}, (const char *[]){{{', '.join(map(_string, labels))}, 0}});"
            for name, labels in columns.labels.items()
        ),
        f"    return predict({', '.join(arguments)});",
        "}",
    ]


def to_c(subject: Subject) -> str:
    source = _predict(subject)
    if columns := Columns.of(subject, _RESERVED):
        columns = Columns.of(subject, _RESERVED | set(filter(_MACRO.fullmatch, columns.names)))
    return "\n".join([source, *_from_columns(columns, len(subject.classes))]) if columns else source


def _predict(subject: Subject) -> str:
    called = _functions_called(subject)
    names = subject.identifiers(_RESERVED | called)
    names = subject.identifiers(_RESERVED | called | set(filter(_MACRO.fullmatch, names.values())))
    expressions = [_C.checked(_C.write(formula, names)) for formula in subject.equations.values()]
    parameters = [f"double {name}" for name in names.values()]
    lines = ["#include <math.h>\n", *(source for name, source in _HELPERS.items() if name in called)]
    lines += map(_comment, subject.description(names))
    filling = [f"    if (!isfinite({name})) {name} = {value!r};" for name, value in subject.stand_ins(names).items()]
    checks = [f"isfinite({name})" for name in subject.required(names)]
    if not subject.classes:
        body = [f"    return {expressions[0]};"]
        if subject.preparation:
            is_known = " && ".join([*checks, "isfinite(value)"])
            body = [f"    double value = {expressions[0]};", f"    return {is_known} ? value : NAN;"]
        return "\n".join([*lines, f"double predict({', '.join(parameters) or 'void'})", "{", *filling, *body, "}"])
    scores = subject.log_odds(expressions)
    each_class = f"    for (int k = 0; k < {len(scores)}; k++)"
    to_logarithms = (
        "    /* From log-odds to the log of a probability, in a form that cannot overflow. */",
        f"{each_class} probabilities[k] = fmin(probabilities[k], 0) - log1p(exp(-fabs(probabilities[k])));",
    )
    lines += [
        _comment("Returns the position of the likeliest, from 0, or -1 if there is no prediction."),
        f"int predict({', '.join([*parameters, f'double probabilities[{len(scores)}]'])})",
        "{",
        *filling,
        *(f"    probabilities[{index}] = {score};" for index, score in enumerate(scores)),
        f"    if (!({' && '.join([*checks, *(f'!isnan(probabilities[{k}])' for k in range(len(scores)))])})) {{",
        f"    {each_class} probabilities[k] = NAN;",
        "        return -1;",
        "    }",
        "    int highest = 0;",
        f"{each_class} if (probabilities[k] > probabilities[highest]) highest = k;",
        *(() if subject.is_softmax else to_logarithms),
        "    double total = 0, top = probabilities[highest];",
        f"{each_class} total += probabilities[k] = probabilities[k] == top ? 1 : exp(probabilities[k] - top);",
        f"{each_class} probabilities[k] /= total;",
        "    return highest;",
        "}",
    ]
    return "\n".join(lines)
