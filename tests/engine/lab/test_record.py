"""The record of an `Objective`'s calls, against what the loss itself saw."""

import asyncio
import base64
import errno
import io
import json
import math
import pickle
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
import trio

import asyncgp as gp
from tests.engine.saving.subjects import PROBLEMS, plans

SPACE = gp.Parameters(x=gp.Real(-1, 1), kind=gp.Choice("a", "<b>"))


async def square(settings):
    return settings["x"] ** 2


def counted(scorings, loss=square, **options):
    return gp.run(gp.Objective(loss, genome=SPACE), stop=gp.Stop(scorings=scorings), seed=1, **options)


@pytest.mark.parametrize("order", ["birth", "arrival"])
@pytest.mark.parametrize("name", plans("birth"))
async def test_each_call_has_a_row_that_says_what_the_loss_saw(name, order, autojump_clock):
    seen = {}

    async def loss(bits, *, scoring):
        start = trio.current_time()
        await trio.sleep(1 + scoring.id % 3)
        ones, attempt = int(bits.sum()), 1 + ((scoring.id, 1) in seen)
        fails = scoring.id % 5 == 0 and attempt == 1
        seen[scoring.id, attempt] = (bits.tolist(), None if fails else ones, start, trio.current_time())
        if fails:
            raise ConnectionError("<lost>")
        return gp.Score(ones, info={"ones": ones})

    problem = gp.Objective(loss, genome=gp.BitString(12), maximize=True, retries=1)
    result = await gp.evolve(problem, plans(order)[name], stop=gp.Stop(scorings=150), seed=1)
    rows, births = list(result.record), result.log.births()
    assert len(rows) == len(result.record) == len(seen) == result.scorings == 150
    for row in rows:
        bits, ones, start, finish = seen[row["id"], row["attempt"]]
        assert (row["candidate"], row["loss"], row["info"]) == (bits, ones, None if ones is None else {"ones": ones})
        assert (row["failure"], row["error"]) == (
            ("error", "raised ConnectionError('<lost>')") if ones is None else (None, None)
        )
        assert row["finish"] - row["start"] == pytest.approx(finish - start)
        assert row["parents"] == births.loc[row["id"], ["mother", "father"]].dropna().tolist()
    frame = result.record.to_frame()
    assert (frame.id.tolist(), frame.loss.max()) == ([row["id"] for row in rows], result.best.loss)
    assert (
        frame.groupby("worker").apply(lambda own: own.conceived.is_monotonic_increasing, include_groups=False)
    ).all()


def test_it_is_kept_by_default_only_when_scorings_are_counted():
    problem, few = gp.Objective(square, genome=SPACE), gp.Stop(matings=5)
    assert counted(5, log=False).record is gp.run(problem, stop=few).record is None
    assert len(gp.run(problem, stop=few, log=True).record) >= 5
    assert gp.run(problem, stop=few, log=True).record.to_frame().dtypes.equals(counted(1).record.to_frame().dtypes)


@pytest.mark.parametrize(
    ("saving", "read"),
    [
        ({}, json.loads),
        ({"encode": json.dumps, "decode": json.loads}, json.loads),
        ({"encode": bytes, "decode": list}, lambda kept: list(base64.b64decode(kept["base64"]))),
    ],
)
def test_a_users_genome_is_kept_as_it_encodes_or_as_its_repr(saving, read):
    genome = gp.Genome(create=lambda random: [1], mutate=lambda old, random: [*old, int(random.integers(9))], **saving)
    rows = list(gp.run(gp.Objective(sum, genome=genome), stop=gp.Stop(scorings=30)).record)
    assert [sum(read(row["candidate"])) for row in rows] == [row["loss"] for row in rows]


def test_formulas_are_text_and_a_noisy_call_has_its_own_loss():
    def loss(formula, seed, *, scoring):
        return seen.setdefault(scoring.id, (str(formula), formula.size + seed % 7))[1]

    seen = {}
    record = gp.run(gp.Objective(loss, ["x"], noisy=True), stop=gp.Stop(scorings=200), seed=1).record
    assert {row["id"]: (row["candidate"], row["loss"]) for row in record} == seen
    assert len(set(seen.values())) > len({formula for formula, _ in seen.values()})


def test_what_the_search_takes_for_unfit_keeps_its_own_words():
    answers = [gp.Score(math.nan, info="diverged"), gp.Score([1, 3], violation=2), math.inf, 5]
    search = gp.AskTell(gp.Objective(None, genome=SPACE), stop=gp.Stop(scorings=4))
    for answer in answers:
        search.tell(search.ask(), answer)
    frame = search.result.record.to_frame()
    assert frame.loss.fillna(-1).tolist() == [-1, 2, math.inf, 5]
    assert (frame["info"][0], frame.failure[0], frame.violation[1]) == ("diverged", "nan", 2)
    assert json.loads(json.dumps(list(search.result.record), allow_nan=False))[2]["loss"] is None


def test_children_that_cost_no_call_are_there_when_asked_for():
    async def mutate(number, random):
        return random.choice([1, 2, None])

    genome = gp.Genome(create=lambda random: 0, mutate=mutate)
    result = gp.run(gp.Objective(float, genome=genome, cache=True, on_error="skip"), stop=gp.Stop(matings=60), log=True)
    frame = result.record.to_frame(uncalled=True)
    assert (frame.attempt > 0).sum() == result.scorings < 60
    assert set(frame.parents.explode().dropna()) <= set(frame.id)
    failed = frame[frame.failure == "breeding error"]
    assert len(failed) == result.failures["breeding error"] == failed.error.str.contains("returned None").sum()


@pytest.mark.parametrize("learning", ["off", "cheap"])
def test_a_learners_children_claim_no_parents(learning):
    frame = counted(60, plan=gp.SteadyState(capacity=10, learning=learning)).record.to_frame()
    assert set(frame[frame.origin == "mate"].parents.map(bool)) == {learning == "off"}


def test_on_a_simulated_clock_the_times_are_simulated():
    frame = counted(40, clock=gp.SimulatedClock.constant(60)).record.to_frame()
    assert set(frame.finish - frame.start) == {60}


@pytest.mark.parametrize("name", ["bits", "noisy vectors"])
def test_a_simulated_scoring_counts_only_once_its_time_is_up(name):
    problem, plan = PROBLEMS[name](), gp.SteadyState(capacity=10, actors=6, sweep=0.2)
    clock = gp.SimulatedClock.lognormal(1, 1.5)
    result = gp.run(problem, plan, stop=gp.Stop(seconds=150), clock=clock, seed=1, log=True)
    assert len(result.record) == result.scorings > 100


def test_the_tail_is_the_end_of_the_rows_and_a_copy_has_them_all():
    async def wordy(settings):
        return gp.Score(settings["x"], info={"arrivals": "\n" * 5000})

    record = counted(150, wordy).record  # long enough to leave memory
    rows = list(record)
    for count in (1, 2, 17, 150, 500):
        assert record.tail(count) == rows[-count:]
    assert list(pickle.loads(pickle.dumps(record))) == rows


def test_a_live_run_is_read_from_another_thread_while_it_writes():
    async def main():
        async with gp.asyncio.open_run(gp.Objective(len, genome=SPACE), stop=gp.Stop(scorings=400)) as run:
            record, glimpses = run.record, []
            while not run.ended:
                glimpses.append([row["id"] for row in record])
                await asyncio.sleep(0.001)
        ids = [row["id"] for row in run.result.record]
        assert len(ids) == len(record) == 400
        assert all(glimpse == ids[: len(glimpse)] for glimpse in glimpses)

    asyncio.run(main())


KILLED = """
import asyncio, itertools, json, sys
import asyncgp as gp

folder, hangs_after = sys.argv[1], int(sys.argv[2])
calls = itertools.count(1)

async def create(random):
    return await mutate("", random)

async def mutate(word, random):
    print("bred", word := word[-8:] + random.bytes(4).hex(), flush=True)
    return word

async def loss(word):
    if next(calls) > hangs_after:
        print("hangs", word, flush=True)
        await asyncio.Future()
    print("scored", word, flush=True)
    return gp.Score(word.count("a"), info=word)

problem = gp.Objective(loss, genome=gp.Genome(create=create, mutate=mutate, encode=str, decode=str))
options = {"stop": gp.Stop(scorings=100), "checkpoint": folder + "/run", "checkpoint_every": 3600, "resume": True}
asyncio.run(gp.asyncio.evolve(problem, gp.usual_plan(problem, actors=4), **options))
"""


def test_another_process_reads_it_and_a_kill_loses_no_row_and_no_child(tmp_path):
    command, said = [sys.executable, "-c", KILLED, str(tmp_path)], []
    with subprocess.Popen([*command, "37"], stdout=subprocess.PIPE, text=True) as process:
        try:
            while sum(verb == "hangs" for verb, _ in said) < 4:
                verb, word = process.stdout.readline().split()
                said.append((verb, word))
            live = list(gp.ScoringRecord(tmp_path / "run.births"))
        finally:
            process.kill()
    assert len(live) == 37
    assert list(gp.ScoringRecord(tmp_path / "run.births")) == live
    said += [line.split() for line in subprocess.check_output([*command, "1000"], text=True).splitlines()]
    rows = list(gp.ScoringRecord(tmp_path / "run.births"))
    for step in ("bred", "scored"):
        assert sorted(word for verb, word in said if verb == step) == sorted(row["candidate"] for row in rows)
    assert len({row["id"] for row in rows}) == 100
    assert [{**row, "conceived": 0} for row in rows[:37]] == [{**row, "conceived": 0} for row in live]


def test_a_resumed_run_follows_its_checkpoint(tmp_path, caplog):
    first = list(counted(20, checkpoint=tmp_path / "run").record)
    shutil.copy(tmp_path / "run", tmp_path / "alone")
    problem, more = gp.Objective(square, genome=SPACE), gp.Stop(matings=50)
    result = gp.run(problem, stop=more, checkpoint=tmp_path / "run", resume=True)
    assert (list(result.record)[:20], len(result.record)) == (first, result.scorings)
    assert counted(30, checkpoint=tmp_path / "alone", resume=True).record is None
    assert "goes on without a record" in caplog.text
    assert counted(40, checkpoint=tmp_path / "alone", resume=True).record is None

    counted(20, checkpoint=tmp_path / "other", log=tmp_path / "calls")
    with pytest.raises(gp.CheckpointError, match="give that path as log="):
        counted(30, checkpoint=tmp_path / "other", resume=True)
    assert len(counted(30, checkpoint=tmp_path / "other", log=tmp_path / "calls", resume=True).record) == 30


def test_an_outdated_ask_and_tell_cannot_spoil_the_record_of_its_successor(tmp_path):
    def search():
        return gp.AskTell(
            gp.Objective(None, genome=SPACE), stop=gp.Stop(scorings=9), checkpoint=tmp_path / "run", resume=True
        )

    outdated = search()
    first, second = outdated.ask(), outdated.ask()
    search().tell(first.number, 1)
    with pytest.raises(gp.CheckpointError, match="another search"):
        outdated.tell(second, 2)
    (last := search()).tell(second.number, 3)
    assert [(row["id"], row["loss"]) for row in last.result.record] == [(first.scoring.id, 1), (second.scoring.id, 3)]


def test_a_disk_that_is_full_for_a_while_loses_nothing(tmp_path, monkeypatch, caplog):
    is_full, path, real_open = False, tmp_path / "calls", Path.open

    class Full(io.FileIO):
        def write(self, content):
            super().write(content[:5])
            raise OSError(errno.ENOSPC, "No space left on device")

    def open_unless_full(self, mode="r", *more, **named):
        return Full(self, "r+") if is_full and self == path else real_open(self, mode, *more, **named)

    async def loss(settings, *, scoring):
        nonlocal is_full
        is_full = 10 <= scoring.id < 30
        return settings["x"]

    monkeypatch.setattr(Path, "open", open_unless_full)
    plan = gp.SteadyState(capacity=10, actors=1)
    assert [row["id"] for row in counted(50, loss, plan=plan, log=path).record] == list(range(50))
    assert caplog.text.count("No space left") == 1


def test_memory_stays_flat():
    async def wordy(settings, *, scoring):
        if scoring.id in (200, 999):
            held.append(tracemalloc.get_traced_memory()[0])
        return gp.Score(settings["x"], info="x" * 10_000)

    held, problem = [], gp.Objective(wordy, genome=SPACE)
    gp.run(problem, gp.SteadyState(capacity=10, learning="off"), stop=gp.Stop(scorings=20))  # loads the kernels
    tracemalloc.start()
    try:
        gp.run(problem, gp.SteadyState(capacity=10, learning="off"), stop=gp.Stop(scorings=1000))
    finally:
        tracemalloc.stop()
    assert held[1] - held[0] < 1_000_000  # the rows between them take eight times that
