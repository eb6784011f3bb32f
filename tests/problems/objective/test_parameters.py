"""Named parameters, and the learners as part of a run."""

import collections
import math

import attrs
import numpy as np
import pytest

import asyncgp as gp

SPACE = gp.Parameters(
    gain=gp.Real(-1, 1, when={"degree": range(4, 6)}),
    depth=gp.Integer(1, 12),
    rate=gp.Real(1e-5, 1, log=True),
    kernel=gp.Choice("rbf", "poly", None),
    degree=gp.Integer(2, 5, when={"kernel": "poly"}),
)
PLAN = gp.SteadyState(capacity=20, actors=4, order="birth")
PLAIN = attrs.evolve(PLAN, learning="off")
GOOD = {"depth": 7, "rate": 0.001, "kernel": "poly", "degree": 3}


def tuning_loss(settings):
    return abs(settings["depth"] - 7) + (math.log10(settings["rate"]) + 3) ** 2 + abs(settings.get("degree", 5) - 3)


def valley(values):
    return float(1e4 * (values[0] - values[1]) ** 2 + (values[0] + values[1] - 1) ** 2 + values[2] ** 2)


def asked(problem, loss, count, plan=PLAN):
    search, candidates = gp.AskTell(problem, plan, seed=1), []
    while len(candidates) < count:
        for trial in list(iter(search.ask, None)):
            candidates.append(trial.candidate)
            search.tell(trial, loss(trial.candidate))
    return candidates, search.best


@pytest.mark.parametrize("plan", [PLAN, PLAIN])
def test_the_loss_gets_the_parameters_that_apply_and_the_best_is_found(plan):
    candidates, best = asked(gp.Objective(None, genome=SPACE), tuning_loss, 400, plan)
    for each in candidates:
        names = ["gain"] * (each.get("degree", 0) > 3) + ["depth", "rate", "kernel"]
        assert list(each) == names + ["degree"] * (each["kernel"] == "poly")
        assert (type(each["depth"]), type(each["rate"])) == (int, float)
        assert 1 <= each["depth"] <= 12
        assert 1e-5 <= each["rate"] <= 1
    assert best.genome == GOOD | {"rate": pytest.approx(0.001, rel=0.1)}
    assert best.loss == tuning_loss(best.genome)


def test_plain_founders_are_spread_evenly_over_whole_numbers_options_and_decades():
    problem = gp.Objective(None, genome=SPACE)
    founders, _ = asked(problem, tuning_loss, 3000, gp.SteadyState(capacity=3000, learning="off"))
    for measure, kinds in [("depth", 12), ("kernel", 3), ("rate", 5)]:
        values = [math.floor(math.log10(each[measure])) if measure == "rate" else each[measure] for each in founders]
        assert list(collections.Counter(values).values()) == pytest.approx([3000 / kinds] * kinds, rel=0.2)


def test_options_that_are_equal_but_of_other_types_stay_apart():
    space = gp.Parameters(
        {"max features": gp.Choice(1, 1.0, True, (1, 2))}, extra=gp.Real(2, 2, when={"max features": (1, 2)})
    )
    candidates, _ = asked(gp.Objective(None, genome=space), len, 8)
    assert {repr(list(each.values())) for each in candidates} == {"[1]", "[1.0]", "[True]", "[(1, 2), 2.0]"}


def test_a_seed_is_scored_exactly_as_given_and_the_loss_cannot_spoil_it():
    def loss(settings):
        value = tuning_loss(settings)
        settings.clear()
        return value

    result = gp.run(gp.Objective(loss, genome=SPACE), PLAN, stop=gp.Stop(matings=20), initial=[GOOD])
    assert (result.best.genome, result.best.loss) == (GOOD, 0)


def test_a_run_replays_from_its_log_and_gives_the_same_on_processes(tmp_path):
    def problem(**settings):
        return gp.Objective(tuning_loss, genome=SPACE, **settings)

    settings = {"stop": gp.Stop(scorings=80), "seed": 3}
    result = gp.run(problem(), PLAN, log=tmp_path / "log", **settings)
    assert gp.replay(problem(), PLAN, tmp_path / "log").best == result.best
    assert gp.run(problem(executor="processes"), PLAN, threads=1, **settings).best == result.best


def test_each_learner_saves_scorings_and_ask_tell_uses_the_model():
    def loss_after(count, learners, plan=PLAN):
        problem = gp.Objective(None, genome=gp.RealVector(-5, 5, length=3), learners=learners)
        return asked(problem, valley, count, plan)[1].loss

    assert loss_after(100, None) < 1e-8 < 1e-3 < loss_after(100, ["covariance"])
    assert loss_after(1500, ["covariance"]) < 1e-8 < 1e-5 < loss_after(1500, None, PLAIN)


def test_learners_follow_the_violation_into_a_small_feasible_region():
    def loss(values):
        return gp.Score(values.sum(), violation=max(0.0, np.linalg.norm(values - 3) - 0.1))

    _, best = asked(gp.Objective(None, genome=gp.RealVector(-5, 5, length=4)), loss, 1200)
    assert best.loss == pytest.approx(12 - 0.1 * 2, abs=0.01)


def test_learners_maximize():
    problem = gp.Objective(None, genome=gp.RealVector(-5, 5, length=3), maximize=True)
    assert asked(problem, lambda values: -valley(values), 100)[1].loss > -1e-8


@pytest.mark.parametrize(
    ("settings", "plan"),
    [({"cross_rate": 0.9}, PLAN), ({}, gp.SteadyState(capacity=20, selection=lambda members, random: 0))],
)
def test_a_setting_that_only_the_plain_operators_obey_chooses_them(settings, plan):
    chosen = gp.Objective(None, genome=gp.RealVector(-5, 5, length=3, **settings))
    plain = gp.Objective(None, genome=gp.RealVector(-5, 5, length=3))
    assert np.array_equal(
        asked(chosen, valley, 15, plan)[0], asked(plain, valley, 15, attrs.evolve(plan, learning="off"))[0]
    )


def test_a_checkpoint_refuses_other_parameters(tmp_path):
    def run(space, **settings):
        gp.run(gp.Objective(len, genome=space), PLAN, stop=gp.Stop(matings=5), checkpoint=tmp_path / "run", **settings)

    run(gp.Parameters(a=gp.Real(0, 1), b=gp.Choice("x", "y")))
    for space in (
        gp.Parameters(a=gp.Real(0, 1), b=gp.Choice("y", "x")),
        gp.Parameters(b=gp.Choice("x", "y"), a=gp.Real(0, 1)),
    ):
        with pytest.raises(gp.CheckpointError, match="other settings"):
            run(space, resume=True)


def seeded(**changes):
    return gp.AskTell(gp.Objective(None, genome=SPACE), initial=[GOOD | changes])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gp.Real(2, 1), "high must be at least 2"),
        (lambda: gp.Real(0, math.inf), "high must be finite"),
        (lambda: gp.Real(0, 1, log=True), "with log=True, low must be above 0"),
        (lambda: gp.Integer(1, 2.5), "high must be a whole number"),
        (lambda: gp.Real(0, 1, when="poly"), "when must be a dict"),
        (lambda: gp.Choice(), "at least one option"),
        (lambda: gp.Choice(["a", "b"]), "one by one"),
        (lambda: gp.Choice("a", "b", "a"), "'a' twice"),
        (lambda: gp.Parameters(), "at least one parameter"),
        (lambda: gp.Parameters(a=(0, 1)), "'a' must be a Real, an Integer or a Choice"),
        (lambda: gp.Parameters(kernel=gp.Choice(1, 2), a=gp.Real(0, 1, when={"kernal": 1})), "did you mean 'kernel'"),
        (lambda: gp.Parameters(k=gp.Choice(1, 2), a=gp.Real(0, 1, when={"k": 3})), "k must be one of 1, 2, not 3"),
        (lambda: gp.Parameters(k=gp.Choice(1, 2), a=gp.Real(0, 1, when={"k": []})), "would never apply"),
        (lambda: gp.Parameters(k=gp.Real(1, 2), a=gp.Real(0, 1, when={"k": 1})), "'k' is a Real"),
        (lambda: gp.Parameters(a=gp.Choice(1, 2, when={"b": 1}), b=gp.Choice(1, 2, when={"a": 1})), "a -> b -> a"),
        (lambda: seeded(depth=13), "depth must be at most 12"),
        (lambda: seeded(dept=3), "did you mean 'depth'"),
        (lambda: seeded(degree=4), "lacks the parameter 'gain'"),
        (lambda: seeded(kernel="rbf"), "has 'degree', which applies only when"),
        (lambda: gp.Objective(None, genome=SPACE, learners="model"), "must be a list of names"),
        (lambda: gp.Objective(None, genome=SPACE, learners=["modle"]), "did you mean 'model'"),
        (lambda: gp.Objective(None, genome=SPACE, learners=["model"]), "must include 'covariance'"),
        (lambda: gp.Objective(None, genome=gp.BitString(3), learners=["covariance"]), "need a RealVector"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


def test_a_real_at_its_bound_is_the_bound_itself():
    space = gp.Parameters(a=gp.Real(1e-6, 10, log=True), b=gp.Real(1e-3, 1e3, log=True), c=gp.Real(-0.7, 0.1))
    _, best = asked(gp.Objective(None, genome=space), lambda at: math.log(at["a"] / at["b"]) - 10 * at["c"], 300)
    assert best.genome == {"a": 1e-6, "b": 1e3, "c": 0.1}
