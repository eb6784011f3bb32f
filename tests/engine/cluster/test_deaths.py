"""Clusters of their own: one whose workers are killed and restarted, and one behind TLS."""

import logging
import os
import signal
import sys

import dask
import distributed
import pytest

import asyncgp as gp
from asyncgp import study
from asyncgp.engine.cluster import _tasks
from tests.doors import wait_until

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.CRITICAL}
PLAN = gp.SteadyState(capacity=4, actors=4, order="birth")
ONES = gp.Objective(sum, genome=gp.BitString(8))


@pytest.fixture(scope="module")
def client():
    """One worker with two threads, so that a task that kills it always has a neighbour."""
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        gp.dask.open_local_cluster(1, threads=2) as ours,
    ):
        yield ours


def test_only_the_arm_that_kills_its_worker_fails(client, tmp_path):
    def innocent(seed):
        if not (tmp_path / "begun").exists():
            (tmp_path / "begun").touch()
            wait_until(lambda: False)  # until its neighbour kills it
        return ONES

    def guilty(seed):
        wait_until((tmp_path / "begun").exists)
        os._exit(1)

    arms = [study.Arm("innocent", innocent, PLAN), study.Arm("guilty", guilty), study.Arm("exits", sys.exit)]
    runs = study.Study(arms, stop=gp.Stop(rounds=1), runs=1).run(scheduler=client, progress=False).runs
    assert [error.partition(":")[0] for error in runs["error"]] == ["", "Crashed", "Crashed"]


def test_only_the_child_that_kills_its_worker_is_unfit(client):
    def loss(number):
        return os._exit(1) if number == 0 else number

    genome = gp.Genome(create=lambda random: 9, mutate=lambda number, random: 9)
    result = gp.run(
        gp.Objective(loss, genome=genome), PLAN, stop=gp.Stop(matings=1), initial=[0, 1, 2], scheduler=client
    )
    assert (result.failures, result.best.loss) == ({"crash": 1}, 1)


def test_a_result_that_is_lost_and_then_fails_still_ends_its_call(client, tmp_path, monkeypatch):
    """The worker dies between finishing a task and handing its result over."""

    def problem(seed):
        if (tmp_path / "done").exists():
            os._exit(1)
        (tmp_path / "done").write_text(str(os.getpid()))
        return ONES

    async def late_gather(*arguments, **options):
        monkeypatch.undo()
        os.kill(int((tmp_path / "done").read_text()), signal.SIGKILL)
        return await client._gather(*arguments, **options)

    monkeypatch.setattr(client, "_gather", late_gather)
    design = study.Study([study.Arm("a", problem, PLAN)], stop=gp.Stop(rounds=1), runs=1)
    assert design.run(scheduler=client, progress=False).runs["error"][0].startswith("Crashed")


def test_a_worker_that_a_local_cluster_has_given_up_is_replaced(client, monkeypatch):
    monkeypatch.setattr(_tasks, "_PATIENCE_SECONDS", 0.1)
    client.wait_for_workers(1)
    with dask.config.set({"distributed.deploy.lost-worker-timeout": "0s"}):
        (nanny,) = client.cluster.workers.values()
        os.kill(nanny.pid, signal.SIGKILL)
        wait_until(lambda: nanny.status.name == "closed" and not client.nthreads())
    assert gp.run(ONES, PLAN, stop=gp.Stop(rounds=1), scheduler=client).rounds == 1


def test_a_run_says_when_it_has_lost_every_worker(monkeypatch, caplog):
    monkeypatch.setattr(_tasks, "_PATIENCE_SECONDS", 0.01)

    def lose_and_regain(report):
        if report.round == 1:
            cluster.scale(0)
            wait_until(lambda: "has no workers" in caplog.text)
            cluster.scale(1)

    with distributed.LocalCluster(n_workers=1, processes=False, protocol="tcp", **LOOPBACK) as cluster:
        assert gp.run(ONES, PLAN, stop=gp.Stop(rounds=3), scheduler=cluster, on_round=lose_and_regain).rounds == 3


def test_a_cluster_objects_tls_settings_are_used():
    security = distributed.Security.temporary()
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tls", security=security, **LOOPBACK
    ) as cluster:
        options = {"stop": gp.Stop(rounds=1), "seed": 1}
        assert gp.run(ONES, PLAN, scheduler=cluster, **options) == gp.run(ONES, PLAN, **options)
