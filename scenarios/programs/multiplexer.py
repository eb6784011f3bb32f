"""Evolves the 11-multiplexer: three address bits choose which of eight data bits is the output.

The task and its functions are from John Koza's Genetic Programming (1992). Each input is an integer with one bit
for each of the 2,048 cases, so one call of a program tries them all.
"""

import operator

import numpy as np

import asyncgp as gp
from scenarios.programs._command import solve

CPU_SECONDS = 3

INPUTS = [*(f"a{bit}" for bit in range(3)), *(f"d{bit}" for bit in range(8))]
CASES = 2 ** len(INPUTS)
EVERY_CASE = (1 << CASES) - 1
COLUMNS = [sum((case >> bit & 1) << case for case in range(CASES)) for bit in range(len(INPUTS))]
WANTED = sum((case >> 3 + case % 8 & 1) << case for case in range(CASES))


def not_(bits):
    return bits ^ EVERY_CASE


def if_(condition, yes, no):
    return no ^ (condition & (yes ^ no))


FUNCTIONS = [operator.and_, operator.or_, not_, if_]
PROGRAMS = gp.Programs(FUNCTIONS, inputs=INPUTS, max_size=100)


def wrong_cases(program):
    return (program(*COLUMNS) ^ WANTED).bit_count()


def error_on_each_case(program):
    wrong = program(*COLUMNS) ^ WANTED
    return np.unpackbits(np.frombuffer(wrong.to_bytes(CASES // 8, "little"), np.uint8), bitorder="little")


def objective(*, by_case=False, **settings):
    """The loss is the number of wrong cases, or with `by_case`, which lexicase selection needs, their share."""
    return gp.Objective(error_on_each_case if by_case else wrong_cases, genome=PROGRAMS, **settings)


def main(arguments=None):
    plan = gp.SteadyState(capacity=500, selection="lexicase", order="birth")
    result = solve("multiplexer", __doc__, arguments, objective(by_case=True), plan, matings=200_000)
    print(f"right in {CASES - wrong_cases(result.best)} of {CASES} cases")
    return result


if __name__ == "__main__":
    main()
