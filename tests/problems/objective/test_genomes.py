"""Bit strings, real vectors and users' own genomes, and what every genome must be able to do."""

import operator

import numpy as np
import pytest

import asyncgp as gp


def splice(mother, father, random):
    cut = random.integers(len(father) + 1)
    mother[cut:] = father[cut:]
    father.clear()
    return mother


def grow(digits, random):
    digits.insert(random.integers(len(digits) + 1), int(random.integers(10)))
    return digits


def lists(**settings):
    """Its operators work in place, and wreck the father."""
    return gp.Genome(
        **{"create": lambda random: grow([], random), "cross": splice, "mutate": grow, "size": len} | settings
    )


def bits_clear(bits):
    return int((~bits).sum())


POINTS = (-2, -1, 0, 1, 2, 3)
PROGRAMS = gp.Programs([operator.add, operator.sub, operator.mul], inputs=["x"], terminals=[1], max_size=30)
LOSSES = {
    "bits": (bits_clear, {"genome": gp.BitString(60)}, np.ones(60)),
    "reals": (lambda x: float(x @ x), {"genome": gp.RealVector(-1, 2, length=5)}, [0] * 5),
    "lists": (lambda digits: abs(sum(digits) - 300), {"genome": lists()}, [5] * 60),
    "programs": (
        lambda f: sum(abs(f(x) - (x**3 + x + 2)) for x in POINTS),
        {"genome": PROGRAMS},
        "add(add(mul(x, mul(x, x)), x), add(1, 1))",
    ),
    "formulas": (
        lambda f: sum(abs(f(x) - (x**3 + 2.5)) for x in POINTS),
        {"variables": ["x"], "primitives": ["add", "sub", "mul"], "max_size": 15},
        "x * x * x + 2.5",
    ),
}
STEADY = gp.SteadyState(capacity=30, actors=3, order="birth")
PLANS = {
    "steady": STEADY,
    "barrier": gp.SteadyState(capacity=30, actors=3, order="birth", barrier=True, sweep=0.2),
    "generational": gp.Generational(capacity=30, actors=3, order="birth", elitism=1),
    "virtual ramping": gp.VirtualRamping(STEADY),
    "strict virtual ramping": gp.VirtualRamping(STEADY, overlap=False, halving="draws"),
    "ramping": gp.Ramping(STEADY),
    "restarts": gp.Restarts(STEADY),
    "ramping in arrival order": gp.VirtualRamping(gp.SteadyState(capacity=30, actors=1)),
}


def objective(name):
    loss, space, _ = LOSSES[name]
    return gp.Objective(loss, **space)


def candidate(solution):
    return getattr(solution, "genome", solution)


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("name", LOSSES)
def test_every_plan_improves_every_genome(name, plan):
    result = gp.run(objective(name), PLANS[plan], stop=gp.Stop(matings=600), seed=2)
    assert result.matings == 600
    assert result.best.loss < result.history[0].best_loss
    assert [each.loss for each in result.front] == [LOSSES[name][0](candidate(each)) for each in result.front]


@pytest.mark.parametrize("name", LOSSES)
def test_a_seed_gives_one_result_in_birth_order_for_any_threads(name):
    one, many, other = (
        gp.run(objective(name), gp.VirtualRamping(STEADY), stop=gp.Stop(rounds=8), seed=seed, threads=threads)
        for seed, threads in [(1, 1), (1, 3), (2, 1)]
    )
    assert one == many
    assert one.history != other.history


@pytest.mark.parametrize("name", LOSSES)
def test_a_seeded_solution_is_scored_and_can_seed_again(name):
    initial = [LOSSES[name][2]]
    for _ in range(2):
        initial = [gp.run(objective(name), STEADY, stop=gp.Stop(matings=1), seed=1, initial=initial).best]
        assert initial[0].loss == 0


@pytest.mark.parametrize("classic", [True, False])
def test_a_regression_breeds_from_its_seeds(classic):
    x = np.linspace(1, 9, 30)
    problem = gp.Regression(x, np.sin(np.exp(np.sqrt(x)) + np.log(x)) * x + x, classic=classic)
    seeded, unseeded = (
        gp.run(problem, gp.SteadyState(capacity=200), stop=gp.Stop(rounds=15), seed=1, initial=initial).best.loss
        for initial in (["sin(exp(sqrt(x0)) + log(x0)) * x0 + 1"] * 100, [])
    )
    assert seeded < 1e-10 < unseeded


def test_neither_operators_nor_the_loss_can_harm_a_member():
    def destructive(digits):
        total = sum(digits)
        digits.clear()
        return total

    def checking(members, random):
        assert [-sum(members.solution(slot).genome) for slot in range(len(members))] == members.keys.tolist()
        return int(random.integers(len(members)))

    seed = [9, 9]
    plan = gp.SteadyState(capacity=10, selection=checking, sweep=0.2)
    problem = gp.Objective(destructive, genome=lists(), maximize=True)
    best = gp.run(problem, plan, stop=gp.Stop(rounds=10), seed=1, initial=[seed]).best
    assert (seed, best.loss, best.size) == ([9, 9], sum(best.genome), len(best.genome))


def children(space, parents, count=3000):
    """Of a population that never changes, and whose members are equally fit."""
    plan = gp.SteadyState(capacity=len(parents), replacement=lambda members, newcomer, random: None, learning="off")
    search, asked = gp.AskTell(gp.Objective(None, genome=space), plan, seed=1, initial=parents), []
    for _ in range(len(parents) + count):
        search.tell(trial := search.ask(), 0)
        asked.append(trial.candidate)
    return np.array(asked[len(parents) :])


@pytest.mark.usefixtures("arrival_order")
def test_operators_are_used_at_their_rates():
    space = lists(cross=lambda m, f, _: [1, 0], mutate=lambda g, _: [g[0], 1], cross_rate=0.3, mutate_rate=0.6)
    assert children(space, [[0, 0]] * 2).mean(axis=0) == pytest.approx([0.3, 0.6], abs=0.03)


def test_bits_flip_independently_at_the_rate_asked_for():
    flipped = children(gp.BitString(20, flips=3), [np.zeros(20)] * 2)
    assert flipped.mean(axis=0) == pytest.approx([0.15] * 20, abs=0.025)
    assert flipped.sum(axis=1).var() == pytest.approx(20 * 0.15 * 0.85, rel=0.1)


@pytest.mark.usefixtures("arrival_order")
def test_bit_crossover_swaps_one_stretch():
    crossed = children(gp.BitString(6, flips=0, cross_rate=1), [np.zeros(6), np.ones(6)])
    assert set(np.diff(crossed).sum(axis=1)) == {0, 1, 2}
    assert len(np.unique(crossed, axis=0)) == 2 * (1 + 5 + 10)


def test_real_vectors_stay_within_their_own_bounds_and_converge():
    lower, upper, seen = np.array([-1e-9, 5, 7, -1e6]), np.array([1e-9, 6, 7, 0]), []
    target, widths = np.array([3e-10, 9, 7, -1234.5]), np.array([1e-9, 1, 1, 1e6])

    def loss(x):
        seen.append(x)
        return float(np.abs((x - target) / widths).sum())

    plan = gp.SteadyState(capacity=40, order="birth")
    best = gp.run(gp.Objective(loss, genome=gp.RealVector(lower, upper)), plan, stop=gp.Stop(rounds=60), seed=1).best
    assert ((lower <= seen) & (seen <= upper)).all()
    assert best.genome == pytest.approx([3e-10, 6, 7, -1234.5], rel=1e-2, abs=0)


@pytest.mark.parametrize("space", [gp.BitString(4), gp.RealVector(0, 1, length=4)])
def test_a_loss_cannot_write_to_a_ready_made_genome(space):
    with pytest.raises(gp.FitnessError, match="read-only"):
        gp.run(gp.Objective(lambda x: x.fill(0), genome=space), stop=gp.Stop(rounds=1), seed=1)


def test_solutions_are_equal_if_their_genomes_are():
    class Plain:
        def __init__(self, value):
            self.value = value

    def solution(genome):
        return gp.run(gp.Objective(lambda _: 0, genome=own(genome)), STEADY, stop=gp.Stop(matings=1), seed=1).best

    def own(genome):
        return gp.Genome(create=lambda _: genome, mutate=lambda genome, _: genome)

    for make in (Plain, lambda value: [np.full(2, value)], lambda value: np.full(2, value)):
        assert solution(make(1)) == solution(make(1)) != solution(make(2))
    assert solution({"a": 1, "b": 2}) == solution({"b": 2, "a": 1})


def briefly(space, **options):
    gp.run(gp.Objective(lambda _: 0, genome=space), STEADY, stop=gp.Stop(rounds=1), seed=1, **options)


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: lists(cross=None, mutate=None), "needs cross, mutate or both"),
        (lambda: lists(create=lambda: []), r"create must take \(random\)"),
        (lambda: lists(cross=lambda mother, father: mother), r"cross must take \(mother, father, random\)"),
        (lambda: lists(mutate_rate=2), "mutate_rate must be at most 1"),
        (lambda: briefly(lists(mutate=lambda genome, random: genome.append(1))), "mutate must return the genome"),
        (lambda: briefly(lists(size=lambda genome: 1.5)), "size must be a whole number"),
        (lambda: briefly(lists(size=lambda genome: -1)), "size must be at least 0"),
        (lambda: gp.BitString(0), "length must be at least 1"),
        (lambda: gp.BitString(4, flips=5), "flips must be at most 4"),
        (lambda: gp.RealVector([0, 0], [1, 1, 1]), "must agree on a length"),
        (lambda: gp.RealVector([], []), "length above 0"),
        (lambda: gp.RealVector([0, 2], 1), r"upper\[1\] must be at least 2"),
        (lambda: gp.RealVector(0, np.inf), r"upper\[0\] must be finite"),
        (lambda: briefly(gp.BitString(3), initial=[[0, 1]]), "must have 3 values, not 2"),
        (lambda: briefly(gp.BitString(2), initial=[[0, 2]]), "only 0 and 1, not 2"),
        (lambda: briefly(gp.RealVector(0, 1), initial=[[1.5]]), "value 0 of a genome must be at most 1"),
        (lambda: briefly(gp.RealVector(0, 1), initial=[[np.nan]]), "must be finite"),
        (lambda: briefly(PROGRAMS, initial=["div(x, x)"]), "unknown name 'div'"),
        (lambda: gp.run(objective("formulas"), initial=["sin(x)"]), "uses sin, but the primitives are"),
        (lambda: gp.run(objective("formulas"), initial=["x" + "+x" * 8]), "17 nodes, but max_size is 15"),
        (lambda: briefly([0, 1]), "genome must be a Programs"),
    ],
)
def test_bad_input_is_refused_with_its_cause(attempt, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        attempt()


def test_the_front_keeps_the_best_however_large_a_genome_is():
    space = gp.Genome(create=lambda random: int(random.integers(5000)), mutate=lambda n, _: n + 500, size=lambda n: n)
    seen = []
    problem = gp.Objective(lambda n: seen.append(n) or -n, genome=space)
    result = gp.run(problem, STEADY, stop=gp.Stop(rounds=5), seed=1)
    assert result.best.size == result.front[-1].size == result.history[-1].best_size == max(seen)
