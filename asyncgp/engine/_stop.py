from typing import Any

import attrs
from attrs.validators import optional

from asyncgp._support._checks import check_whole, real


def _count(value: object) -> object:
    """Lets 1e9 stand for a whole number."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _count_field() -> int | None:
    return attrs.field(
        default=None, converter=_count, validator=optional(lambda _, field, value: check_whole(field.name, value, 1))
    )


@attrs.frozen(kw_only=True)
class Stop:
    """A run ends at the first of these limits that it meets.

    seconds: covers preparing and searching, but not one-off compiling. The only limit that is not repeatable.
    scorings: calls of an `Objective`'s loss, met exactly. First members, rescoring and retries count too,
        but hits in the cache do not. A call counts once it has come back, so one that is cut off is made again.
        If the budget runs out within a retry or a brood, the children left without a score are unfit.
    rounds, matings: met exactly, over all populations. First members, sweeps and added individuals are not matings.
    nodes: the run ends with the child that takes `nodes_evaluated` this far. A pass over a table counts nodes times
        rows, even where a subtree's values are reused, and a call of an `Objective` counts the genome's size. The
        default search for a table counts only the terms that a mating changed, on the rows that they were tried on.
    loss: the run ends once the best loss is this good.

    Unless rounds, matings or nodes are counted, the default search for a table also ends once it has an exact fit
    that it cannot shorten. Any run ends, with a warning, when 10,000 children in a row are found in the cache.
    """

    seconds: float | None = attrs.field(default=None, validator=optional(real(0)))
    scorings: int | None = _count_field()
    rounds: int | None = _count_field()
    matings: int | None = _count_field()
    nodes: int | None = _count_field()
    loss: float | None = attrs.field(default=None, validator=optional(real()))

    def __attrs_post_init__(self) -> None:
        if all(limit is None for limit in attrs.astuple(self)):
            raise ValueError("Stop needs at least one of seconds, scorings, rounds, matings, nodes and loss")

    @property
    def _is_counted(self) -> bool:
        return any((self.scorings, self.rounds, self.matings, self.nodes))

    def _as_json(self) -> dict[str, Any]:
        """JSON does not know numpy's numbers."""
        return {name: value.item() if hasattr(value, "item") else value for name, value in attrs.asdict(self).items()}
