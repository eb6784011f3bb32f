"""Evolves a program that steers an ant along the Santa Fe trail: 89 pellets on a 32 by 32 torus.

The trail is Christopher Langton's. The task is from John Koza's Genetic Programming (1992), after the ants of
Jefferson, Collins and others (1991). The ant has 600 steps, since Koza's own solution needs more than 400.
"""

import asyncgp as gp
from scenarios.programs._command import solve

CPU_SECONDS = 4

_MAP = """
.###............................
...#............................
...#.....................###....
...#....................#....#..
...#....................#....#..
...####.#####........##.........
............#................#..
............#.......#...........
............#.......#...........
............#.......#........#..
....................#...........
............#...................
............#................#..
............#.......#...........
............#.......#.....###...
.................#.....#........
................................
............#...................
............#...#.......#.......
............#...#..........#....
............#...#...............
............#...#...............
............#.............#.....
............#..........#........
...##..#####....#...............
.#..............#...............
.#..............#...............
.#......#######.................
.#.....#........................
.......#........................
..####..........................
................................
"""
TRAIL = _MAP.split()
SIDE, STEPS = len(TRAIL), 600
FOOD = bytes(mark == "#" for row in TRAIL for mark in row)
PELLETS = sum(FOOD)

# The cell ahead of each cell, for an ant that faces east, south, west or north.
AHEAD = [
    [(row + down) % SIDE * SIDE + (column + across) % SIDE for row in range(SIDE) for column in range(SIDE)]
    for down, across in [(0, 1), (1, 0), (0, -1), (-1, 0)]
]


class Ant:
    """One walk. It has its own copy of the food, so walks on several threads share nothing."""

    def __init__(self, steps=STEPS):
        self.food, self.steps_left = bytearray(FOOD), steps
        self.cell = self.heading = self.eaten = 0

    def food_ahead(self):
        return self.food[AHEAD[self.heading][self.cell]]

    def move(self):
        self.steps_left -= 1
        self.cell = cell = AHEAD[self.heading][self.cell]
        if self.food[cell] and self.steps_left >= 0:
            self.food[cell] = 0
            self.eaten += 1

    def left(self):
        self.steps_left -= 1
        self.heading = (self.heading - 1) % 4

    def right(self):
        self.steps_left -= 1
        self.heading = (self.heading + 1) % 4


PROGRAMS = gp.Programs(
    [
        gp.Function.conditional(Ant.food_ahead),
        gp.Function.sequence(2),
        gp.Function.sequence(3),
        *(gp.Function(action, action=True) for action in (Ant.move, Ant.left, Ant.right)),
    ],
    max_size=60,
)


def pellets_missed(program, steps=STEPS):
    """Runs the program over and over until the ant's time is up."""
    ant = Ant(steps)
    while ant.steps_left > 0 and ant.eaten < PELLETS:
        program(ant)
    return PELLETS - ant.eaten


def objective(**settings):
    return gp.Objective(pellets_missed, genome=PROGRAMS, **settings)


def main(arguments=None):
    plan = gp.VirtualRamping(gp.SteadyState(capacity=1000, tournament=5, order="birth"))
    result = solve("ant", __doc__, arguments, objective(cache=True), plan, matings=500_000)
    print(f"eats {PELLETS - result.best.loss:.0f} of {PELLETS} pellets in {STEPS} steps")
    return result


if __name__ == "__main__":
    main()
