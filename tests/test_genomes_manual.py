import re
from pathlib import Path


def test_the_examples_run(capsys):
    manual = (Path(__file__).parents[1] / "docs/guides/fitness/genomes.md").read_text()
    exec("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), {"__name__": "manual"})
    assert "10.0 10.0 [10. 26.]" in capsys.readouterr().out
