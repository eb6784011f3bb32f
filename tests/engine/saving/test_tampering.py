"""Kernels check no bounds, so a file that got past the checks with a wrong index would crash these tests."""

import io
import random
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import asyncgp as gp
from tests.engine.saving.subjects import PROBLEMS, in_full, members, plans, rewrite, table

STOP = gp.Stop(matings=110)


def saved(path, name, plan):
    problem = PROBLEMS[name]()
    gp.run(
        problem,
        plan,
        stop=gp.Stop(nodes=20_000 if isinstance(problem, gp.Regression) else 450, matings=65),
        seed=1,
        checkpoint=path,
    )
    return problem, members(path)


def resumed(path, problem, plan=None):
    """None if it is refused."""
    try:
        return gp.run(problem, plan, stop=STOP, checkpoint=path, resume=True, threads=1)
    except gp.CheckpointError:
        return None


def changed_arrays(parts, chance):
    """Each whole-number field of each array in turn, with a value that is far out of any range."""
    for name, array in parts.items():
        for field in [] if name == "state.json" or not array.size else array.dtype.names or [...]:
            if array[field].dtype.kind in "iu" and "/rounds." not in name and "/history." not in name:
                changed, limits = array.copy(), np.iinfo(array[field].dtype)
                changed[field] = chance.choice([limits.min // 2, limits.max // 2, limits.max - 2]) or limits.max - 2
                yield {**parts, name: changed}


@pytest.mark.parametrize(
    ("name", "plan"),
    [
        ("models", plans("birth")["steady"]),
        ("classic table", plans("birth")["generations"]),
        ("programs", plans("arrival")["sweet"]),
    ],
)
def test_a_file_with_true_checksums_and_false_numbers_is_refused_or_harmless(name, plan, tmp_path):
    problem, parts = saved(tmp_path / "run", name, plan)
    outcomes = []
    for changed in changed_arrays(parts, random.Random(0)):
        rewrite(tmp_path / "run", changed)
        outcomes.append(resumed(tmp_path / "run", problem))
    assert outcomes.count(None) > len(outcomes) / 2 > 20


def test_random_tampering_under_caps_on_memory_and_time(tmp_path):
    command = [sys.executable, "-m", "tests.engine.saving.fuzzer", tmp_path, "160"]
    fuzzer = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True)
    assert fuzzer.returncode == 0, fuzzer.stderr
    assert 30 < int(fuzzer.stdout) < 130


def test_a_damaged_file_is_refused_unless_the_damage_changes_nothing(tmp_path):
    path, chance = tmp_path / "run", random.Random(0)
    problem, _ = saved(path, "table", plans("birth")["steady"])
    content = path.read_bytes()
    whole = in_full(resumed(path, problem))
    for _ in range(100):
        at = chance.randrange(len(content))
        flipped = content[:at] + bytes([content[at] ^ 1 << chance.randrange(8)]) + content[at + 1 :]
        path.write_bytes(chance.choice([flipped, flipped, content[:at]]))
        result = resumed(path, problem)
        assert result is None or in_full(result) == whole


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_pickle_is_never_loaded(tmp_path):
    problem, parts = saved(tmp_path / "run", "table", plans("birth")["steady"])
    rewrite(tmp_path / "run", {**parts, "arrays/run/history.npy": np.array([Trap(tmp_path / "sprung")])})
    assert resumed(tmp_path / "run", problem) is None
    assert not (tmp_path / "sprung").exists()


def test_a_small_file_cannot_ask_for_much_memory(tmp_path):
    path = tmp_path / "run"
    _, parts = saved(path, "table", plans("birth")["steady"])
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<i8", "fortran_order": False, "shape": (10**11,)})
    rewrite(path, {**parts, "arrays/run/genomes/lengths.npy": header.getvalue()})
    with pytest.raises(gp.CheckpointError, match="wrong length"):
        gp.run(table(), checkpoint=path, resume=True)

    parts["state.json"]["settings"]["plan"]["capacity"] = 10**7
    rewrite(path, parts)
    with pytest.raises(gp.CheckpointError, match="too small for its plan"):
        gp.run(table(), checkpoint=path, resume=True)

    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("state.json", " " * 10**6)
    with pytest.raises(gp.CheckpointError, match="compressed"):
        gp.run(table(), checkpoint=path, resume=True)
