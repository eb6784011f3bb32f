"""Kills runs with SIGKILL and resumes them. The runs are forks of this process, which has its kernels loaded.

python -m tests.engine.saving.killer FOLDER KILLS [knowledge]

With the last word, the runs have a form, units, groups or constraints.
"""

import itertools
import json
import logging
import os
import pickle
import random
import signal
import sys
import time
import traceback
from pathlib import Path

import asyncgp as gp
from tests.engine.saving.subjects import KNOWLEDGE, PROBLEMS, classes, in_full, models, plans

ISLANDS = gp.VirtualRamping(gp.SteadyState(capacity=60, actors=3, brood=2, sweep=0.1), islands=2, max_rounds=16)
RUNS = [
    ("classic table", ISLANDS, gp.Stop(nodes=1e7)),
    ("models", ISLANDS, gp.Stop(rounds=30)),
    ("classes", ISLANDS, gp.Stop(rounds=30)),
    ("formulas", plans("birth")["islands"], gp.Stop(matings=600)),
    ("noisy vectors", plans("birth")["generations"], gp.Stop(rounds=50)),
]
RUNS_WITH_KNOWLEDGE = [(name, ISLANDS, gp.Stop(rounds=30)) for name in KNOWLEDGE]


def start(problem, plan, stop, path, threads):
    if child := os.fork():
        return child
    try:
        options = {"checkpoint": path, "resume": True, "checkpoint_every": 0.004, "threads": threads}
        result = gp.run(problem, plan, stop=stop, seed=1, **options)
        path.with_suffix(".result").write_bytes(pickle.dumps(in_full(result)))
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def is_running(child):
    return os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None


def main(folder, wanted, runs):
    logging.getLogger("asyncgp").setLevel(logging.ERROR)
    makers = {**PROBLEMS, "classes": classes}
    problems = {name: makers[name]() if name in makers else models(**KNOWLEDGE[name]) for name, _, _ in runs}
    unbroken = {name: in_full(gp.run(problems[name], plan, stop=stop, seed=1)) for name, plan, stop in runs}
    chance, kills, kills_in_writes, matches = random.Random(0), 0, 0, []
    for number, (name, plan, stop) in enumerate(itertools.cycle(runs)):
        if kills >= wanted and kills_in_writes >= wanted // 10 and number >= len(runs):
            break
        path, partial = folder / str(number), folder / f"{number}.partial"
        for sitting in itertools.count():
            partial.unlink(missing_ok=True)  # so that one that is there afterwards is this sitting's
            child = start(problems[name], plan, stop, path, threads=1 + sitting % 2)
            if sitting < 6:
                time.sleep(chance.uniform(0, 0.04 + unbroken[name][0].seconds / 2))
                while sitting % 3 == 1 and is_running(child) and not partial.exists():
                    time.sleep(0.0001)
                os.kill(child, signal.SIGKILL)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            if status != -signal.SIGKILL:
                break
            kills, kills_in_writes = kills + 1, kills_in_writes + partial.exists()
        matches.append(status == 0 and pickle.loads(path.with_suffix(".result").read_bytes()) == unbroken[name])
    print(json.dumps({"kills": kills, "in writes": kills_in_writes, "matches": matches}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), RUNS_WITH_KNOWLEDGE if sys.argv[3:] else RUNS)
