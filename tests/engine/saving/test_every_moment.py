"""Whatever is in flight, a state that has been through a file is accepted, and goes on as if it had not."""

import itertools
import random

import pytest

import asyncgp as gp
from asyncgp.engine.saving._capture import capture
from asyncgp.engine.saving._container import read_state, write_state
from asyncgp.engine.saving._restore import restore
from asyncgp.engine.scheduling._drivers import new_order
from asyncgp.engine.scheduling._turns import score_brood
from asyncgp.engine.state._evolution import Evolution
from asyncgp.engine.workers._fitness import seed_of
from asyncgp.problems._scoring import Verdict
from tests.engine.saving import subjects
from tests.engine.saving.subjects import PROBLEMS, in_full, pairs, plans

LOSSES = {"noisy vectors": subjects.noisy_distance, "bits": subjects.ones}


def drive(name, plan, path=None, every=None, seed=1):
    """Plays the actors by hand, so that scores come back in one scrambled order with and without the file."""
    problem, order_name = PROBLEMS[name](), plan._scheme.order

    def begin():
        evolution = Evolution(problem._kind(), plan, gp.Stop(matings=125), seed, [], float, lambda _: None)
        evolution.flights.is_watched = True
        return evolution

    def score(evolution, brood):
        (deme, cells), scorer = brood, evolution.setup.kind.scorer()
        if name not in LOSSES:
            return score_brood(scorer, deme.genomes, deme.individuals, cells)
        for cell in cells.tolist():
            item, child = deme.genomes[cell], deme.records[cell]
            calls = int(scorer.needs_scoring(item))
            outcome = scorer.read(LOSSES[name](item.genome, *[seed_of(child)] * problem.noisy)) if calls else None
            scorer.record(child, item, Verdict(outcome, calls))

    order, scramble = new_order(begin(), order_name), random.Random(seed)
    for step in itertools.count(1):
        flights = order.evolution.flights
        while (flights.again or len(flights.out) < 3) and (brood := order.ask()):
            if name not in LOSSES:  # as a worker thread would, while the brood is still out
                score(order.evolution, brood)
        if order.finished:
            order.evolution.close()
            return order.evolution.result()
        brood = flights.out[scramble.choice(sorted(flights.out))].brood
        if name in LOSSES:
            score(order.evolution, brood)
        order.tell(brood)
        if path and step % every == 0:
            with path.open("wb") as file:
                write_state(capture(order.evolution), file)
            restore(evolution := begin(), read_state(path), order_name)
            order = new_order(evolution, order_name)


@pytest.mark.parametrize("order", ["birth", "arrival"])
@pytest.mark.parametrize(("name", "plan"), pairs(["models", "table", *LOSSES]))
def test_a_trip_through_a_file_changes_nothing(name, plan, order, tmp_path):
    plan = plans(order)[plan]
    assert in_full(drive(name, plan, tmp_path / "state", every=13)) == in_full(drive(name, plan))
