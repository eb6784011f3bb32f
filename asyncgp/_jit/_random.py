"""Random streams that are named, not shared: SplitMix64 (Steele, Lea and Flood, 2014)."""

import math
from typing import Any

import numpy as np

from asyncgp._jit._compile import Record, as_int, kernel, record_type, subroutine

STREAM = record_type(state=np.uint64)

_STEP = np.uint64(0x9E3779B97F4A7C15)


@kernel
def scramble(bits: Any) -> Any:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def start_stream(stream: Record, seed: Any, number: int) -> None:
    stream.state = scramble(seed + np.uint64(number) * _STEP)


@kernel
def _next_bits(stream: Record) -> Any:
    stream.state += _STEP
    return scramble(stream.state)


@kernel
def below(stream: Record, limit: int) -> int:
    """A whole number from 0 up to `limit`, which is left out and is under 2**32."""
    return as_int(((_next_bits(stream) >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))


@kernel
def uniform(stream: Record) -> float:
    return as_int(_next_bits(stream) >> np.uint64(11)) * 2.0**-53


@subroutine
def normal(stream: Record) -> float:
    return math.sqrt(-2.0 * math.log(1.0 - uniform(stream))) * math.cos(2.0 * math.pi * uniform(stream))
