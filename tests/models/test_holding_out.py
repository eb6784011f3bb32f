"""Held-out rows are those that a formula cannot get from their neighbours."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, r2_score

import asyncgp as gp

ROWS = 120
RANDOM = np.random.default_rng(0)
X, NOISE = RANDOM.uniform(1, 5, ROWS), RANDOM.normal(0, 1, ROWS)
COUNT, WALK = np.arange(ROWS), NOISE.cumsum()
DAYS = pd.date_range("2020-01-01", periods=ROWS)
SITES = np.repeat(list("abcdefghijkl"), 10)
AT_RANDOM = np.isin(COUNT, np.random.default_rng(0).permutation(ROWS)[:24])
LATEST = COUNT >= 96
STOP = gp.Stop(matings=2000)


def held_out(table, **options):
    search = gp.TableSearch(table, "y", **options)
    return search._held_out, " ".join(search.notes)


@pytest.mark.parametrize(
    "table",
    [
        {"day": DAYS, "y": WALK},
        {"day": DAYS, "x": X, "y": 30 * X + WALK},
        {"time": 1949 + COUNT / 12, "y": COUNT + 10 * np.sin(COUNT / 2) + NOISE},
        {"year": 1949 + COUNT // 12, "month": 1 + COUNT % 12, "y": WALK},
        {"step": COUNT, "y": WALK},
        {"time (s)": (GAPS := RANDOM.exponential(1, ROWS)).cumsum(), "y": (NOISE * np.sqrt(GAPS)).cumsum()},
        {"SampleID": COUNT + 1001, "y": np.sort(NOISE)},
        {
            "day": DAYS[COUNT // 2],
            "stock": ["a", "b"] * 60,
            "y": (NOISE.reshape(-1, 2)[:, :1].cumsum(axis=0) * [1, -1]).ravel(),
        },
    ],
)
def test_a_time_series_gives_its_end(table):
    rows, notes = held_out(table)
    np.testing.assert_array_equal(rows, LATEST)
    assert "Keeping the latest 24 rows" in notes
    np.testing.assert_array_equal(held_out(table, holdout_by="random")[0], AT_RANDOM)


@pytest.mark.parametrize("days", [DAYS, COUNT])
def test_days_need_not_be_in_order(days):
    order = np.random.default_rng(1).permutation(ROWS)
    np.testing.assert_array_equal(held_out({"day": days[order], "y": WALK[order]})[0], LATEST[order])


def test_series_that_follow_each_other_give_their_ends():
    table = {"firm": np.repeat(list("abc"), 40), "year": 1980 + COUNT % 40, "y": WALK}
    np.testing.assert_array_equal(held_out(table)[0], table["year"] >= 2012)


@pytest.mark.parametrize(
    "table",
    [
        {"x": X, "y": X + NOISE},
        {"day": DAYS, "x": X, "y": X + NOISE},
        {"x": np.sort(X), "y": np.sin(3 * np.sort(X))},
        {"year built": 1900 + 27 * X, "y": X + NOISE / 10},
        *({name: COUNT, "y": np.exp(-COUNT / 30) + NOISE / 100} for name in ("week", "Age (year)")),
        {"hours per week": 1 + COUNT, "y": np.exp(-COUNT / 30) + NOISE / 100},
        *({"time": np.sort(X), "y": np.sin(3 * np.sort(X)) + size * NOISE} for size in (0, 1e-5, 1e-3, 0.1)),
        *({"time": COUNT / 10, "y": np.exp(-COUNT / 30) + size * NOISE} for size in (0, 1e-5, 1e-3, 0.1)),
    ],
)
def test_an_experiment_or_a_survey_gives_rows_at_random(table):
    np.testing.assert_array_equal(held_out(table)[0], AT_RANDOM)


def panel(y):
    firms, years = np.divmod(np.arange(len(y)), 10)
    return pd.DataFrame({"firm": [f"f{each}" for each in firms], "year": 2000 + years, "y": y})


SHOCKS = RANDOM.normal(size=(40, 10))


@pytest.mark.parametrize(
    "arranged", [lambda table: table.sample(frac=1, random_state=0), lambda table: table.drop(columns="firm")]
)
def test_many_series_give_their_ends(arranged):
    table = arranged(panel(SHOCKS.cumsum(axis=1).ravel()))
    np.testing.assert_array_equal(held_out(table)[0], table["year"] >= 2008)


def test_a_survey_of_many_years_is_no_series():
    independent = panel((SHOCKS + 5 * SHOCKS[:, :1]).ravel())
    drifting = panel((SHOCKS + 5 * np.sin(np.arange(10))).ravel()).sort_values("year").drop(columns="firm")
    assert not any("latest" in held_out(table)[1] for table in (independent, drifting))


@pytest.mark.parametrize("size", [2, 3, 10])
@pytest.mark.parametrize("inputs", [2, 30])
def test_near_duplicates_stay_together(size, inputs):
    random = np.random.default_rng(0)
    readings = random.normal(size=(ROWS // size, inputs))[COUNT // size] + random.normal(0, 0.002, (ROWS, inputs))
    rows = held_out({**{f"x{at}": 10.0**at * each for at, each in enumerate(readings.T)}, "y": NOISE})[0]
    assert set(rows.reshape(-1, size).sum(axis=1)) == {0, size}


@pytest.mark.parametrize("draw", [np.random.Generator.random, np.random.Generator.lognormal])
@pytest.mark.parametrize("seed", range(5))
def test_rows_that_are_close_by_chance_or_along_a_curve_are_no_duplicates(draw, seed):
    x = draw(np.random.default_rng(seed), size=ROWS)
    np.testing.assert_array_equal(held_out({"x": x, "square": x**2, "y": NOISE})[0], AT_RANDOM)


def test_replicates_stay_together_so_random_targets_score_badly():
    specimen = COUNT // 10
    table = {"a": X[specimen], "b": X[-1 - specimen], "Replicate": 1 + COUNT % 10, "y": NOISE[specimen] + X / 100}
    rows = held_out(table)[0]
    assert sorted(rows.reshape(12, 10).sum(axis=1)) == [0] * 9 + [10] * 3
    fit = gp.fit_table(table, "y", stop=STOP, seed=1)
    assert fit.scores["holdout_r2"] < 0.5
    assert "only 3 settings of the inputs" in fit.verdict


def test_the_search_keeps_every_one_of_a_few_levels_and_the_ends_of_more():
    few, more = COUNT // 30, COUNT // 15
    np.testing.assert_array_equal(held_out({"dose": few, "y": NOISE})[0], AT_RANDOM)
    rows = held_out({"dose": more, "y": NOISE})[0]
    assert rows.sum() == 30
    assert set(more[rows]) <= {1, 2, 3, 4, 5, 6} - set(more[~rows])


@pytest.mark.parametrize("column", [DAYS, DAYS.strftime("%d %b %Y"), COUNT / 7])
def test_holding_out_by_a_time_takes_the_latest(column):
    np.testing.assert_array_equal(held_out({"when": column, "x": X, "y": NOISE}, holdout_by="when")[0], LATEST)


def test_a_year_is_never_split():
    rows = held_out({"year": 2000 + COUNT // 11, "x": X, "y": NOISE}, holdout_by="year")[0]
    np.testing.assert_array_equal(rows, COUNT >= 99)


@pytest.mark.parametrize("column", [SITES, 7 * (COUNT // 10)])
def test_holding_out_by_labels_takes_whole_groups_and_drops_their_column(column):
    table = {"where": column, "x": X, "y": NOISE}
    rows, notes = held_out(table, holdout_by="where")
    assert sorted(rows.reshape(12, 10).sum(axis=1)) == [0] * 9 + [10] * 3
    assert "3 whole groups of 'where'" in notes
    assert gp.TableSearch(table, "y", holdout_by="where").problem.variables == ("x",)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"holdout_by": "one"}, "'one' has 1 label"),
        ({"holdout_by": "sight"}, "mean 'site'"),
        ({"holdout_by": "site", "holdout": 0}, "cannot go with a holdout of 0"),
        ({"holdout_by": "day"}, "no row of the class 'late'"),
        ({"holdout": 0.2, "test": {}}, "takes the place of a holdout"),
        ({"test": {"y": ["early"], "site": ["a"]}}, "test table.*needs the column 'day'"),
        ({"test": {"y": ["never"], "site": ["a"], "day": DAYS[:1]}}, "test table.*the class 'never'"),
    ],
)
def test_an_impossible_holdout_is_explained(options, cause):
    table = {"one": ["a"] * ROWS, "site": SITES, "day": DAYS, "y": np.where(COUNT > 110, "late", "early")}
    with pytest.raises(ValueError, match=cause):
        gp.TableSearch(table, "y", **options)


@pytest.mark.filterwarnings("ignore:Column")
@pytest.mark.parametrize("has_classes", [False, True])
def test_a_test_table_scores_the_model_and_does_not_change_it(has_classes):
    y = 3 * X + 4 * (SITES == "b") + NOISE
    table = pd.DataFrame({"x": X, "site": SITES, "y": np.where(y > 9, "high", "low") if has_classes else y})
    fitted, test = table[:90], table[80:].assign(x=table.x.mask(COUNT == 100))[["y", "site", "x"]]
    fit = gp.fit_table(fitted, "y", test=test, stop=STOP, seed=1)
    alone = gp.fit_table(fitted, "y", holdout=0, stop=STOP, seed=1)
    assert fit.best == alone.best
    if has_classes:
        assert fit.scores["holdout_log_loss"] == pytest.approx(log_loss(test.y, fit.model.predict_proba(test)))
        assert fit.scores["log_loss"] == alone.scores["log_loss"]
    else:
        assert fit.scores["holdout_r2"] == pytest.approx(r2_score(test.y, fit.model.predict(test)))
        assert fit.scores["r2"] == alone.scores["r2"]
    assert (fit.summary()["rows"], fit.summary()["holdout_rows"]) == (90, 40)


def test_a_test_target_in_another_unit_is_refused():
    with pytest.raises(ValueError, match="is in 'g', but the rows that are fitted are in 'kg'"):
        gp.TableSearch({"x": X, "y": [f"{each} kg" for each in X]}, "y", test={"x": [1], "y": ["5 g"]})


def test_rows_that_share_only_a_gap_are_held_out_like_any_others():
    is_gap = COUNT % 2 == 0
    rows = held_out({"age": np.where(is_gap, np.nan, (10 * X).round()), "y": NOISE + 3 * is_gap})[0]
    assert 0.3 < is_gap[rows].mean() < 0.7


@pytest.mark.parametrize(("rows", "is_warned"), [(COUNT[:36] // 3, True), (COUNT[:36], False)])
def test_a_small_table_is_warned_of_its_replicates(rows, is_warned):
    fit = gp.fit_table({"x": X[rows], "y": X[rows] + NOISE[:36]}, "y", stop=STOP, seed=1)
    assert ("saw the same inputs in other rows" in fit.verdict) == is_warned
