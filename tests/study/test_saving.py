import random

import attrs
import numpy as np
import pandas as pd
import pytest

import asyncgp as gp
from asyncgp import study
from asyncgp.engine.saving._lines import as_line, read_lines
from tests.engine.saving.fuzzer import with_an_odd_value

X = np.linspace(1, 3, 20)


class Subject:
    """A study that notes which runs it does, and is interrupted after so many."""

    def __init__(self, interrupt_after=None, fails=lambda seed: False, power=2):
        self.done = []

        def measure(result):
            if len(self.done) == interrupt_after:
                raise KeyboardInterrupt
            self.done.append(result.seed)
            return np.nan if fails(result.seed) else result.best.size / 3

        arms = [
            study.Arm("steady", gp.Regression(X, X**power, classic=True), gp.SteadyState(capacity=20)),
            study.Arm(
                "own data", lambda seed: gp.Regression(X, X + seed % 7, classic=True), gp.Generational(capacity=20)
            ),
        ]
        self.study = study.Study(arms, stop=gp.Stop(rounds=3), runs=4, measures={"third": measure})

    def run(self, path=None, changes=None, **options):
        return attrs.evolve(self.study, **changes or {}).run(workers=1, progress=False, checkpoint=path, **options)


def assert_same(one, other):
    pd.testing.assert_frame_equal(one.arms, other.arms)
    for name in ("runs", "rounds"):
        tables = (getattr(results, name).drop(columns="seconds") for results in (one, other))
        pd.testing.assert_frame_equal(*tables, check_exact=True)


@pytest.fixture
def path(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        Subject(interrupt_after=5).run(tmp_path / "study")
    return tmp_path / "study"


def test_a_study_resumes_without_redoing_finished_runs(path):
    second, third = Subject(), Subject()
    assert_same(second.run(path, resume=True), Subject().run())
    assert_same(third.run(path, resume=True), Subject().run())
    assert (len(second.done), third.done) == (3, [])


def test_a_study_may_grow_and_shrink(path):
    subject = Subject()
    assert len(subject.run(path, {"arms": subject.study.arms[:1], "runs": 2}, resume=True).runs) == 2
    more = {"arms": [*subject.study.arms, attrs.evolve(subject.study.arms[0], name="new")], "runs": 5}
    assert len(subject.run(path, more, resume=True).runs) == 15
    assert len(subject.done) == 10


def test_a_failed_run_is_tried_again(tmp_path):
    first, second = Subject(fails=lambda seed: seed == first.study.seeds[1]), Subject()
    assert len(first.run(tmp_path / "study").failures) == 2
    assert len(second.run(tmp_path / "study", resume=True).failures) == 0
    assert second.done == [first.study.seeds[1]] * 2


def test_a_line_that_a_crash_tore_costs_one_run(path):
    path.write_bytes(path.read_bytes()[:-30])
    assert_same((subject := Subject()).run(path, resume=True), Subject().run())
    assert len(subject.done) == 4


def test_refusals(path):
    before = path.read_bytes()
    for message, attempt in {
        "already exists": lambda: Subject().run(path),
        "other data: steady.problem": lambda: Subject(power=3).run(path, resume=True),
        "stop.rounds was 3, and is now 4": lambda: Subject().run(path, {"stop": gp.Stop(rounds=4)}, resume=True),
        "seed": lambda: Subject().run(path, {"seed": 1}, resume=True),
        "measures": lambda: Subject().run(path, {"measures": {}}, resume=True),
    }.items():
        with pytest.raises(gp.CheckpointError, match=message):
            attempt()
    assert path.read_bytes() == before
    path.write_bytes(before.replace(b'"run":1', b'"run":3'))
    with pytest.raises(gp.CheckpointError, match="damaged"):
        Subject().run(path, resume=True)
    (subject := Subject()).run(path, overwrite=True)
    assert len(subject.done) == 8


def test_lines_with_true_checksums_and_false_contents_are_refused_or_harmless(tmp_path):
    subject, path, chance, refused = Subject(), tmp_path / "study", random.Random(0), 0
    subject.run(path, {"runs": 1})
    lines = read_lines(path)[0]
    for _ in range(60):
        path.write_bytes(b"".join(map(as_line, with_an_odd_value(lines, chance))))
        try:
            assert len(subject.run(path, {"runs": 1}, resume=True).runs) == 2
        except gp.CheckpointError:
            refused += 1
    assert 0 < refused < 60


def test_an_arm_cannot_have_a_checkpoint_of_its_own():
    with pytest.raises(ValueError, match="as a whole"):
        study.Arm("one", gp.Regression(X, X), options={"checkpoint": "run"})
