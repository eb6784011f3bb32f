"""The runs whose files are kept in `format-N/`, so that later versions are held to reading them.

python -m tests.engine.saving.samples   writes those of the present format. A released format's files must stay.
"""

import json
import shutil
from pathlib import Path

import numpy as np

import asyncgp as gp
from asyncgp import study
from asyncgp.engine.saving._container import VERSION
from tests.engine.saving.subjects import words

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


def design(runs):
    return study.Study([study.Arm("words", words(), PLAN)], stop=STOP, runs=runs)


def summary(result):
    front = [[repr(each.genome) if isinstance(each, gp.Solution) else str(each), each.loss] for each in result.front]
    counts = {name: getattr(result, name) for name in ("seed", "matings", "rounds", "nodes_evaluated")}
    return {**counts, "front": front, "medians": [report.median_loss for report in result.history]}


def write(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    held = {
        name: summary(gp.run(problem, PLAN, stop=STOP, seed=1, checkpoint=folder / f"{name}.checkpoint"))
        for name, problem in PROBLEMS.items()
    }
    held["study"] = design(2).run(workers=1, progress=False, checkpoint=folder / "study").runs["seconds"].tolist()
    (folder / "held.json").write_text(json.dumps(held) + "\n")
    for lock in folder.glob("*.lock"):
        lock.unlink()


if __name__ == "__main__":
    write(Path(__file__).with_name(f"format-{VERSION}"))
