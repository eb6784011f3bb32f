"""What the tree learner does when its pool has stalled."""

import numpy as np

from asyncgp.problems.objective.trees._fingerprints import Fingerprints
from asyncgp.problems.objective.trees._learner import TreeLearner
from asyncgp.trees._nodes import NODE
from scenarios.programs import ant, multiplexer


def stalled(space):
    """A learner that has just started afresh, its generator, and the children in flight from before."""
    learner = TreeLearner(space, [], Fingerprints(space, []), model=False, noisy=False)
    random, flying = np.random.default_rng(0), []
    while not learner._progress.fresh_starts:
        if len(flying) == 8:
            learner.learn(flying.pop(0), 5.0)
        flying.append(learner.propose(random)[0])
    return learner, random, flying[:-1]


def largest_proposal(space):
    learner, random, _ = stalled(space)
    return max(len(np.frombuffer(learner.propose(random)[0], NODE)) for _ in range(100))


def test_children_of_a_stalled_pool_are_saved_and_stay_out_of_the_fresh_one():
    learner, _, late = stalled(ant.PROGRAMS)
    for genome in late:
        learner.learn(genome, 1.0)
    fresh, saved = learner.state()["pools"]
    assert (saved["entries"]["cost"] == 1).sum() == len(late) == 7
    assert 1 not in fresh["entries"]["cost"]


def test_only_programs_with_control_flow_start_afresh_small():
    assert largest_proposal(ant.PROGRAMS) <= 14 < largest_proposal(multiplexer.PROGRAMS)
