"""A small program that kills a worker process, and all that it started, once the worker or its parent has ended.

A parent that gets SIGKILL cannot tidy up, and a thread in the worker cannot run while a loss holds the GIL.
"""

import contextlib
import os
import signal
import sys
import time
from typing import Any

import psutil

_LOOK_SECONDS = 0.2


def launch_options() -> dict[str, Any]:
    """Keywords for `Popen` that hand on this process's present folder, environment and import path.

    In a session of its own, Ctrl-C does not reach the program, and any simulator that it starts can be killed with it.
    """
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    return {"cwd": os.getcwd(), "env": environment, "start_new_session": True}


def python_command(module: str, *arguments: object) -> list[str]:
    """With -P, a file in the working folder cannot take the place of a module."""
    return [sys.executable, "-P", "-m", module, *map(str, arguments)]


def watchdog_command(parent: int, worker: int) -> list[str]:
    """The worker must lead a process group of its own."""
    return python_command(__name__, parent, worker)


def kill_with_descendants(worker: psutil.Process) -> None:
    """The group holds those whose own parent has gone, and the tree those that have left the group."""
    family = [worker]
    with contextlib.suppress(psutil.Error):
        family += [each for each in worker.children(recursive=True) if each.pid != os.getpid()]
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(worker.pid, signal.SIGKILL)
    for member in family:
        with contextlib.suppress(psutil.Error):
            member.kill()


def main(parent_id: int, worker_id: int) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        worker = psutil.Process(worker_id)
        try:
            watched = (psutil.Process(parent_id), worker)
            while all(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in watched):
                time.sleep(_LOOK_SECONDS)
        finally:
            kill_with_descendants(worker)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
