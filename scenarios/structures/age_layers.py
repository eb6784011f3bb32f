"""Age layers, after Hornby's ALPS: young lineages compete only with each other, and new ones keep coming."""

import numpy as np

import asyncgp as gp
from asyncgp import study
from scenarios.command import Command

CPU_SECONDS = 10
WIDTH, GAP, X = 20, 5, np.linspace(-2, 2, 30)
OLDEST = GAP * np.array([1, 2, 4, 9, np.inf])  # in rounds, for each layer of WIDTH slots


def from_this_layer_or_the_one_below(members, random):
    layer = members.mating.id % len(OLDEST)
    if layer == 0 and members.mating.id // members.capacity % GAP == 0:
        return "create"
    rivals = random.integers(max(0, layer - 1) * WIDTH, (layer + 1) * WIDTH, 3) % len(members)
    return rivals[members.keys[rivals].argmin()]


def into_the_layer_for_its_age(members, newcomer, random):
    """A child is as old as its older parent's lineage. It displaces one that is too old, or else a worse one."""
    inherited = members.state.setdefault("inherited", np.zeros(members.capacity))
    ages, parents = members.ages + inherited, members.mating.parents if members.mating else ()
    age = max((ages[slot] for slot in parents if slot is not None), default=0)
    slots = np.arange(WIDTH) + WIDTH * (layer := OLDEST.searchsorted(age))
    keys = np.where(ages[slots] > OLDEST[layer], np.inf, members.keys[slots])
    if newcomer.key > keys.max():
        return None
    inherited[loser := slots[keys.argmax()]] = age
    return loser


PLAIN = {"capacity": WIDTH * len(OLDEST), "actors": 1}
LAYERED = gp.SteadyState(**PLAIN, selection=from_this_layer_or_the_one_below, replacement=into_the_layer_for_its_age)


def main(arguments=None):
    options, problem = Command(__doc__).parse(arguments), gp.Regression(X, X**4 + X**3 + X**2 + X, classic=True)
    plans = {"age layers": LAYERED, "one layer": gp.SteadyState(**PLAIN, replacement="worst", only_if_better=True)}
    arms = [study.Arm(name, problem, plans[name], options={"clock": gp.SimulatedClock.constant()}) for name in plans]
    rounds, runs = (6, 2) if options.quick else (100, 10)
    results = study.Study(arms, stop=gp.Stop(rounds=rounds), runs=runs, seed=options.seed).run(progress=False)
    study.plot_convergence(results, work="matings").savefig(options.out / "age-layers.png")
    print(study.summarise(results)[["median", "median_low", "median_high"]], f"\nDrew {options.out / 'age-layers.png'}")


if __name__ == "__main__":
    main()
