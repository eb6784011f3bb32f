"""How far a search gets on few scorings, beside its peers. docs/results/slow-fitness.md has the method.

python -m scenarios.benchmarks.slow_fitness out/slow bbob:10:200:8 svm:0:200:8 --searchers asyncgp tpe --instances 6 7

A setting is suite:dimensions:scorings:workers. Results are kept in the folder, so a command can be stopped and given
again, and Nevergrad's can come from another environment. It needs the `slow-peers` extra.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.stats import wilcoxon

from scenarios.benchmarks.slow_fitness.runs import Setting, curves
from scenarios.benchmarks.slow_fitness.tasks import FUNCTIONS, share_of_targets
from scenarios.benchmarks.slow_fitness.workers import MARKS

SHOWN = (5, 10, 14, 20)  # twentieths of the budget


def setting_of(text):
    suite, *numbers = text.split(":")
    return Setting(suite, *map(int, numbers))


def chance(ours, theirs):
    """Wilcoxon's paired test, both ways."""
    return wilcoxon(ours, theirs).pvalue if (ours != theirs).any() else 1.0


def table(folder, setting, names, instances):
    """Lines of Markdown: a share of targets for COCO's suites, or a mean loss. The first searcher meets each other."""
    step, is_coco = setting.scorings / MARKS, setting.suite in FUNCTIONS
    columns = [f"{mark * step:,.0f} scorings" for mark in SHOWN]
    columns += [f"{names[0]} matches its last figure at", "p at a quarter", "p at the end"]
    yield f"| {':'.join(map(str, setting))} | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|"
    merits = {name: np.array(curves(folder, name, setting, instances)) for name in names}
    merits = {name: share_of_targets(each) if is_coco else -each for name, each in merits.items()}
    first = merits[names[0]]
    for name, merit in merits.items():
        cells = [f"{abs(merit[:, mark - 1].mean()):.4g}" for mark in SHOWN]
        (matched,) = np.nonzero(first.mean(axis=0) >= merit.mean(axis=0)[-1])
        cells.append(f"{(matched[0] + 1) * step:,.0f}" if len(matched) else "never")
        cells += [f"{chance(first[:, mark - 1], merit[:, mark - 1]):.2g}" for mark in (MARKS // 4, MARKS)]
        yield f"| {name} | {' | '.join(cells)} |"


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("settings", nargs="+", type=setting_of)
    parser.add_argument("--searchers", nargs="+", default=["asyncgp"], help="names from peers.py and ours.py")
    parser.add_argument("--instances", nargs=2, type=int, default=(6, 7), metavar=("FIRST", "LAST"))
    options = parser.parse_args(arguments)
    options.folder.mkdir(parents=True, exist_ok=True)
    first, last = options.instances
    for setting in options.settings:
        print(*table(options.folder, setting, options.searchers, range(first, last + 1)), "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
