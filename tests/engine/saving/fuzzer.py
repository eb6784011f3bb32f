"""Resumes checkpoints and journals that have true checksums and false contents, under caps on memory and time.

python -m tests.engine.saving.fuzzer FOLDER CASES [SEED [PROBLEM ...]]

It prints how many were refused. A crash, a hang or any error but a refusal ends it, and leaves that case in FOLDER.
With NUMBA_BOUNDSCHECK=1, a wrong index is an error even where it would not crash.
"""

import copy
import faulthandler
import itertools
import logging
import math
import random
import resource
import shutil
import sys
from pathlib import Path

import numpy as np
import psutil

import asyncgp as gp
from asyncgp.engine.saving._lines import as_line, read_lines
from tests.engine.saving.subjects import PROBLEMS, members, pairs, plans, rewrite

SECONDS_A_CASE, MORE_MEMORY = 60, 2 * 2**30
ODD_VALUES = [-1, 0, 1, 2, 10**9, 10**30, 0.5, math.nan, math.inf, None, True, "x", [], [0], {}]


def with_an_odd_number(array, chance):
    """Near misses get further than wild values do."""
    array = array.copy()
    column = array[chance.choice(array.dtype.names)] if array.dtype.names else array
    column = column[column.dtype.names[0]] if column.dtype.names else column
    at, other = (tuple(map(chance.randrange, column.shape)) for _ in range(2))
    if column.dtype.kind in "iu":
        limits, old = np.iinfo(column.dtype), int(column[at])
        odd = chance.choice([old - 1, old + 1, int(column[other]), 0, -1, chance.randrange(70), limits.max, limits.min])
        column[at if chance.random() < 0.8 else ...] = min(max(odd, limits.min), limits.max)
    elif column.dtype.kind == "f":
        column[at if chance.random() < 0.8 else ...] = chance.choice([0, -1, 1e308, math.nan, math.inf, -math.inf])
    else:
        column[at] = not column[at]
    return array


def with_an_odd_value(tree, chance):
    def places(value):
        for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
            yield value, key
            yield from places(value[key])

    tree = copy.deepcopy(tree)
    holder, key = chance.choice(list(places(tree)))
    if chance.random() < 0.1:
        del holder[key]
    else:
        near = [holder[key] - 1, holder[key] + 1] * 5 if type(holder[key]) is int else []
        holder[key] = chance.choice(ODD_VALUES + near)
    return tree


def spoil(path, parts, journal, chance):
    parts, arrays = dict(parts), [name for name, part in parts.items() if getattr(part, "size", 0)]
    # The arrays with the most fields hold the most to go wrong.
    weights = [len(parts[name].dtype.names or "1") * (8 if "/genomes/" in name else 1) for name in arrays]
    for _ in range(chance.choice([1, 1, 2, 3])):
        (name,), drawn = chance.choices(arrays, weights), chance.random()
        if drawn < 0.2:
            parts["state.json"] = with_an_odd_value(parts["state.json"], chance)
        elif drawn < 0.4 and journal:
            journal = with_an_odd_value(journal, chance)
        elif drawn < 0.95 and parts[name].size:
            parts[name] = with_an_odd_number(parts[name], chance)
        else:
            parts[name] = chance.choice([parts[name][1:], parts[name][::-1], parts[chance.choice(arrays)]])
    rewrite(path, parts)
    path.with_name("run.journal").write_bytes(b"".join(map(as_line, journal)))


def sample(folder, problem, plan):
    """A run's files as a crash would leave them, with children in flight and, for an `Objective`, a journal."""
    path, options = folder / "whole", {"seed": 1, "threads": 1, "checkpoint": folder / "whole"}
    gp.run(problem, plan, stop=gp.Stop(matings=65), overwrite=True, **options)
    parts, journal = members(path), []

    def crash(_):
        if not journal and path.with_name("whole.journal").exists():
            parts.update(members(path))
            journal.extend(read_lines(path.with_name("whole.journal"))[0])

    gp.run(problem, plan, stop=gp.Stop(matings=90), resume=True, on_round=crash, **options)
    return parts, journal


def main(folder, cases, seed=0, *only):
    logging.getLogger("asyncgp").setLevel(logging.ERROR)
    chance, path, refused = random.Random(seed), folder / "run", 0
    problems = {name: make() for name, make in PROBLEMS.items() if name in (only or PROBLEMS)}
    for problem in problems.values():
        for plan in (plans("birth")["islands"], plans("arrival")["islands"]):
            gp.run(problem, plan, stop=gp.Stop(rounds=1))  # compiling is under no cap
    cap = psutil.Process().memory_info().vms + MORE_MEMORY
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    names = itertools.cycle(problems)
    for case in range(cases):
        faulthandler.dump_traceback_later(SECONDS_A_CASE, exit=True)
        if case % 20 == 0:
            problem = problems[name := next(names)]
            plan = plans(chance.choice(["birth", "arrival"]))[chance.choice(pairs([name]))[1]]
            parts, journal = sample(folder, problem, plan)
        spoil(path, parts, journal, chance)
        shutil.copy(path, folder / "case")
        (folder / "case.txt").write_text(f"{case}: {name}")
        try:
            result = gp.run(problem, stop=gp.Stop(matings=130), checkpoint=path, resume=True, threads=1)
        except gp.CheckpointError as error:
            if isinstance(error.__cause__, MemoryError):
                raise
            refused += 1
        else:
            for each in result.front:
                str(each)
                if isinstance(problem, gp.Regression):
                    each.predict(problem.X)
    print(refused)


if __name__ == "__main__":
    faulthandler.enable()
    main(Path(sys.argv[1]), *map(int, sys.argv[2:4]), *sys.argv[4:])
