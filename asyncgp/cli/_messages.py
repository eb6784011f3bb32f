import sys

from asyncgp._support._text import printable


def tell(*lines: str) -> None:
    """On standard error, which leaves standard output to the result."""
    for line in lines:
        print(printable(line), file=sys.stderr)
