"""Runs exports in the programs that they are for."""

import csv
import ctypes
import re
import shutil
import subprocess

import numpy as np
import pytest


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def run(source):
    exec(source, namespace := {})
    return namespace


def compiled(sources, folder):
    """For each C source, its `predict` as a function of a row and, for classes, room for their probabilities."""
    renamed = [re.sub(r" predict(?=(_from_columns)?\()", f" f{at}", source) for at, source in enumerate(sources)]
    (folder / "all.c").write_text("\n".join(renamed) + "\n", encoding="utf-8")
    strict = ["-std=c99", "-pedantic", "-Wall", "-Werror"]
    subprocess.run(["cc", *strict, "-shared", "-fPIC", "all.c", "-o", "all.so", "-lm"], cwd=folder, check=True)
    library = ctypes.CDLL(str(folder / "all.so"))

    def wrapped(function):
        def call(values, *more):
            function.restype = ctypes.c_int if more else ctypes.c_double
            return function(*map(ctypes.c_double, values), *more)

        return call

    return [wrapped(library[f"f{at}"]) for at in range(len(sources))]


def recomputed(paths, *options):
    """Each file's rows of text, as LibreOffice shows them."""
    folder = paths[0].parent
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", *options, "--convert-to", "csv:Text - txt - csv (StarCalc):44,34,76"]
    subprocess.run([*command, "--outdir", folder / "out", *paths], check=True, capture_output=True)
    texts = [(folder / "out" / f"{path.stem}.csv").read_text(encoding="utf-8") for path in paths]
    return [list(csv.reader(text.splitlines(keepends=True))) for text in texts]


def as_numbers(cells):
    return np.array([np.nan if cell.startswith(("#", "Err:")) else float(cell) for cell in cells])
