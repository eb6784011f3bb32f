"""One number for all the ways to write a program's flow of control.

A subtree is hashed together with whatever runs after it. So it does not matter how sequences are nested, nor whether
a step that ends both branches is written in each or once after them. A test whose branches are alike drops out, and
so does one that has just been asked. Nothing is assumed of the user's other functions, and none is called.
"""

from collections.abc import Sequence

from asyncgp._jit._compile import Array
from asyncgp.trees.programs._functions import Function

_END = 0


class ControlFlow:
    """Fingerprints programs over some functions. Python hashes a tuple of numbers alike in every process."""

    def __init__(self, functions: Sequence[Function]) -> None:
        self._sequences = {op for op, function in enumerate(functions) if function._control == "sequence"}
        self._tests = {op for op, function in enumerate(functions) if function._control == "test"}
        self.is_used = bool(self._sequences or self._tests)

    def fingerprint(self, tree: Array) -> int:
        ops, spans, columns = tree["op"].tolist(), tree["span"].tolist(), tree["column"].tolist()
        bits, sequences, tests = tree["value"].view("u8").tolist(), self._sequences, self._tests

        def run(position: int, afterwards: int, answers: dict[int, bool]) -> int:
            op, end = ops[position], position + spans[position]
            arguments, argument = [], position + 1
            while argument < end:
                arguments.append(argument)
                argument += spans[argument]
            if op in sequences:
                for argument in arguments[:0:-1]:
                    afterwards = run(argument, afterwards, {})
                return run(arguments[0], afterwards, answers)
            if op not in tests:
                value = divmod(bits[position], 2**32)
                return hash((op, columns[position], *value, afterwards, *[run(each, _END, {}) for each in arguments]))
            if op in answers:
                return run(arguments[not answers[op]], afterwards, answers)
            yes = run(arguments[0], afterwards, answers | {op: True})
            no = run(arguments[1], afterwards, answers | {op: False})
            return yes if yes == no else hash((op, yes, no))

        return run(0, _END, {})
