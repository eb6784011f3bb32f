"""A genome of named numbers and choices."""

import graphlib
import math
from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._checks import check_real, check_whole, unknown
from asyncgp._support._columns import require
from asyncgp._support._plain import plain
from asyncgp.problems.objective._genomes import Genome, Random
from asyncgp.problems.objective.learning._box import Axis, Box

_LARGEST_WHOLE = 10**15  # floats hold these, and the halves between them, exactly


def _conditions(when: Mapping[str, Any] | None) -> dict[str, Any]:
    if not isinstance(when, Mapping | None):
        raise TypeError(f"when must be a dict such as {{'kernel': 'poly'}}, not {when!r}")
    return dict(when or {})


@attrs.frozen
class _Range:
    """What `Real` and `Integer` share."""

    low: Any
    high: Any
    log: bool = attrs.field(default=False, kw_only=True)
    when: dict[str, Any] = attrs.field(default=None, kw_only=True, converter=_conditions)

    def _check_log(self) -> None:
        if self.log and self.low <= 0:
            raise ValueError(f"with log=True, low must be above 0, not {self.low}")


@attrs.frozen
class Real(_Range):
    """A float from `low` to `high`. With `log`, each factor of ten gets equal attention."""

    def __attrs_post_init__(self) -> None:
        check_real("low", self.low, -1e300)
        check_real("high", self.high, self.low, 1e300)
        self._check_log()

    def _axis(self) -> Axis:
        return Axis(float(self.low), float(self.high), is_log=self.log)

    def _number(self, name: str, value: Any) -> float:
        check_real(name, value, self.low, self.high)
        return float(value)

    def _value(self, number: float) -> float:
        return number


@attrs.frozen
class Integer(_Range):
    """A whole number from `low` to `high`, both included. With `log`, each factor of ten gets equal attention."""

    def __attrs_post_init__(self) -> None:
        check_whole("low", self.low, -_LARGEST_WHOLE)
        check_whole("high", self.high, self.low, _LARGEST_WHOLE)
        self._check_log()

    def _axis(self) -> Axis:
        return Axis(int(self.low), int(self.high), is_log=self.log, is_whole=True)

    def _number(self, name: str, value: Any) -> float:
        check_whole(name, value, self.low, self.high)
        return float(value)

    def _value(self, number: float) -> int:
        return int(number)


@attrs.frozen(init=False)
class Choice:
    """One of some options, in no order. They may be any objects, and the loss is given them as they are."""

    options: tuple[Any, ...]
    when: dict[str, Any]

    def __init__(self, *options: Any, when: Mapping[str, Any] | None = None) -> None:
        if not options:
            raise ValueError("a Choice needs at least one option")
        if len(options) == 1 and isinstance(options[0], list | tuple | set | range | np.ndarray):
            raise TypeError(f"a Choice takes its options one by one, so write Choice(*{options[0]!r})")
        self.__attrs_init__(options, _conditions(when))
        for index, option in enumerate(options):
            if self._number("an option", option) != index:
                raise ValueError(f"a Choice has the option {option!r} twice")

    def _axis(self) -> Axis:
        return Axis(0, len(self.options) - 1, is_whole=True, is_choice=True)

    def _number(self, name: str, value: Any) -> float:
        matches = [index for index, option in enumerate(self.options) if _are_equal(option, value)]
        if not matches:
            raise ValueError(f"{name} must be one of {', '.join(map(repr, self.options))}, not {value!r}")
        # 1, 1.0 and True are equal, but libraries give them different meanings.
        return min(matches, key=lambda index: type(self.options[index]) is not type(value))

    def _value(self, number: float) -> Any:
        return self.options[int(number)]


def _are_equal(one: Any, other: Any) -> bool:
    if isinstance(one, np.ndarray) or isinstance(other, np.ndarray):
        return np.array_equal(one, other)
    return one is other or bool(np.all(one == other))


Parameter = Real | Integer | Choice


class Parameters(Genome):
    """Named settings to tune. The loss gets a dict of those that apply, and a solution's `genome` is such a dict.

    Each is a `Real`, an `Integer` or a `Choice`, given by keyword or in a dict. One with `when={"kernel": "poly"}`
    applies only while the Choice or Integer named kernel has that value, or one of a list of values.
    """

    _can_be_saved = True

    def __init__(self, parameters: Mapping[str, Parameter] | None = None, /, **named: Parameter) -> None:
        if not isinstance(parameters, Mapping | None):
            raise TypeError(f"Parameters takes keywords or a dict, such as depth=Integer(1, 9), not {parameters!r}")
        self.parameters: dict[str, Parameter] = dict(**(parameters or {}), **named)
        self.names = list(self.parameters)  # a checkpoint must know their order
        if not self.parameters:
            raise ValueError("Parameters needs at least one parameter")
        for name, each in self.parameters.items():
            if not isinstance(each, Parameter):
                raise TypeError(f"the parameter {name!r} must be a Real, an Integer or a Choice, not {each!r}")
        axes = [each._axis()._replace(when=tuple(self._links(name))) for name, each in self.parameters.items()]
        try:
            self._cube = Box(axes)
        except graphlib.CycleError as error:
            circle = " -> ".join(self.names[index] for index in error.args[1])
            raise ValueError(f"the parameters' conditions go in a circle: {circle}") from None
        super().__init__(create=self._create, cross=self._cross, mutate=self._mutate, size=len, copy=None)

    def _links(self, name: str) -> Iterator[tuple[int, tuple[float, ...]]]:
        """For each of a parameter's conditions, the place of the one that it names, and the numbers allowed there."""
        for other, wanted in self.parameters[name].when.items():
            if (parent := self.parameters.get(other)) is None:
                raise ValueError(f"{name!r} depends on an {unknown('parameter', other, self.parameters)}")
            if isinstance(parent, Real):
                raise ValueError(f"{name!r} can depend only on a Choice or an Integer, but {other!r} is a Real")
            is_option = isinstance(parent, Choice) and any(_are_equal(each, wanted) for each in parent.options)
            values = wanted if isinstance(wanted, list | tuple | set | range) and not is_option else [wanted]
            if not values:
                raise ValueError(f"{name!r} would never apply, since its `when` allows no value of {other!r}")
            numbers = tuple(parent._number(f"in the `when` of {name!r}, {other}", each) for each in values)
            yield self.names.index(other), numbers

    def _box(self, most_dimensions: int) -> Box | None:
        return self._cube if 0 < self._cube.dimensions <= most_dimensions else None

    def _create(self, random: Random) -> Array:
        return self._cube.values(random.random(self._cube.dimensions))

    def _cross(self, mother: Array, father: Array, random: Random) -> Array:
        from_mother = (random.random(len(mother)) < 0.5)[self._cube.owners]
        return self._cube.values(np.where(from_mother, self._cube.points(mother), self._cube.points(father)))

    def _mutate(self, values: Array, random: Random) -> Array:
        box = self._cube
        moves, point = (random.random(len(values)) < 1 / len(values))[box.owners], box.points(values)
        sizes = np.maximum(10.0 ** (-0.5 - 3.0 * random.random()), box.cell_widths(point))
        return box.values(point + moves * sizes * random.standard_normal(box.dimensions))

    def _shown(self, genome: Array) -> dict[str, Any]:
        pairs = zip(self.parameters.items(), genome.tolist(), strict=True)
        return {name: each._value(number) for (name, each), number in pairs if not math.isnan(number)}

    def _checked(self, genome: Any) -> Array:
        if not isinstance(genome, Mapping):
            raise TypeError(f"a genome of Parameters must be a dict of their values, not {genome!r}")
        for name in genome.keys() - self.parameters.keys():
            raise ValueError(unknown("parameter", name, self.parameters))
        listed = self.parameters.items()
        values = np.array(
            [each._number(name, genome[name]) if name in genome else np.nan for name, each in listed], float
        )
        applies = ~np.isnan(self._cube.applying(np.nan_to_num(values, nan=0.5)))
        for (name, each), is_needed in zip(listed, applies, strict=True):
            if is_needed and name not in genome:
                raise ValueError(f"the genome {genome!r} lacks the parameter {name!r}")
            if name in genome and not is_needed:
                raise ValueError(f"the genome {genome!r} has {name!r}, which applies only when {each.when!r}")
        return values

    def _as_plain(self, genome: Array) -> Any:
        return plain(self._shown(genome))

    def _as_bytes(self, genome: Array) -> bytes:
        return genome.tobytes()

    def _from_bytes(self, content: bytes) -> Array:
        values: Array = np.frombuffer(content)
        lows, highs = np.array([axis[:2] for axis in self._cube.axes]).T
        require(len(values) == len(lows) and ~((values < lows) | (values > highs)), "a genome is not of this problem")
        return self._checked(self._shown(values))

    def __repr__(self) -> str:
        return f"Parameters({self.parameters!r})"
