"""Evolves a population on a worker. It keeps nothing between calls, so any worker will do, and twice is harmless."""

import time
from typing import Any, NamedTuple

from asyncgp._jit._compile import Array, bind
from asyncgp._support._columns import opaque
from asyncgp.engine.scheduling._compiled_loop import Scorers
from asyncgp.engine.scheduling._turns import play
from asyncgp.engine.state._deme import Deme, Setup
from asyncgp.engine.state._deme_arrays import arrays_of, copied_arrays, live_cells, live_genomes
from asyncgp.engine.state._schedule import NO_LIMIT
from asyncgp.population._plans import Epoch
from asyncgp.problems._kind import Kind, SingleProblem

_MICROSECONDS_A_LOOK = 5000  # at the clock


class Parcel(NamedTuple):
    """A population, packed for the journey."""

    epoch: Epoch
    extra_in_flight: int
    arrays: dict[str, Array]
    genomes: dict[str, Any]

    @classmethod
    def of(cls, deme: Deme, kind: Kind) -> "Parcel":
        return cls(deme.epoch, deme.extra_in_flight, copied_arrays(deme), kind.pack(live_genomes(deme)))

    @property
    def counters(self) -> Any:
        return self.arrays["counters"][0]

    def unpack_into(self, deme: Deme, kind: Kind) -> None:
        for name, array in arrays_of(deme).items():
            opaque(array)[...] = opaque(self.arrays[name])
        opaque(deme.genomes)[live_cells(deme)] = opaque(kind.unpack(self.genomes))


class Player:
    """The function that a worker holds for a table: it evolves each population that it is sent."""

    def __init__(self, problem: SingleProblem, setup: Setup) -> None:
        self._problem, self._rest_of_setup = problem, setup[1:]

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A kind holds addresses, so each process makes its own."""
        vars(self).update(state)
        kind = self._problem._kind()
        self._setup, self._scorers = Setup(kind, *self._rest_of_setup), Scorers(kind)

    def __call__(self, parcel: Parcel, seconds: float) -> tuple[Parcel, bool]:
        """Plays to a limit, or for about this long, and says whether it met one. With 0 seconds it only compiles."""
        deme = Deme(self._setup, parcel.epoch, parcel.extra_in_flight)
        counters, kind = deme.counters, self._setup.kind
        parcel.unpack_into(deme, kind)
        arguments = (deme.population, deme.schedule, deme.breeder, self._scorers.own, deme.genomes, True)
        step, has_met_limit = bind(play, *arguments), False
        until = time.perf_counter() + seconds
        while seconds and not has_met_limit:
            counters["admission_limit"] = counters["admissions"] + max(1, int(_MICROSECONDS_A_LOOK / kind.effort))
            while not step(*arguments):
                pass
            has_met_limit = counters["admissions"] < counters["admission_limit"]
            if time.perf_counter() > until:
                break
        counters["admission_limit"] = NO_LIMIT
        kind.raise_any_error()
        return Parcel.of(deme, kind), has_met_limit
