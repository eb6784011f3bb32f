"""Workers on a simulated clock, whose scorings take log-normal times of mean 1 and sigma 1."""

import heapq

import numpy as np

MARKS = 20


def simulate(searcher, task, scorings, workers, seed):
    """The best true loss at each twentieth of the time in which the workers could do `scorings` if none idled."""
    random, end = np.random.default_rng([seed, 1]), scorings / workers
    busy, asked, now, answered_at = [], 0, 0.0, []
    while not task.is_solved():
        while len(busy) < workers and asked < scorings and (trial := searcher.ask()) is not None:
            heapq.heappush(busy, (now + random.lognormal(-0.5, 1), asked, trial))
            asked += 1
        if not busy or busy[0][0] > end:
            break
        now, _, (ticket, values) = heapq.heappop(busy)
        searcher.tell(ticket, task.loss(values))
        answered_at.append(now)
    return task.best_after(np.searchsorted(answered_at, np.linspace(0, end, MARKS + 1)[1:], side="right"))
