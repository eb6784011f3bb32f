"""A run and a model of three classes. Version 0.1.0 wrote `released.zip` by running this file."""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np

import asyncgp as gp

X = np.array([[1 + row % 7, 2 + row % 5] for row in range(60)], float)
Y = np.array(["high", "low", "middle"])[(np.digitize(X[:, 0] / X[:, 1], [0.7, 1.3]) + (np.arange(60) % 9 == 0)) % 3]
PROBLEM = gp.Classification(X, Y)
PLAN = gp.VirtualRamping(gp.SteadyState(capacity=8, actors=2))
STOP = gp.Stop(matings=150)

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        result = gp.run(PROBLEM, PLAN, stop=STOP, seed=1, checkpoint=folder / "run")
        gp.Model.of(result).save(folder / "model.json")
        held = {"front": list(map(str, result.front)), "probabilities": result.best.predict_proba(X).tolist()}
        (folder / "held.json").write_text(json.dumps(held))
        for lock in folder.glob("*.lock"):
            lock.unlink()
        shutil.make_archive(Path(__file__).with_name("released"), "zip", folder)
