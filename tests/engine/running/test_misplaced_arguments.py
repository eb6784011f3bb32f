import pytest

import asyncgp as gp

SPACE = gp.Parameters(rate=gp.Real(0, 1))


@pytest.mark.parametrize(
    ("option", "advice"),
    [("actors", r"usual_plan\(problem, actors="), ("scorings", r"Stop\(scorings="), ("sead", "did you mean 'seed'")],
)
def test_a_run_says_where_an_unknown_option_belongs(option, advice):
    with pytest.raises(TypeError, match=advice):
        gp.run(gp.Objective(len, genome=SPACE), **{option: 4})


def test_a_genome_in_the_place_of_the_variables():
    with pytest.raises(TypeError, match="genome="):
        gp.Objective(len, SPACE)
