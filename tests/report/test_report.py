import base64
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import attrs
import numpy as np
import pandas as pd
import pytest

import asyncgp as gp
from asyncgp.cli._summary import as_text

SCRIPT, DOLLARS, TARGET = "<script>document.title='run'</script>", r"$\frac$ 流量", "</title><img src=x>"
RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame({SCRIPT: RANDOM.uniform(1, 2, 60), DOLLARS: RANDOM.choice(["<b>", "$^$\x1b", "c"], 60)})
FRAME[TARGET] = 3 * FRAME[SCRIPT] ** 2 + 2 * (FRAME[DOLLARS] == "<b>") + RANDOM.normal(0, 0.1, 60)


@pytest.fixture(scope="module")
def fit():
    search = gp.TableSearch(FRAME, TARGET)
    result = gp.run(search.problem, gp.VirtualRamping(gp.SteadyState(capacity=50)), stop=gp.Stop(rounds=8), seed=1)
    texts = f"`{SCRIPT}`", f"3*`{SCRIPT}`**2 + 2*`{DOLLARS}=<b>`"
    front = [gp.Formula.parse(text, search.problem.variables) for text in texts]
    return search.conclude(attrs.evolve(result, best=front[-1], front=front))


@pytest.fixture(scope="module")
def page(fit):
    return gp.report.page(fit, command="asyncgp fit '<i>.csv'")


class Parsed(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_page_is_whole_in_itself_and_names_stay_text(fit, page):
    parsed = Parsed(page)
    assert "math" in parsed.tags
    assert not parsed.tags & {"script", "link", "i"}
    for wanted in (SCRIPT, TARGET, "asyncgp fit '<i>.csv'", str(fit.best), fit.verdict, "#include <math.h>"):
        assert wanted in parsed.text
    prefix = "data:image/svg+xml;base64,"
    assert [source[: len(prefix)] for source in parsed.sources] == [prefix] * 7
    drawings = [ElementTree.fromstring(base64.b64decode(source[len(prefix) :])) for source in parsed.sources]
    labels = "".join(text for drawing in drawings for text in drawing.itertext())
    assert all(wanted in labels for wanted in (DOLLARS, "merged population", "held out"))


def test_the_figures_show_the_fits_own_numbers(fit):
    searched, held_out, _ = (line.get_xydata() for line in gp.report.plot_predictions(fit).axes[0].lines)
    assert sorted([*searched[:, 0], *held_out[:, 0]]) == sorted(FRAME[TARGET])
    residuals = gp.report.plot_residuals(fit).axes[0].lines[1].get_ydata()
    np.testing.assert_allclose(residuals, held_out[:, 0] - held_out[:, 1])
    assert np.sqrt(np.mean(residuals**2)) == pytest.approx(fit.scores["holdout_rmse"])
    sizes, losses = gp.report.plot_front(fit).axes[0].lines[1].get_data()
    assert list(sizes) == [each.size for each in fit.model.front]
    assert losses[-1] == pytest.approx(fit.scores["rmse"])
    best = gp.report.plot_convergence(fit).axes[0].lines[-1].get_ydata()
    assert list(best) == [each.best_loss for each in fit.result.history]


def test_an_effect_has_the_shape_of_the_law(fit):
    x, y = gp.report.plot_effect(fit, 1).axes[0].lines[0].get_data()
    assert np.polyfit(x, y, 2)[:2] == pytest.approx([3, 0], abs=0.1)
    strongest, weaker = gp.report.plot_effects(fit).axes
    assert strongest.get_xlabel().startswith("<script>")
    steps = weaker.lines[0].get_ydata()[::3]
    assert steps - steps[0] == pytest.approx([0, 2, 0], abs=0.1)


def test_the_curve_has_the_rows_the_formula_and_its_interval_for_each_group(fit):
    axes = gp.report.plot_curve(fit).axes[0]
    curves, dots = axes.lines[::2], axes.lines[1::2]
    assert sorted(np.concatenate([each.get_ydata() for each in dots])) == sorted(FRAME[TARGET])
    for curve, rows, band in zip(curves, dots, axes.collections, strict=True):
        name = "<b>" if rows.get_label() == "<b>" else "c"
        new = {SCRIPT: curve.get_xdata(), DOLLARS: [name] * len(curve.get_xdata())}
        np.testing.assert_allclose(curve.get_ydata(), fit.model.predict(new))
        (low, high), heights = fit.model.predict_interval(new), band.get_paths()[0].vertices[:, 1]
        assert (heights.min(), heights.max()) == pytest.approx((low.min(), high.max()))
    residuals = gp.report.plot_residuals(fit, SCRIPT).axes[0].lines[:2]
    assert sorted(np.concatenate([each.get_xdata() for each in residuals])) == sorted(FRAME[SCRIPT])


def test_decades_get_logarithmic_axes_and_rivals_are_drawn_against_the_best():
    x = np.geomspace(0.01, 100, 20)
    search = gp.TableSearch({"x": x, "y": 8 * x**0.9 * np.resize([0.8, 1.25], 20)}, "y")
    best, rival = gp.Formula.parse("8*x**0.9"), gp.Formula.parse("7*x")
    evidence = gp.Evidence(gp.Noise("proportional", 0.2), 0.7, (gp.Rival(rival, 0.3),))
    result = gp.run(search.problem, stop=gp.Stop(matings=1), seed=1)
    best, rival = (attrs.evolve(each, loss=1.0) for each in (best, rival))
    fit = search.conclude(attrs.evolve(result, best=best, front=[best], evidence=evidence))
    axes = gp.report.plot_curve(fit).axes[0]
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
    along, gaps = gp.report.plot_rivals(fit).axes[0].lines[0].get_data()
    np.testing.assert_allclose(gaps, 100 * (rival(along) / best(along) - 1))
    text = Parsed(gp.report.page(fit)).text
    assert text.index("The data and the formula") < text.index("standard error") < text.index("part most at x = 0.01")


def test_a_notebook_gets_safe_markup_and_pictures(fit):
    for shown in (fit, fit.model, fit.result):
        parsed = Parsed(shown._repr_html_())
        assert SCRIPT in parsed.text
        assert not parsed.tags & {"script", "img", "b"}
    assert gp.Formula.parse("0.123456789/x")._repr_latex_() == r"$\displaystyle \frac{0.123457}{x}$"
    assert gp.report.plot_front(fit)._repr_png_().startswith(b"\x89PNG")


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_a_browser_shows_every_figure_without_scrolling_sideways(page, tmp_path):
    (tmp_path / "page.html").write_text(page, encoding="utf-8")
    measure = """
        const results = [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => [
            page.documentElement.scrollWidth <= page.documentElement.clientWidth,
            [...page.images].filter(image => image.naturalWidth).length, page.title != "run"]);
        document.body.textContent = results.join(" ")"""
    frames = "".join(f'<iframe src="page.html" width="{width}"></iframe>' for width in (360, 1400))
    (tmp_path / "frames.html").write_text(f"<script>onload = () => {{{measure}}}</script>{frames}")
    flags = "--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update"
    command = ["chromium", *flags.split(), "--allow-file-access-from-files", f"--user-data-dir={tmp_path / 'profile'}"]
    command += ["--no-sandbox"] * (os.geteuid() == 0)
    shown = subprocess.run(
        [*command, "--dump-dom", (tmp_path / "frames.html").as_uri()], capture_output=True, text=True
    )
    assert re.search(r"<body>(.*)</body>", shown.stdout)[1] == "true,7,true true,7,true"


def test_a_long_table_of_effects_does_not_bury_the_verdict():
    random = np.random.default_rng(0)
    town, x = np.arange(600) % 60, random.uniform(1, 5, 600)
    y = x + random.normal(0, 3, 60)[town] + random.normal(0, 1, 600)
    table = {"town": [f"t{each}" for each in town], "x": x, "y": y}
    fit = gp.fit_table(table, "y", stop=gp.Stop(matings=500), seed=0)
    opening = gp.report.page(fit).partition("Can it be trusted?")[0]
    assert "Braces hold a value for each label" in opening
    assert "is 1 if town is" not in opening
    assert f"<summary>All {len(fit.constants)}, with standard errors" in opening
    assert f"standard errors of its {len(fit.constants)} constants" in as_text(fit)
