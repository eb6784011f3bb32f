"""Individuals that are a form's named constants, and a model for each of its unknown functions."""

import math
from typing import Any, cast

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._columns import opaque, require
from asyncgp.fitting._template import MOST_FUNCTIONS, Template
from asyncgp.population._archive import Find
from asyncgp.problems.regression._losses import LOSSES
from asyncgp.problems.regression._table_kind import Task
from asyncgp.problems.regression.forms._breeder import FormBreeder
from asyncgp.problems.regression.forms._genome import ACTIVE, FIT_ALL, KEY, NAMED, SIZES, TASK, Layout, number_at
from asyncgp.problems.regression.forms._inverting import Inversion, inverted
from asyncgp.problems.regression.forms._polishing import MOST_MOVING, MOVING
from asyncgp.problems.regression.forms._scoring import FormScorer
from asyncgp.problems.regression.forms._soundness import balanced
from asyncgp.problems.regression.forms._space import FormSpace
from asyncgp.problems.regression.forms._starts import Start, Starts
from asyncgp.problems.regression.forms._workspace import FIRST_SLOPE, WORKING, Part
from asyncgp.problems.regression.terms._archive import ContenderArchive
from asyncgp.problems.regression.terms._kind import TermKind
from asyncgp.problems.regression.terms._model import FIRST_TERM, HEAD, NOTES, SEED, front_at, records_at
from asyncgp.problems.regression.terms._settings import FIRST_ISLAND, SearchSettings
from asyncgp.problems.regression.terms._space import ModelSpace
from asyncgp.problems.regression.units._balancing import Balancer
from asyncgp.trees._nodes import CONSTANT, NODE, VARIABLE, Node, as_tree
from asyncgp.trees._primitives import ADD, MUL, PRIMITIVES, SUB
from asyncgp.trees.simd._lanes import aligned_zeros

_FITS_A_FUNCTION = 5  # at most, for one child
_POLISHES, _EVALUATIONS_A_CONSTANT = 4, 250  # likewise
_INVERTING_ISLANDS = [FIRST_ISLAND, FIRST_ISLAND + 1, FIRST_ISLAND + 3]  # by sample
_NO_BALANCER = Balancer.of(np.zeros((1, 1)), 0, np.zeros(1), 0)


def _write_sum(model: Array, terms: list[tuple[float, Array]], offset: float = 0.0) -> None:
    """Writes a model under the sum link, from weights and trees."""
    at = FIRST_TERM
    for weight, tree in terms:
        model[at], model[at + 1 : at + 1 + len(tree)] = Node(0, 1 + len(tree), value=weight), tree
        at += 1 + len(tree)
    head = records_at(model, 0, HEAD)
    head["length"], head["offset"] = at, offset


def _write_body(model: Array, body: Array) -> None:
    """With a term for each addend."""
    terms, offset, waiting = [], 0.0, [(1.0, body)]
    while waiting:
        sign, tree = waiting.pop()
        if (op := tree[0]["op"]) in (ADD, SUB):
            middle = 1 + tree[1]["span"]
            waiting += [(sign if op == ADD else -sign, tree[middle:]), (sign, tree[1:middle])]
        elif op == CONSTANT:
            offset += sign * tree[0]["value"]
        else:
            terms.append(
                (sign * tree[1]["value"], tree[2:]) if tree["op"][:2].tolist() == [MUL, CONSTANT] else (sign, tree)
            )
    _write_sum(model, terms, offset)


def _padded(each: list[Any]) -> tuple[Any, ...]:
    """Every form then has kernels of the same type."""
    return (*each, *each[-1:] * (MOST_FUNCTIONS - len(each)))


class FormKind(TermKind):
    """The default search, on one unknown function at a time. Each function has a `TermKind` on its own arguments."""

    _template: Template

    def __init__(self, task: Task, settings: SearchSettings, weighs_noise: bool) -> None:
        space = cast(FormSpace, task.space)
        self._template = template = space.template
        self._units = space.units
        # The functions' samples stand on the whole's rows, so they must be as large.
        settings, limits = attrs.evolve(settings, most_growth=1.0), attrs.asdict(space, recurse=False)
        plain = ModelSpace(**{name: value for name, value in limits.items() if name != "form"})
        own = [PRIMITIVES[op].name for op in template.tree["op"].tolist() if op < len(PRIMITIVES)]
        if "add" in own or "sub" in own:  # a constant's sign turns one into the other
            own += ["add", "sub"]
        whole = attrs.evolve(plain, primitives=(*space.primitives, *own))
        rules = attrs.evolve(task.rules, is_anchored=False) if task.rules else None
        super().__init__(task._replace(space=whole, rules=rules), settings, weighs_noise)
        self._layout, self._model_room = Layout.of(template, self._length), front_at(self._length)
        self._starts = Starts(template, task.inputs, self._views.profile.targets)
        self._parts, self._working = list[TermKind](), list[Array]()
        for number, function in enumerate(template.functions):
            variables = tuple(f"{function.name}{index}" for index in range(len(function.arguments)))
            inner = attrs.evolve(plain, variables=variables, units=None)
            inversion = inverted(template, self._starts.all[-1], number, task.inputs, self._views.profile.targets)
            own_task = Task(inversion.arguments, inversion.targets, LOSSES["squared"], "edge", inner, inversion.slopes)
            self._parts.append(part := TermKind(own_task, settings, weighs_noise=False))
            assert (part._samples.records["rows"] == self._samples.records["rows"]).all()
            self._working.append(self._first_working(part, inversion))
        self._most_moving = len(template.names) + MOST_MOVING
        polishing = _POLISHES * _EVALUATIONS_A_CONSTANT * self._most_moving * self._samples.records["rows"].max()
        self.most_work = _FITS_A_FUNCTION * sum(each.most_work for each in self._parts) + float(polishing * self._room)
        self.effort *= 2

    def _first_working(self, part: TermKind, inversion: Inversion) -> Array:
        """If the function is all that is unknown, its targets can be settled beforehand.

        Unless the form is linear in it, that holds only for small errors and for one branch of the inverse. So only
        some of the islands rely on it.
        """
        template, working = self._template, np.zeros(len(self._samples.records), WORKING)
        if (
            len(template.functions) + len(template.names) == 1
            and self._samples.is_least_squares
            and inversion.is_solved
        ):
            working["is_settled"][slice(None) if template.is_linear_in(functions=[0]) else _INVERTING_ISLANDS] = True
            unit = inversion.steepest * self._views.error_unit / part._views.error_unit
            working["ratio"] = unit * unit * inversion.weight
        return working

    def storage(self, cells: int) -> Array:
        return np.zeros((cells, self._length + (len(self._parts) + 1) * self._model_room), NODE)

    def _models(self, genomes: Array, function: int) -> Array:
        """A view of one function's models, or of the anchors."""
        return genomes[..., self._length + function * self._model_room :][..., : self._model_room]

    def _as_genomes(self, genomes: Array, function: int) -> Array:
        """Those models, as the default search would store them."""
        stored = super().storage(len(genomes))
        opaque(stored)[:, : self._model_room] = opaque(self._models(genomes, function))
        return stored

    def pack(self, genomes: Array) -> dict[str, Any]:
        regions = range(len(self._parts) + 1)
        functions = {str(each): self._parts[0].pack(self._as_genomes(genomes, each)) for each in regions}
        return {"whole": self._parts[0].pack(genomes[:, : self._length]), "functions": functions}

    def unpack(self, saved: dict[str, Any]) -> Array:
        genomes = self.storage(len(heads := self._parts[0].unpack(saved["whole"])))
        opaque(genomes)[:, : self._length] = opaque(heads)
        for function in range(len(self._parts) + 1):
            stored = self._parts[0].unpack(saved["functions"][str(function)])
            require(len(stored) == len(genomes), "a function lacks some models")
            opaque(self._models(genomes, function))[:] = opaque(stored)[:, : self._model_room]
        return genomes

    def check_genomes(self, genomes: Array) -> None:
        super().check_genomes(genomes[:, : self._length])
        length = number_at(NAMED + len(self._template.names)) - 1
        require(np.isin(records_at(genomes, 0, HEAD)["length"], (FIRST_TERM, length)), "a form lacks some numbers")
        active, anchors = genomes["value"][:, number_at(ACTIVE)], self._as_genomes(genomes, len(self._parts))
        require(np.isin(active, range(len(self._parts))), "a form has no such function")
        for function, part in enumerate(self._parts):
            part.check_genomes(self._as_genomes(genomes, function))
            part.check_genomes(anchors[active == function])

    def breeder(self, population: int) -> Any:
        breeders = _padded([part.breeder(population) for part in self._parts])
        starts, parents = (
            self.stored(list(map(self._genome_of, self._starts.all))),
            self._as_genomes(self.storage(2), 0),
        )
        return FormBreeder(self._layout, breeders, starts, self._starts.guesses, parents)

    def _part(self, function: int) -> Part:
        kind, is_linear = self._parts[function], self._template.is_linear_in(functions=[function])
        scale = float(np.median(abs(kind._views.profile.targets.aim))) or 1.0
        facts = {"is_linear": is_linear, "is_exact": is_linear and self._samples.is_least_squares, "scale": scale}
        call = self._template.call(function)
        facts["arguments_move"] = (call["column"][call["op"] == VARIABLE] >= len(self._template.variables)).any()
        return Part.of(kind.scorer(), len(kind._space.variables), self._working[function].copy(), **facts)

    def scorer(self) -> Any:
        units, count, rows = self._units, self._most_moving + 1, int(self._samples.records["rows"].max())
        return FormScorer(
            self._layout,
            super().scorer(),
            _padded(list(map(self._part, range(len(self._parts))))),
            bodies=np.zeros((len(self._parts), self._room), NODE),
            tree=np.zeros(self.largest_size + 3 + len(self._layout.tree), NODE),
            trial=self.storage(1)[0],
            spare=np.zeros(2 * self._room, NODE),
            rows=aligned_zeros((FIRST_SLOPE + self._most_moving, rows + 8), np.float64),
            sizes=self._starts.sizes,
            moving=np.zeros(self._most_moving, MOVING),
            products=np.zeros((count, count)),
            matrix=aligned_zeros((count + 1, -(-count // 8) * 8), np.float64),
            balancer=units.balancer(self._room) if units and not units.constant_units else _NO_BALANCER,
        )

    def _genome_of(self, start: Start) -> Array:
        genome, numbers = self.storage(1)[0], np.zeros(NAMED + len(start.values))
        numbers[TASK], numbers[NAMED:] = (
            FIT_ALL,
            np.where(np.isnan(start.values), self._starts.all[-1].values, start.values),
        )
        numbers[KEY], numbers[SIZES : SIZES + len(start.bodies)] = -math.inf, list(map(len, start.bodies))
        _write_sum(genome, [(1.0, as_tree([Node(CONSTANT, value=each)])) for each in numbers.tolist()])
        for function, body in enumerate([*start.bodies, start.bodies[0]]):
            _write_body(model := self._models(genome, function), body)
            records_at(model, 1, NOTES)["share_left"] = math.inf
        return genome

    def first_guesses(self) -> list[Any]:
        trees = [self._template.filled(*each) for each in self._starts.all]
        return [self.encode(tree) for tree in trees if self._space.allows(tree)]

    def encode(self, tree: Array) -> Array:
        reading = self._template.read(tree)
        genome = self._genome_of(Start(reading.values, reading.bodies))
        records_at(genome, 1, NOTES)["state"] = SEED
        genome[self._printed_at + 1 :][: len(tree)] = tree
        return genome

    def _assembled(self, genome: Array) -> Array:
        values = genome["value"][number_at(NAMED) :: 2][: len(self._template.names)]
        models = (self._as_genomes(genome[np.newaxis], function)[0] for function in range(len(self._parts)))
        return self._template.filled(values, list(map(TermKind._assembled, self._parts, models)))

    def _printed(self, genome: Array) -> Array:
        tree = self._template.tidied(super()._printed(genome))
        return balanced(self._template, self._units, tree) if self._units else tree

    def _tree_of_model(self, genome: Array) -> Array | None:
        """Its constants are not mended here, since that would untie a name that appears twice."""
        tree, units = self._assembled(genome), self._units
        if not np.isfinite(tree["value"]).all() or (units and units.balanced(tree) is None):
            return None
        tree = balanced(self._template, units, tree) if units else tree
        bodies = self._template.read(tree).bodies
        return tree if all(part._space.allows(body) for part, body in zip(self._parts, bodies, strict=True)) else None

    def archive(self, cost_limit: float) -> ContenderArchive:
        archive = super().archive(cost_limit)
        if self._units is None:
            return archive
        self._units.balance(self._template.simplest())  # so that nothing has to compile later, on the host's loop
        return _BalancingArchive(self, cost_limit)


class _BalancingArchive(ContenderArchive):
    """Counts the factors of 1 that carry units in a formula's size."""

    def add(self, finds: list[Find]) -> None:
        kind = cast(FormKind, self._kind)
        resized = [(len(kind._printed(genome)), cost, seniority, genome) for _, cost, seniority, genome in finds]
        super().add([find for find in resized if find[0] <= kind.largest_size])
