"""Keeps a run from paying for one genome twice, by varying a repeat until it is new."""

import hashlib
import math
from typing import Any

import numpy as np

from asyncgp._jit._compile import Record, new_record, record_type
from asyncgp._support._columns import as_column
from asyncgp.population._layout import GIVEN, INDIVIDUAL, MATE
from asyncgp.problems.objective._variation import Variation
from asyncgp.trees.variation._breeding import COPY

_REMEMBERED = 50_000  # at least; at most twice as many
# The first tries all start from the repeat, so that its near neighbours are used up before any that lie further off.
_NEAR_TRIES, _TRIES = 8, 16
_SEEN = record_type(digest=np.uint64, size=np.int64)


class Novelty:
    """Remembers a digest of each recent genome's meaning, from its conception on, and the least size that had it."""

    def __init__(self, variation: Variation) -> None:
        self._variation, self._retry = variation, new_record(INDIVIDUAL, origin=MATE)
        self._latest: dict[int, int] = {}
        self._earlier: dict[int, int] = {}

    def made_new(self, child: Record, genome: Any) -> Any:
        """The genome itself if it is new. It is a repeat after all if no variant that was tried is new."""
        # A user's own genome is scored as it is the first time that it is given, even if it was bred before.
        if self._is_new(genome, is_given=child["origin"] == GIVEN):
            return genome
        retry, variant = self._retry, genome
        for attempt in range(_TRIES):
            retry["stream"]["state"] = _digest(f"{child['stream']['state']} {attempt}".encode())
            parent = genome if attempt < _NEAR_TRIES else variant
            if self._is_new(variant := self._variation.vary(retry, parent, child["mother_cost"])):
                if child["origin"] == MATE and child["operator"] == COPY:
                    child["operator"] = retry["operator"]
                return variant
        return genome

    def _is_new(self, genome: Any, is_given: bool = False) -> bool:
        try:
            meaning = self._variation.meaning(genome)
            keys = [self._variation.key(genome) + b"given"] if is_given else []
        except TypeError:  # genomes that can be neither encoded nor pickled cannot be compared
            return True
        digests, size = [_digest(key) for key in (*keys, meaning) if key is not None], self._variation.size(genome)
        if not digests or self._latest.get(digests[0], self._earlier.get(digests[0], math.inf)) <= size:
            return False
        if len(self._latest) >= _REMEMBERED:
            self._earlier, self._latest = self._latest, {}
        self._latest.update(dict.fromkeys(digests, size))
        return True

    def memory(self) -> list[Any]:
        return [np.array(list(sizes.items()), _SEEN) for sizes in (self._latest, self._earlier)]

    def recall(self, memory: list[Any]) -> None:
        self._latest, self._earlier = (dict(as_column(each, _SEEN, "digests").tolist()) for each in memory)


def _digest(key: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(key, digest_size=8).digest())
