"""What a search answers with on a table that follows no law."""

import functools
import pickle

import numpy as np
import pandas as pd
import pytest

import asyncgp as gp
from tests.problems.regression.terms.subjects import check_front, search

TOWNS = np.random.default_rng(1).normal(0, 1, 40)


def shops(rows, seed=0):
    """The inputs, the mean of the sales, and the sales: a town's effect, a hinge and eight weak inputs."""
    random = np.random.default_rng(seed)
    town, area, others = random.integers(40, size=rows), random.uniform(0, 10, rows), random.normal(size=(rows, 8))
    mean = TOWNS[town] + np.minimum(area, 4) + 0.2 * others.sum(axis=1)
    table = pd.DataFrame(others).add_prefix("x").assign(area=area, town=[f"t{each}" for each in town])
    return table, mean, mean + random.normal(size=rows)


def encoded(table):
    return pd.get_dummies(table, prefix_sep="=", dtype=float)


@functools.cache
def found():
    table, _, sales = shops(600)
    return encoded(table), sales, search(gp.Regression(encoded(table), sales))


def test_it_beats_least_squares_on_all_inputs():
    (X, sales, result), (table, mean, _) = found(), shops(2000, seed=5)
    linear = encoded(table).to_numpy() @ np.linalg.lstsq(X, sales)[0]
    assert np.mean((result.best.predict(encoded(table)) - mean) ** 2) < 0.4 * np.mean((linear - mean) ** 2)
    assert str(result.best).count("town{") == 1
    assert result.evidence is None
    check_front(result, X, sales)


def test_the_front_keeps_the_lowest_loss():
    random = np.random.default_rng(0)
    X = random.normal(size=(60, 20))
    result = search(gp.Regression(X, 0.4 * X.sum(axis=1) + random.normal(size=60)), 20_000)
    losses = [each.loss for each in result.front]
    assert len(result.best.used_variables) > 12
    assert result.best in result.front
    assert losses == sorted(set(losses), reverse=True)
    assert losses[-1] <= result.history[-1].best_loss


@pytest.mark.parametrize("max_size", [3, 15, 40])
def test_a_given_size_limit_holds(max_size):
    X, sales, _ = found()
    assert max(each.size for each in search(gp.Regression(X, sales, max_size=max_size), 500).front) <= max_size


@pytest.mark.parametrize("settings", [{"loss": "squared"}, {"primitives": ["add", "mul"]}, {"max_depth": 9}])
def test_other_settings_get_only_what_evolved(settings):
    X, sales, _ = found()
    assert "{" not in str(search(gp.Regression(X, sales, **settings), 500).best)


def test_the_usual_size_limit_grows_with_the_inputs():
    limits = [gp.Regression(np.eye(100)[:, :inputs], np.arange(100)).max_size for inputs in (1, 3, 13, 100)]
    assert limits == [120, 120, 220, 600]


def test_it_can_be_pickled_refitted_and_searched_from():
    X, sales, result = found()
    problem = gp.Regression(X, sales)
    assert pickle.loads(pickle.dumps(result.best)) == result.best
    assert gp.refit(problem, str(result.best)).loss < result.best.loss
    assert search(problem, 500, initial=result.front).best.loss < 1.05 * result.best.loss


def test_a_refit_shrinks_it_again():
    best, (table, mean, _), (few, _, sales) = found()[2].best, shops(2000, seed=5), shops(70, seed=6)
    X = encoded(few).reindex(columns=best.variables, fill_value=0)
    shrunk, plain = (gp.refit(gp.Regression(X, sales), each) for each in (best, str(best)))
    assert shrunk.loss > plain.loss
    assert np.mean((shrunk.predict(encoded(table)) - mean) ** 2) < np.mean((plain.predict(encoded(table)) - mean) ** 2)


def test_an_exponential_outlives_a_negative_target_among_the_held_out_rows():
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 6))
    table = pd.DataFrame(X, columns=list("abcdef")).assign(y=np.exp(0.4 * X.sum(axis=1) + random.normal(0, 0.4, 300)))
    table.loc[gp.TableSearch(table, "y")._held_out.argmax(), "y"] = -5
    fit = gp.fit_table(table, "y", stop=gp.Stop(matings=2000), seed=1)
    assert "exp(" in str(fit.best)
    assert fit.scores["r2"] > 0.5


def test_a_resumed_run_answers_as_an_unbroken_one(tmp_path):
    X, sales, result = found()
    search(gp.Regression(X, sales), 1000, checkpoint=tmp_path / "run")
    assert search(gp.Regression(X, sales), checkpoint=tmp_path / "run", resume=True).best == result.best


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_units_change_only_the_constants(unit):
    X, sales, result = found()
    X = X.assign(area=X["area"] / unit)
    best = search(gp.Regression(X, sales * unit), 500).best
    assert best.loss / unit**2 == pytest.approx(result.best.loss, rel=0.03)


def test_rows_count_by_their_weights():
    X, sales, result = found()
    is_wrong = np.arange(len(X)) % 10 == 0
    best = search(gp.Regression(X, sales + 50 * is_wrong, weights=np.where(is_wrong, 1e-6, 1)), 500).best
    assert np.mean((best.predict(X) - result.best.predict(X)) ** 2) < 0.05


def test_the_fit_to_all_rows_still_shrinks_a_rare_label():
    table, _, sales = shops(600)
    table.loc[:2, "town"], sales[:3] = "rare", sales[:3] + 6
    model = gp.fit_table(table.assign(sales=sales), "sales", stop=gp.Stop(matings=500), seed=1, threads=1).model
    assert 0.4 < np.mean(sales[:3] - model.predict(table[:3])) < 4


def test_a_price_stays_moderate_for_a_house_far_larger_than_any():
    random = np.random.default_rng(0)
    X = np.c_[random.lognormal(5, 0.4, 800), random.normal(size=(800, 5))]
    price = X[:, 0] * np.exp(0.15 * X[:, 1:].sum(axis=1) + random.normal(0, 0.2, 800))
    best = search(gp.Regression(X, price), 10_000).best
    assert 0 < best(*1.4 * X.max(axis=0)) < 2 * price.max()


def test_a_law_under_much_noise_gets_no_further_terms():
    random = np.random.default_rng(0)
    X = random.uniform(1, 5, (400, 6))
    best = search(gp.Regression(X, X[:, 0] * X[:, 1] + random.normal(0, 3, 400)), 10_000).best
    assert best.used_variables == ("x0", "x1")
    assert best.size <= 7


@pytest.mark.filterwarnings("ignore:.*outside the range")
def test_a_model_is_saved_whole_and_knows_its_errors(tmp_path):
    (table, _, sales), (new, _, new_sales) = shops(600), shops(2000, seed=5)
    fit = gp.fit_table(table.assign(sales=sales), "sales", stop=gp.Stop(matings=500), seed=1, threads=1)
    fit.model.save(tmp_path / "model.json")
    low, high = (model := gp.Model.load(tmp_path / "model.json")).predict_interval(new)
    assert model.best == fit.best
    assert np.mean((low < new_sales) & (new_sales < high)) == pytest.approx(0.95, abs=0.02)
    assert fit.constants["error"].max() < 0.5
    assert "ifgtz" not in str(fit.named_formula)
    values = dict(zip(fit.constants["name"], fit.constants["value"], strict=True))
    row = encoded(new).reindex(columns=fit.best.variables, fill_value=0).iloc[0].to_dict()
    for name in fit.named_formula.variables[len(row) :]:
        effects = (value * row[each[len(name) + 1 : -1]] for each, value in values.items() if f"{name}[" in each)
        row[name] = values.get(name, 0) + sum(effects)
    assert fit.named_formula.predict(pd.DataFrame([row])) == pytest.approx(fit.model.predict(new[:1]))


@pytest.mark.filterwarnings("ignore:.*unseen")
def test_an_unseen_label_gets_the_effect_of_the_average_row():
    table, _, sales = shops(600)
    table.loc[:400, "town"], sales[:401] = "capital", sales[:401] + 5
    model = gp.fit_table(table.assign(sales=sales), "sales", stop=gp.Stop(matings=500), seed=1, threads=1).model
    assert model.predict(table.assign(town="new")).mean() == pytest.approx(sales.mean(), abs=0.2)


def test_each_label_may_have_its_own_slope():
    table, mean, sales = shops(1500)
    trends = 0.5 * TOWNS[::-1][table["town"].str[1:].astype(int)] * (table["area"] - 5)
    best = search(gp.Regression(encoded(table), sales + trends), 500).best
    assert str(best).count("town{") == 2
    assert np.mean((best.predict(encoded(table)) - mean - trends) ** 2) < 0.12


def test_a_few_strong_inputs_among_many_are_not_shrunk_with_the_rest():
    random = np.random.default_rng(0)
    X, new, town = random.normal(size=(400, 500)), random.normal(size=(2000, 500)), random.integers(10, size=400)
    table = encoded(pd.DataFrame(X).add_prefix("x").assign(town=town.astype(str)))
    best = search(gp.Regression(table, X[:, 1:4].sum(axis=1) + TOWNS[town] + random.normal(size=400)), 500).best
    predictions = best.predict(np.c_[new, np.zeros((2000, 10))])
    assert np.var(predictions - new[:, 1:4].sum(axis=1)) < 0.1


def test_an_evolved_formula_keeps_its_guard_through_the_refit():
    random = np.random.default_rng(0)
    dose = random.uniform(0, 4, 300)
    table = {"dose": dose, "age": random.normal(size=300), "effect": np.log(dose) + random.normal(size=300)}
    best = gp.fit_table(table, "effect", stop=gp.Stop(matings=3000), seed=1, threads=1).best
    assert "log(max(dose" in str(best)
    assert np.log(dose.min()) - 2 < best(0, 0) < 0


@pytest.mark.filterwarnings("ignore:.*outside the range")
def test_a_held_out_row_beyond_a_term_s_domain_does_not_cost_the_term():
    table, _, sales = shops(600)
    table["area"] = np.random.default_rng(2).lognormal(0, 1.5, 600)
    table["sales"] = sales + 3 * np.log(table["area"])
    table.loc[np.flatnonzero(gp.TableSearch(table, "sales")._held_out)[0], "area"] = 0.0
    fit = gp.fit_table(table, "sales", stop=gp.Stop(matings=500), seed=1, threads=1)
    assert "log(max(area" in str(fit.best)
    assert fit.scores["r2"] > 0.8
