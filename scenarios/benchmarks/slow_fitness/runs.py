"""Runs a searcher on a set of tasks. Each result is kept as a line of a file, and is not measured again."""

import json
from typing import NamedTuple

from scenarios.benchmarks.slow_fitness.peers import PEERS
from scenarios.benchmarks.slow_fitness.tasks import FUNCTIONS, coco_task
from scenarios.benchmarks.slow_fitness.workers import simulate


class Setting(NamedTuple):
    """One row of the benchmark. `suite` is one of COCO's, or the name of a tuning, which has no `dimensions`."""

    suite: str
    dimensions: int
    scorings: int
    workers: int


def searcher_named(name):
    if name in PEERS:
        return PEERS[name]
    from scenarios.benchmarks.slow_fitness.ours import VARIANTS

    return VARIANTS[name]


def open_task(setting, function, instance):
    if setting.suite in FUNCTIONS:
        return coco_task(setting.suite, function, setting.dimensions, instance)
    from scenarios.benchmarks.slow_fitness.tunings import tuning_task

    return tuning_task(setting.suite, instance)


def curves(folder, name, setting, instances):
    """For each instance and function, the best loss at each twentieth of the budget."""
    path = folder / f"{name}_{'_'.join(map(str, setting))}.jsonl"
    rows = map(json.loads, path.read_text().splitlines() if path.exists() else [])
    known = {(instance, function): curve for instance, function, curve in rows}
    wanted = [(each, function + 1) for each in instances for function in range(FUNCTIONS.get(setting.suite, 1))]
    for instance, function in wanted:
        if (instance, function) not in known:
            budget = setting.scorings, setting.workers, 100 * instance + function
            with open_task(setting, function, instance) as task:
                known[instance, function] = simulate(searcher_named(name)(task, *budget), task, *budget)
            with path.open("a") as file:
                print(json.dumps([instance, function, known[instance, function]]), file=file)
    return [known[each] for each in wanted]
