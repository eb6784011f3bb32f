import math

import numpy as np

import asyncgp as gp
from scenarios.benchmarks.features import __main__ as features
from scenarios.benchmarks.features._figures import LAW, NOISE, table


def test_the_tables_noise_is_what_its_law_leaves():
    X, y = table(10_000, 5)
    residuals = y - gp.Formula.parse(LAW).predict(X)
    assert math.isclose(np.std(residuals), NOISE, rel_tol=0.03)


def test_the_benchmark_in_quick_mode(capsys):
    # The other parts would compile from cold or start processes, which takes too long here.
    figures = features.main(["--quick", "tenfold", "predicting", "files", "outputs", "long"])
    assert all(0 < figure.ratio < math.inf for figure in figures)
    worst = max(figures, key=lambda figure: figure.ratio)
    assert capsys.readouterr().out.partition("Furthest behind")[2].splitlines()[4].startswith(f"| {worst.name} |")
