"""`python -m scenarios`, and the options that all scenarios share."""

import re
import sys
from pathlib import Path

import pytest

from scenarios.__main__ import FOLDER, main, scenarios

KNOWN = scenarios()


@pytest.fixture(autouse=True)
def own_arguments(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["scenarios"])
    for scenario in KNOWN.values():
        monkeypatch.delitem(sys.modules, scenario.module, raising=False)  # or runpy warns


def test_every_script_but_the_benchmarks_is_listed(capsys):
    main([])
    listed = re.findall(r"^(\w+) +\d+ (?:s|min)  \w.*[.?]$", capsys.readouterr().out, re.MULTILINE)
    scripts = [path for path in FOLDER.rglob("[!_]*.py") if '__name__ == "__main__"' in path.read_text("utf-8")]
    assert sorted(listed) == sorted(path.stem for path in scripts if "benchmarks" not in path.parts)


@pytest.mark.parametrize("name", KNOWN)
def test_each_takes_the_shared_options(name, capsys):
    with pytest.raises(SystemExit):
        main([name, "-h"])
    assert {"--quick", "--seed", "--out"} <= set(capsys.readouterr().out.split())


def test_the_manual_names_only_scenarios_that_exist():
    pages = "".join(path.read_text("utf-8") for path in Path(__file__).parents[2].glob("docs/**/*.md"))
    assert {"relaxed_gp"} <= set(re.findall(r"python -m scenarios (\w+)", pages)) <= set(KNOWN)


def test_the_seed_decides_the_run(tmp_path):
    def losses(seed):
        main(["multiplexer", "--quick", "--seed", seed, "--out", str(tmp_path)])
        return [line.split(",")[9] for line in (tmp_path / "quick" / "multiplexer.csv").read_text().splitlines()]

    assert losses("0") != losses("5")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["keplr"], "Did you mean kepler?"),
        (["kepler", "--seed", "-1"], "whole number from 0 up"),
        (["kepler", "--out", __file__], "--out must be a folder"),
    ],
)
def test_a_wrong_command_says_why(arguments, cause, capsys):
    with pytest.raises(SystemExit):
        main(arguments)
    assert cause in capsys.readouterr().err
