"""Which rows each population ranks its models on, and how strictly."""

from typing import NamedTuple


class Sample(NamedTuple):
    """The fields that `BASIS` also has are described there."""

    rows: int
    # An error counts against its own target plus this many typical ones. Small targets give a law away, unless noise
    # drowns them. None is the plain loss.
    relative_to: float | None = None
    nats: float = 1.5  # what a node must explain, over all these rows
    taper: float = 0.0
    negligible: float = 3e-21
    constant: float = 1.5
    exponent: float = 3.0
    largest_power: float = 12.0
    has_simple_powers: bool = False
    most_terms: int = 28
    most_factors: int = 28
    is_cautious: bool = False
    steps: int = 3
    reweighings: int = 1
    slack: float = 1.0
    lead: float = 0.0005


# Islands look for laws: few terms, on few rows.
_ISLAND = Sample(64, nats=0.6, taper=0.15, negligible=1e-8, constant=2.0, exponent=2.0, slack=1.5, lead=0.3)
_ISLAND = _ISLAND._replace(largest_power=4.0, most_terms=6, most_factors=3)
SAMPLES = [
    Sample(2048, nats=1.0, taper=0.15, negligible=1e-5, most_factors=8, is_cautious=True, steps=2),
    Sample(2048, steps=2),
    Sample(16_384, is_cautious=True, steps=10, reweighings=30),
    _ISLAND._replace(relative_to=0.3, reweighings=0),
    _ISLAND._replace(relative_to=1.0, reweighings=0, nats=0.5, taper=0.25, most_factors=4, largest_power=2.0, steps=1),
    _ISLAND._replace(rows=128, relative_to=3.0, nats=1.0, has_simple_powers=True),
    _ISLAND._replace(rows=256, nats=1.5, most_terms=8, most_factors=5),
]
# The saved population's; a first look at a child that may reach the front; its final fit; and the islands'.
MAIN, GLANCE, JUDGE, FIRST_ISLAND = range(4)
