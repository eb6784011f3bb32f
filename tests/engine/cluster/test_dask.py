"""One cluster serves all of these. The last one kills its scheduler."""

import collections
import contextlib
import gc
import json
import os
import re
import socket
import time
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import psutil
import pytest
import trio

import asyncgp as gp
from asyncgp import study
from asyncgp.cli import main
from asyncgp.engine.cluster._connection import Job
from asyncgp.engine.cluster._player import Parcel
from asyncgp.engine.cluster._residents import spread
from tests.doors import read_rounds, until, wait_until
from tests.engine.cluster.processes import Processes
from tests.engine.saving.subjects import PROBLEMS, X, Y, classes, in_full, members, models, noisy_distance, table
from tests.engine.strain.moments import cancelled_at_each_step

ISLANDS = gp.VirtualRamping(gp.SteadyState(capacity=100, sweep=0.05), islands=4, first_rounds=100, max_rounds=200)
LASTING = gp.Islands(ISLANDS.scheme, count=4, every_rounds=20)
SLOW_PLAN = gp.VirtualRamping(gp.SteadyState(capacity=12, actors=5, order="birth"))


@pytest.fixture(scope="module")
def processes(tmp_path_factory):
    started = Processes(tmp_path_factory.mktemp("cluster"))
    yield started
    started.close()


@pytest.fixture
def cluster(processes):
    processes.have_workers(2)
    yield processes
    if processes.scheduler.poll() is None:
        wait_until(lambda: not processes.leftovers())


def noting(folder, hold=lambda: False):
    """A problem whose loss notes each call in a file, and does not answer while `hold` says so."""

    def loss(vector):
        with Path(folder, "calls").open("a") as calls:
            calls.write(f"{os.getpid()} {vector.tobytes().hex()}\n")
        while hold():
            time.sleep(0.01)
        return float(vector @ vector)

    genome = gp.Genome(
        create=lambda random: random.normal(size=2),
        mutate=lambda vector, random: vector + random.normal(size=2),
        encode=np.ndarray.tobytes,
        decode=lambda saved: np.frombuffer(saved),
    )
    return gp.Objective(loss, genome=genome)


def noisy_vectors():
    return gp.Objective(noisy_distance, genome=gp.RealVector(-1, 1, length=2), noisy=True)


def calls_in(folder):
    lines = (folder / "calls").read_text().split("\n")[:-1] if (folder / "calls").exists() else []
    return [(int(pid), genome) for pid, genome in map(str.split, lines)]


def test_everything_listens_on_loopback_only(cluster):
    with gp.dask.open_local_cluster(0) as client:
        assert client.status == "running"
        ours = [psutil.Process(), *(psutil.Process(each.pid) for each in (cluster.scheduler, *cluster.workers))]
        listening = [each.laddr.ip for process in ours for each in process.net_connections() if each.status == "LISTEN"]
    assert len(listening) >= 8
    assert set(listening) == {"127.0.0.1"}


def test_the_manuals_example(cluster, monkeypatch):
    """On the workers that are already there, since new ones take seconds to start."""
    monkeypatch.setattr(gp.dask, "open_local_cluster", lambda _: contextlib.nullcontext(cluster.client))
    manual, names = (
        Path(__file__).parents[3].joinpath("docs/guides/runs/cluster.md").read_text(),
        {"__name__": "__main__"},
    )
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], names)
    assert names["remote"].rounds == 50


@pytest.mark.parametrize(
    ("problem", "plan", "stop"),
    [
        (table(classic=True), ISLANDS, gp.Stop(matings=230_050)),
        (table(classic=True), ISLANDS, gp.Stop(nodes=6e7)),
        (models(), attrs.evolve(ISLANDS, first_rounds=10), gp.Stop(rounds=150)),
        (classes(), gp.VirtualRamping(gp.SteadyState(capacity=30), islands=2), gp.Stop(rounds=30)),
        (table(classic=True), LASTING, gp.Stop(matings=100_050)),
        (table(classic=True), attrs.evolve(LASTING, wait=True, topology="all"), gp.Stop(nodes=3e7)),
        (models(), gp.Islands(attrs.evolve(ISLANDS, first_rounds=4), count=2, every_rounds=3), gp.Stop(rounds=200)),
        (models(y=X[:, 0] ** 2 / X[:, 1]), LASTING, gp.Stop(seconds=1e6)),
        (noisy_vectors(), gp.Islands(SLOW_PLAN.scheme, count=2, every_rounds=1), gp.Stop(rounds=6)),
        (table(), gp.Generational(capacity=30), gp.Stop(rounds=20)),
        (models(form="f(x0)/x1 + a*sin(k*x0)"), None, gp.Stop(matings=5000)),
        (models(y=X[:, 0] ** 2 / X[:, 1]), None, gp.Stop(seconds=1e6)),  # which ends once it is exact
        (models(y=Y * (1 + np.arange(40) % 4), groups=np.arange(40) % 4), None, gp.Stop(rounds=40)),
        (noisy_vectors(), SLOW_PLAN, gp.Stop(rounds=4)),
    ],
)
def test_a_cluster_gives_what_threads_give(cluster, problem, plan, stop):
    remote = gp.run(problem, plan, stop=stop, seed=1, scheduler=cluster.address)
    assert in_full(remote) == in_full(gp.run(problem, plan, stop=stop, seed=1, threads=2))


def test_a_loss_that_is_reached_ends_the_run_where_it_would_on_threads(cluster):
    problem, plan = table(classic=True), gp.VirtualRamping(gp.SteadyState(capacity=2000), islands=2, first_rounds=300)
    history = gp.run(problem, plan, stop=gp.Stop(rounds=450), seed=2).history
    stop = gp.Stop(loss=history[-1].best_loss * (1 + 1e-9))
    local = gp.run(problem, plan, stop=stop, seed=2)
    assert local.rounds > 100  # past the first batch, which is always played alone
    assert in_full(gp.run(problem, plan, stop=stop, seed=2, scheduler=cluster.client)) == in_full(local)


class Counted(gp.Regression):
    """Notes each process that it arrives in."""

    def __setstate__(self, state):
        vars(self).update(state)
        with self._arrivals.open("a") as arrivals:
            arrivals.write(f"{os.getpid()}\n")


def test_an_island_is_sent_once_and_stays_on_its_worker(cluster, monkeypatch):
    sent, workers, submit = collections.Counter(), collections.defaultdict(set), Job.submit

    def spy(job, method, errand, *others, near=None, on=None):
        if method == "run_errand":
            sent[errand.island, isinstance(errand.state, Parcel)] += 1
            workers[errand.island].add(on)
        else:
            assert others == (0,), "only the warm-up may go to any worker"
        return submit(job, method, errand, *others, near=near, on=on)

    monkeypatch.setattr(Job, "submit", spy)
    gp.run(table(classic=True), LASTING, stop=gp.Stop(rounds=4 * 300), seed=1, scheduler=cluster.client)
    assert [(sent[island, True], sent[island, False] >= 14) for island in range(4)] == [(1, True)] * 4
    assert sorted(worker for each in workers.values() for worker in each) == sorted([*cluster.client.nthreads()] * 2)


def test_islands_move_only_as_far_as_a_change_of_workers_needs():
    homes = spread({}, 6, {"a": 1, "b": 2})
    assert sorted(homes.values()) == list("aabbbb")
    grown = spread(homes, 6, {"a": 1, "b": 2, "c": 3})
    assert sorted(grown.values()) == list("abbccc")
    assert all(grown[island] in (homes[island], "c") for island in homes)
    assert spread(grown, 6, {}) == {}


@pytest.mark.parametrize("plan", [ISLANDS, LASTING])
async def test_islands_outlive_a_worker_and_use_a_new_one_and_the_data_goes_to_each_once(cluster, tmp_path, plan):
    problem, stop = Counted(X, table()._targets.aim, classic=True, max_size=15), gp.Stop(rounds=1500)
    problem._arrivals = tmp_path / "arrivals"
    async with gp.open_run(problem, plan, stop=stop, seed=1, scheduler=cluster.address) as run:
        await read_rounds(run, 1)
        pids = [worker.pid for worker in cluster.workers]
        # Both, so that whatever is in flight is lost, and only the newcomer can finish the run.
        for pid in pids:
            cluster.kill_worker(pid)
        pids.append(cluster.add_worker().pid)
        cluster_result = await run.wait()
    assert sorted(map(int, problem._arrivals.read_text().split())) == sorted(pids)
    assert in_full(cluster_result) == in_full(await gp.evolve(problem, plan, stop=stop, seed=1))


async def test_a_scoring_that_runs_twice_counts_once(cluster, tmp_path):
    (hold := tmp_path / "hold").touch()
    problem, stop = noting(tmp_path, hold.exists), gp.Stop(rounds=4)
    async with gp.open_run(problem, SLOW_PLAN, stop=stop, seed=1, scheduler=cluster.address) as run:
        await until(lambda: len(calls_in(tmp_path)) == 4)  # every thread of both workers is busy
        doomed = calls_in(tmp_path)[0][0]
        cluster.kill_worker(doomed)
        hold.unlink()
        result = await run.wait()
    calls = calls_in(tmp_path)
    repeated = {genome for genome, times in collections.Counter(genome for _, genome in calls).items() if times > 1}
    assert repeated == {genome for pid, genome in calls if pid == doomed} != set()
    assert result.nodes_evaluated == len(calls) - len(repeated)
    assert (result.failures, result) == ({}, await gp.evolve(problem, SLOW_PLAN, stop=stop, seed=1))


async def test_islands_take_new_members_and_new_data(cluster):
    law, new = "x0*x0/x1 + sin(3*x0)", table(y=X[:, 0] - X[:, 1])
    async with gp.open_run(table(), ISLANDS, seed=1, scheduler=cluster.client) as run:
        await read_rounds(run, 1)
        run.add(law)
        await until(lambda: run.result.front[-1].loss < 0.005)
        await run.update(new)
        assert run.best.loss == pytest.approx(np.mean((run.best.predict(X) - X[:, 0] + X[:, 1]) ** 2))


async def test_cancelling_clears_the_tasks(cluster, tmp_path):
    (hold := tmp_path / "hold").touch()
    with trio.CancelScope() as scope:
        async with gp.open_run(noting(tmp_path, hold.exists), gp.SteadyState(capacity=400), scheduler=cluster.client):
            # By default 5% of the capacity is in flight, besides the one plugin.
            await until(lambda: len(calls_in(tmp_path)) == 4 and len(cluster.leftovers()) == 21)
            scope.cancel()
            await trio.sleep_forever()
    await until(lambda: not cluster.leftovers())
    # The workers hear of it after the scheduler does.
    await until(lambda: not any(cluster.client.run(lambda dask_worker: len(dask_worker.state.ready)).values()))
    hold.unlink()
    assert cluster.client.submit(int, "7").result() == 7
    assert len(calls_in(tmp_path)) == 4


def test_cancelling_at_any_moment_leaves_no_client_and_no_data(cluster):
    def clients():
        return cluster.client.run_on_scheduler(lambda dask_scheduler: set(dask_scheduler.clients))

    async def work():
        await gp.evolve(table(), gp.SteadyState(capacity=2), stop=gp.Stop(matings=1), scheduler=cluster.address)

    before = clients()
    gc.disable()  # or it might close a client that was merely dropped
    try:
        assert len(list(cancelled_at_each_step(work))) > 20
        wait_until(lambda: clients() <= before)
    finally:
        gc.enable()


def test_a_budget_of_scorings_is_met_exactly(cluster, tmp_path):
    def loss(bits):
        with open(tmp_path / "calls", "a") as file:
            file.write("x")
        return bits.sum()

    problem = gp.Objective(loss, genome=gp.BitString(30))
    result = gp.run(problem, stop=gp.Stop(scorings=70), scheduler=cluster.address)
    assert len((tmp_path / "calls").read_text()) == result.scorings == 70


def test_scores_and_early_stopping_are_as_they_are_here(cluster):
    def one_loss(x, *, scoring):
        scoring.report(1, x @ x)
        return gp.Score(x @ x, violation=x[0], info=scoring.id)

    genome, stop = gp.RealVector(-1, 1, length=3), gp.Stop(matings=50)
    for problem in (
        gp.Objective(one_loss, genome=genome),
        gp.Objective(lambda x: {"a": x[0], "b": x @ x}, genome=genome, objectives={"a": "max", "b": "min"}),
    ):
        there, here = (gp.run(problem, SLOW_PLAN, stop=stop, seed=1, scheduler=each) for each in (cluster.client, None))
        assert (there, there.best.info, there.best.losses) == (here, here.best.info, here.best.losses)


def test_failures_of_the_loss_are_treated_as_they_are_here(cluster):
    def run(loss, **settings):
        problem, plan = gp.Objective(loss, genome=gp.BitString(2), **settings), gp.SteadyState(capacity=2, actors=4)
        gp.run(problem, plan, stop=gp.Stop(matings=1), scheduler=cluster.client)

    with pytest.raises(gp.FitnessError) as caught:
        run(lambda _: 1 / 0)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    with pytest.raises(gp.FitnessError, match=r"took more than 0\.05 s"):
        run(lambda _: time.sleep(600), timeout=0.05)


def test_a_study_on_the_cluster_is_the_study_here(cluster, tmp_path):
    arms = [
        study.Arm("table", models(), gp.VirtualRamping(gp.SteadyState(capacity=30))),
        study.Arm("own data", lambda seed: gp.Regression(X, X[:, 0] + seed % 5, classic=True), ISLANDS),
        study.Arm("simulated", PROBLEMS["bits"](), SLOW_PLAN, options={"clock": gp.SimulatedClock.uniform(1, 2)}),
        study.Arm("broken", lambda seed: 1 / 0),
    ]
    design = study.Study(arms, stop=gp.Stop(rounds=5), runs=3, measures={"twice": lambda result: 2 * result.best.size})
    remote = design.run(scheduler=cluster.address, progress=False, checkpoint=tmp_path / "study")
    local = design.run(workers=1, progress=False)
    assert len(local.failures) == 3
    for name in ("runs", "rounds"):
        tables = (getattr(results, name).drop(columns="seconds") for results in (remote, local))
        pd.testing.assert_frame_equal(*tables, check_exact=True)


def test_the_command_line(cluster, tmp_path, capsys):
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": Y}).to_csv(tmp_path / "table.csv", index=False)
    command = ["fit", str(tmp_path / "table.csv"), "--target", "y", "--rounds", "12", "--seed", "1", "--json"]
    tasks = []
    for flags in ([], ["--scheduler", cluster.address]):
        assert main([*command, *flags]) == 0
        tasks.append(cluster.client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks))
    here, there = ({**json.loads(text), "seconds": 0} for text in re.split(r"(?m)^(?={)", capsys.readouterr().out)[1:])
    assert (there, tasks[1] > tasks[0]) == (here, True)


def test_a_run_moves_between_this_machine_and_the_cluster(cluster, tmp_path):
    options = {"seed": 1, "checkpoint": tmp_path / "run", "resume": True}
    for rounds, scheduler in ((130, None), (900, cluster.address), (1000, None)):
        result = gp.run(table(classic=True), ISLANDS, stop=gp.Stop(rounds=rounds), scheduler=scheduler, **options)
    assert result == gp.run(table(classic=True), ISLANDS, stop=gp.Stop(rounds=1000), seed=1)


@pytest.mark.parametrize(
    ("problem", "plan", "scheduler", "message"),
    [
        (table(), None, " ", "must be an address"),
        (table(), None, 8786, "must be an address"),
        (table(), gp.SteadyState(order="arrival"), "unused", "evolve whole"),
        (PROBLEMS["bits"](), None, "unused", "async loss"),
    ],
)
def test_what_cannot_go_to_a_cluster_is_refused(problem, plan, scheduler, message):
    with pytest.raises((TypeError, ValueError), match=message):
        gp.run(problem, plan, scheduler=scheduler)


def test_a_scheduler_that_is_not_there(monkeypatch):
    monkeypatch.setattr("asyncgp.engine.cluster._connection._CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(gp.ClusterError, match="cannot reach a Dask scheduler at"):
            gp.run(table(), scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")


async def test_losing_the_scheduler_ends_runs_with_a_clear_error_and_good_checkpoints(cluster, tmp_path):
    # Errors of the loss are skipped, so a lost scheduler must not pass for one.
    slow = noting(tmp_path)
    slow.on_error = "skip"
    runs, under_way = {"slow": (slow, SLOW_PLAN), "table": (table(classic=True), ISLANDS)}, []

    async def lose(name):
        with pytest.raises(gp.ClusterError, match="lost the Dask scheduler") as caught:  # noqa: PT012
            async with gp.open_run(*runs[name], seed=1, scheduler=cluster.address, checkpoint=tmp_path / name) as run:
                under_way.append(await read_rounds(run, 2))
                await run.wait()
        assert caught.value.result.rounds >= 2

    async with trio.open_nursery() as nursery:
        for name in runs:
            nursery.start_soon(lose, name)
        await until(lambda: len(under_way) == 2)
        cluster.client.close()
        cluster.scheduler.kill()
        cluster.scheduler.wait()
    for name, (problem, plan) in runs.items():
        saved = members(tmp_path / name)["state.json"]["run"]
        assert saved["ledger"]["rounds"] >= 2
        stop = gp.Stop(rounds=saved["granted"]["rounds"] + 2)
        resumed = await gp.evolve(problem, plan, stop=stop, checkpoint=tmp_path / name, resume=True)
        assert resumed == await gp.evolve(problem, plan, stop=stop, seed=1)
