"""A population as named arrays, for a checkpoint or for another process."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._columns import opaque
from asyncgp.engine.state._deme import Deme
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
