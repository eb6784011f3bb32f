import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

from asyncgp.cli import main

ROOT = Path(__file__).parents[1]
INDEX = ROOT / "docs" / "README.md"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# Their examples need a cluster or further checks, and have tests of their own.
TESTED_ELSEWHERE = {"cluster", "embedding", "lab", "study"}
EXAMPLE = re.compile(r"```(python|sh)\n(.*?)```", re.DOTALL)
WITH_EXAMPLES = [
    page.relative_to(ROOT).as_posix()
    for page in PAGES
    if page.stem not in TESTED_ELSEWHERE and EXAMPLE.search(page.read_text(encoding="utf-8"))
]


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_examples_run(name, tmp_path, monkeypatch):
    examples = EXAMPLE.findall((ROOT / name).read_text(encoding="utf-8"))
    shutil.copytree(ROOT / "scenarios" / "data", tmp_path / "scenarios" / "data")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "manual"}
    for language, example in examples:
        if language == "python":
            exec(example, namespace)
        else:
            for program, *arguments in map(shlex.split, example.splitlines()):
                assert (program, main(arguments)) == ("asyncgp", 0)


def links(page):
    """The file and the anchor of each link to the project's own files."""
    found = re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", EXAMPLE.sub("", page.read_text(encoding="utf-8")))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", EXAMPLE.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = [
        f"{page.name} links to {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    assert {page.resolve() for page in PAGES[1:] if page != INDEX} - {target for target, _ in links(INDEX)} == set()


def test_the_reference_is_current():
    pages = runpy.run_path(str(ROOT / "docs" / "reference" / "generate.py"))["pages"]()
    stale = [path.name for path, text in pages.items() if path.read_text(encoding="utf-8") != text]
    assert stale == [], "run python docs/reference/generate.py"
