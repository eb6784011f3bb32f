import re
from pathlib import Path

from asyncgp import study


def test_the_first_example_in_the_manual_runs(tmp_path, monkeypatch, capsys):
    manual = Path(__file__).parents[2].joinpath("docs/guides/runs/study.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], {})
    results = study.Results.load("my-study")
    assert (len(results.runs), len(results.failures)) == (40, 0)
    assert "ramping" in capsys.readouterr().out
    assert Path("convergence.png").exists()
