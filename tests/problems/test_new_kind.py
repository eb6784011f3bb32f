"""A kind that the engine has never heard of, written from the seam alone."""

import attrs
import numpy as np
import pytest
import trio

import asyncgp as gp
from asyncgp.population._layout import CREATE, GIVEN, MATE
from asyncgp.problems._breeding import AwaitingBreeder, Breeder, Streams
from asyncgp.problems._kind import Kind, SingleProblem
from asyncgp.problems._scoring import Fitness
from tests.engine.saving.subjects import members, plans

CITIES = 8


class Swapper(Breeder):
    """Swaps two cities, and learns which position is worth swapping."""

    def __init__(self):
        self.wins, self.seen, self._streams = np.ones(CITIES), 0, Streams()

    def breed(self, genomes, child, cell):
        random, child["size"] = self._streams.generator(child["stream"]), 1
        if child["origin"] == CREATE:
            genomes[cell] = random.permutation(CITIES)
        elif child["origin"] != GIVEN:
            child["operator"] = one = random.choice(CITIES, p=self.wins / self.wins.sum())
            other, genomes[cell] = random.integers(CITIES), genomes[child["mother"]]
            genomes[cell, [one, other]] = genomes[cell, [other, one]]

    def learn(self, genomes, child, cell):
        if child["origin"] == MATE:
            self.seen += 1
            self.wins[child["operator"]] += child["cost"] < child["mother_cost"]


class TourKind(Kind):
    """Tours, stored as rows of whole numbers."""

    largest_size, operators = 1, tuple(f"swap {position}" for position in range(CITIES))

    def __init__(self, swapper):
        self._swapper = swapper

    def storage(self, cells):
        return np.zeros((cells, CITIES), np.int64)

    def breeder(self, population):
        return self._swapper

    def encode(self, solution):
        return np.array(solution)

    def decode(self, genome, cost):
        return gp.Solution(genome.tolist(), 1, cost)

    def pack(self, genomes):
        return {"tours": genomes}

    def unpack(self, saved):
        return saved["tours"]

    def memory(self):
        return {"wins": self._swapper.wins.copy(), "seen": self._swapper.seen}

    def recall(self, memory):
        self._swapper.wins, self._swapper.seen = memory["wins"].copy(), memory["seen"]


def misplacement(tour):
    return float(np.abs(tour - np.arange(CITIES)).sum())


class Tours(SingleProblem):
    _fitness = Fitness(misplacement)

    def __init__(self, breeder=Swapper):
        self._breeder = breeder

    def _kind(self):
        return TourKind(self._breeder())

    def _identity(self):
        return {"type": "Tours"}

    def _usual_plan(self):
        return gp.VirtualRamping(gp.SteadyState(capacity=16, actors=2, order="birth"))


@pytest.mark.parametrize("order", ["birth", "arrival"])
@pytest.mark.parametrize("name", plans("birth"))
def test_it_evolves_and_replays_under_every_plan(name, order):
    plan = plans(order)[name]
    result = gp.run(Tours(), plan, stop=gp.Stop(matings=300), seed=1, log=True)
    founders = result.log.births().query("origin == 'create'")
    assert (result.matings, sorted(result.best.genome)) == (300, list(range(CITIES)))
    assert misplacement(result.best.genome) == result.best.loss <= founders.loss.min()
    # In arrival order the course depends on the threads' timing, and a lucky founder may stay the best.
    assert order == "arrival" or result.best.loss < founders.loss.iloc[:12].min()
    assert gp.replay(Tours(), plan, result.log) == result


@pytest.mark.parametrize("name", plans("birth"))
def test_its_breeder_sees_every_admission_and_what_it_learnt_is_saved(name, tmp_path):
    options = {"plan": plans("birth")[name], "seed": 1}
    gp.run(Tours(), stop=gp.Stop(matings=100), checkpoint=tmp_path / "run", **options)
    resumed = gp.run(Tours(), stop=gp.Stop(matings=200), checkpoint=tmp_path / "run", resume=True, **options)
    assert resumed == gp.run(Tours(), stop=gp.Stop(matings=200), **options)
    assert members(tmp_path / "run")["state.json"]["run"]["kind"]["seen"] == 200


def test_it_has_its_own_usual_plan_and_refuses_one_that_it_cannot_follow():
    assert gp.run(Tours(), stop=gp.Stop(loss=0), seed=1).history[0].capacity == 16
    with pytest.raises(ValueError, match="a loss for each case"):
        gp.run(Tours(), gp.SteadyState(selection="lexicase"))


def test_it_runs_on_a_simulated_clock_and_through_ask_and_tell():
    options = {"stop": gp.Stop(matings=100), "seed": 1}
    search = gp.AskTell(Tours(), **options)
    while trial := search.ask():
        search.tell(trial, misplacement(trial.candidate))
    assert search.result == gp.run(Tours(), **options) == gp.run(Tours(), clock=gp.SimulatedClock.constant(), **options)


async def test_breeding_may_wait_with_every_actor_in_flight(autojump_clock):
    class Slow(Swapper, AwaitingBreeder):
        def is_unfinished(self, genome):
            return True

        async def finish_breeding(self, genomes, child, cell, attempt, call):
            await call(trio.sleep, 1)
            return np.sort(genomes[cell])

        def deliver(self, genomes, child, cell, genome, *, is_looked_up):
            genomes[cell] = genome

        def as_bytes(self, genome):
            return genome.tobytes()

        def from_bytes(self, content):
            return np.frombuffer(content, np.int64)

    async def loss(tour):
        return misplacement(tour)

    class SlowTours(Tours):
        _fitness, _breeding_awaits = attrs.evolve(Tours._fitness, loss=loss), True

    result = await gp.evolve(SlowTours(Slow), gp.SteadyState(capacity=16, actors=8), stop=gp.Stop(matings=64))
    assert (result.history[0].median_loss, trio.current_time()) == (0, (16 + 64) / 8)
