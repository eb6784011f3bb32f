"""An order decides which brood is bred next and when each child is admitted."""

from abc import ABC, abstractmethod
from typing import Any

from asyncgp._jit._compile import Array, bind
from asyncgp.engine.lab._arrivals import Delivery
from asyncgp.engine.scheduling._company import Ranking, draw_outside_parents
from asyncgp.engine.scheduling._rules import Rules
from asyncgp.engine.scheduling._turns import breed_step
from asyncgp.engine.state._deme import Deme
from asyncgp.engine.state._evolution import Evolution
from asyncgp.engine.state._flights import Brood
from asyncgp.population._layout import CREATE, MATE
from asyncgp.problems._breeding import Streams


class Order(ABC):
    """The two calls that drive every run: `ask` for a brood, and `tell` once it is scored."""

    _follows_timing = False  # whether the result may depend on who finishes first

    def __init__(self, evolution: Evolution) -> None:
        self.evolution, self._flights = evolution, evolution.flights
        self.finished, self.actors = False, evolution.setup.workers
        kind, deme = evolution.setup.kind, evolution.stage[0]
        self._recorder = evolution.recorder
        self._rules = Rules(evolution.setup)
        self._is_compiled, self._streams = kind.is_compiled, Streams()
        self._ranking = Ranking(deme) if kind.ranks_together else None
        if kind.is_compiled:
            self._breed_step = bind(breed_step, deme.population, deme.breeder, deme.genomes, deme.schedule.brood)

    def _breed(self, deme: Deme, cells: Array) -> None:
        choose = self._rules.choose_parents
        parentless = [cell for cell in cells.tolist() if not choose(deme, cell)] if self._rules.selects else []
        # Each is made as a founder is, but still counts as a mating.
        for cell in parentless:
            deme.records[cell]["origin"] = CREATE
        if deme.kind.has_own_parents and not self._rules.selects:
            draw_outside_parents(deme, cells, self._streams)
        if self._is_compiled:
            self._breed_step(deme.population, deme.breeder, deme.genomes, cells)
        else:
            for cell in cells.tolist():
                deme.records[cell]["serial"], self.evolution.born = self.evolution.born, self.evolution.born + 1
                deme.breeder.breed(deme.genomes, deme.records[cell], cell)
        if self._recorder is not None:
            for cell in cells.tolist():
                self._recorder.bred(deme, cell)
        for cell in parentless:
            deme.records[cell]["origin"] = MATE

    def _before_admitting(self, deme: Deme, cell: int) -> None:
        if self._ranking is not None:
            self._ranking.rank(deme, cell)
            if self.evolution.archive.admit(deme.find(cell)):
                deme.note_gain()
        if self._rules.replaces:
            self._rules.choose_loser(deme, cell)
        if not self._is_compiled:
            deme.breeder.learn(deme.genomes, deme.records[cell], cell)
        if self._recorder is not None:
            self._recorder.admitting(deme, cell)

    def _round_ended(self, deme: Deme) -> None:
        if self._recorder is not None:
            self._recorder.round_ended(deme)

    def ask(self) -> Brood | None:
        """Children to score. None if the run has `finished`, or if nothing can start before the next `tell`."""
        flights = self._flights
        with flights:
            flights.asks += 1
            brood = self._ask()
            if brood and flights.is_watched:
                flights.send_out(brood)
            if brood and self._recorder is not None:
                self._recorder.started(brood.deme, brood.cells.tolist())
        return brood

    def deliver(self, brood: Brood, genome: Any, delivery: Delivery) -> None:
        """Gives a child that is out the genome that its breeding has waited for."""
        deme, cell = brood.deme, delivery["cell"]
        with self._flights:
            deme.breeder.deliver(deme.genomes, deme.records[cell], cell, genome, is_looked_up=self._follows_timing)
            if self._recorder is not None:
                self._recorder.delivered(brood, self._flights.asks, delivery)

    def tell(self, brood: Brood) -> None:
        """Hands back children that have been scored."""
        flights = self._flights
        with flights:
            if flights.is_watched:
                del flights.out[brood.name]
            if self._recorder is not None:
                self._recorder.finished(brood, flights.asks)
            self._tell(brood)

    @abstractmethod
    def _ask(self) -> Brood | None: ...

    @abstractmethod
    def _tell(self, brood: Brood) -> None: ...
