"""A real scheduler and real workers, started as the manual says, and bound to loopback."""

import json
import os
import subprocess
import sys
from pathlib import Path

import distributed

from tests.doors import wait_until

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


class Processes:
    def __init__(self, folder):
        self._folder, self._started = folder, []
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", folder / "scheduler.json")
        self.address = wait_until(self._written_address)
        self.client = distributed.Client(self.address, set_as_default=False)
        self.workers = []

    def _written_address(self):
        try:
            return json.loads((self._folder / "scheduler.json").read_text())["address"]
        except (OSError, ValueError):
            assert self.scheduler.poll() is None
            return None

    def _start(self, *arguments):
        environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[3])}
        with (self._folder / f"{len(self._started)}.log").open("w") as log:
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
            self._started.append(subprocess.Popen(command, env=environment, cwd=self._folder, stdout=log, stderr=log))
        return self._started[-1]

    def add_worker(self):
        options = ["--nthreads", "2", "--no-nanny", "--local-directory", self._folder]
        self.workers.append(self._start("worker", self.address, *options))
        return self.workers[-1]

    def kill_worker(self, pid):
        (worker,) = [each for each in self.workers if each.pid == pid]
        self.workers.remove(worker)
        worker.kill()
        worker.wait()

    def have_workers(self, count):
        for _ in range(count - len(self.workers)):
            self.add_worker()
        wait_until(lambda: len(self.client.nthreads()) == len(self.workers))

    def leftovers(self):
        """The tasks and the data that the scheduler holds for us."""

        def look(dask_scheduler):
            return [*dask_scheduler.tasks, *(name for name in dask_scheduler.worker_plugins if "asyncgp" in name)]

        return self.client.run_on_scheduler(look)

    def close(self):
        self.client.close()
        for process in self._started:
            process.kill()
            process.wait()
