"""No process of a run or a study outlives the program that started it."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import asyncgp as gp
from tests.doors import wait_until

SCRIPT = """
import ctypes, os, pathlib, subprocess, sys
import asyncgp as gp

def loss(bits):
    subprocess.Popen(["sleep", "3600"])
    pathlib.Path(f"busy {os.getpid()}").touch()
    ctypes.PyDLL(None).sleep(3600)  # holds the GIL

if sys.argv[1] == "run":
    gp.run(gp.Objective(loss, genome=gp.BitString(4), executor="processes"), stop=gp.Stop(rounds=1), threads=2)
else:
    arm = gp.study.Arm("stuck", loss)
    gp.study.Study([arm], stop=gp.Stop(rounds=1), runs=2).run(workers=2, progress=False)
"""


def has_ended(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize(
    ("what", "ending"), [("run", signal.SIGTERM), ("study", signal.SIGKILL), ("study", signal.SIGINT)]
)
def test_workers_and_their_simulators_end_with_the_program(what, ending, tmp_path):
    script = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n{SCRIPT}"
    environment = {**os.environ, "PYTHONPATH": str(Path(gp.__file__).parents[1])}
    parent = psutil.Popen(
        [sys.executable, "-c", script, what], cwd=tmp_path, env=environment, stderr=subprocess.DEVNULL
    )
    family = [parent]
    try:
        wait_until(lambda: len(list(tmp_path.glob("busy *"))) == 2)
        family += parent.children(recursive=True)
        assert [each.name() for each in family].count("sleep") == 2
        parent.send_signal(ending)
        wait_until(lambda: all(map(has_ended, family)))
    finally:
        for each in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                each.kill()
        parent.communicate()


def test_a_replacement_starts_in_the_folder_that_the_run_did(tmp_path, monkeypatch):
    def loss(bits):
        if (tmp_path / "die").exists():
            (tmp_path / "die").unlink()
            os._exit(1)
        return float(Path("value").read_text())

    def move_away(report):
        if report.round == 1:
            os.chdir(tmp_path.parent)
            (tmp_path / "die").touch()

    monkeypatch.chdir(tmp_path)
    Path("value").write_text("1")
    problem, plan = (
        gp.Objective(loss, genome=gp.BitString(4), executor="processes"),
        gp.SteadyState(capacity=4, actors=1),
    )
    assert gp.run(problem, plan, stop=gp.Stop(rounds=4), threads=1, on_round=move_away).failures == {"crash": 1}
