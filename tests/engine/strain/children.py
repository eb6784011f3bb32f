"""Programs that start processes, which a test's own process, with its many threads, cannot safely fork.

python -m tests.engine.strain.children compare|die FOLDER
"""

import multiprocessing
import os
import signal
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import trio

import asyncgp as gp
from tests.engine.saving.subjects import in_full, models, plans, table, words

PLAN = plans("birth")["islands"]


def results(problems, folder=None):
    return [
        in_full(gp.run(problem, PLAN, stop=gp.Stop(rounds=8), seed=1, checkpoint=folder and Path(f"{folder}{number}")))
        for number, problem in enumerate(problems)
    ]


def compare(folder):
    async def fork_beside_a_run():
        async with gp.open_run(table(), PLAN, checkpoint=folder / "live", threads=2) as run:
            await anext(run.rounds)
            return await trio.to_thread.run_sync(in_child, "fork", "beside")

    def in_child(method, name):
        with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
            return pool.submit(results, problems, folder / name).result()

    problems = [models(), table(classic=True), gp.Objective(sum, genome=gp.BitString(9))]
    wanted = results(problems, folder / "parent")
    assert in_child("fork", "after") == wanted
    assert trio.run(fork_beside_a_run) == wanted
    assert in_child("spawn", "spawned") == wanted


def die(folder):
    def fork_and_die(_):
        (folder / "orphan").write_text(str(pool.submit(os.getpid).result()))
        os.kill(os.getpid(), signal.SIGKILL)

    pool = ProcessPoolExecutor(1, multiprocessing.get_context("fork"))
    gp.run(words(), PLAN, checkpoint=folder / "run", on_round=fork_and_die)


if __name__ == "__main__":
    {"compare": compare, "die": die}[sys.argv[1]](Path(sys.argv[2]))
