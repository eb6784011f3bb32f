"""The simulated workers and the report of the benchmark for a slow fitness."""

import pytest

from scenarios.benchmarks.slow_fitness.__main__ import main
from scenarios.benchmarks.slow_fitness.ours import VARIANTS
from scenarios.benchmarks.slow_fitness.tasks import Range, Task, share_of_targets
from scenarios.benchmarks.slow_fitness.workers import simulate


def scorings_done(name, scorings, workers):
    space = {"x": Range(-5.0, 5.0), "y": Range(-5.0, 5.0)}
    task = Task(space, lambda values: values["x"] ** 2 + abs(values["y"]), list)
    return simulate(VARIANTS[name](task, scorings, workers, 1), task, scorings, workers, 1)[-1]


def test_a_searcher_pays_for_waiting():
    assert scorings_done("waiting", 600, 16) < 300 < 540 < scorings_done("asyncgp", 600, 16) <= 600


def test_the_share_of_targets_counts_five_to_a_decade():
    assert (51 * share_of_targets([101, 99, 0.9, 0])).tolist() == pytest.approx([0, 1, 11, 51])


@pytest.mark.parametrize(("setting", "package"), [("kernel-ridge:0:20:4", "sklearn"), ("bbob-mixint:5:20:4", "cocoex")])
def test_results_are_kept_and_shown_again(setting, package, tmp_path, capsys):
    pytest.importorskip(package)
    arguments = [str(tmp_path), setting, "--searchers", "asyncgp", "plain", "--instances", "1", "1"]
    main(arguments)
    first, files = capsys.readouterr().out, {path: path.read_text() for path in tmp_path.iterdir()}
    main(arguments)
    assert "| plain | 0." in first
    assert (capsys.readouterr().out, files) == (first, {path: path.read_text() for path in tmp_path.iterdir()})
