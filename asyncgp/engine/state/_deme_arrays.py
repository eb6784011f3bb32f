"""A population as named arrays, for a checkpoint or for another process."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._columns import opaque
from asyncgp.engine.state._deme import Deme, Setup
from asyncgp.population._census import CensusScratch


def _named(holder: Any) -> Iterator[tuple[str, Array]]:
    for name, part in holder._asdict().items():
        if isinstance(part, np.ndarray):
            yield name, part
        elif not isinstance(part, CensusScratch):
            yield name, np.frombuffer(part, part.numba_type.dtype)


def arrays_of(deme: Deme) -> dict[str, Array]:
    """Views of all that kernels change, but for the genomes. A record is an array of one."""
    return dict((*_named(deme.population), *_named(deme.schedule)))


def copied_arrays(deme: Deme) -> dict[str, Array]:
    return {name: opaque(array).copy().view(array.dtype) for name, array in arrays_of(deme).items()}


def live_cells(deme: Deme) -> Array:
    """The others hold nothing that will be read again."""
    return np.flatnonzero(deme.individuals["holders"])


def live_genomes(deme: Deme) -> Array:
    return np.asarray(opaque(deme.genomes)[live_cells(deme)].view(deme.genomes.dtype))


def copy_of(setup: Setup, deme: Deme) -> Deme:
    """For reading while the run goes on."""
    twin, cells = Deme(setup, deme.epoch, deme.extra_in_flight), live_cells(deme)
    for own, original in zip(arrays_of(twin).values(), arrays_of(deme).values(), strict=True):
        opaque(own)[...] = opaque(original)
    opaque(twin.genomes)[cells] = opaque(deme.genomes)[cells]
    twin.rule_state = copy.deepcopy(deme.rule_state)
    return twin
