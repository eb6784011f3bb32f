import ast
import subprocess
import sys
from pathlib import Path

import pytest

import asyncgp

LAYERS = ["_support", "trees", "fitting", "population", "problems", "engine"]
LAYERS += ["tables", "exports", "models", "report", "study", "doors"]
DOORS = {"cli", "asyncio", "sklearn", "dask", "_api", "_warm_up", "__init__", "__main__"}
PACKAGE = Path(asyncgp.__file__).parent


def imports(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def level(name):
    if name in DOORS or name in asyncgp.__all__:
        return LAYERS.index("doors")
    return LAYERS.index("_support" if name == "_jit" else name)  # the two share the lowest level


def test_each_layer_imports_only_from_those_before_it():
    checked = 0
    for file in PACKAGE.rglob("*.py"):
        own = level(file.relative_to(PACKAGE).parts[0].removesuffix(".py"))
        for name in imports(file):
            package, first, *_ = [*name.split("."), "__init__"]
            if package == "asyncgp":
                assert level(first) <= own, f"{file} imports {name}"
                checked += 1
    assert checked > 100


def test_the_engine_imports_no_particular_kind():
    seam = {file.stem for file in (PACKAGE / "problems").glob("*.py")}
    files = (PACKAGE / "engine").rglob("*.py")
    used = {tuple(name.split(".")[1:3]) for file in files for name in imports(file) if name.startswith("asyncgp.")}
    assert ("problems", "_kind") in used
    assert not [name for name in used if name[0] == "trees" or (name[0] == "problems" and name[1] not in seam)]


def test_scenarios_use_only_public_names():
    names = [name for file in (PACKAGE.parent / "scenarios").rglob("*.py") for name in imports(file)]
    assert "asyncgp" in names
    assert not [name for name in names if name.startswith("asyncgp") and "._" in name]


def test_the_package_gives_exactly_the_names_that_the_api_lists():
    from asyncgp import _api

    assert asyncgp.__all__ == sorted(_api.__all__)
    assert all(getattr(asyncgp, name) is getattr(_api, name) for name in _api.__all__)


@pytest.mark.parametrize(
    ("name", "spared"),
    [
        ("Objective", "asyncgp.problems.regression"),
        ("Formula", "asyncgp.engine"),
        ("fit_table", "asyncgp.problems.objective"),
    ],
)
def test_a_name_loads_only_what_it_needs(name, spared):
    code = f"import sys; from asyncgp import {name}; print({spared!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"


def test_the_engine_loads_no_heavy_library():
    heavy = "{'sympy', 'pandas', 'matplotlib', 'sklearn', 'dask', 'scipy.optimize'}"
    code = f"import sys; from asyncgp import *; print({heavy} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
