"""Problems and plans that between them use every part of a run's state, and ways to tamper with a checkpoint."""

import io
import json
import math
import operator
import zipfile

import numpy as np

import asyncgp as gp

X = np.random.default_rng(0).uniform(1, 3, (40, 2))
# Noisy, so that no search ends early with an exact fit.
Y = X[:, 0] ** 2 / X[:, 1] + np.sin(3 * X[:, 0]) + np.random.default_rng(1).normal(0, 0.05, 40)


def table(X=X, y=Y, **settings):
    """Single trees."""
    return gp.Regression(X, y, **{"max_size": 15, "constants": None, **settings})


def models(X=X, y=Y, **settings):
    """The default search."""
    return gp.Regression(X, y, **settings)


_FORM, _UNITS = {"form": "a*x0**2*f(x1) + g(x0)"}, {"units": {"x0": "m", "x1": "s", "y": "m^2/s"}}
_GROUPS = {"groups": np.arange(len(X)) % 4}
_SHAPE = {"constraints": [gp.Decreasing("x1"), gp.Within(-5, None)]}
KNOWLEDGE = {"form": _FORM, "units": _UNITS, "groups": _GROUPS, "shape": _SHAPE}
KNOWLEDGE["all that is known"] = _FORM | _UNITS | _GROUPS | _SHAPE


def classes():
    return gp.Classification(X, np.digitize(Y, np.quantile(Y, [0.3, 0.7])), max_size=15)


def misses(function):
    return [abs(function(x) - (x * x + 1)) for x in (-1.0, 0.5, 2.0)]


def ones(bits):
    return math.nan if bits[:3].all() else float(bits.sum())


def noisy_distance(vector, seed):
    return float(vector @ vector) + np.random.default_rng(seed).normal(0, 0.1)


def awaited(loss):
    """Spares each scoring a trip to a thread."""

    async def score(*arguments):
        return loss(*arguments)

    return score


WORDS = {
    "create": lambda random: {"letters": random.integers(9, size=random.integers(1, 6)).tolist()},
    "mutate": lambda word, random: {"letters": [*word["letters"][random.integers(3) :], int(random.integers(9))]},
    "size": lambda word: len(word["letters"]),
}


def word_loss(word):
    return abs(sum(word["letters"]) - 40.5)


def words(loss=word_loss, **settings):
    return gp.Objective(loss, genome=gp.Genome(**WORDS, encode=json.dumps, decode=json.loads), **settings)


def programs():
    functions = [
        gp.Function(operator.add, takes=(float, float), returns=float),
        gp.Function(operator.mul, takes=(float, float), returns=float),
        gp.Function(operator.lt, takes=(float, float), returns=bool),
        gp.Function.conditional(returns=float),
    ]
    return gp.Programs(functions, inputs={"x": float}, terminals=[True], constants=(0, 2), returns=float, max_size=20)


def settings_loss(settings):
    return (settings["rate"] - 0.1) ** 2 + settings.get("degree", 3)


def parameters():
    space = gp.Parameters(
        rate=gp.Real(1e-3, 1, log=True), kind=gp.Choice("a", "b", "c"), degree=gp.Integer(2, 5, when={"kind": "b"})
    )
    return gp.Objective(awaited(settings_loss), genome=space)


def two_distances(vector):
    return gp.Score([vector @ vector, (vector - 1) @ (vector - 1)], violation=vector[0] - 0.5)


async def ones_by_niche(bits, *, scoring):
    scoring.report(1, bits[:12].sum())
    return gp.Score(bits.sum(), niche=(bits[:4].sum(), bits[-1]), info=[bits[0]])


PROBLEMS = {
    "models": models,
    "table": table,
    "classic table": lambda: table(classic=True),
    "formulas": lambda: gp.Objective(awaited(misses), ["x"], max_size=12, cache=30),
    "programs": lambda: gp.Objective(awaited(misses), genome=programs()),
    "bits": lambda: gp.Objective(awaited(ones), genome=gp.BitString(24), maximize=True, cache=True),
    "noisy vectors": lambda: gp.Objective(awaited(noisy_distance), genome=gp.RealVector(-1, 1, length=3), noisy=True),
    "parameters": parameters,
    "front": lambda: gp.Objective(
        awaited(two_distances), genome=gp.RealVector(-1, 1, length=3), objectives={"near": "min", "far": "min"}
    ),
    "niches": lambda: gp.Objective(ones_by_niche, genome=gp.BitString(24), feasible=lambda bits: bits[5:8].any()),
    "words": lambda: words(awaited(word_loss), cache=True),
}


def plans(order):
    crew = {"capacity": 12, "actors": 3, "order": order}
    return {
        "steady": gp.SteadyState(**crew, replacement="worst", sweep=0.25, brood=2),
        "sweet": gp.SteadyState(**crew, sweet=True, replacement="parent"),
        "generations": gp.Generational(**crew, elitism=2, sweep=0.2),
        "islands": gp.VirtualRamping(gp.SteadyState(**crew, replacement="oldest", sweep=0.1), islands=3, max_rounds=2),
        "in sequence": gp.VirtualRamping(gp.SteadyState(**crew, barrier=True), overlap=False),
        "growing": gp.Ramping(gp.SteadyState(**crew, brood=2, learning="full"), max_capacity=24),
        "ring": gp.Islands(gp.SteadyState(**crew, sweep=0.1), count=3, every_rounds=1),
        "waiting": gp.Islands(gp.Generational(**crew, sweep=0.2), count=2, every_rounds=2, wait=True),
        "ramping islands": gp.Islands(gp.VirtualRamping(gp.SteadyState(**crew)), count=2, every_rounds=1, wait=True),
        "restarts": gp.Restarts(gp.SteadyState(**crew, sweep=0.2), max_rounds=2),
    }


def pairs(names):
    """Each problem with each plan that it allows."""
    return [(name, plan) for name in names for plan in plans("birth") if (name, plan) != ("models", "sweet")]


def in_full(result):
    """Results compare formulas by their text alone."""
    return result, [each.loss for each in result.front]


def members(path):
    """A checkpoint's parts, read as its documentation says."""
    with zipfile.ZipFile(path) as archive:
        return {
            name: json.loads(content) if name == "state.json" else np.load(io.BytesIO(content), allow_pickle=False)
            for name in archive.namelist()
            for content in [archive.read(name)]
        }


def rewrite(path, parts):
    """With true checksums, as someone would who meant harm."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            with archive.open(name, "w") as member:
                if isinstance(part, np.ndarray):
                    np.save(member, part)
                else:
                    member.write(part if isinstance(part, bytes) else json.dumps(part).encode())
