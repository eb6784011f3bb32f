"""The runs whose files are kept in `format-N/`, so that later versions are held to reading them.

python -m tests.engine.saving.samples   writes those of the present format. A released format's files must stay.
"""

import itertools
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import trio

import asyncgp as gp
from asyncgp import study
from asyncgp.engine.saving._container import VERSION
from tests.engine.saving.subjects import plans, word_loss, words

# Whole numbers and plain arithmetic, which every machine rounds alike.
X = np.array([[1 + row % 7, 2 + row % 5] for row in range(30)], float)
Y = X[:, 0] ** 2 / X[:, 1] + np.arange(30) % 3
SETTINGS = {"primitives": ["add", "sub", "mul", "div"], "max_size": 15}
PROBLEMS = {
    "models": gp.Regression(X, Y, **SETTINGS),
    "trees": gp.Regression(X, Y, classic=True, **SETTINGS),
    "words": words(cache=True),
}
PLAN = gp.VirtualRamping(gp.SteadyState(capacity=8, actors=2, order="birth"))
STOP = gp.Stop(matings=45)

ORDERS, CRASH_AT = ("birth", "arrival"), 40
MORE_PROBLEMS = {
    "noisy": words(lambda word, seed: word_loss(word) + seed % 3, noisy=True),
    "classes": gp.Classification(X, np.arange(30) % 3, classic=True, **SETTINGS),
}
LOGGED = {
    "log-of-words": (words(cache=True), plans("arrival")["growing"], {}),
    "log-of-trees": (PROBLEMS["trees"], plans("arrival")["islands"], {"clock": gp.SimulatedClock.uniform(0, 2)}),
}


def design(runs):
    return study.Study([study.Arm("words", words(), PLAN)], stop=STOP, runs=runs)


def summary(result):
    front = [[repr(each.genome) if isinstance(each, gp.Solution) else str(each), each.loss] for each in result.front]
    counts = {name: getattr(result, name) for name in ("seed", "matings", "rounds", "nodes_evaluated")}
    return {**counts, "front": front, "medians": [report.median_loss for report in result.history]}


def crashed(folder, plan, name):
    """Copies a checkpoint and its journal from inside a scoring, as a crash would leave them."""
    calls = itertools.count()

    async def loss(word):
        await trio.sleep(0.001 * len(word["letters"]))
        if next(calls) == CRASH_AT:
            for suffix in ("", ".journal"):
                shutil.copy(folder / f"whole{suffix}", folder / f"{name}{suffix}")
        return word_loss(word)

    result = gp.run(words(loss), plan, stop=STOP, seed=1, checkpoint=folder / "whole", checkpoint_every=1000)
    (folder / "whole").unlink()
    return result


def write_records(folder):
    results = {f"crashed-{order}": crashed(folder, plans(order)["islands"], f"crashed-{order}") for order in ORDERS}
    for name, (problem, plan, options) in LOGGED.items():
        results[name] = gp.run(problem, plan, stop=STOP, seed=1, log=folder / f"{name}.jsonl", **options)
    for name, problem in MORE_PROBLEMS.items():
        results[name] = gp.run(problem, PLAN, stop=STOP, seed=1, checkpoint=folder / f"{name}.checkpoint")
    return {name: summary(result) for name, result in results.items()}


def write(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    held = {
        name: summary(gp.run(problem, PLAN, stop=STOP, seed=1, checkpoint=folder / f"{name}.checkpoint"))
        for name, problem in PROBLEMS.items()
    }
    held["study"] = design(2).run(workers=1, progress=False, checkpoint=folder / "study").runs["seconds"].tolist()
    with tempfile.TemporaryDirectory() as more:  # zipped, since they are mostly zeros
        held |= write_records(Path(more))
        shutil.make_archive(folder / "more", "zip", more)
    (folder / "held.json").write_text(json.dumps(held) + "\n")
    for lock in folder.glob("*.lock"):
        lock.unlink()


if __name__ == "__main__":
    write(Path(__file__).with_name(f"format-{VERSION}"))
