"""asyncgp behind the same `ask` and `tell` as its peers, under default settings or with one part taken away."""

import functools

import asyncgp as gp
from scenarios.benchmarks.slow_fitness.tasks import Options


def parameter(each):
    when = each.when and {each.when[0]: list(each.when[1])}
    if isinstance(each, Options):
        return gp.Choice(*each.values, when=when)
    return (gp.Integer if each.is_whole else gp.Real)(each.low, each.high, log=each.log, when=when)


class Ours:
    """An `AskTell` with the usual plan."""

    def __init__(self, task, scorings, workers, seed, learners=None, plan=gp.usual_plan):
        self.names = list(task.space) if task.is_real else None
        if task.is_real:
            genome = gp.RealVector(*zip(*((each.low, each.high) for each in task.space.values()), strict=True))
        else:
            genome = gp.Parameters({name: parameter(each) for name, each in task.space.items()})
        problem = gp.Objective(None, genome=genome, noisy=task.is_noisy, learners=learners)
        self.search = gp.AskTell(problem, plan(problem, actors=workers), stop=gp.Stop(scorings=scorings), seed=seed)

    def ask(self):
        if (trial := self.search.ask()) is None:
            return None
        return trial, dict(zip(self.names, trial.candidate, strict=True)) if self.names else trial.candidate

    def tell(self, ticket, loss):
        self.search.tell(ticket, loss)


def one_population(problem, **settings):
    return gp.usual_plan(problem, **settings).scheme


def generations(problem, actors):
    """Each generation has a child for every worker, and waits for them all."""
    return gp.Generational(capacity=actors, actors=actors, elitism=0)


VARIANTS = {
    "asyncgp": Ours,
    "no-model": functools.partial(Ours, learners=["covariance", "hops", "restarts"]),
    "no-hops": functools.partial(Ours, learners=["covariance", "model", "restarts"]),
    "no-restarts": functools.partial(Ours, learners=["covariance", "model", "hops"]),
    "no-ramping": functools.partial(Ours, plan=one_population),
    "waiting": functools.partial(Ours, plan=generations),
    "plain": functools.partial(Ours, plan=functools.partial(gp.usual_plan, learning="off")),
    "plain-no-ramping": functools.partial(Ours, plan=functools.partial(one_population, learning="off")),
}
