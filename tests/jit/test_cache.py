"""These run a copy of the package, in new processes."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from asyncgp._jit import _cache

PREDICT = "import asyncgp as gp; print(gp.Formula.parse('x + 1').predict([2.0])[0])"


@pytest.fixture
def package(tmp_path):
    return shutil.copytree(_cache.PACKAGE, tmp_path / "asyncgp", ignore=shutil.ignore_patterns("__pycache__"))


def python(package, code):
    """Gives the output, and whether anything was compiled. The user's own cache folder cannot be made."""
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {"PYTHONPATH": str(package.parent), "HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}
    command = [sys.executable, "-B", "-c", code]
    done = subprocess.run(command, cwd=package.parent, env=environment, capture_output=True, text=True, check=True)
    return done.stdout.strip(), "compiling" in done.stderr


def test_an_edit_to_a_callee_in_another_file_is_not_served_stale(package):
    assert python(package, PREDICT) == ("3.0", True)
    assert python(package, PREDICT) == ("3.0", False)
    kept = len(list(package.glob("__pycache__/*.kernel")))

    primitives = package / "trees" / "_primitives.py"
    primitives.write_text(primitives.read_text().replace("lambda a, b: a + b", "lambda a, b: a + b + b"))
    assert python(package, PREDICT) == ("4.0", True)
    assert len(list(package.glob("__pycache__/*.kernel"))) == kept

    for damaged in package.glob("__pycache__/*.kernel"):
        damaged.write_bytes(damaged.read_bytes()[:100])
    assert python(package, PREDICT) == ("4.0", True)


def test_a_kernel_with_a_zeroed_block_is_compiled_again_and_replaced(package):
    python(package, PREDICT)
    for damaged in package.glob("__pycache__/*.kernel"):
        content = bytearray(damaged.read_bytes())
        start = len(content) // 8  # within the machine code, where pickle sees nothing wrong
        content[start : start + 512] = bytes(512)
        damaged.write_bytes(content)
    assert python(package, PREDICT) == ("3.0", True)
    assert python(package, PREDICT) == ("3.0", False)


def test_an_edit_to_any_kernel_file_changes_the_key(package, monkeypatch):
    monkeypatch.setattr(_cache, "PACKAGE", package)
    marks = re.compile(r"^@(kernel|subroutine|entry|worker_entry|intrinsic)|llvmlite|record_type\(|Lanes", re.MULTILINE)
    kernel_files = [file for file in package.rglob("*.py") if marks.search(file.read_text())]
    assert len(kernel_files) > 20
    for file in kernel_files:
        own = _cache.KERNEL_LAYERS.index(file.relative_to(package).parts[0])
        before = [_cache.source_digest.__wrapped__(layer) for layer in _cache.KERNEL_LAYERS[own:]]
        file.write_text(file.read_text() + "\n")
        assert not {_cache.source_digest.__wrapped__(layer) for layer in _cache.KERNEL_LAYERS[own:]} & set(before), file


def test_a_run_works_with_nowhere_to_write(package):
    # Permissions do not bind root, but nobody can make a folder where a file is.
    (package / "__pycache__").write_text("")
    before = sorted(package.parent.rglob("*"))
    problem = "gp.Regression([1, 2, 3], [2, 4, 6], classic=True)"  # the kind that compiles sooner
    run = f"import asyncgp as gp; print(gp.run({problem}, stop=gp.Stop(rounds=3)).best.loss)"
    assert python(package, run) == ("0.0", True)
    assert sorted(package.parent.rglob("*")) == before
