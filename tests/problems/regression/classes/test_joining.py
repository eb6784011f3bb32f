import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import asyncgp as gp
from asyncgp.problems.regression.classes import _effort
from tests.problems.regression.classes import samples

STOP = gp.Stop(matings=6000)


def best_for(X, y, **settings):
    return gp.run(gp.Classification(X, y, **settings), stop=STOP, seed=1, threads=1).best


def drawn(log_odds, rows, inputs, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, inputs))
    return X, random.random(rows) < expit(log_odds(X))


def rival_loss(X, y, X_new, y_new):
    return log_loss(y_new, make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y).predict_proba(X_new))


def test_many_weak_inputs_are_kept_and_shrunk():
    (X, y), (X_new, y_new) = (drawn(lambda X: 0.2 * X.sum(axis=1), rows, 20, rows) for rows in (200, 20_000))
    best = best_for(X, y)
    assert len(best.used_variables) > 10
    assert log_loss(y_new, best.predict_proba(X_new)) < rival_loss(X, y, X_new, y_new)


def test_an_evolved_term_is_kept_where_it_beats_the_linear_model():
    def wave(X):
        return 3 * np.sin(2 * X[:, 0]) + X[:, 1]

    (X, y), (X_new, y_new) = (drawn(wave, rows, 3, rows) for rows in (1500, 20_000))
    assert log_loss(y_new, best_for(X, y).predict_proba(X_new)) < 1.04 * log_loss(y_new, expit(wave(X_new)))


def test_noise_gives_about_the_base_rate():
    X, y = drawn(lambda X: -np.ones(len(X)), 300, 5)
    assert abs(best_for(X, y).predict_proba(X)[:, 1] - y.mean()).mean() < 0.03


@pytest.mark.parametrize("holdout", [0, 0.2])
def test_separable_classes_are_never_sure_and_wrong(holdout):
    X, y = load_wine(return_X_y=True, as_frame=True)
    fit = gp.fit_table(X[::2].assign(y=y), "y", classify=True, holdout=holdout, stop=STOP, seed=1)
    assert (fit.best.predict(X[::2]).astype(int) == y[::2]).all()
    assert fit.best.predict_proba(X[1::2])[np.arange(89), y[1::2]].min() > 0.01


def test_a_refit_on_the_same_rows_keeps_the_shrinkage():
    X, _ = drawn(lambda X: X[:, 0], 40, 3)
    problem = gp.Classification(X, X.sum(axis=1) > 0)
    best = gp.run(problem, stop=STOP, seed=1).best
    assert gp.refit(problem, best).loss == pytest.approx(best.loss, rel=0.1)
    assert gp.refit(problem, gp.Classifier(best.classes, best.formulas)).loss < best.loss / 10


@pytest.mark.parametrize(
    ("settings", "keeps_to"),
    [
        ({"max_size": 13}, lambda formula: formula.size <= 13),
        ({"max_depth": 4}, lambda formula: formula.depth <= 4),
        ({"primitives": ["add", "mul"]}, lambda formula: set(str(formula)) <= set("x0123456789.e+-*() ")),
    ],
)
def test_limits_bind_each_formula(settings, keeps_to):
    X, _ = drawn(lambda X: X[:, 0], 300, 8)
    y = np.digitize(X.sum(axis=1) + abs(X[:, 0]), [-1, 2])
    front = gp.run(gp.Classification(X, y, **settings), stop=STOP, seed=1).front
    assert all(keeps_to(formula) for each in front for formula in each.formulas)
    assert front[-1].is_joint


def test_a_logarithm_does_not_make_a_new_zero_a_certainty():
    random = np.random.default_rng(0)
    X = np.exp(random.normal(size=(2000, 2)))
    best = best_for(X, random.random(2000) < expit(np.log(X[:, 0]) + X[:, 1] - 1))
    assert (best.predict_proba([[0, 1], [-0.01, 1]]) > 1e-4).all()


def test_a_category_is_one_table_of_effects_and_stays_one_in_the_refit():
    random = np.random.default_rng(0)
    town, effects = random.integers(12, size=1500), random.normal(size=12)
    table = {"town": [f"t{each}" for each in town], "y": random.random(1500) < expit(effects[town])}
    fit = gp.fit_table(table, "y", classify=True, stop=STOP, seed=1)
    assert str(fit.best).count("town{") == 1
    problem = gp.TableSearch(table, "y", classify=True).problem
    assert gp.run(problem, stop=gp.Stop(matings=30), seed=1, initial=fit.model.front).best.size > 8
    chances = fit.model.predict_proba({"town": [f"t{each}" for each in range(12)]})[:, 1]
    assert abs(chances - expit(effects)).mean() < 0.05


def test_a_long_table_is_thinned_without_changing_the_odds(monkeypatch):
    monkeypatch.setattr(_effort, "_ROW_WORK_TO_CHOOSE", 0)
    monkeypatch.setattr(_effort, "_ROW_WORK_TO_FIT", 2e6)
    X, y = drawn(lambda X: 1.5 * X[:, 0] - 5, 20_000, 2)
    assert best_for(X, y).log_odds([[0, 0], [2, 0]])[:, 1] == pytest.approx([-5, -2], abs=0.2)


def test_a_run_that_meets_its_limit_on_the_loss_keeps_to_it():
    X, _ = drawn(lambda X: X[:, 0], 30, 2)
    stop = gp.Stop(loss=0.002, matings=20_000)
    assert gp.run(gp.Classification(X, X[:, 0] > 0), stop=stop, seed=1).best.loss <= 0.002


def test_a_saved_model_keeps_its_softmax_and_starts_another_run(tmp_path):
    result = gp.run(samples.PROBLEM, stop=STOP, seed=1)
    gp.Model.of(result).save(tmp_path / "model.json")
    loaded = gp.Model.load(tmp_path / "model.json")
    assert (loaded.best.is_joint, list(loaded.front)) == (True, result.front)
    again = gp.run(samples.PROBLEM, stop=gp.Stop(matings=30), seed=2, initial=loaded.front)
    assert again.best.loss < 1.1 * result.best.loss


def test_files_of_the_first_release_predict_as_they_did(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("released.zip"), tmp_path)
    held, options = json.loads((tmp_path / "held.json").read_text()), {"checkpoint": tmp_path / "run", "resume": True}
    # The second opening reads what the first has saved.
    opened = [gp.run(samples.PROBLEM, stop=samples.STOP, **options) for _ in range(2)]
    model = gp.Model.load(tmp_path / "model.json")
    for each in (*opened, model):
        assert list(map(str, each.front)) == held["front"]
        chosen = each.front[held["front"].index(str(model.best))]  # the rule for `best` has changed since
        np.testing.assert_allclose(chosen.predict_proba(samples.X), held["probabilities"], rtol=1e-12)
    assert gp.run(samples.PROBLEM, stop=gp.Stop(matings=900), **options).front[-1].loss < opened[0].front[-1].loss
