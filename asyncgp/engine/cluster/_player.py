"""Evolves populations on a worker."""

import time
from typing import Any, NamedTuple

from asyncgp._jit._compile import Array, bind
from asyncgp._support._columns import opaque
from asyncgp.engine.scheduling._compiled_loop import Scorers
from asyncgp.engine.scheduling._turns import play
from asyncgp.engine.state._deme import Deme, Setup
from asyncgp.engine.state._deme_arrays import arrays_of, copied_arrays, live_cells, live_genomes
from asyncgp.engine.state._migrants import Party, compile_migration, emigrants, settle_in
from asyncgp.engine.state._schedule import NO_LIMIT
from asyncgp.population._plans import Epoch
from asyncgp.problems._kind import Kind, SingleProblem

_MICROSECONDS_A_LOOK = 5000  # at the clock
# With no queue there is nobody to make way for, and a stint only bounds the wait to pause and the work that a dying
# worker takes with it.
UNRIVALLED_SECONDS = 1.0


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


class Errand(NamedTuple):
    """What an island that lives on a worker is to do next."""

    island: int
    state: Parcel | int  # the island itself, or the ticket of the errand that left it on this worker
    ticket: int
    immigrants: list[Party]
    mating_limit: int
    node_limit: int
    migrants: int
    is_last: bool  # of its stretch, so that a copy of the island goes home


class Progress(NamedTuple):
    """What an errand gave. Both are None if it has yet to reach its matings."""

    emigrants: Party | None = None
    parcel: Parcel | None = None


class Player:
    """The function that a worker holds for a table. Its first argument names one of its methods."""

    def __init__(self, problem: SingleProblem, setup: Setup) -> None:
        self._problem, self._rest_of_setup = problem, setup[1:]

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A kind holds addresses, so each process makes its own."""
        vars(self).update(state)
        kind = self._problem._kind()
        self._setup, self._scorers = Setup(kind, *self._rest_of_setup), Scorers(kind)
        self._residents: dict[int, dict[int, Deme]] = {}  # by island, then by its one ticket

    def __call__(self, method: str, *arguments: Any) -> Any:
        return getattr(self, method)(*arguments)

    def _unpacked(self, parcel: Parcel) -> Deme:
        deme = Deme(self._setup, parcel.epoch, parcel.extra_in_flight)
        parcel.unpack_into(deme, self._setup.kind)
        return deme

    def _play(self, deme: Deme, seconds: float) -> bool:
        counters, kind = deme.counters, self._setup.kind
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
        return has_met_limit

    def play_stint(self, parcel: Parcel, seconds: float) -> tuple[Parcel, bool]:
        """Plays to a limit, or for about this long, and says whether it met one. With 0 seconds it only compiles.

        It keeps nothing, so any worker will do, and twice is harmless.
        """
        deme = self._unpacked(parcel)
        if not seconds:
            compile_migration(deme)
        has_met_limit = self._play(deme, seconds)
        return Parcel.of(deme, self._setup.kind), has_met_limit

    def run_errand(self, errand: Errand) -> Progress | None:
        """None if the island is not here as the errand expects it, or met some limit before its matings."""
        if isinstance(errand.state, Parcel):
            deme: Deme | None = self._unpacked(errand.state)
        else:
            deme = self._residents.get(errand.island, {}).pop(errand.state, None)
        if deme is None:
            return None
        settle_in(deme, errand.immigrants)
        counters, progress = deme.counters, Progress()
        counters["mating_limit"], counters["node_limit"] = errand.mating_limit, errand.node_limit
        if self._play(deme, UNRIVALLED_SECONDS):
            if counters["matings"] < errand.mating_limit:
                return None
            progress = Progress(emigrants(deme, errand.migrants))
            if errand.is_last:
                progress = progress._replace(parcel=Parcel.of(deme, self._setup.kind))
                deme.take_rounds()  # they are reported from the copy
        self._residents[errand.island] = {errand.ticket: deme}
        return progress
