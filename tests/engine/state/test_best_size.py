import numpy as np
import pytest

import asyncgp as gp

SCHEME = gp.SteadyState(capacity=40)


@pytest.mark.parametrize("classic", [True, False])
@pytest.mark.parametrize("plan", [gp.Generational(capacity=40), gp.VirtualRamping(SCHEME), gp.Restarts(SCHEME)])
def test_each_report_describes_the_end_of_the_front_of_a_run_stopped_there(plan, classic):
    x = np.linspace(1, 3, 20)
    problem = gp.Regression(x, x**3 + np.sin(5 * x), loss="squared", classic=classic)
    reports = gp.run(problem, plan, stop=gp.Stop(rounds=12), seed=3).history
    ends = [gp.run(problem, plan, stop=gp.Stop(rounds=report.round), seed=3).front[-1] for report in reports]
    assert [(report.best_size, report.best_loss) for report in reports] == [(end.size, end.loss) for end in ends]
