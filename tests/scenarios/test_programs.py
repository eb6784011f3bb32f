import concurrent.futures
import itertools

import pytest

from scenarios.programs import ant, multiplexer

KOZAS_ANT = """if_food_ahead(move(), do3(
    left(),
    do2(if_food_ahead(move(), right()), do2(right(), do2(left(), right()))),
    do2(if_food_ahead(move(), left()), move())))"""
TRUE_MULTIPLEXER = "if_(a2, if_(a1, if_(a0, d7, d6), if_(a0, d5, d4)), if_(a1, if_(a0, d3, d2), if_(a0, d1, d0)))"


def test_kozas_ant_eats_the_whole_trail():
    assert (ant.PELLETS, len(ant.TRAIL), {len(row) for row in ant.TRAIL}) == (89, 32, {32})
    program = ant.PROGRAMS.parse(KOZAS_ANT)
    assert ant.pellets_missed(program) == 0
    assert ant.pellets_missed(program, steps=400) > 0


def test_an_ant_eats_nothing_once_its_time_is_up():
    assert ant.pellets_missed(ant.PROGRAMS.parse("do3(move(), move(), move())"), steps=2) == 87


def test_ants_on_several_threads_do_not_share_food():
    with concurrent.futures.ThreadPoolExecutor(4) as threads:
        assert set(threads.map(ant.pellets_missed, [ant.PROGRAMS.parse(KOZAS_ANT)] * 400)) == {0}


def test_the_multiplexers_cases_are_its_truth_table():
    assert multiplexer.wrong_cases(multiplexer.PROGRAMS.parse(TRUE_MULTIPLEXER)) == 0
    wrong = [
        int((bits[0] and not bits[4]) != bits[3 + bits[0] + 2 * bits[1] + 4 * bits[2]])
        for bits in map(list, map(reversed, itertools.product((0, 1), repeat=11)))
    ]
    program = multiplexer.PROGRAMS.parse("and_(a0, not_(d1))")
    assert multiplexer.error_on_each_case(program).tolist() == wrong
    assert multiplexer.wrong_cases(program) == sum(wrong)


@pytest.mark.parametrize(("scenario", "said"), [(ant, "of 89 pellets"), (multiplexer, "of 2048 cases")])
def test_a_quick_run_makes_progress(scenario, said, capsys, tmp_path):
    result = scenario.main(["--quick", "--out", str(tmp_path)])
    assert result.best.loss < result.history[0].best_loss
    assert said in capsys.readouterr().out
