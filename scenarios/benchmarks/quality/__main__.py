"""The quality of a tool's formulas: laws recovered, or test R² on real tables. The peers need the `peers` extra.

python -m scenarios.benchmarks.quality DATA --set feynman --tool asyncgp --seeds 1 2 3 --out runs.jsonl

DATA holds feynman.csv, strogatz.csv, strogatz/NAME.csv and real/NAME.csv.
"""

import argparse
import json
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"

from scenarios.benchmarks.quality.report import report
from scenarios.benchmarks.quality.runs import Setting, run
from scenarios.benchmarks.quality.sets import HALVES, SETS, problems
from scenarios.benchmarks.quality.tools import TOOLS


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--set", choices=SETS, required=True)
    parser.add_argument("--half", choices=HALVES, help="by default, both")
    parser.add_argument("--tool", choices=TOOLS, nargs="+", default=["asyncgp"])
    parser.add_argument("--noise", type=float, default=0.0, help="for laws: a share of the target's root mean square")
    parser.add_argument("--seconds", type=float, nargs="+", default=[10.0], help="a separate run for each")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1], help="each gives the rows or split, and the run")
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time, each on one core")
    parser.add_argument("--out", type=Path, default=Path(os.devnull), help="gets one more JSON line for each run")
    return parser


def main(arguments: list[str] | None = None) -> int:
    options = (parser := _parser()).parse_args(arguments)
    chosen = {problem.name: problem for problem in problems(options.data, options.set, options.half)}
    if unknown := set(options.only or ()) - chosen.keys():
        parser.error(f"the chosen problems do not include {', '.join(sorted(unknown))}")
    if options.noise and options.set == "tables":
        parser.error("--noise is only for laws")
    jobs = [
        (chosen[name], Setting(options.set, tool, options.noise, seconds, seed))
        for seed in options.seeds
        for name in options.only or chosen
        for seconds in options.seconds
        for tool in options.tool
    ]

    lines = []
    with options.out.open("a") as out:
        pool = ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn"))
        try:
            runs = {pool.submit(run, problem, setting): (problem.name, setting) for problem, setting in jobs}
            for done in as_completed(runs):
                if error := done.exception():
                    print(*runs[done], f"failed: {error!r}", file=sys.stderr)
                else:
                    lines.append(done.result())
                    print(json.dumps(lines[-1]), file=out, flush=True)
        finally:
            pool.shutdown(cancel_futures=True)
    print(report(lines))
    if failed := len(jobs) - len(lines):
        print(f"{failed} of {len(jobs)} runs failed, and are in none of these figures", file=sys.stderr)
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
