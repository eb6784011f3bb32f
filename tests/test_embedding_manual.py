import re
from pathlib import Path

import pytest

MANUAL = Path(__file__).parents[1].joinpath("docs/guides/runs/embedding.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("example", re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL), ids=["hosts", "live"])
def test_the_examples_in_the_manual_run(example, capsys, birth_order):
    exec(example, {})
    assert "x" in capsys.readouterr().out
