import csv
import io
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import asyncgp as gp
from asyncgp import study

X = np.linspace(1, 3, 20)
PROBLEM = gp.Regression(X, X**3 + np.sin(5 * X), classic=True, max_depth=7)
STEADY, GENERATIONAL = gp.SteadyState(capacity=30), gp.Generational(capacity=30)
ARMS = [study.Arm("steady", PROBLEM, STEADY), study.Arm("generational", PROBLEM, GENERATIONAL)]
BRIEF = gp.Stop(rounds=4)


def perform(arms=ARMS, *, stop=BRIEF, runs=3, workers=1, **settings):
    return study.Study(arms, stop=stop, runs=runs, **settings).run(workers=workers, progress=False)


def fresh_problem(seed):
    x = np.random.default_rng(seed).uniform(1, 3, 20)
    return gp.Regression(x, x**3, classic=True)


def test_each_row_is_what_a_lone_run_with_its_seed_gives():
    arms = [*ARMS, study.Arm("fresh", fresh_problem, STEADY, options={"initial": ["1.5"]})]
    design = study.Study(arms, stop=BRIEF, runs=3, measures={"at two": lambda result: result.best.predict([2.0])[0]})
    results = design.run(workers=1, progress=False)
    assert list(results.runs["arm"]) == [arm.name for arm in arms for _ in range(3)]
    for arm in arms:
        for _, row in results.select(arm.name).runs.iterrows():
            problem = fresh_problem(row["seed"]) if arm.name == "fresh" else PROBLEM
            alone = gp.run(problem, arm.plan, stop=BRIEF, seed=row["seed"], **arm.options)
            assert (row["best"], row["loss"], row["size"]) == (str(alone.best), alone.best.loss, alone.best.size)
            assert (row["nodes_evaluated"], row["at two"]) == (alone.nodes_evaluated, alone.best.predict([2.0])[0])
            rounds = results.rounds[(results.rounds["arm"] == arm.name) & (results.rounds["run"] == row["run"])]
            assert list(rounds["mean_size"]) == [report.mean_size for report in alone.history]
            assert design.repeat(arm.name, row["run"]) == alone


def test_processes_give_the_same_tables_and_take_lambdas():
    measures = {"twice": lambda result: 2 * result.best.loss, "process": lambda _: os.getpid()}
    here, there = (perform(workers=workers, measures=measures) for workers in (1, 2))
    varying = ["seconds", "process"]
    pd.testing.assert_frame_equal(here.runs.drop(columns=varying), there.runs.drop(columns=varying))
    pd.testing.assert_frame_equal(here.rounds.drop(columns="seconds"), there.rounds.drop(columns="seconds"))
    assert os.getpid() not in set(there.runs["process"])


def test_a_run_that_kills_its_process_fails_alone():
    doomed = study.Study(ARMS, stop=BRIEF).seeds[1]
    results = perform(ARMS[:1], runs=5, workers=2, measures={"m": lambda r: os._exit(1) if r.seed == doomed else 1})
    assert list(results.runs["failed"]) == [False, True, False, False, False]
    assert "terminated" in results.failures["error"].iloc[0]


def test_an_arm_that_cannot_be_sent_to_a_process_fails_alone():
    lock = threading.Lock()
    arms = [ARMS[0], study.Arm("locked", PROBLEM, STEADY, measures={"m": lambda _: lock.locked()})]
    results = perform(arms, runs=2, workers=2)
    assert list(results.runs["failed"]) == [False, False, True, True]
    assert "pickle" in results.failures["error"].iloc[0]


def test_arms_start_from_the_same_populations_and_runs_do_not():
    # After one mating, nearly all the nodes evaluated and the best individual belong to the first population.
    copying = gp.Regression(X, X**3, classic=True, breeding=gp.Breeding(operators={"copy": 1}))
    plans = {"a": STEADY, "b": GENERATIONAL, "c": gp.VirtualRamping(STEADY, overlap=False)}
    runs = perform([study.Arm(name, copying, plan) for name, plan in plans.items()], stop=gp.Stop(matings=1)).runs
    assert (runs.groupby("run")[["seed", "best", "nodes_evaluated"]].nunique() == 1).all(axis=None)
    assert runs["nodes_evaluated"].nunique() == 3


def test_budgets_are_equal():
    assert set(perform(stop=gp.Stop(matings=77)).runs["matings"]) == {77}
    one_child = 2 * PROBLEM.max_size * len(X)
    assert perform(stop=gp.Stop(nodes=50_000)).runs["nodes_evaluated"].between(50_000, 50_000 + one_child).all()
    assert (perform(stop=gp.Stop(seconds=0.02), runs=1).runs["seconds"] >= 0.02).all()


def test_more_runs_extend_a_study_and_another_seed_shares_none():
    def seeds(**settings):
        return study.Study(ARMS, stop=BRIEF, **settings).seeds

    assert seeds(runs=50)[:5] == seeds(runs=5)
    assert len({*seeds(runs=50), *seeds(runs=50, seed=1)}) == 100


def test_failures_are_kept_with_their_causes_and_what_came_before(caplog):
    def break_in_round_three(report):
        if report.round == 3:
            raise OSError("disk full")

    measures = {"bad": lambda _: 1 / 0, "text": lambda _: "high", "nan": lambda _: np.nan, "good": lambda _: True}
    arms = [
        ARMS[0],
        study.Arm("no data", lambda seed: {}[0]),
        study.Arm("midway", PROBLEM, STEADY, options={"on_round": break_in_round_three}),
        study.Arm("measures", PROBLEM, STEADY, measures=measures),
    ]
    results = perform(arms, runs=1)
    runs = results.runs.set_index("arm")
    assert list(runs["error"][:3]) == ["", "KeyError: 0", "OSError: disk full"]
    assert runs.loc["measures", "error"].count("measure '") == 3
    assert (runs.loc["measures", "good"], runs.loc["measures", "loss"]) == (1, runs.loc["steady", "loss"])
    assert list(results.select("midway").rounds["round"][:3]) == [1, 2, 3]
    assert "3 of 4 runs failed" in caplog.text
    assert list(study.summarise(results)["failed"]) == [0, 1, 1, 1]


def test_a_study_in_which_everything_fails_can_still_be_read(tmp_path):
    perform([study.Arm(name, lambda seed: None) for name in "ab"]).save(tmp_path)
    results = study.Results.load(tmp_path)
    assert "problem must be a problem" in results.failures["error"][0]
    assert list(study.summarise(results)["counted"]) == [0, 0]
    assert list(study.compare(results)["failed"]) == [6]
    assert list(study.work_to_reach(results, 1.0)["rate"]) == [0, 0]
    study.plot_boxes(results).savefig(tmp_path / "boxes.png", dpi=20)
    study.plot_convergence(results).savefig(tmp_path / "convergence.png", dpi=20)


def test_an_interruption_keeps_the_runs_that_ended():
    calls = []

    def interrupt_the_fourth(_):
        calls.append(1)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return 0

    with pytest.raises(KeyboardInterrupt) as caught:
        perform(measures={"m": interrupt_the_fourth})
    assert list(caught.value.results.runs["arm"]) == ["steady", "steady", "generational"]


def test_a_long_run_is_thinned_but_keeps_every_gain():
    seen = []
    arm = study.Arm(
        "long", PROBLEM, gp.Restarts(gp.SteadyState(capacity=2), max_rounds=8), options={"on_round": seen.append}
    )
    rounds = perform([arm], stop=gp.Stop(rounds=4200), runs=1).rounds
    first_seen = {report.best_loss: report.round for report in reversed(seen)}
    assert rounds.groupby("best_loss")["round"].min().to_dict() == first_seen
    assert len(rounds) < 2100


def test_the_settings_are_recorded():
    (settings,) = perform(ARMS[:1], runs=1).arms.to_dict("records")
    assert eval(settings["plan"], {"SteadyState": gp.SteadyState}) == STEADY
    assert eval(settings["stop"], {"Stop": gp.Stop}) == BRIEF
    assert all(part in settings["problem"] for part in ("'max_depth': 7", "'classic': True", "crossover", "constants"))


def test_csv_files_round_trip_and_names_stay_text(tmp_path):
    names = ["=1+1", "NA", "007", "'quoted", '-a,"b"\nc', "@é", "+1"]
    results = perform([study.Arm(name, PROBLEM, STEADY) for name in names], runs=1, measures={"=m": lambda _: np.inf})
    results.save(tmp_path / "out")
    loaded = study.Results.load(tmp_path / "out")
    for table in ("arms", "runs", "rounds"):
        pd.testing.assert_frame_equal(getattr(loaded, table), getattr(results, table), check_exact=True)
        with open(tmp_path / "out" / f"{table}.csv", newline="", encoding="utf-8") as file:
            assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(file) for cell in row)


def test_the_progress_bar_counts_runs(capsys):
    study.Study(ARMS, stop=BRIEF, runs=2).run(workers=1)
    assert "4/4" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: study.Study([], stop=BRIEF), "one or more Arm"),
        (lambda: study.Study({"a": PROBLEM}, stop=BRIEF), "one or more Arm"),
        (lambda: study.Study(ARMS * 2, stop=BRIEF), "'steady' is used more than once"),
        (lambda: study.Study(ARMS, stop=100), "stop must be a Stop"),
        (lambda: study.Study(ARMS, stop=gp.Stop(loss=0)), "a budget besides loss"),
        (lambda: study.Study(ARMS, stop=BRIEF, runs=0), "runs must be at least 1"),
        (lambda: study.Study(ARMS, stop=BRIEF, measures={"loss": len}), "not 'loss'"),
        (lambda: study.Study(ARMS, stop=BRIEF, measures={"m": 1}), "'m' must be a function"),
        (lambda: study.Study(ARMS, stop=BRIEF).run(workers=0), "workers must be at least 1"),
        (lambda: study.Study(ARMS, stop=BRIEF).repeat("stedy", 0), "did you mean 'steady'"),
        (lambda: study.Study(ARMS, stop=BRIEF, runs=3).repeat("steady", 3), "run must be at most 2"),
        (lambda: study.Arm(PROBLEM, STEADY), "name must be some text"),
        (lambda: study.Arm("a", STEADY, PROBLEM), "the problem of 'a'"),
        (lambda: study.Arm("a", PROBLEM, gp.SteadyState), "the plan of 'a'"),
        (lambda: study.Arm("a", PROBLEM, options={"seed": 1}), "cannot set seed"),
        (lambda: study.Arm("a", PROBLEM, options={"thread": 1}), "did you mean 'threads'"),
    ],
)
def test_a_bad_design_is_refused_before_anything_runs(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


def test_the_engine_alone_loads_none_of_the_study_libraries():
    code = "import sys, asyncgp; asyncgp.run; print({'pandas', 'matplotlib', 'loky', 'scipy.stats'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_a_study_run_again_in_another_folder_reads_and_writes_only_there(tmp_path, monkeypatch):
    measures = {"read": lambda _: float(Path("value").read_text()), "set": lambda _: float(os.environ["VALUE"])}
    arm, logs = study.Arm("a", PROBLEM, STEADY, options={"log": "logs"}), {}
    for value in (1, 2):
        (folder := tmp_path / str(value)).mkdir()
        monkeypatch.chdir(folder)
        monkeypatch.setenv("VALUE", str(value))
        Path("value").write_text(str(value))
        runs = perform([arm], runs=1, workers=2, seed=value, measures=measures).runs
        assert (runs["read"][0], runs["set"][0]) == (value, value)
        logs[runs["seed"][0]] = gp.BirthLog("logs/a-0.jsonl")
    assert [log.settings["seed"] for log in logs.values()] == list(logs)


def test_a_run_that_changes_folder_does_not_move_the_logs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    perform([study.Arm("a", lambda _: os.chdir(elsewhere) or PROBLEM, STEADY, options={"log": "logs"})], runs=2)
    assert {log.parent for log in tmp_path.rglob("*.jsonl")} == {tmp_path / "logs"}


def test_by_default_a_study_keeps_to_its_containers_quota(monkeypatch):
    """With one core's worth, the runs stay in this process."""
    is_there, opened, quota = os.path.exists, open, "/sys/fs/cgroup/cpu.max"
    monkeypatch.setattr(os.path, "exists", lambda path: path == quota or is_there(path))
    monkeypatch.setattr(
        "builtins.open",
        lambda path, *rest, **named: io.StringIO("100000 100000") if path == quota else opened(path, *rest, **named),
    )
    assert list(perform(runs=1, workers=None, measures={"m": lambda _: os.getpid()}).runs["m"]) == [os.getpid()] * 2
