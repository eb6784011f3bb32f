"""How many new rows fall inside the 95% interval, after whole searches: python -m tests.models.coverage [REPEATS]"""

import sys
import warnings

import numpy as np

import asyncgp as gp

LAWS = [
    lambda x, z: 200 * x / (1.3 + x),
    lambda x, z: 83 * np.exp(-0.37 * x) + 11,
    lambda x, z: 61 * np.exp(-(((x - 4.2) / 1.7) ** 2)) + 9,
    lambda x, z: 7.3 * x**1.4 / z + 6,
    lambda x, z: 40 + 9 * np.sin(x * z / 4) + 3 * np.floor(x),  # no short formula is right
]
NOISES = {
    "even": lambda y, random: y + random.normal(0, 0.05 * y.std(), len(y)),
    "proportional": lambda y, random: y * random.lognormal(0, 0.05, len(y)),
    "counts": lambda y, random: random.poisson(y),
    "outliers": lambda y, random: y + y.std() * random.normal(0, np.where(random.random(len(y)) < 0.05, 1, 0.05)),
    "loud": lambda y, random: y + random.normal(0, y.std(), len(y)),
}


def share_inside(law, noise, rows, seed):
    """Of 1,000 new rows, those within the range of the fitted ones count."""
    random = np.random.default_rng(seed)
    X = random.uniform([0.3, 1], [10, 3], (rows + 1000, 2))
    y = noise(law(*X.T), random)
    table = {"x": X[:rows, 0], "z": X[:rows, 1], "y": y[:rows]}
    model = gp.fit_table(table, "y", stop=gp.Stop(matings=20_000), seed=seed, threads=1).model
    is_new = (np.arange(len(y)) >= rows) & ((X[:rows].min(axis=0) <= X) & (X[:rows].max(axis=0) >= X)).all(axis=1)
    low, high = model.predict_interval({"x": X[is_new, 0], "z": X[is_new, 1]})
    return np.mean((low <= y[is_new]) & (y[is_new] <= high))


def main(repeats=2):
    warnings.simplefilter("ignore")
    for rows in (12, 30, 100, 400):
        for kind, (name, noise) in enumerate(NOISES.items()):
            tables = enumerate(LAWS * repeats, 1000 * rows + 100 * kind)
            shares = [share_inside(law, noise, rows, seed) for seed, law in tables]
            print(f"{rows:4} rows, {name:13} mean {np.mean(shares):.1%}, least {min(shares):.1%}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
