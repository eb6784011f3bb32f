"""Other searchers. Each `ask` gives a ticket and the parameters by name, and `tell` takes the ticket and the loss."""

import warnings

import numpy as np

from scenarios.benchmarks.slow_fitness.tasks import Options


def bounds_of(task):
    return np.array([(each.low, each.high) for each in task.space.values()]).T


class NeverWaitingCma:
    """pycma, told whenever a generation's worth has come back. A restart doubles the generation."""

    def __init__(self, task, scorings, workers, seed):
        self.names, self.bounds = list(task.space), bounds_of(task)
        self.random = np.random.default_rng(seed)
        self.size = max(4 + int(3 * np.log(len(self.names))), workers // 2)
        self.start(self.bounds.mean(axis=0))

    def start(self, mean):
        import cma

        options = {"bounds": list(self.bounds), "popsize": self.size, "verbose": -9, "CMA_mirrors": 0}
        options["seed"] = int(self.random.integers(1, 2**31))
        self.strategy = cma.CMAEvolutionStrategy(mean, 0.2 * np.ptp(self.bounds, axis=0).mean(), options)
        self.points, self.losses = [], []

    def ask(self):
        (point,) = self.strategy.ask(1)
        return (self.strategy, point), dict(zip(self.names, point, strict=True))

    def tell(self, ticket, loss):
        strategy, point = ticket
        if strategy is not self.strategy:
            return
        self.points.append(point)
        self.losses.append(loss)
        if len(self.points) == self.size:
            with warnings.catch_warnings(action="ignore"):
                strategy.ask(1)  # pycma refuses two tells in a row
                strategy.tell(self.points, self.losses, check_points=True)
            self.points, self.losses = [], []
            if strategy.stop():
                self.size *= 2
                self.start(self.random.uniform(*self.bounds * 0.8))


class Nevergrad:
    """NGOpt, which picks a method from the budget, the workers and the dimensions."""

    def __init__(self, task, scorings, workers, seed):
        import nevergrad

        lower, upper = bounds_of(task)
        vector = nevergrad.p.Array(shape=lower.shape, lower=lower, upper=upper)
        vector.random_state = np.random.RandomState(seed)
        self.names, self.optimizer = list(task.space), nevergrad.optimizers.NGOpt(vector, scorings, workers)

    def ask(self):
        candidate = self.optimizer.ask()
        return candidate, dict(zip(self.names, candidate.value, strict=True))

    def tell(self, ticket, loss):
        self.optimizer.tell(ticket, loss)


class Tpe:
    """Optuna's tree-structured Parzen estimator, which counts trials in flight as poor ones."""

    def __init__(self, task, scorings, workers, seed):
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        with warnings.catch_warnings(action="ignore"):
            sampler = optuna.samplers.TPESampler(seed=seed, constant_liar=True, multivariate=True, group=True)
        self.space, self.study = task.space, optuna.create_study(sampler=sampler)

    def ask(self):
        trial, values = self.study.ask(), {}
        for name, each in self.space.items():
            if each.when is not None and values.get(each.when[0]) not in each.when[1]:
                continue
            if isinstance(each, Options):
                values[name] = trial.suggest_categorical(name, each.values)
            else:
                suggest = trial.suggest_int if each.is_whole else trial.suggest_float
                values[name] = suggest(name, each.low, each.high, log=each.log)
        return trial, values

    def tell(self, ticket, loss):
        self.study.tell(ticket, loss)


PEERS = {"pycma": NeverWaitingCma, "nevergrad": Nevergrad, "tpe": Tpe}
