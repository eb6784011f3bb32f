"""The learner by itself, with answers that come late and out of order."""

import itertools
import math

import numpy as np
import pytest
import threadpoolctl

from asyncgp.problems.objective.learning._box import Axis, Box
from asyncgp.problems.objective.learning._gaussian import Gaussian
from asyncgp.problems.objective.learning._learner import Learner
from asyncgp.problems.objective.learning._surrogate import Hyperparameters, Surrogate

ROTATION = np.linalg.qr(np.random.default_rng(0).standard_normal((5, 5)))[0]
MIXED = [
    Axis(1e-4, 10.0, is_log=True),
    Axis(1, 40, is_whole=True),
    Axis(0, 2, is_whole=True, is_choice=True),
    Axis(-1.0, 1.0, when=((2, (1,)),)),
    Axis(3.0, 3.0),
]


def cube(count):
    return Box([Axis(-5.0, 5.0)] * count)


def ellipsoid(values):
    return float(np.sum((10 ** np.linspace(0, 2.5, 5) * (ROTATION @ (values - 1))) ** 2))


def rastrigin(values):
    return float(np.sum((values - 2.2) ** 2 + 10 * (1 - np.cos(2 * np.pi * (values - 2.2)))))


def mixed_loss(values):
    rate, depth, kind, slope, _ = values
    return (math.log10(rate) + 2) ** 2 + abs(depth - 31) / 10 + ((slope - 0.3) ** 2 if kind == 1 else 1)


def play(learner, loss, numbers, in_flight=8, flying=None):
    """Gives the answers. Each step has a generator of its own, as each child has in a run."""
    flying, answers = [] if flying is None else flying, []
    for number in numbers:
        random = np.random.default_rng(number)
        while len(flying) < in_flight:
            flying.append(learner.propose(random)[0])
        values = flying.pop(random.integers(len(flying)))
        answers.append((loss(values), values))
        learner.learn(values, answers[-1][0])
    return answers


def lowest(answers):
    return np.nanmin([loss for loss, _ in answers])


def children(answers):
    return [values.tobytes() for _, values in answers]


@pytest.mark.parametrize(
    ("model", "in_flight", "scorings"),
    [(True, 1, 200), (True, 8, 200), (True, 256, 2500), (False, 8, 3000), (False, 64, 8000)],
)
def test_it_solves_a_narrow_rotated_valley(model, in_flight, scorings):
    assert lowest(play(Learner(cube(5), model=model), ellipsoid, range(scorings), in_flight)) < 1e-8


def test_hops_cross_the_ridges_that_stop_a_descent():
    with_hops, without = (Learner(cube(6), model=False, hops=hops) for hops in (True, False))
    assert lowest(play(with_hops, rastrigin, range(6000))) < 0.5 < lowest(play(without, rastrigin, range(6000)))


def test_restarts_find_a_deeper_basin():
    def two_basins(values):
        return min(values @ values + 1, 3 * np.sum((values - 3.5) ** 2))

    settings = {"hops": False, "start": np.zeros(2), "step_size": 0.01}
    losses = [lowest(play(Learner(cube(2), restarts=each, **settings), two_basins, range(1500))) for each in (1, 0)]
    assert losses == pytest.approx([0, 1], abs=1e-6)


@pytest.mark.parametrize("model", [True, False])
def test_an_optimum_on_the_bounds_is_hit_exactly(model):
    answers = play(Learner(cube(4), model=model), lambda values: values @ [1, -2, 3, -4], range(300))
    assert lowest(answers) == -50


@pytest.mark.parametrize(("model", "scorings"), [(True, 300), (False, 1500)])
def test_it_solves_a_mixed_space_and_repeats_no_child(model, scorings):
    answers = play(Learner(Box(MIXED), model=model), mixed_loss, range(scorings))
    assert lowest(answers) < 1e-3
    assert len(set(children(answers))) == scorings
    assert all(np.isnan(values[3]) == (values[2] != 1) and values[1] % 1 == 0 for _, values in answers)


def test_a_small_space_is_tried_in_full_before_much_is_repeated():
    box = Box([Axis(0, 3, is_whole=True), Axis(0, 4, is_whole=True, is_choice=True)])
    answers = play(Learner(box), sum, range(30), in_flight=3)
    assert {tuple(values) for _, values in answers} == set(itertools.product(range(4), range(5)))


def test_adding_to_the_loss_or_scaling_it_changes_nothing():
    def rounded(values):  # so that the sums below are exact
        return round(rastrigin(values) * 2**20) / 2**20

    losses = (rounded, lambda values: rounded(values) - 1000, lambda values: rounded(values) * 2.0**-300)
    first, *others = (children(play(Learner(cube(3)), loss, range(500))) for loss in losses)
    assert others == [first, first]


@pytest.mark.parametrize(("box", "loss"), [(cube(2), rastrigin), (Box(MIXED), mixed_loss)])
def test_a_restored_learner_goes_on_as_an_unbroken_one(box, loss):
    learner, flying, answers = Learner(box), [], []
    for start in range(0, 900, 9):
        answers += play(learner, loss, range(start, start + 9), flying=flying)
        state, learner = learner.state(), Learner(box, model=False)
        learner.restore(state)
    assert children(answers) == children(play(Learner(box), loss, range(900)))


def test_the_state_of_another_box_is_refused():
    with pytest.raises(ValueError, match="has the shape"):
        Learner(cube(3)).restore(Learner(cube(2)).state())


@pytest.mark.parametrize("failure", [math.nan, math.inf, 1e308])
def test_it_finds_an_optimum_at_the_edge_of_a_region_that_fails(failure):
    def loss(values):
        return failure if values[0] > 1 else float(np.sum((values - 2) ** 2))

    assert lowest(play(Learner(cube(3)), loss, range(1000))) < 1.01


def test_wild_outliers_in_a_noisy_loss_do_not_mislead_it():
    def closest(noisy):
        random = np.random.default_rng(2)
        learner = Learner(cube(5), noisy=noisy)
        answers = play(
            learner,
            lambda values: np.sum((values - 1) ** 2) + (random.random() < 0.1) * random.normal(0, 9),
            range(600),
        )
        return np.median([np.sum((values - 1) ** 2) for _, values in answers[-100:]])

    assert closest(noisy=True) < 0.5 * closest(noisy=False)


def test_children_that_are_never_answered_do_no_harm():
    learner = Learner(cube(5))
    for number in range(600):
        values, _ = learner.propose(np.random.default_rng(number))
        if number % 3:
            learner.learn(values, loss := ellipsoid(values))
            if loss < 1e-8:
                return
    pytest.fail("it was not solved")


def test_it_follows_a_good_point_that_it_did_not_propose():
    def needle(values):
        return min(1.0, np.sum((values - 4) ** 2) / 30)

    seeded, seed = Learner(cube(8)), np.full(8, 3.0)
    seeded.learn(seed, needle(seed))
    assert lowest(play(seeded, needle, range(60))) < 0.2 < lowest(play(Learner(cube(8)), needle, range(60)))


@pytest.mark.parametrize("noisy", [False, True])
@pytest.mark.parametrize(
    "loss",
    [
        lambda values: 0.0,
        lambda values: math.nan,
        lambda values: math.floor(values[0]),
        lambda values: 1e307 * (values[0] - 5),
        lambda values: 1e-320 * values[1],
        lambda values: 10.0 ** (30 * values[0]),
        lambda values: hash(tuple(values[:2])) % 3,
    ],
)
def test_awkward_losses_give_children_within_the_bounds(loss, noisy):
    for box in (cube(2), Box(MIXED)):
        lows, highs = np.array([axis[:2] for axis in box.axes]).T
        values = np.array([values for _, values in play(Learner(box, noisy=noisy), loss, range(400))])
        assert not ((values < lows) | (values > highs)).any()
        assert np.isfinite(values[:, :2]).all()


def test_the_model_is_fitted_on_one_thread_and_the_limit_is_put_back(monkeypatch):
    def threads():
        return {each["num_threads"] for each in threadpoolctl.threadpool_info() if each["user_api"] == "blas"}

    seen, predict = set(), Surrogate.predict
    monkeypatch.setattr(Surrogate, "predict", lambda *arguments: seen.update(threads()) or predict(*arguments))
    with threadpoolctl.threadpool_limits(2, user_api="blas"):
        before = threads()
        play(Learner(cube(2)), rastrigin, range(7))
        assert (seen, threads()) == ({1}, before)


def test_the_models_curvature_is_that_of_its_predictions():
    random, gaussian = np.random.default_rng(1), Gaussian.around(np.full(3, 0.5), 0.1)
    gaussian.reshape(np.array([[2, 0.5, 0], [0.5, 1, 0.2], [0, 0.2, 0.4]]))
    points = gaussian.sample(random, 40)
    model = Surrogate(points, np.sin(9 * points).prod(axis=1), gaussian.mean, gaussian, Hyperparameters())
    at, steps = points[0] + 0.01, 1e-4 * gaussian.factor.T
    corners = [[[at + a + b, at - a - b, at + a - b, at - a + b] for a in steps] for b in steps]
    differences = model.predict(np.reshape(corners, (-1, 3))).reshape(3, 3, 4) @ [1, 1, -1, -1] / 4e-8
    assert model.curvature(at, gaussian) == pytest.approx(differences, rel=1e-3, abs=0.02)
