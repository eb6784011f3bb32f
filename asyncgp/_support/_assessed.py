"""What every sort of solution carries from its `Score`."""

from typing import Any

import attrs

from asyncgp._support._plain import Plain


@attrs.frozen(eq=False, repr=False, slots=False, kw_only=True)
class Assessed(Plain):
    """A solution, with whatever an `Objective`'s loss said of it besides one number."""

    losses: dict[str, float] | None = attrs.field(default=None, repr=False)  # by name, with `objectives=`
    violation: float = attrs.field(default=0.0, repr=False)
    niche: Any = attrs.field(default=None, repr=False)
    info: Any = attrs.field(default=None, repr=False)

    @property
    def _assessment(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in attrs.fields_dict(Assessed)}
