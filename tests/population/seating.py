"""A bare population, filled by hand."""

import numpy as np

from asyncgp._jit._compile import entry
from asyncgp.population._layout import NOWHERE, REPLACEMENTS, Population, claim_cell
from asyncgp.population._replacement import settle

claim, settle_step = entry(claim_cell), entry(settle)


def newcomer(population, key, size=1, birth=0):
    cell = claim(population)
    child = population.individuals[cell]
    child["key"] = child["estimate"] = child["cost"] = key
    child["size"], child["birth"], child["mother_slot"], child["stream"]["state"] = size, birth, NOWHERE, birth
    return cell


def seated(keys, sizes=None, replacement="tournament", tournament=2, **rules):
    capacity = len(keys)
    rule = REPLACEMENTS.index(replacement)
    population = Population.empty(capacity, capacity + 1, 20, replacement=rule, tournament=tournament, **rules)
    for birth, key in enumerate(keys):
        settle_step(population, newcomer(population, key, 1 if sizes is None else sizes[birth], birth))
    return population


def tournament_odds(members, players):
    """The chance that each rank, best first, wins."""
    at_or_below = np.arange(members, -1, -1) / members
    return -np.diff(at_or_below**players)
