"""Times each feature through each door, beside a peer, a plain lower bound or an aim.

python -m scenarios.benchmarks.features [part ...] [--long] [--quick]

The other modules of `scenarios.benchmarks` time the classic search, Python fitness, other genomes, hosts and clusters.
"""

import argparse
from collections.abc import Sequence

import asyncgp as gp
from scenarios.benchmarks.features import _growth, _searching, _using
from scenarios.benchmarks.features._figures import Figure, table
from scenarios.papers._session import print_table

PARTS = {
    part.__name__: part
    for part in (
        *(_using.starting, _using.compiling, _searching.doors, _searching.fitting, _growth.large, _growth.tenfold),
        *(_using.predicting, _using.calling, _using.files, _using.outputs, _growth.long),
    )
}


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _show(title: str, figures: Sequence[Figure]) -> None:
    rows = [
        [name, f"{_number(ours)} {unit}", f"{_number(theirs)} {unit}", beside, f"{ours / theirs:.2f}"]
        for name, unit, ours, theirs, beside in figures
    ]
    print_table(title, ["measure", "asyncgp", "beside", "which is", "ratio"], rows)


def main(arguments: Sequence[str] | None = None) -> list[Figure]:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="part", help=f"of {', '.join(PARTS)}; by default all but the last")
    parser.add_argument("--long", action="store_true", help="add the last, a 30-minute run")
    parser.add_argument("--quick", action="store_true", help="tiny jobs, which show only that it works")
    options = parser.parse_args(arguments)
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"choose from {', '.join(PARTS)}, not {', '.join(sorted(unknown))}")
    gp.run(gp.Regression(*table(100)), stop=gp.Stop(rounds=50)).best.predict(table(1)[0])  # compiles
    everything: list[Figure] = []
    for name in dict.fromkeys([*(options.parts or list(PARTS)[:-1]), *["long"] * options.long]):
        figures = list(PARTS[name](0.05 if options.quick else 1))
        _show(name.capitalize(), figures)
        everything += figures
    _show("Furthest behind", sorted(everything, key=lambda figure: figure.ratio, reverse=True)[:5])
    return everything


if __name__ == "__main__":
    main()
