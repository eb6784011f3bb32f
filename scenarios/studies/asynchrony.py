"""Four studies of asynchronous against generational evolution, on a simulated clock.

With --data FOLDER they include a real table, FOLDER/real/auto_mpg.csv: the Auto MPG data (StatLib; Quinlan, 1993;
from the UCI repository) as 392 complete rows of numbers, with miles a gallon in a column named "target".
"""

import argparse
import functools
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from scenarios.papers._session import Session, perform
from scenarios.studies._bias import bias
from scenarios.studies._lag import lag
from scenarios.studies._logs import logs
from scenarios.studies._ramping import ramping
from scenarios.studies._speedup import speedup
from scenarios.studies._subjects import CARS, Subject, sized, usual_subjects

CPU_SECONDS = 1200


def _timed(part: Callable[[Session, list[Subject]], None], data: Path | None, session: Session) -> None:
    started = time.perf_counter()
    part(session, sized(session, usual_subjects(data)))
    if data is None:
        print("The real table was left out. Give --data to include it.")
    if not session.resume:
        print(f"The part {part.__name__} took {time.perf_counter() - started:.0f} s.")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--data", type=Path)
    options, others = parser.parse_known_args(arguments)
    if options.data is not None and not (options.data / CARS).is_file():
        parser.error(f"--data must be a folder that holds {CARS}, but there is no {options.data / CARS}")
    parts = (speedup, lag, bias, ramping, logs)
    about = f"{__doc__} In the tables, * is p < 0.05 and ** is p < 0.001 in Wilcoxon's test, without correction."
    perform(about, {part.__name__: functools.partial(_timed, part, options.data) for part in parts}, others)


if __name__ == "__main__":
    main()
