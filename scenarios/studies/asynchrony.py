"""Five studies of asynchronous against synchronous evolution, on a simulated clock.

In the tables, * is p < 0.05 and ** is p < 0.001 in Wilcoxon's test, without correction.
"""

import functools
from collections.abc import Callable, Sequence

from scenarios.papers._session import Session, perform
from scenarios.studies._bias import bias
from scenarios.studies._lag import lag
from scenarios.studies._logs import logs
from scenarios.studies._migration import migration
from scenarios.studies._ramping import ramping
from scenarios.studies._speedup import speedup
from scenarios.studies._subjects import Subject, sized, usual_subjects

CPU_SECONDS = 500


def _on_the_subjects(part: Callable[[Session, list[Subject]], None], session: Session) -> None:
    part(session, sized(session, usual_subjects()))


def main(arguments: Sequence[str] | None = None) -> None:
    parts = (speedup, lag, bias, ramping, migration, logs)
    perform(__doc__, {part.__name__: functools.partial(_on_the_subjects, part) for part in parts}, arguments)


if __name__ == "__main__":
    main()
