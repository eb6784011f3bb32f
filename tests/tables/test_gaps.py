"""Every row gets an answer, and filling a cell does not spoil a law."""

import json

import attrs
import numpy as np
import pandas as pd
import pytest

import asyncgp as gp
from asyncgp.tables._dataset import select
from asyncgp.tables._reading import as_table
from tests.exports.programs import run

ROWS = 400
RANDOM = np.random.default_rng(0)
A, B, C = RANDOM.uniform(1, 5, (3, ROWS))
NOISE, LOTS = RANDOM.normal(0, 1, ROWS), RANDOM.uniform(0, 1, ROWS)
TOWNS = RANDOM.choice(["Ayr", "Oban", "Perth"], ROWS, p=[0.2, 0.3, 0.5])


def with_gaps(values, share):
    return pd.Series(values).mask(share > LOTS)


def selected(**columns):
    return select(as_table(columns), {"target": "y"})


def model_of(text, **columns):
    preparation = selected(**columns).preparation
    formula = gp.Formula.parse(text, preparation.variables)
    return attrs.evolve(gp.Model.of(formula), preparation=preparation)


@pytest.mark.parametrize(
    ("law", "share"),
    [
        (3 * A * B / C, 0.01),
        (3 * A * B / C, 0.4),
        (B + 0.01 * A - C**2, 0.2),
        (np.exp(-A / B) * np.sqrt(C), 0.2),
        (np.sin(7 * A * B), 0.03),
    ],
)
def test_no_filled_cell_reaches_the_search_for_a_law(law, share):
    data = selected(a=with_gaps(A, share), b=B, c=C, y=law)
    np.testing.assert_array_equal(data.X, np.column_stack([A, B, C])[share <= LOTS])


def riddled(share, **columns):
    random = np.random.default_rng(1)
    return pd.DataFrame({name: pd.Series(each).mask(random.random(ROWS) < share) for name, each in columns.items()})


@pytest.mark.parametrize(("law", "needed"), [(3 * A * B / C, ["a", "b", "c"]), (np.sin(3 * A) / B, ["a", "b"])])
def test_a_law_comes_out_exact_although_most_rows_have_gaps(law, needed):
    table = riddled(0.35, a=A, b=B, c=C, spare=NOISE).assign(y=law)
    fit = gp.fit_table(table, "y", stop=gp.Stop(matings=30_000), seed=1)
    assert f"on {len(table.dropna(subset=needed))} rows" in fit.notes[0]
    np.testing.assert_allclose(fit.model.predict({"a": A, "b": B, "c": C}), law, atol=1e-9)


def test_a_noisy_table_keeps_its_rows_although_most_have_gaps():
    assert len(selected(**riddled(0.35, a=A, b=B, c=C), y=3 * A * B / C + 3 * NOISE).X) == ROWS


@pytest.mark.parametrize(
    "options",
    [{}, {"holdout_by": "batch"}, {"groups": "batch"}, {"test": {"a": A, "b": B, "c": C, "y": A}, "ignore": ["batch"]}],
    ids=["usual", "holdout_by", "groups", "test"],
)
@pytest.mark.parametrize("found_then", [[], ["a"]])
def test_a_run_resumes_on_its_own_rows_whatever_a_pilot_would_find_now(options, found_then, tmp_path, monkeypatch):
    table = riddled(0.35, a=A, b=B, c=C).assign(y=3 * A * B / C, batch=np.resize(list("pqrst"), ROWS))
    saving = {"checkpoint": tmp_path / "run", "loss": "squared", **options}
    with monkeypatch.context() as earlier:
        earlier.setattr("asyncgp.tables.selecting._selection.inputs_of_hidden_law", lambda *_: found_then)
        first = gp.fit_table(table, "y", stop=gp.Stop(matings=500), **saving)
    second = gp.fit_table(table, "y", stop=gp.Stop(matings=900), resume=True, **saving)
    assert (second.notes[0], second.result.matings) == (first.notes[0], 900)


def test_ctrl_c_during_the_pilot_gives_no_fit_and_no_result(monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("asyncgp.engine.running._blocking.wait", interrupt)
    with pytest.raises(KeyboardInterrupt) as caught:
        gp.fit_table(riddled(0.35, a=A, b=B, c=C).assign(y=3 * A * B / C), "y")
    assert vars(caught.value) == {"fit": None}


def test_a_law_with_a_few_gaps_comes_out_exact_and_predicts_them():
    table = {"a": with_gaps(A, 0.03), "b": B, "y": 3 * A / B}
    model = gp.fit_table(table, "y", stop=gp.Stop(matings=3000), seed=1).model
    median = sorted(A[LOTS >= 0.03])[((LOTS >= 0.03).sum() - 1) // 2]
    with pytest.warns(UserWarning, match=f"'a' has no value on {(LOTS < 0.03).sum()} rows"):
        np.testing.assert_allclose(model.predict(table), 3 * table["a"].fillna(median) / B)


@pytest.mark.parametrize(("share", "effect", "noise"), [(0.25, 0, 2), (0.04, 10, 2), (0.25, 10, 0)])
def test_rows_with_gaps_are_fitted_where_they_can_tell_something(share, effect, noise):
    data = selected(a=with_gaps(A, share), b=B, y=2 * B + effect * (share > LOTS) + noise * NOISE)
    assert data.preparation.variables == ("a", "a is missing", "b")
    np.testing.assert_array_equal(data.X[:, 1], share > LOTS)


def test_gaps_in_many_columns_cost_no_column():
    cells = np.where(RANDOM.uniform(size=(12, ROWS)) < 0.2, np.nan, RANDOM.normal(size=(12, ROWS)))
    data = selected(**{f"x{at}": each for at, each in enumerate(cells)}, y=np.nansum(cells, axis=0) + 3 * NOISE)
    assert data.X.shape == (ROWS, 24)


def test_a_gap_among_classes_and_labels_is_a_label():
    ticked = np.where(A > 4, "x", None)
    data = selected(town=with_gaps(TOWNS, 0.02), ticked=ticked, y=np.where(B > 3, "yes", "no"))
    variables = dict(zip(data.preparation.variables, data.X.T, strict=True))
    np.testing.assert_array_equal(variables["town=(missing)"], LOTS < 0.02)
    np.testing.assert_array_equal(variables["ticked=x"], A > 4)


def test_the_fill_does_not_depend_on_the_target():
    first, second = (selected(a=with_gaps(A, 0.3), b=B, y=y).preparation.stand_ins for y in (NOISE, A + 3 * NOISE))
    assert first == second


@pytest.mark.parametrize(
    ("text", "average"),
    [
        ("10*`town=Oban` + 40*`town=Perth`", np.mean(10 * (TOWNS == "Oban") + 40 * (TOWNS == "Perth"))),
        ("ifgtz(`town=Ayr`, 0, ifgtz(`town=Oban`, 10, ifgtz(`town=Perth`, 40, 23)))", 23),
    ],
)
def test_an_unseen_category_gets_the_average_effect_and_is_counted(text, average):
    model = model_of(text, town=TOWNS, y=NOISE)
    with pytest.warns(UserWarning, match="2 cells with an unseen category.*no known label on 3 rows"):
        found = model.predict({"town": ["Wick", "Perth", None, "Wick"]})
    np.testing.assert_allclose(found, [average, 40, average, average])


def test_rare_labels_among_hundreds_are_pooled():
    shops = [f"shop {at:03}" for at in range(300) for _ in range(8 if at < 200 else 2)]
    data = selected(shop=shops, y=np.arange(len(shops)) % 7)
    np.testing.assert_array_equal(data.X, np.eye(300)[[int(each[5:]) for each in shops], :200])
    assert "One effect serves 100 rare labels" in " ".join(data.notes)
    assert data.preparation.apply(as_table({"shop": ["shop 299"]}), ["shop=shop 003"])[1] == []


def test_the_saved_model_and_the_exports_state_the_filling(tmp_path):
    table = {"a": with_gaps(A.round(), 0.3), "y": 3 * NOISE}
    model_of("2*a + 7*`a is missing`", **table).save(tmp_path / "model.json")
    model = gp.Model.load(tmp_path / "model.json")
    assert model.predict({"a": [1, None]}).tolist() == [2, 13]
    assert run(model.export("python"))["predict"]([1, np.nan], [0, np.nan]).tolist() == [2, 13]
    for language in ("text", "latex"):
        assert "Where 'a' is missing, 'a' is 3." in model.export(language)
    assert gp.Formula.parse(model.export("text"), model.best.variables) == model.best


@pytest.mark.parametrize("damage", [{"fill": "3"}, {"shares": [0.5]}, {"pooled": [1]}])
def test_a_damaged_filling_is_refused(damage, tmp_path):
    model_of("`town=Ayr`", town=TOWNS, y=NOISE).save(path := tmp_path / "model.json")
    content = json.loads(path.read_text())
    content["inputs"][0] |= damage
    path.write_text(json.dumps(content))
    with pytest.raises(ValueError, match="damaged"):
        gp.Model.load(path)


def test_rows_set_aside_show_what_their_gaps_hide():
    table = {"a": pd.Series(A).mask(A > 4.5), "b": B, "y": 3 * A * B}
    model = gp.fit_table(table, "y", stop=gp.Stop(matings=3000), seed=1).model
    np.testing.assert_allclose(model.predict({"a": [2], "b": [3]}), 18)
    hidden = np.average(A[A > 4.5], weights=B[A > 4.5] ** 2)
    with pytest.warns(UserWarning, match=r"^Column 'a' has no value on 1 row, from data row 2, so 4\.\d+ stands in.$"):
        np.testing.assert_allclose(model.predict({"a": [2, None], "b": [1, 1]}), [6, 3 * hidden], rtol=1e-3)


def test_an_interval_allows_for_a_gap_that_the_fit_never_saw():
    model = gp.fit_table({"a": A, "y": 3 * A + NOISE / 100}, "y", stop=gp.Stop(matings=2000), seed=1).model
    with pytest.warns(UserWarning, match="stands in"):
        low, high = model.predict_interval({"a": [2, None]})
    np.testing.assert_allclose([low, high], [[6, 3 * A.min()], [6, 3 * A.max()]], atol=0.05)
