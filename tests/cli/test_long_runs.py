import json
import signal
from html import unescape
from pathlib import Path

import pytest

from tests.cli.signalling import signalled
from tests.engine.saving.subjects import X, Y, members

FIT = ["fit", "table.csv", "--target", "y", "--json", "--capacity", "30"]
SAVING = ["--checkpoint", "run", "--resume"]


@pytest.fixture(autouse=True)
def table(command):
    Path("table.csv").write_text("a,b,y\n" + "".join(f"{a},{b},{y}\n" for (a, b), y in zip(X, Y, strict=True)))


def found(outcome):
    assert outcome.status == 0, outcome.err
    return {name: value for name, value in json.loads(outcome.out).items() if name != "seconds"}


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_saves_the_run_and_resuming_gives_what_an_unbroken_one_gives(command, number, status):
    ended, out, err = signalled(number, *FIT, "--rounds", str(10**9), *SAVING)
    assert (ended, b"add --resume" in err, b"Traceback" in err) == (status, True, False)
    so_far, saved = json.loads(out), members("run")["state.json"]["run"]
    opened = found(command(*FIT, "--matings", 1, *SAVING))
    assert (opened["matings"], opened["front"]) == (so_far["matings"], so_far["front"])
    budget = ["--rounds", saved["granted"]["rounds"] + 5]
    assert found(command(*FIT, *budget, *SAVING)) == found(command(*FIT, *budget, "--seed", so_far["seed"]))


def test_nothing_is_overwritten_unasked(command):
    first = found(command(*FIT, "--rounds", 3, "--checkpoint", "run"))
    for flags, cause in [
        (["--checkpoint", "run"], "already exists"),
        (["--checkpoint", "table.csv", "--overwrite"], "also an input"),
        ([*SAVING, "--save", "run"], "also another output"),
        ([*SAVING, "--ignore", "a"], "other data"),
        (["--resume"], "needs a checkpoint"),
    ]:
        outcome = command(*FIT, "--rounds", 3, *flags)
        assert (outcome.status, cause in outcome.err) == (2, True), outcome.err
    assert found(command(*FIT, "--rounds", 3, *SAVING)) == first
    assert found(command(*FIT, "--rounds", 2, "--checkpoint", "run", "--overwrite"))["rounds"] == 2


def test_the_command_that_repeats_a_run_needs_no_checkpoint(command):
    command(*FIT, "--rounds", 3, "--seed", 4, *SAVING, "--report", "page.html")
    assert "--capacity 30 --report page.html --rounds 3 --seed 4" in unescape(Path("page.html").read_text("utf-8"))
