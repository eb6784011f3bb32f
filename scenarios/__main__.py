"""Lists the scenarios, or runs the one that is named. Each takes --quick, --seed and --out, and explains itself on -h.

python -m scenarios [NAME [OPTIONS]]
"""

import argparse
import ast
import difflib
import runpy
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parent


class Scenario(NamedTuple):
    """A script under this folder that sets `CPU_SECONDS`. The first line of its docstring says what it shows."""

    module: str
    about: str
    cpu_seconds: float


def scenarios(folder: Path = FOLDER) -> dict[str, Scenario]:
    """By name. The files are read and not imported, since some need packages that may not be installed."""
    found = {}
    for path in sorted(folder.rglob("[!_]*.py"), key=lambda path: (path.parent, path.name)):
        source = ast.parse(path.read_bytes(), path)
        for line in source.body:
            if isinstance(line, ast.Assign) and ast.unparse(line.targets[0]) == "CPU_SECONDS":
                module = ".".join(path.relative_to(folder.parent).with_suffix("").parts)
                name = module.partition(".")[2] if path.stem in found else path.stem
                about = (ast.get_docstring(source) or "").partition("\n")[0]
                found[name] = Scenario(module, about, ast.literal_eval(line.value))
    return found


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"


def _print_list(known: dict[str, Scenario]) -> None:
    print(__doc__)
    width = max(map(len, known))
    print(f"{'name':{width}}  CPU time  what it shows")
    for name, scenario in known.items():
        print(f"{name:{width}}  {_duration(scenario.cpu_seconds):>8}  {scenario.about}")
    print("\nStudies share that time among your cores. The first run also compiles, which takes up to a minute.")


def main(arguments: Sequence[str] | None = None) -> None:
    name, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    known = scenarios()
    if name in ("-h", "--help"):
        _print_list(known)
    elif name in known:
        sys.argv[1:] = rest
        runpy.run_module(known[name].module, run_name="__main__", alter_sys=True)
    else:
        guess = "".join(f" Did you mean {each}?" for each in difflib.get_close_matches(name, known, 1))
        parser = argparse.ArgumentParser(usage="python -m scenarios [NAME [OPTIONS]]", prog="scenarios")
        parser.error(f"there is no scenario named {name!r}.{guess} With no name, it lists them.")


if __name__ == "__main__":
    main()
