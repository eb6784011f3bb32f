"""The default search's tuning constants, each with its reason."""

import math
from collections.abc import Mapping
from typing import Any

import attrs
from attrs import evolve

from asyncgp.population._plans import SteadyState, VirtualRamping
from asyncgp.problems.regression.terms._model import ANGLES, GROWTHS, TRANSCENDENTAL, WAVES
from asyncgp.problems.regression.terms.links import LINKS, PRODUCT, RECIPROCAL, ROOT, SUM

# The samples: the saved population's; a first look at a child that may reach the front; its final fit; the islands'.
MAIN, SCREENING, FINAL, FIRST_ISLAND = range(4)


@attrs.frozen(kw_only=True)
class SampleSettings:
    """How many rows a sample has, and how models are fitted and ranked on them. Kernels see the same fields."""

    count: int
    # An error counts against its own target plus this many typical ones. Small targets give a law away, unless noise
    # drowns them. Infinity is the plain loss.
    relative_to: float = math.inf

    nats: float = 1.5  # what a node must explain, over all these rows
    constant: float = 1.5  # the nodes that a free constant is charged on top of its own
    exponent: float = 3.0  # and a free exponent, which can imitate more
    taper: float = 0.0  # each halving of the error counts for less than the last by this power of two
    negligible: float = 3e-21  # a share of the variance that no node is spent on
    wrong_signs: float = 3.0  # how much worse a product ranks if it has the right sizes but not the right signs
    twin_grain: float = 0.1  # keys this close, as a share of a node's charge, are taken for one model

    # Huge powers that all but cancel can imitate anything, and so lead nowhere.
    largest_power: float = 12.0
    largest_input_power: float = 24.0
    has_simple_powers: bool = False  # of anything but an input
    most_terms: int = 28
    most_factors: int = 28  # the same for a product, not counting powers of inputs

    steps: int = 3  # of Levenberg-Marquardt
    longest_step: float = 4.0  # times the constant, beyond which a linear forecast means nothing
    least_reweighings: int = 1
    least_gain: float = 0.0  # reweighing ends once it lowers the key by less. Rounding gives up more than this anyway
    smoothing: float = 0.0  # see `linearise_loss`. About 4 gives Newton's steps on many rows
    slack: float = 1.0  # a child is refined if it may come within this factor of its mother's error
    leap: float = 0.01  # or, whatever its size, if it may cut that error by this factor
    lead: float = 0.0005  # the share by which a child must beat its population's best of that size, to be finished
    screening_slack: float = 0.15  # how much worse than the front a model may look before its final fit
    rounding_slack: float = 2e-4  # how much of its cost a formula may give up for shorter constants

    # Risks are added to the logarithm of the squared error.
    is_cautious: bool = False  # charges them for poles and for wild values near the data
    pole_risk: float = 0.25
    tame_swing: float = 25.0  # a term may swing the sum by this many of its standard deviations
    swing_risk: float = 0.04  # for each e-fold beyond that
    most_whole_risk: float = 0.05  # for the whole formula: inputs that move together never reach the box's corners
    risk_to_an_answer: float = 4.0  # the search may pass through a risky formula on its way to a safe one
    # A short formula that leaves so little is likely to be a law, whose poles are real. It is charged a few nodes.
    laws_size: int = 28
    laws_share: float = 0.02
    laws_nodes: float = 2.0


# Islands look for laws: few terms, on few rows.
_ISLAND = SampleSettings(count=64, nats=0.6, taper=0.15, negligible=1e-8, constant=2.0, exponent=2.0, slack=1.5)
_ISLAND = evolve(_ISLAND, lead=0.3, largest_power=4.0, most_terms=6, most_factors=3)
_ROUGH = evolve(_ISLAND, least_reweighings=0)
_SAMPLES = (
    SampleSettings(count=2048, nats=1.0, taper=0.15, negligible=1e-5, most_factors=8, is_cautious=True, steps=2),
    SampleSettings(count=2048, steps=2),
    SampleSettings(count=16_384, is_cautious=True, steps=10, least_reweighings=30, least_gain=1e-4, smoothing=4.0),
    evolve(_ROUGH, relative_to=0.3),
    evolve(_ROUGH, relative_to=1.0, nats=0.5, taper=0.25, most_factors=4, largest_power=2.0, steps=1),
    evolve(_ISLAND, count=128, relative_to=3.0, nats=1.0, has_simple_powers=True),
    evolve(_ISLAND, count=256, nats=1.5, most_terms=8, most_factors=5),
)

_MOVES = {"multiply": 4, "add": 3, "shift": 1.5, "wrap": 2, "scale": 0.7, "power": 0.1, "snap": 0.5}
_MOVES |= {"rename": 1.5, "echo": 0.7, "shrink": 1.5, "rebase": 0.7, "vary": 4}
_OPERATORS = {"change": 10, "sprout": 3, "invent": 3, "borrow": 1.5, "distil": 2}
_OPERATORS |= {"remove": 0.4, "multiply": 0.5, "refit": 0.6}
_FREQUENCIES = {"mul": 4, "div": 4, "add": 3, "sub": 3, "square": 4, "sqrt": 2, "exp": 3, "log": 2, "sin": 3, "cos": 3}


@attrs.frozen(kw_only=True)
class Strategy:
    """How one population searches. Links, operators and moves are drawn in proportion to their chances."""

    sample: int = MAIN
    links: Mapping[int, float] = {position: link.chance for position, link in enumerate(LINKS)}
    left_out: tuple[str, ...] = ()  # primitives
    operators: Mapping[str, float] = _OPERATORS
    moves: Mapping[str, float] = _MOVES
    term_size: int = 20  # a change may not grow a term past this
    attempts: int = 6  # at a change that makes sense
    again: float = 0.3  # the chance of one more move
    longer: float = 0.45  # the chance that a product of inputs gets one more
    comparable: float = 30.0  # values within this factor of each other may meet without a constant between them
    plain: float = 0.7  # how often they do
    centred: float = 0.05  # how often a function's argument is centred
    family: float = 0.0  # the chance that a new or changed term is a handbook's curve
    fastest_wave: float = 12.0  # of those, in radians over the typical distance between two values of its input
    retune: float = 0.0  # the chance that the constants of inherited terms move too
    worth_refining: float = 1e-3  # a distilled child is tuned if it may leave no more of the variance than this


# Real tables need many terms, with constants that suit their columns.
_SAVED = Strategy(
    operators=_OPERATORS | {"sprout": 6, "invent": 6, "borrow": 3, "multiply": 0.1, "relink": 0.8},
    plain=0.4,
    centred=0.3,
)
_ISLAND_LINKS = (PRODUCT, SUM, PRODUCT, ROOT, PRODUCT, SUM, PRODUCT, RECIPROCAL, SUM, PRODUCT, SUM)


@attrs.frozen(kw_only=True)
class SearchSettings:
    """All that was tuned. The saved population tries everything, and each island takes a narrower strategy."""

    plan: VirtualRamping = VirtualRamping(  # noqa: RUF009
        SteadyState(capacity=200, only_if_better=True), islands=8, first_rounds=4, max_rounds=96
    )
    samples: tuple[SampleSettings, ...] = _SAMPLES
    saved: Strategy = _SAVED
    island: Strategy = Strategy()
    # Islands go round these. Their lengths share no factor, so in time every combination is tried.
    island_samples: tuple[int, ...] = tuple(FIRST_ISLAND + each for each in (0, 1, 2, 0, 1, 2, 3))
    island_links: tuple[int, ...] = (*_ISLAND_LINKS, *range(max(_ISLAND_LINKS) + 1, len(LINKS)))
    island_left_out: tuple[tuple[str, ...], ...] = (
        (), TRANSCENDENTAL, (*GROWTHS, *ANGLES), (*WAVES, *ANGLES), (*GROWTHS, *ANGLES)
    )  # fmt: skip
    frequencies: Mapping[str, int] = _FREQUENCIES  # how often a primitive is drawn, if not once

    lead_on_long_tables: float = 0.005  # where each finished formula costs a pass over all the rows
    rare: float = 4.0  # a row with this many times the usual influence is likelier to be drawn
    # Where the linear fit explains less of the variance than this, the law may be faint, so the large samples grow.
    faint: float = 0.05
    most_growth: float = 8.0
    most_rows: int = 65_536  # each worker keeps a hundred columns of this length

    # Tables of few rows or of one input are measurements of a curve, as a rule, and their matings are cheap.
    small_rows: int = 256
    small_family: float = 0.25
    small_retune: float = 0.3
    small_steps: int = 6
    # There the islands' leaders are the contenders for the best, so some must suit each kind of noise.
    small_relative_to: tuple[float, ...] = (1e-6, 0.3, math.inf, math.inf)

    def for_table(self, rows: int, inputs: int) -> "SearchSettings":
        if rows > self.small_rows and inputs > 1:
            return self
        changes = {"family": self.small_family, "retune": self.small_retune}
        changes["fastest_wave"] = max(self.island.fastest_wave, min(rows, self.small_rows) / 4 * (inputs == 1))
        samples = [evolve(each, steps=max(each.steps, self.small_steps)) for each in self.samples]
        for index, relative_to in enumerate(self.small_relative_to, FIRST_ISLAND):
            samples[index] = evolve(samples[index], relative_to=relative_to)
        saved, island = (evolve(each, **changes) for each in (self.saved, self.island))  # type: ignore[arg-type]
        return evolve(self, saved=saved, island=island, samples=tuple(samples))

    def strategy_of(self, population: int) -> Strategy:
        if population == 0:
            return self.saved
        cycles: tuple[tuple[Any, ...], ...] = (self.island_samples, self.island_links, self.island_left_out)
        sample, link, left_out = (cycle[(population - 1) % len(cycle)] for cycle in cycles)
        return evolve(self.island, sample=sample, links={link: 1}, left_out=left_out)
