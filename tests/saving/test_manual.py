import re
from pathlib import Path

import pytest


@pytest.mark.parametrize("page", ["checkpoints.md", "checkpoint-format.md"])
def test_the_examples_run(page, tmp_path, monkeypatch):
    examples = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs" / page).read_text(), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    exec("\n".join(examples), {})
    assert list(tmp_path.glob("*.checkpoint"))
