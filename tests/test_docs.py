import importlib
import re
import shlex
import shutil
from pathlib import Path

import pytest

from asyncgp.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
WITH_EXAMPLES = [
    "bit-strings",
    "checkpoint-format",
    "checkpoints",
    "classes",
    "command-line",
    "files",
    "formula-search",
    "islands",
    "models",
    "objectives",
    "parameters",
    "plans",
    "record",
    "sklearn",
    "slow-breeding",
    "tables",
    "trade-offs",
    "tutorial-fitness",
    "tutorial-python",
    "tutorial-research",
    "tutorial-spreadsheet",
    "uncertainty",
]


@pytest.mark.parametrize("name", ["README.md", *(f"docs/{name}.md" for name in WITH_EXAMPLES)])
def test_the_examples_run(name, tmp_path, monkeypatch):
    examples = re.findall(r"```(python|sh)\n(.*?)```", (ROOT / name).read_text(encoding="utf-8"), re.DOTALL)
    assert examples
    shutil.copytree(ROOT / "scenarios" / "data", tmp_path / "scenarios" / "data")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, example in examples:
        if language == "python":
            exec(example, namespace)
        else:
            for program, *arguments in map(shlex.split, example.splitlines()):
                assert (program, main(arguments)) == ("asyncgp", 0)


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
    assert not [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()]


@pytest.mark.parametrize("module", ["", ".asyncio", ".dask", ".report", ".sklearn", ".study"])
def test_the_reference_has_every_public_name(module):
    package = importlib.import_module(f"asyncgp{module}")
    names = {*package.__all__, *getattr(package, "_HOMES", ())}
    assert names - set(re.findall(r"`(\w+)`", (ROOT / "docs" / "reference.md").read_text(encoding="utf-8"))) == set()
