"""A cellular population: members live on a torus and mate with their neighbours. Draws it as it evolves."""

import numpy as np
import trio
from matplotlib.figure import Figure

import asyncgp as gp
from scenarios.command import Command

CPU_SECONDS = 2
SIDE, X = 20, np.linspace(-2, 2, 30)


def own_cell_then_a_neighbour(members, random):
    """The matings sweep the grid. The mate is the better of two of the cell's four neighbours."""
    cell = members.mating.id % SIDE**2
    if members.mating.parents:
        steps = np.array([(0, 1), (0, -1), (1, 0), (-1, 0)])[random.permutation(4)[:2]]
        rivals = (np.array(divmod(cell, SIDE)) + steps) % SIDE @ (SIDE, 1) % len(members)  # it may still be filling
        return rivals[members.keys[rivals].argmin()]
    return cell % len(members)


def own_cell_if_no_worse(members, newcomer, random):
    cell = members.mating and members.mating.parents[0]
    return cell if cell is not None and newcomer.key <= members.keys[cell] else None


RULES = {"selection": own_cell_then_a_neighbour, "replacement": own_cell_if_no_worse}
PLAN = gp.SteadyState(capacity=SIDE**2, actors=1, order="arrival", **RULES)  # birth order would report in batches


async def main(arguments=None):
    options, figure = Command(__doc__).parse(arguments), Figure(figsize=(11, 2.6), layout="constrained")
    problem, every = gp.Regression(X, X**4 + X**3 + X**2 + X, classic=True), 1 if options.quick else 5
    async with gp.open_run(problem, PLAN, seed=options.seed) as run:
        for number, axes in enumerate(figure.subplots(1, 5, subplot_kw={"xticks": [], "yticks": []}), 1):
            while (await anext(run.rounds)).round < number * every:
                pass
            (members,) = await run.populations()
            losses = np.clip([members.solution(slot).loss for slot in range(SIDE**2)], 1, 100)
            image = axes.imshow(losses.reshape(SIDE, SIDE), norm="log", vmin=1, vmax=100)
            axes.set_title(f"round {run.result.rounds}")
    figure.colorbar(image, ax=figure.axes, label="loss")
    figure.savefig(options.out / "cellular.png")
    print(f"Found {run.best}, with a loss of {run.best.loss:.3g}, and drew {options.out / 'cellular.png'}")


if __name__ == "__main__":
    trio.run(main)
