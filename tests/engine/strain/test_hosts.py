"""Many runs in one process, on several threads, after a fork and in a spawned process."""

import gc
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import trio

import asyncgp as gp
from tests.doors import PATIENCE
from tests.engine.saving.subjects import PROBLEMS, in_full, plans, table, words

PLAN = plans("birth")["islands"]


def test_a_thousand_runs_leave_nothing_behind(tmp_path, assert_threads_end):
    problems, plan = [table(), words(), PROBLEMS["bits"]()], gp.SteadyState(capacity=4)

    async def runs(count):
        for number in range(count):
            saving = {"checkpoint": tmp_path / "run", "overwrite": True} if number % 20 == 0 else {}
            stop = gp.Stop(matings=1 if number % 2 else 4)
            async with gp.open_run(problems[number % 3], plan, stop=stop, seed=number, **saving) as run:
                await (run.wait() if number % 5 else trio.lowlevel.checkpoint())

    def held_after(count):
        trio.run(runs, count)
        assert_threads_end()
        gc.collect()
        return psutil.Process().num_fds(), len(gc.get_objects())

    (files, objects), (files_now, objects_now) = held_after(60), held_after(1000)
    assert files_now <= files
    assert objects_now - objects < 500


def test_runs_on_several_threads_give_what_they_give_alone(tmp_path):
    """Two runs share each problem."""
    problems = [make() for make in PROBLEMS.values()]

    def run(number, **options):
        return in_full(gp.run(problems[number // 2], PLAN, stop=gp.Stop(rounds=8), seed=number, threads=2, **options))

    numbers = range(2 * len(problems))
    with ThreadPoolExecutor(len(numbers)) as pool:
        together = list(pool.map(lambda number: run(number, checkpoint=tmp_path / str(number)), numbers))
    assert together == list(map(run, numbers))


def script(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "tests.engine.strain.children", *arguments],
        cwd=Path(__file__).parents[3],
        stdout=subprocess.DEVNULL,
        timeout=PATIENCE,
    )


def test_forked_and_spawned_processes_give_what_their_parent_gives(tmp_path):
    assert script("compare", tmp_path).returncode == 0


def test_forked_workers_that_outlive_a_killed_run_do_not_hold_its_checkpoint(tmp_path):
    assert script("die", tmp_path).returncode == -signal.SIGKILL
    orphan = int((tmp_path / "orphan").read_text())
    try:
        assert psutil.Process(orphan).status() != psutil.STATUS_ZOMBIE
        assert gp.run(words(), stop=gp.Stop(rounds=3), checkpoint=tmp_path / "run", resume=True).rounds == 3
    finally:
        os.kill(orphan, signal.SIGKILL)
