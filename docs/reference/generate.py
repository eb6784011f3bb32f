"""Writes api.md from the docstrings, and flags.md from the command's help. Run it after changing either."""

import argparse
import functools
import importlib
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from asyncgp.cli import _parser

MODULES = ("", "asyncio", "dask", "report", "sklearn", "study")
# A name goes in the section that has the longest prefix of its module.
SECTIONS = {
    "Runs, plans and results": ("",),
    "Your own fitness": ("problems.objective", "problems._call", "problems._score"),
    "Tables and models": ("problems.regression", "fitting", "tables", "models", "exports"),
    "Formulas and programs": ("trees",),
    "Reports and figures": ("report",),
    "scikit-learn": ("sklearn",),
    "Studies": ("study",),
    "Simulated time and logs": ("engine.lab",),
}
PREFACE = """# The Python API

This page has every public name, after `import asyncgp as gp`. `generate.py` makes it from the docstrings, so `help()`
shows the same text. Bad input raises a `ValueError` or a `TypeError` that names the cause. Results, reports, scores
and solutions all have `to_dict()` and `to_json()`."""
# A docstring describes a setting or a field on a line such as "low, high: the bounds" or "create(random): a genome".
ENTRY = re.compile(r"((?:\w+(?:\([\w, ]*\))?(?:, )?)+): (.*)")
WIDTH = 100
# Users are handed these, and never call their constructors.
HANDED_OUT = {"Call", "Classifier", "Evidence", "Fit", "Formula", "Mating", "Members", "Model", "Newcomer", "Noise"}
HANDED_OUT |= {
    "Plan",
    "Problem",
    "Program",
    "Report",
    "Result",
    "Rival",
    "Run",
    "Solution",
    "Subtree",
    "Table",
    "Trial",
}
HANDED_OUT |= {"Constraint", "JointClassifier", "SimulatedClock", "study.Results"}


def public_names() -> Iterator[tuple[str, Any]]:
    for module in MODULES:
        package = importlib.import_module(f"asyncgp.{module}".rstrip("."))
        for name in sorted({*package.__all__, *getattr(package, "_HOMES", ())}, key=lambda name: (name.lower(), name)):
            yield f"{module}.{name}".lstrip("."), getattr(package, name)


def section_of(thing: Any) -> str:
    module = thing.__module__.removeprefix("asyncgp.")
    fitting = [(len(prefix), title) for title in SECTIONS for prefix in SECTIONS[title] if module.startswith(prefix)]
    return max(fitting)[1]


def heading(name: str, thing: Any) -> str:
    return f"class {name}" if inspect.isclass(thing) else name


def anchor(title: str) -> str:
    return re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")


def parameters(function: Any) -> list[str]:
    """Without annotations, and with an ellipsis for any default that is not a plain value."""
    shown = []
    for each in inspect.signature(function).parameters.values():
        if each.name == "self" or each.name.startswith("_"):
            continue
        if each.kind is each.KEYWORD_ONLY and not any(text.startswith("*") for text in shown):
            shown.append("*")
        text = str(each.replace(annotation=each.empty, default=each.empty))
        if each.default is not each.empty:
            is_plain = isinstance(each.default, str | int | float | tuple | None)
            text += f"={each.default!r}" if is_plain else "=..."
        shown.append(text)
    return shown


def call(name: str, function: Any) -> str:
    awaited = "await " if inspect.iscoroutinefunction(function) else ""
    return f"{awaited}{name}({', '.join(parameters(function))})"


def folded(text: str) -> str:
    """A signature, broken between its parameters to fit the page."""
    lines = [""]
    for part in re.split(r"(?<=, )", text):
        if len(lines[-1]) + len(part) > WIDTH:
            lines.append("    ")
        lines[-1] += part
    return "\n".join(line.rstrip() for line in lines)


def escaped(text: str) -> str:
    """Outside code spans, Markdown would take `2**x` for emphasis and `<name>` for HTML."""
    return re.sub(r"(`[^`]*`)|([*<])", lambda found: found[1] or f"\\{found[2]}", text)


def prose(docstring: str) -> str:
    """Markdown, in which each entry for a setting is an item of a list."""
    lines: list[str] = []
    is_listing = False
    for line in docstring.splitlines():
        entry = ENTRY.fullmatch(line)
        if entry and lines and (is_listing or lines[-1][-1:] in ("", ".")):
            lines += [""] * (not is_listing and lines[-1] != "") + [f"- `{entry[1]}`: {escaped(entry[2])}"]
            is_listing = True
        elif is_listing and line.startswith(" "):
            lines.append(f"  {escaped(line.strip())}")
        else:
            lines += [""] * (is_listing and line != "") + [escaped(line)]
            is_listing = False
    return "\n".join(lines)


def own_bases(cls: type) -> list[type]:
    return [base for base in cls.__mro__ if base.__module__.startswith("asyncgp") and base.__name__ != "Plain"]


def members(cls: type) -> Iterator[str]:
    """The documented methods and properties. One without a docstring is for the package's own use."""
    names = {name: None for base in own_bases(cls) for name in vars(base) if not name.startswith("_")}
    for name in names:
        member = getattr(cls, name, None)
        # scikit-learn adds methods of its own to each estimator.
        is_method = inspect.isroutine(member) and getattr(member, "__module__", "").startswith("asyncgp")
        is_method &= not isinstance(member, functools.cached_property)
        if (is_method or isinstance(member, property | functools.cached_property)) and member.__doc__:
            title = call(f"{cls.__name__}.{name}", member) if is_method else f"{cls.__name__}.{name}"
            yield f"**`{title}`** {prose(inspect.cleandoc(member.__doc__))}"


def describe(name: str, thing: Any) -> Iterator[str]:
    yield f"### {heading(name, thing)}"
    if name not in HANDED_OUT and not (inspect.isclass(thing) and issubclass(thing, Exception)):
        yield f"```text\n{folded(call(name, thing))}\n```"
    yield prose(inspect.getdoc(thing) or "")
    if inspect.isclass(thing):
        yield from members(thing)


def api_page() -> str:
    sections: dict[str, list[tuple[str, Any]]] = {title: [] for title in SECTIONS}
    for name, thing in public_names():
        sections[section_of(thing)].append((name, thing))
    index = [
        f"- [{title}](#{anchor(title)}): "
        + ", ".join(f"[`{name}`](#{anchor(heading(name, thing))})" for name, thing in things)
        for title, things in sections.items()
    ]
    parts = [PREFACE, "\n".join(index)]
    for title, things in sections.items():
        parts += [f"## {title}", *(part for name, thing in things for part in describe(name, thing))]
    return "\n\n".join(parts) + "\n"


def flag(action: argparse.Action) -> str:
    value = "{" + ",".join(map(str, action.choices)) + "}" if action.choices else action.dest.upper()
    words = [
        *sorted(action.option_strings, key=len)[-1:],
        *([] if action.nargs == 0 else [str(action.metavar or value)]),
    ]
    return f"- `{' '.join(words)}`" + (f": {escaped(action.help % vars(action))}" if action.help else "")


def flags_page() -> str:
    parts = ["# The command's flags", "`generate.py` makes this page from what `asyncgp COMMAND --help` shows."]
    (commands,) = [action.choices for action in _parser()._actions if isinstance(action.choices, dict)]
    for name, parser in commands.items():
        parts += [f"## asyncgp {name}", escaped(parser.description or "")]
        for group in parser._action_groups:
            if actions := [action for action in group._group_actions if action.dest != "help"]:
                flags = "\n".join(map(flag, actions))
                parts += [
                    f"{group.title[0].upper()}{group.title[1:]}:",
                    "These are as above." if flags in parts else flags,
                ]
    return "\n\n".join(parts) + "\n"


def pages() -> dict[Path, str]:
    return {Path(__file__).with_name("api.md"): api_page(), Path(__file__).with_name("flags.md"): flags_page()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
