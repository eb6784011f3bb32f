"""Genomes that are not trees."""

import base64
import contextlib
import copy
import pickle
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._assessed import Assessed
from asyncgp._support._callables import check_callable, is_async
from asyncgp._support._checks import check_choice, check_real, check_whole
from asyncgp._support._columns import require
from asyncgp._support._pickling import dumps
from asyncgp.problems.objective.learning._box import Axis, Box
from asyncgp.trees._inputs import as_column

Random = np.random.Generator

_TEXT, _BYTES = b"t", b"b"


@attrs.frozen(eq=False)
class Solution(Assessed):
    """A scored genome."""

    genome: Any
    size: int
    loss: float | None = None

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Solution):
            return False
        if isinstance(self.genome, np.ndarray):
            return np.array_equal(self.genome, other.genome)
        with contextlib.suppress(ValueError):  # as from a list of arrays
            if self.genome == other.genome:
                return True
        # A user's class may have no equality of its own.
        return dumps(self.genome) == dumps(other.genome)

    __hash__ = None  # type: ignore[assignment]


class Genome:
    """Any genome, as an `Objective`'s `genome`. Draw only from the numpy Generator given, and seeds will repeat.

    create(random): a new genome.
    cross(mother, father, random): one child.
    mutate(genome, random): a changed genome.
    breed(parents, random): one child, in place of `cross` and `mutate`. The two parents are `Solution`s, with their
        `loss` and `info`.
    executor: "threads" sends those four to threads, for when they are slow. Or any of them may be an `async def`.
        Either way every actor breeds at once, under the `Objective`'s `timeout`, `retries` and `on_error`.
    size(genome): a whole number, for the front and for `nodes_evaluated`; by default 1.
    cross_rate, mutate_rate: a mating crosses with the first chance, and then mutates with the second.
    copy: keeps parents safe from operators that work in place. None saves the time if yours never do.
    encode(genome), decode(saved): to bytes or text, and back. A checkpoint needs them, since it holds no pickle.
    """

    def __init__(
        self,
        *,
        create: Callable[[Random], Any],
        cross: Callable[[Any, Any, Random], Any] | None = None,
        mutate: Callable[[Any, Random], Any] | None = None,
        breed: Callable[[tuple[Solution, ...], Random], Any] | None = None,
        executor: str | None = None,
        size: Callable[[Any], int] | None = None,
        cross_rate: float = 0.9,
        mutate_rate: float = 1.0,
        copy: Callable[[Any], Any] | None = copy.deepcopy,
        encode: Callable[[Any], bytes | str] | None = None,
        decode: Callable[[Any], Any] | None = None,
    ) -> None:
        check_callable("create", create, "random")
        for name, function, arguments in [
            ("cross", cross, ("mother", "father", "random")),
            ("mutate", mutate, ("genome", "random")),
            ("breed", breed, ("parents", "random")),
            ("size", size, ("genome",)),
            ("copy", copy, ("genome",)),
            ("encode", encode, ("genome",)),
            ("decode", decode, ("saved",)),
        ]:
            if function is not None:
                check_callable(name, function, *arguments)
                if is_async(function) and "random" not in arguments:
                    raise TypeError(f"{name} must be a plain function: only create, cross, mutate and breed may await")
        if cross is None and mutate is None and breed is None:
            raise ValueError("a Genome needs cross, mutate or both, or else breed, but it has neither")
        if breed is not None and (cross is not None or mutate is not None):
            raise ValueError("breed makes the whole child, so a Genome that has it cannot have cross or mutate")
        if executor is not None:
            check_choice("a Genome's executor", executor, ("threads",))
        self._breed, self._is_on_threads = breed, executor is not None
        self._awaits = self._is_on_threads or any(map(is_async, (create, cross, mutate, breed)))
        if (encode is None) != (decode is None):
            raise ValueError("a Genome needs both encode and decode, or neither")
        self._encode, self._decode = encode, decode
        check_real("cross_rate", cross_rate, 0, 1)
        check_real("mutate_rate", mutate_rate, 0, 1)
        self.create, self.cross, self.mutate, self.size = create, cross, mutate, size
        self.cross_rate, self.mutate_rate, self._copy = cross_rate, mutate_rate, copy

    def copy(self, genome: Any) -> Any:
        return genome if self._copy is None else self._copy(genome)

    def _checked(self, genome: Any) -> Any:
        if genome is None:
            raise TypeError("a genome cannot be None")
        return self.copy(genome)

    def _shown(self, genome: Any) -> Any:
        """What the user is given for a stored genome."""
        return self.copy(genome)

    def _box(self, most_dimensions: int) -> Box | None:
        """Where a learner would search, if one can."""
        return None

    @property
    def _can_be_saved(self) -> bool:
        return self._encode is not None

    def _as_bytes(self, genome: Any) -> bytes:
        assert self._encode is not None
        if isinstance(saved := self._encode(genome), str):
            return _TEXT + saved.encode()
        if not isinstance(saved, bytes | bytearray):
            raise TypeError(f"encode must return bytes or text, not a {type(saved).__name__}")
        return _BYTES + saved

    def _from_bytes(self, content: bytes) -> Any:
        assert self._decode is not None
        return self._decode(content[1:].decode() if content.startswith(_TEXT) else content[1:])

    def _as_plain(self, genome: Any) -> Any:
        if not self._can_be_saved:
            return repr(genome)
        content = self._as_bytes(genome)
        return content[1:].decode() if content.startswith(_TEXT) else {"base64": base64.b64encode(content[1:]).decode()}

    def _check_reads_back(self, content: bytes) -> None:
        # Only the lengths are compared, since a set need not come back in the same order.
        try:
            is_alike = len(self._as_bytes(self._from_bytes(content))) == len(content)
        except Exception as error:
            raise ValueError(f"decode must undo encode, but the two of them raised {error!r}") from error
        if not is_alike:
            raise ValueError(f"decode must undo encode, but it made another genome of {content[1:80]!r}")

    def _key(self, genome: Any) -> bytes:
        if self._can_be_saved:  # keys go into checkpoints too
            return self._as_bytes(genome)
        try:
            return pickle.dumps(genome)
        except Exception as error:
            raise TypeError(f"a cache needs genomes that can be pickled: {error}") from error


def _frozen(array: Array) -> Array:
    """Members share their arrays with the fitness, which must not change them."""
    array.flags.writeable = False
    return array


class _Vector(Genome):
    """A genome that is an array of fixed length."""

    def __init__(self, length: int, cross_rate: float) -> None:
        self.length = length
        super().__init__(
            create=self._create, cross=self._cross, mutate=self._mutate, size=len, cross_rate=cross_rate, copy=None
        )

    _dtype: type  # as saved
    _create: Callable[..., Array]
    _cross: Callable[..., Array]
    _mutate: Callable[..., Array]

    def _as_vector(self, genome: Any) -> Array:
        values = np.array(as_column("a genome", genome))
        if len(values) != self.length:
            raise ValueError(f"a genome must have {self.length} values, not {len(values)}")
        return values

    def _as_bytes(self, genome: Array) -> bytes:
        return genome.tobytes()

    def _from_bytes(self, content: bytes) -> Array:
        values: Array = np.frombuffer(content, self._dtype)
        require(len(values) == self.length and np.isfinite(values).all(), "a vector is not of this problem")
        return _frozen(values != 0) if values.dtype == np.uint8 else values

    def _as_plain(self, genome: Array) -> Any:
        return genome.astype(self._dtype).tolist()

    _can_be_saved = True


class BitString(_Vector):
    """Read-only arrays of `length` booleans. A child takes a stretch of its father's bits, or has a few flipped.

    Giving `flips` or `cross_rate` asks for the plain operators: two-point crossover, by default 9 times in 10, and then
    `flips` bits flipped on average, by default 1.
    """

    _dtype = np.uint8

    def __init__(self, length: int, *, flips: float | None = None, cross_rate: float | None = None) -> None:
        self._is_plain = (flips, cross_rate) != (None, None)
        flips, cross_rate = 1.0 if flips is None else flips, 0.9 if cross_rate is None else cross_rate
        check_whole("length", length, 1, 10**8)
        check_real("flips", flips, 0, length)
        self.flips = flips
        super().__init__(length, cross_rate)

    def _create(self, random: Random) -> Array:
        return _frozen(random.random(self.length) < 0.5)

    def _cross(self, mother: Array, father: Array, random: Random) -> Array:
        start, end = sorted(int(draw * (self.length + 1)) for draw in random.random(2).tolist())
        child = mother.copy()
        child[start:end] = father[start:end]
        return child

    def _mutate(self, bits: Array, random: Random) -> Array:
        return _frozen(bits ^ (random.random(self.length) < self.flips / self.length))

    def _checked(self, genome: Any) -> Array:
        values = self._as_vector(genome)
        if not np.isin(values, (0, 1)).all():
            raise ValueError(f"a bit string must hold only 0 and 1, not {values[~np.isin(values, (0, 1))][0]}")
        return _frozen(values.astype(bool))


class RealVector(_Vector):
    """Read-only arrays of floats within bounds.

    Either bound may be one number for all, and if both are, `length` says how many values there are.
    Learners breed up to 200 values. Longer vectors, and those given a `cross_rate`, have the plain operators:
    blend crossover, by default at a rate of 0.9, and Gaussian steps of many sizes.
    """

    _dtype = np.float64

    def __init__(self, lower: Any, upper: Any, *, length: int | None = None, cross_rate: float | None = None) -> None:
        if length is not None:
            check_whole("length", length, 1, 10**8)
        bounds = [as_column(name, np.atleast_1d(bound)) for name, bound in (("lower", lower), ("upper", upper))]
        lengths = {len(bound) for bound in bounds} - {1} | ({length} if length else set())
        if len(lengths) > 1 or 0 in lengths:
            raise ValueError(f"lower, upper and length must agree on a length above 0, not {sorted(lengths)}")
        self.lower, self.upper = (np.array(np.broadcast_to(bound, max(lengths, default=1))) for bound in bounds)
        for index, (low, high) in enumerate(zip(self.lower.tolist(), self.upper.tolist(), strict=True)):
            check_real(f"lower[{index}]", low, -1e300)
            check_real(f"upper[{index}]", high, low, 1e300)
        self._widths, self._is_plain = self.upper - self.lower, cross_rate is not None
        super().__init__(len(self.lower), 0.9 if cross_rate is None else cross_rate)

    def _box(self, most_dimensions: int) -> Box | None:
        if self._is_plain or not 0 < np.count_nonzero(self._widths) <= most_dimensions:
            return None
        return Box(list(map(Axis, self.lower.tolist(), self.upper.tolist())))

    def _create(self, random: Random) -> Array:
        return _frozen(self.lower + random.random(self.length) * self._widths)

    def _cross(self, mother: Array, father: Array, random: Random) -> Array:
        return mother + (2.0 * random.random(self.length) - 0.5) * (father - mother)

    def _mutate(self, values: Array, random: Random) -> Array:
        moves = random.random(self.length) < 1 / self.length
        steps = random.standard_normal(self.length) * 10.0 ** (-0.5 - 5.0 * random.random())
        return _frozen(np.minimum(np.maximum(values + moves * steps * self._widths, self.lower), self.upper))

    def _checked(self, genome: Any) -> Array:
        values = self._as_vector(genome)
        for index in np.flatnonzero(~((self.lower <= values) & (values <= self.upper))):
            check_real(f"value {index} of a genome", values[index], self.lower[index], self.upper[index])
        return _frozen(values)
