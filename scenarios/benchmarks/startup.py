"""Whole-process time for a one-round fit: first with an empty cache of compiled kernels, then with a full one.

python -m scenarios.benchmarks.startup
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PLANETS = Path(__file__).parents[1] / "data" / "planets.csv"
LIBRARY = "import asyncgp as gp; gp.run(gp.Regression([1, 2, 3], [1, 4, 9]), stop=gp.Stop(rounds=1)).best.predict([4])"
DOORS = {
    "library": ["-c", LIBRARY],
    "command line": ["-m", "asyncgp", "fit", str(PLANETS), "--target", "period", "--rounds", "1"],
}


def seconds(arguments: list[str], cache: str | None = None) -> float:
    started = time.perf_counter()
    environment = os.environ | ({"NUMBA_CACHE_DIR": cache} if cache else {})
    subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> None:
    print("| through | first use, s | later, median of 5, s |\n|---|---|---|")
    for door, arguments in DOORS.items():
        with tempfile.TemporaryDirectory() as cache:
            first, *later = (seconds(arguments, cache) for _ in range(6))
        print(f"| {door} | {first:.1f} | {statistics.median(later):.2f} |")


if __name__ == "__main__":
    main()
