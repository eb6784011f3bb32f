import itertools

import numpy as np
import pandas as pd
import pytest

import asyncgp as gp


def sales(rows=24, seed=0):
    values = np.random.default_rng(seed).uniform(10, 90, (rows, 3)).round(1)
    return pd.DataFrame(values, columns=["a", "b", "y"]).assign(shop=[f"s{each}" for each in range(rows)])[
        ["shop", "a", "b", "y"]
    ]


def total(frame, label):
    return pd.DataFrame([{"shop": label, **frame[["a", "b", "y"]].sum().round(1)}])


@pytest.fixture
def kept(read):
    return lambda *parts, **options: read(pd.concat(parts).to_csv(index=False), **options).cells


@pytest.mark.parametrize("label", ["Total 2024", "All", "", "Yhteensä", "TOTAL:"])
@pytest.mark.parametrize("rows", [4, 24, 700])
@pytest.mark.parametrize("order", [1, -1], ids=["below", "above"])
def test_a_row_of_sums_is_known_by_its_sums(kept, label, rows, order):
    frame = sales(rows)
    assert kept(*[frame, total(frame, label)][::order])["y"].tolist() == frame["y"].tolist()


@pytest.mark.parametrize("label", ["Subtotal", "North total", "", "Välisumma"])
@pytest.mark.parametrize("grand", [None, "Total", "All", ""])
@pytest.mark.parametrize("verbatim", [False, True])
def test_subtotals_go_too(kept, label, grand, verbatim):
    frame = sales()
    parts = [each for at in (0, 6, 12, 18) for each in (frame[at : at + 6], total(frame[at : at + 6], label))]
    cells = kept(*parts, *[total(frame, grand)] * (grand is not None), verbatim=verbatim)
    assert cells["shop"].tolist() == frame["shop"].tolist()


def test_totals_of_subtotals_and_a_group_of_one_row(kept):
    frame, parts = sales(), []
    for start, middle, end in [(0, 5, 12), (12, 13, 24)]:
        for group in (frame[start:middle], frame[middle:end]):
            parts += [group, total(group, "Subtotal")]
        parts.append(total(frame[start:end], "Year"))
    assert kept(*parts, total(frame, "All"))["shop"].tolist() == frame["shop"].tolist()


def test_a_total_without_labels_or_of_rounded_cells_or_beside_a_mean(kept):
    frame = sales()
    assert len(kept(*(each.drop(columns="shop") for each in (frame, total(frame, ""))))) == 24
    assert len(kept(frame.round(), total(frame, "").round())) == 24
    assert len(kept(frame, total(frame, "").assign(a=frame.a.mean(), b=np.nan))) == 24
    assert len(kept(frame, pd.DataFrame([{"shop": "All", **frame[["a", "b", "y"]].mean()}]))) == 24


def test_a_total_that_does_not_add_up_is_named(kept):
    with pytest.raises(ValueError, match=r"'Total 2024' \(line 26\)"):
        kept(sales(), total(sales()[:20], "Total 2024"))


def grouped(frame, size, label, order=1):
    groups = np.arange(len(frame)) // size
    sums = frame.drop(columns="shop").groupby(groups).sum().round(1).assign(shop=label)
    return pd.concat([frame.set_axis(groups), sums][::order]).sort_index(kind="stable")[frame.columns]


@pytest.mark.parametrize(("size", "label"), [(4, "Subtotal"), (4, "Välisumma"), (1500, "Välisumma"), (4500, "")])
def test_every_subtotal_of_a_long_table_goes_and_nothing_else(kept, size, label):
    frame = sales(4500).assign(a=lambda frame: frame.a**2 // 10)
    assert kept(grouped(frame, size, label))["shop"].tolist() == frame["shop"].tolist()


def test_a_pivot_table_has_subtotals_above_and_its_total_below(kept):
    frame = sales()
    assert kept(grouped(frame, 6, "North", -1), total(frame, "All"))["shop"].tolist() == frame["shop"].tolist()


def test_a_word_among_years_is_a_label(kept):
    frame = sales(5).assign(shop=range(2000, 2005))
    assert len(kept(*(each[["shop", "y"]] for each in (frame, total(frame, "Yhteensä"))))) == 5


def test_a_stale_subtotal_and_a_last_company_called_total_are_named(kept):
    stale = grouped(sales(), 6, "Subtotal")
    stale.iloc[8, 1:] += 30
    with pytest.raises(ValueError, match=r"'Subtotal' \(line 15\)"):
        kept(stale.iloc[:14], grouped(sales(6), 6, "North total").iloc[:3])
    with pytest.raises(ValueError, match=r"'Total' \(line 5\)"):
        kept(sales(4).assign(shop=["BP", "Eni", "Shell", "Total"]))


def test_a_data_frames_margin_is_not_fitted_but_is_predicted():
    frame = pd.concat([sales(), total(sales(), "All")])
    assert len(gp.TableSearch(frame, "y").problem.X) == 24
    assert len(gp.Model.of(gp.Formula.parse("a")).predict(frame)) == 25


def clean_tables():
    for x in ([1, 2, 3], [0, 1, 2, 3], [5, 10, 15, 30, 60], [1, 2, 3, 4, 10], [1, 1, 2, 3, 5, 8], 2 ** np.arange(15)):
        x = np.array(x)
        yield pd.DataFrame({"x": x, "y": np.pi * x, "z": 2 * x})
        yield pd.DataFrame({"run": [f"r{each}" for each in range(len(x))], "x": x, "y": 2.5 * x})
    grid = pd.DataFrame(itertools.product(range(4), repeat=2), columns=["a", "b"])
    yield grid.assign(y=np.pi * grid.a + np.e * grid.b)
    yield sales().assign(shop=["Total", "Shell", "BP"] * 8)
    yield sales().assign(shop=[*"abcdefghijklmnopqrstuvw", "Total Recall"])
    for seed in range(30):
        random = np.random.default_rng(seed)
        yield pd.DataFrame(random.integers(0, 4, (12, 2))).assign(size=random.choice(["S", "M", "All"], 12))
        yield pd.DataFrame(random.normal(size=(40, 2))).assign(kind=random.choice(["a", "b"], 40))


def test_rows_that_add_up_by_chance_stay(kept):
    for frame in clean_tables():
        assert len(kept(frame.add_prefix("c"))) == len(frame), frame
