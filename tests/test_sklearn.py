import pickle
import signal
import threading

import attrs
import numpy as np
import pandas as pd
import pytest
import sympy
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import asyncgp as gp
from asyncgp.sklearn import SymbolicClassifier, SymbolicRegressor, complexity, model
from tests.reference import noisy_table

X, Y = noisy_table()
NAMES = ["lambda", "E", "flow (m³/s)"]
FRAME = pd.DataFrame(X, columns=NAMES)
MATINGS = 1000
BUDGET = {"max_time": None, "max_matings": MATINGS, "random_state": 0}

EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": (
        "weighted and repeated rows give the same loss, but lead a random search along different paths"
    ),
}


def regressor(**settings):
    return SymbolicRegressor(**BUDGET | settings)


def classifier(**settings):
    return SymbolicClassifier(**BUDGET | settings)


@pytest.fixture
def runs(monkeypatch):
    """The options of each run, which is made short and says that it took one second."""
    seen, run = [], gp.run

    def recorded(problem, **options):
        seen.append(options)
        return attrs.evolve(run(problem, **options | {"stop": gp.Stop(matings=MATINGS)}), seconds=1)

    monkeypatch.setattr(gp, "run", recorded)
    return seen


@parametrize_with_checks([regressor(), classifier()], expected_failed_checks=lambda _: EXPECTED_FAILURES)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "settings", [{}, {"primitives": ["add", "mul"], "max_size": 9, "loss": "absolute", "classic": True}]
)
def test_it_gives_what_the_library_gives(settings):
    result = gp.run(gp.Regression(X, Y, **settings), stop=gp.Stop(matings=MATINGS), seed=0)
    fitted = regressor(n_jobs=2, **settings).fit(X, Y)
    assert (fitted.formula_, list(fitted.front_.formula)) == (result.best, result.front)


def test_names_reach_every_form_and_survive_pickling():
    fitted = pickle.loads(pickle.dumps(regressor().fit(FRAME, Y)))
    predicted = fitted.predict(FRAME)
    assert np.array_equal(gp.Formula.parse(str(fitted.formula_)).predict(FRAME), predicted)
    assert np.allclose(sympy.lambdify([sympy.Symbol(name) for name in NAMES], fitted.sympy())(*X.T), predicted)
    assert r"\text{lambda}" in fitted.latex()
    with pytest.raises(ValueError, match="feature names should match"):
        fitted.predict(FRAME[NAMES[::-1]])


def test_the_front_is_a_table():
    fitted = regressor().fit(X, Y)
    front = fitted.front_
    assert list(front.columns) == ["size", "loss", "formula", "best"]
    assert list(front.formula[front.best]) == [fitted.formula_]
    assert list(front.loss) == pytest.approx([np.mean((each.predict(X) - Y) ** 2) for each in front.formula])


def test_grid_search_over_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), regressor())
    search = GridSearchCV(pipeline, {"symbolicregressor__max_size": [1, 15]}, cv=2, error_score="raise")
    assert search.fit(X, 3 * X[:, 0] + 10).best_params_ == {"symbolicregressor__max_size": 15}


def test_weights_decide_which_rows_count():
    is_first = np.arange(len(X)) % 2 == 0
    y = np.where(is_first, 2 * X[:, 0], -X[:, 1])
    assert np.allclose(regressor().fit(X, y, sample_weight=is_first).predict(X), 2 * X[:, 0])
    assert np.allclose(regressor().fit(X, y, sample_weight=~is_first).predict(X), -X[:, 1])


def test_a_warm_start_keeps_what_was_found():
    fitted = regressor(max_matings=20 * MATINGS, warm_start=True).fit(X, Y)
    loss = fitted.front_.loss.min()
    assert fitted.set_params(max_matings=1).fit(X, Y).front_.loss.min() <= loss * (1 + 1e-9)
    with pytest.raises(ValueError, match=r"needs 1 target\(s\) as before, not 3"):
        fitted.fit(X, X)
    with pytest.raises(ValueError, match="expecting 3 features"):
        fitted.fit(X[:, :2], Y)
    assert fitted.set_params(warm_start=False).fit(X, Y).front_.loss.min() > loss


def test_targets_share_the_time_and_pass_on_what_they_leave(runs):
    targets = X * [2, -3, 4]
    fitted = SymbolicRegressor(max_time=9, random_state=0).fit(X, targets)
    assert [(run["stop"].seconds, run["threads"]) for run in runs] == [(3, 1), (4, 1), (7, 1)]
    assert np.allclose(fitted.predict(X), targets)
    assert (len(fitted.sympy()), set(fitted.front_.target)) == (3, {0, 1, 2})


def test_it_predicts_after_a_signal_interrupts_the_fit(monkeypatch):
    class TimeOut(Exception):
        pass

    def time_out(*_):
        raise TimeOut

    def signal_once(report):
        if report.round == 3:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

    run, previous = gp.run, signal.signal(signal.SIGUSR1, time_out)
    monkeypatch.setattr(gp, "run", lambda problem, **options: run(problem, on_round=signal_once, **options))
    estimator = SymbolicRegressor(max_time=600, random_state=0)
    try:
        with pytest.raises(TimeOut):
            estimator.fit(X, np.column_stack([Y, -Y]))
    finally:
        signal.signal(signal.SIGUSR1, previous)
    searched, unreached = estimator.predict(X).T
    assert np.var(searched - Y) < np.var(Y) / 2
    assert np.allclose(unreached, -Y.mean())


def test_a_search_that_finds_nothing_warns_and_leaves_the_mean(monkeypatch):
    run = gp.run
    monkeypatch.setattr(gp, "run", lambda problem, **options: attrs.evolve(run(problem, **options), best=None))
    with pytest.warns(ConvergenceWarning, match="before it found a formula"):
        assert np.allclose(regressor().fit(X, Y).predict(X), Y.mean())


def test_srbench_gets_text_in_its_own_names(runs):
    estimator = SymbolicRegressor()
    estimator.max_time, estimator.random_state = 3600, 7
    estimator.fit(X, Y)
    assert (runs[0]["stop"].seconds, runs[0]["seed"]) == (3600, 7)
    expression = sympy.sympify(model(estimator, pd.DataFrame(X, columns=list("abc"))))
    assert np.allclose(sympy.lambdify(list("abc"), expression)(*X.T), estimator.predict(X))
    assert complexity(estimator) == estimator.formula_.size


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_matings": None}, "at least one of max_time"),
        ({"max_time": -1}, "max_time must be at least 0"),
        ({"max_rounds": 0}, "max_rounds must be at least 1"),
        ({"random_state": -1}, "random_state must be at least 0"),
        ({"primitives": ["plus"]}, "unknown primitive"),
    ],
)
def test_a_bad_setting_is_named_and_leaves_no_stale_model(settings, message):
    estimator = regressor().fit(X, Y).set_params(**settings)
    with pytest.raises(ValueError, match=message):
        estimator.fit(X, Y)
    with pytest.raises(NotFittedError):
        estimator.predict(X)


def test_the_classifier_gives_what_the_library_gives_and_starts_warm():
    labels = np.array(["low", "middle", "top"])[np.digitize(Y, np.quantile(Y, [0.3, 0.7]))]
    result = gp.run(gp.Classification(FRAME, labels), stop=gp.Stop(matings=MATINGS), seed=0)
    fitted = classifier(warm_start=True).fit(FRAME, labels)
    assert (fitted.formula_, list(fitted.front_.formula)) == (result.best, result.front)
    np.testing.assert_array_equal(fitted.predict_proba(FRAME), result.best.predict_proba(X))
    assert len(fitted.sympy()) == len(fitted.latex()) == 3
    # Its weights are shrunk afresh, and so brief a search would get nowhere from cold.
    assert fitted.set_params(random_state=1, max_matings=30).fit(FRAME, labels).formula_.loss < 1.1 * result.best.loss
    with pytest.raises(ValueError, match="warm_start needs the classes"):
        fitted.fit(FRAME, labels == "low")


def test_where_a_formula_is_undefined_the_classifier_gives_the_base_rate(monkeypatch):
    found, run = gp.Classifier([0, 1], [gp.Formula.parse("log(x0)")]), gp.run
    monkeypatch.setattr(gp, "run", lambda *given, **options: attrs.evolve(run(*given, **options), best=found))
    fitted = classifier().fit([[1], [2], [3], [4]], [0, 1, 1, 1])
    with pytest.warns(UserWarning, match="NaN on 1 row"):
        np.testing.assert_allclose(fitted.predict_proba([[-1], [4]]), [[0.25, 0.75], [0.2, 0.8]])


def test_without_a_random_state_numpys_global_seed_decides():
    def losses(seed):
        np.random.seed(seed)
        return list(SymbolicRegressor(max_time=None, max_matings=200, classic=True).fit(X, Y).front_.loss)

    assert losses(1) == losses(1) != losses(2)


def test_the_regressor_finds_out_the_noise_and_is_as_sure_as_fit_table():
    x = np.linspace(1, 10, 30)[:, np.newaxis]
    y = 7.3 * x[:, 0] ** 2.2 * np.random.default_rng(0).lognormal(0, 0.03, 30) * np.where(np.arange(30) == 9, 3, 1)
    fitted = pickle.loads(pickle.dumps(regressor(max_matings=10_000).fit(x, y)))
    fit = gp.fit_table({"x0": x[:, 0], "y": y}, "y", stop=gp.Stop(matings=10_000), seed=0)
    assert (fitted.noise_.kind, fitted.noise_.outliers) == ("proportional", (9,))
    assert (fitted.named_formula_, fitted.rivals_) == (fit.named_formula, fit.rivals)
    pd.testing.assert_frame_equal(fitted.constants_, fit.constants)
    assert fitted.leave_one_out_rmse_ == pytest.approx(fit.scores["leave_one_out_rmse"])
    np.testing.assert_allclose(fitted.predict_interval(x, 0.9), fit.model.predict_interval(x, 0.9))
    with pytest.warns(UserWarning, match="from row 1, 'x0' lies far outside"):
        fitted.predict([[5], [50]])


def test_each_target_has_its_own_sigma_and_intervals():
    targets = np.column_stack([Y, 10 * Y])
    fitted = regressor(loss="squared").fit(X, targets, sigma=np.broadcast_to([0.01, 0.05], targets.shape))
    expected = np.sum(((fitted.predict(X) - targets) / [0.01, 0.05]) ** 2, axis=0)
    assert [each.value for each in fitted.chi_squared_] == pytest.approx(expected)
    low, high = fitted.predict_interval(X)
    assert np.mean((low < targets) & (targets < high), axis=0) == pytest.approx([0.95, 0.95], abs=0.04)


def everyday_table(rows=120):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "town": random.choice(["Ayr", "Oban", "Perth"], rows),
            "grade": pd.Categorical(random.choice([10, 20, 30], rows)),
            "sold": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, rows), "D"),
            "area": pd.Series(random.uniform(30, 120, rows)).mask(random.uniform(size=rows) < 0.2),
            "remark": [f"seen by {each}" for each in range(rows)],
        }
    )
    return frame, 2 * frame.area.fillna(150) + 90 * (frame.town == "Perth") + random.normal(0, 20, rows)


@pytest.mark.parametrize("has_classes", [False, True])
def test_text_dates_and_gaps_are_read_as_fit_table_reads_them(has_classes):
    frame, y = everyday_table()
    y = np.where(y > 200, "high", "low") if has_classes else y
    fit = gp.fit_table(frame.assign(y=y), "y", holdout=0, stop=gp.Stop(matings=MATINGS), seed=0)
    fitted = pickle.loads(pickle.dumps((classifier if has_classes else regressor)().fit(frame, y)))
    assert fitted.formula_ == fit.best
    assert {"town=Oban", "grade=20", "sold", "area is missing"} < set(fitted.formula_.variables)
    assert "'remark' (free text)" in " ".join(fitted.notes_)
    new = frame[:9].assign(town="Wick")
    with pytest.warns(UserWarning, match="9 cells with an unseen category"):
        found, wanted, exported = (each.predict(new).tolist() for each in (fitted, fit.model, fitted.model_))
    assert found == wanted == exported


def test_columns_of_numbers_keep_their_names_and_places():
    frame = pd.DataFrame({" a  b": X[:, 0], "one": 1.0, "on": X[:, 1] > X[:, 2]}).rename_axis("key")
    assert regressor().fit(frame, Y).formula_.variables == (" a  b", "one", "on")
    rows = [[float(each), str(each % 2)] for each in range(12)]
    assert regressor(categories=["x1"]).fit(rows, Y[:12]).formula_.variables == ("x0", "x1=1")


def test_a_warm_start_reads_new_rows_as_it_read_the_first():
    frame, y = everyday_table()
    fitted = regressor(warm_start=True).fit(frame, y)
    variables, is_kept = fitted.formula_.variables, frame.town != "Ayr"
    assert fitted.fit(frame[is_kept], y[is_kept]).formula_.variables == variables


def test_rows_that_would_hide_a_law_take_their_weights_and_sigmas_with_them():
    gappy, y = X.copy(), 2 * X[:, 0] + np.where(np.arange(len(X)) == 7, 50, np.sin(np.arange(len(X))) / 100)
    gappy[:3, 0] = np.nan
    assert regressor().fit(gappy, y, sample_weight=np.arange(len(X)) != 4).noise_.outliers == (7,)
    fitted = regressor(loss="squared").fit(gappy, y, sigma=(sigma := np.linspace(1, 2, len(X))))
    assert fitted.chi_squared_.value == pytest.approx(np.sum(((fitted.predict(X[3:]) - y[3:]) / sigma[3:]) ** 2))


def test_a_column_that_counts_up_stays_unless_it_is_named_as_an_identifier():
    frame = FRAME.assign(stiffness=np.arange(len(X)), SampleID=np.arange(len(X)))
    assert regressor().fit(frame, Y).formula_.variables == (*NAMES, "stiffness")


def test_booleans_are_read_alike_with_gaps_without_them_and_from_a_file(tmp_path):
    frame = pd.DataFrame({"x": X[:, 0], "on": X[:, 1] > X[:, 2]})
    y = frame.x + 10 * frame.on
    fitted = regressor().fit(frame.assign(on=frame.on.astype(object).mask(frame.index < 3)), y)
    frame.to_csv(tmp_path / "new.csv", index=False)
    np.testing.assert_allclose(fitted.predict(frame), y, rtol=1e-6)
    np.testing.assert_allclose(fitted.model_.predict(tmp_path / "new.csv"), y, rtol=1e-6)


def test_long_durations_are_hours():
    frame = pd.DataFrame({"x": X[:, 0], "wait": pd.to_timedelta(500 + 7 * np.arange(len(X)), "D")})
    assert "Column 'wait' is a number in hours." in regressor().fit(frame, Y).notes_
